"""As near as Linux can come to macOS and Windows."""

import sys
from pathlib import Path

import pytest
from support import run


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_everything_imports_and_calls_work_without_what_the_system_lacks(project, system):
    project.contract(
        "script",
        capabilities={"read": True, "write": True},
        run={"javascript": "safety.fs.writeText('a', 'kept'); return safety.fs.readText('a')"},
    )
    project.contract("program", run={"command": ["echo", "hello"]})
    project.write("tools/f.py", "from toolcrib import tool\n@tool\ndef function(): return 2")
    done = run([sys.executable, Path(__file__).with_name("other_system.py"), system, project.root])
    assert done.code == 0, done.stderr
    assert (done.json["script"]["output"], done.json["function"]["output"]) == ("kept", 2)
    # With no confinement on offer, a process is withheld. This also shows that the pretence holds.
    assert done.json["program"]["error"]["code"] == "PRECONDITION_FAILED"

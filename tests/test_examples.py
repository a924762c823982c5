"""The example projects and the demo."""

import shutil
import sys
from pathlib import Path

from support import TOOLCRIB, run

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_the_demo():
    done = run([sys.executable, EXAMPLES / "demo.py"])
    assert done.code == 0, done.stderr
    for shown in (
        "2026-03-29 10:30:00",
        '"total":7.5',
        '"key":"***"',
        "VALIDATION_ERROR",
        "intact",
    ):
        assert shown in done.stdout


def test_the_quickstart_project_is_clean_and_passes(tmp_path):
    project = shutil.copytree(EXAMPLES / "quickstart", tmp_path / "quickstart")
    assert run([*TOOLCRIB, "check", "--json"], cwd=project).json == []
    assert run([*TOOLCRIB, "test"], cwd=project).code == 0

"""Tools that add a file to the project and reload it, as an operator would."""

import os
import signal
import uuid
from pathlib import Path

from toolcrib import tool

PROJECT = Path(__file__).parent.parent


@tool
def test_trigger_tool_change() -> str:
    """Add a tool."""
    name = f"added_{uuid.uuid4().hex}"
    contract = f"name: {name}\ndescription: Give one.\nrun: {{javascript: return 1}}\n"
    return _add(f"tools/{name}.yaml", contract)


@tool
def test_trigger_prompt_change() -> str:
    """Add a prompt."""
    return _add(f"prompts/added_{uuid.uuid4().hex}.md", "Say hello.\n")


def _add(file: str, text: str) -> str:
    (PROJECT / file).write_text(text, "utf-8")
    os.kill(os.getpid(), signal.SIGHUP)
    return file

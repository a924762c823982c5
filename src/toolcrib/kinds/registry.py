"""Which kinds read which files, and what `run` can name. A new kind is a line in these tables.

Each is imported on first use, so a project pays only for the kinds that it has.
"""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from toolcrib.core.tool import Tool
from toolcrib.documents.document import Document
from toolcrib.documents.json_text import JsonText
from toolcrib.documents.text import TextFile
from toolcrib.kinds.declaration import Binder, Declaration

Reading = list[Declaration] | None
"""None for a file that is plainly no tool."""


def _lazy(target: str) -> Callable[..., Any]:
    module, _, name = target.partition(":")
    return lambda *arguments: getattr(importlib.import_module(f"toolcrib.{module}"), name)(
        *arguments
    )


def _first_reading(document: Document, *readers: str) -> Reading:
    readings = (_lazy(f"kinds.{reader}")(document) for reader in readers)
    return next((found for found in readings if found is not None), None)


def _read_json(file: TextFile, label: str) -> Reading:
    readers = (
        "spec.reader:read_specs",
        "contract.reader:read_json_contracts",
        "manifest:read_manifest",
    )
    return _first_reading(JsonText(file.text).document(label), *readers)


def _read_yaml(file: TextFile, label: str) -> Reading:
    document = _lazy("documents.yaml_text:read_yaml")(file.unix_text, label)
    return _first_reading(document, "contract.reader:read_contracts", "manifest:read_manifest")


def _read_markdown(file: TextFile, label: str) -> Reading:
    found: Reading = _lazy("kinds.contract.markdown:read_markdown_contract")(file.unix_text, label)
    return found


# For each ending: its reader, and the code of the finding for a file that cannot be read.
TEXT_FORMATS: dict[str, tuple[Callable[[TextFile, str], Reading], str]] = {
    ".json": (_read_json, "SPEC_PARSE"),
    ".yaml": (_read_yaml, "CONTRACT_PARSE"),
    ".yml": (_read_yaml, "CONTRACT_PARSE"),
    ".md": (_read_markdown, "CONTRACT_PARSE"),
}

# For each folder of assets whose files are tools: the reader of one such file.
ASSET_READERS: dict[str, Callable[..., Declaration]] = {
    "commands": _lazy("kinds.command:read_command"),
    "workflows": _lazy("kinds.workflow.reader:read_workflow"),
    "agents": _lazy("kinds.agent.reader:read_agent"),
}

BINDERS: dict[str, Binder] = {
    "http": _lazy("kinds.http.binding:bind_http"),
    "javascript": _lazy("kinds.javascript:bind_javascript"),
    "python": _lazy("kinds.python.functions:bind_python"),
    "command": _lazy("kinds.process.binding:bind_command"),
    "mcp": _lazy("kinds.upstream:bind_upstream"),
}
# The other keys of `run`, each with the binder that reads it.
RUN_OPTIONS = {
    "variables": "javascript",
    **dict.fromkeys(("cwd", "env", "allow_options", "exit_codes"), "command"),
}

# A kind without one is never rewritten: for it, the pass in the lock file clears `draft`.
PUBLISHERS: dict[str, Callable[[TextFile, Sequence[tuple[Tool, Declaration]]], str]] = {
    "spec": _lazy("kinds.spec.publishing:mark_published"),
    "contract": _lazy("kinds.contract.reader:mark_published"),
    "manifest": _lazy("kinds.contract.reader:mark_published"),
}

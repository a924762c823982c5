"""What publishing writes into a spec's own file."""

import time
from collections.abc import Sequence
from typing import Any

from toolcrib.core.tool import Tool
from toolcrib.documents.json_text import JsonText
from toolcrib.documents.text import TextFile


def mark_published(file: TextFile, tools: Sequence[Tool]) -> str:
    """The file's text with these specs published, and every other character as it was."""
    text = JsonText(file.text)
    document = text.document("")
    now = time.time_ns() // 1_000_000
    changes = {}
    for tool in tools:
        written = document.part(*tool.source.location).value
        members: dict[str, Any] = {"toolSafety": tool.safety, "draft": False}
        if any(written.get(key) != value for key, value in members.items()):
            if written.get("createTimestamp") is None:
                members["createTimestamp"] = now
            changes[tool.source.location] = members | {"updateTimestamp": now}
    return text.with_members(changes, file.newline)

"""Output that is MCP content, such as an image, rather than one JSON value."""

import base64
from dataclasses import dataclass
from typing import Any

CONTENT_FLAG = "content_blocks"


class ContentBlocks(list[dict[str, Any]]):
    """MCP content blocks, as JSON. The type is what marks them, so data cannot pose as them."""


@dataclass(frozen=True, slots=True)
class Media:
    """Bytes for a tool to return: an image, a sound, or any other file."""

    data: bytes
    mime_type: str

    def block(self) -> dict[str, Any]:
        encoded, family = base64.b64encode(self.data).decode(), self.mime_type.partition("/")[0]
        if family in ("image", "audio"):
            return {"type": family, "data": encoded, "mimeType": self.mime_type}
        resource = {"uri": "toolcrib:result", "mimeType": self.mime_type, "blob": encoded}
        return {"type": "resource", "resource": resource}


@dataclass(frozen=True, slots=True)
class WithContent:
    """A structured output, and content blocks that say more than its JSON would."""

    value: Any
    blocks: list[dict[str, Any]]

"""One tool for each kind of result. The suite fixes their names."""

import asyncio
from typing import Annotated

from mcp_types import EmbeddedResource, TextResourceContents
from pydantic import Field

from toolcrib import Context, Media, ToolError, tool

IMAGE = Media(b"\x89PNG\r\n\x1a\n", "image/png")
NOTE = EmbeddedResource(
    resource=TextResourceContents(uri="test://note", mime_type="text/plain", text="A note.")
)


@tool(effect="read")
def test_image_content() -> Media:
    """Give an image."""
    return IMAGE


@tool(effect="read")
def test_audio_content() -> Media:
    """Give a sound."""
    return Media(b"RIFF\x04\x00\x00\x00WAVE", "audio/wav")


@tool(effect="read")
def test_embedded_resource() -> EmbeddedResource:
    """Give a resource."""
    return NOTE


@tool(effect="read")
def test_multiple_content_types() -> list[str | Media | EmbeddedResource]:
    """Give a text, an image and a resource."""
    return ["Three kinds of content:", IMAGE, NOTE]


@tool(effect="read")
def test_error_handling() -> str:
    """Fail."""
    raise ToolError("This tool always fails.")


@tool(effect="read")
async def test_tool_with_progress(ctx: Context) -> str:
    """Report progress three times."""
    for done in (0, 50, 100):
        ctx.progress(done, 100)
        await asyncio.sleep(0.05)
    return "Done."


@tool(effect="read")
async def test_logging_tool(ctx: Context) -> str:
    """Write a line to the call's log."""
    ctx.log("Working.")
    return "Done."


@tool(effect="read")
def where(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """Take an argument that HTTP clients repeat in a header."""
    return region

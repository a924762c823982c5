"""Tools and results in MCP's shapes."""

from typing import Any

from toolcrib.core.capabilities import Effect
from toolcrib.core.result import Result
from toolcrib.core.tool import Tool
from toolcrib.core.values import to_json


def definition(tool: Tool) -> dict[str, Any]:
    reads_only = tool.effect is Effect.READ
    listed = {
        "name": tool.alias,
        "description": tool.contract.description,
        "inputSchema": tool.contract.request,
        "annotations": {
            "readOnlyHint": reads_only,
            "destructiveHint": tool.effect is Effect.DESTRUCTIVE,
            "idempotentHint": reads_only,
            "openWorldHint": tool.capabilities.uses_network,
        },
    }
    return listed if tool.alias == tool.name else listed | {"title": tool.name}


def call_result(result: Result, *, objects_only: bool) -> dict[str, Any]:
    """Before revision 2026-07-28, structured content could only be an object."""
    meta = {"toolcrib/request-id": result.request_id}
    if result.error is not None:
        text = to_json({"error": result.error.to_dict(for_model=True)})
        return {"content": [{"type": "text", "text": text}], "isError": True, "_meta": meta}
    output = result.output
    text = output if isinstance(output, str) else to_json(output)
    reply = {"content": [{"type": "text", "text": text}], "isError": False, "_meta": meta}
    if isinstance(output, dict) or not (objects_only or isinstance(output, str | None)):
        reply["structuredContent"] = output
    return reply

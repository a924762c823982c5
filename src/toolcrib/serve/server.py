"""The MCP server, whatever carries its messages."""

import base64
import bisect
import contextlib
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolcrib.core.call import Call, Caller
from toolcrib.core.errors import Code
from toolcrib.core.version import VERSION
from toolcrib.formats import mcp as mcp_format
from toolcrib.project import Project
from toolcrib.serve import progress
from toolcrib.serve.elicitation import Elicitation

# Some clients read only the first page, and no provider takes many more tools than this.
_PAGE_SIZE = 200
_CURSOR_MARK = "after:"

Request = ServerRequestContext[Any, Any]


def build_server(project: Project, caller: Caller) -> Server[Any]:
    handlers = _Handlers(project, caller)
    return Server(
        "toolcrib",
        version=VERSION,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        # Without this, the SDK lists every tool on each HTTP call.
        get_tool_input_schema=handlers.input_schema,
    )


class _Handlers:
    def __init__(self, project: Project, caller: Caller) -> None:
        self._project = project
        self._caller = caller

    def input_schema(self, name: str) -> dict[str, Any] | None:
        tool = self._project.catalog.find(name)
        return tool.input_schema if tool else None

    async def list_tools(
        self, request: Request, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        tools = self._project.pipeline.visible_to(self._caller)
        start = 0
        if params is not None and params.cursor:
            start = bisect.bisect_right(tools, _read_cursor(params.cursor), key=lambda t: t.name)
        page = tools[start : start + _PAGE_SIZE]
        has_more = start + _PAGE_SIZE < len(tools)
        return types.ListToolsResult(
            tools=[
                types.Tool.model_validate(
                    mcp_format.definition(tool, objects_only=_is_legacy(request))
                )
                for tool in page
            ],
            next_cursor=_write_cursor(page[-1].name) if has_more else None,
        )

    async def call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        conversation = _meta_text(request, "toolcrib/conversation")
        call = Call(
            params.name, params.arguments, self._caller, conversation, "mcp", key=_key(request)
        )
        pipeline = self._project.pipeline
        tool = pipeline.catalog.find(params.name)
        elicitation = None
        if tool is not None and tool.contract.approval is not None:
            elicitation = Elicitation(request, is_legacy=_is_legacy(request))
            elicitation.attach(call, params)
        if not request.meta or request.meta.get("progress_token") is None:
            result = await pipeline.call(call)
        elif tool is not None and tool.handler is not None and tool.handler.reports_progress:
            async with progress.relay(request) as call.on_progress:
                result = await pipeline.call(call)
        else:
            async with progress.heartbeat(request):
                result = await pipeline.call(call)
        if result.error is not None and result.error.reason == "unknown_tool":
            raise MCPError(types.INVALID_PARAMS, f"{Code.NOT_FOUND}: {result.error.message}")
        if elicitation is not None and (question := elicitation.question_for(result)):
            return question
        reply = mcp_format.call_result(result, tool, objects_only=_is_legacy(request))
        return types.CallToolResult.model_validate(reply)


def _is_legacy(request: Request) -> bool:
    return request.protocol_version not in MODERN_PROTOCOL_VERSIONS


def _key(request: Request) -> str | None:
    key = _meta_text(request, "toolcrib/idempotency-key")
    if key is None and request.request is not None:
        header: str | None = request.request.headers.get("idempotency-key")
        return header and header.strip('"')  # the header's standard form has quotes
    return key


def _meta_text(request: Request, key: str) -> str | None:
    value = dict(request.meta or {}).get(key)
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise MCPError(types.INVALID_PARAMS, f'_meta["{key}"] must be a string.')
    return None if value is None else str(value)


def _write_cursor(name: str) -> str:
    # A name, unlike an offset, still marks the same place after the catalog changes.
    return base64.urlsafe_b64encode(f"{_CURSOR_MARK}{name}".encode()).decode()


def _read_cursor(cursor: str) -> str:
    with contextlib.suppress(ValueError):
        text = base64.urlsafe_b64decode(cursor).decode()
        if text.startswith(_CURSOR_MARK):
            return text.removeprefix(_CURSOR_MARK)
    raise MCPError(types.INVALID_PARAMS, "This cursor is not valid. List again without one.")

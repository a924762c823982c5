"""The MCP server, whatever carries its messages."""

import asyncio
import base64
import bisect
import contextlib
import itertools
from collections.abc import AsyncIterator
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

# Some clients read only the first page, and no provider takes many more tools than this.
_PAGE_SIZE = 200
_CURSOR_MARK = "after:"
_HEARTBEAT_SECONDS = 1.0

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
        return tool.contract.request if tool else None

    async def list_tools(
        self, _request: Request, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        tools = self._project.catalog.active
        start = 0
        if params is not None and params.cursor:
            start = bisect.bisect_right(tools, _read_cursor(params.cursor), key=lambda t: t.name)
        page = tools[start : start + _PAGE_SIZE]
        has_more = start + _PAGE_SIZE < len(tools)
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(mcp_format.definition(tool)) for tool in page],
            next_cursor=_write_cursor(page[-1].name) if has_more else None,
        )

    async def call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        conversation = _meta_text(request, "toolcrib/conversation")
        call = Call(params.name, params.arguments, self._caller, conversation, "mcp")
        if request.meta and request.meta.get("progress_token") is not None:
            async with _heartbeat(request):
                result = await self._project.pipeline.call(call)
        else:
            result = await self._project.pipeline.call(call)
        if result.error is not None and result.error.code == Code.NOT_FOUND:
            raise MCPError(types.INVALID_PARAMS, f"{Code.NOT_FOUND}: {result.error.message}")
        is_legacy = request.protocol_version not in MODERN_PROTOCOL_VERSIONS
        reply = mcp_format.call_result(result, objects_only=is_legacy)
        return types.CallToolResult.model_validate(reply)


@contextlib.asynccontextmanager
async def _heartbeat(request: Request) -> AsyncIterator[None]:
    """Report the seconds passed, which keeps a client from giving up on a long call."""

    async def beat() -> None:
        for seconds in itertools.count(1):
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            await request.session.report_progress(seconds, message=f"Running for {seconds} s")

    await request.session.report_progress(0, message="Started")
    beating = asyncio.create_task(beat())
    try:
        yield
    finally:
        beating.cancel()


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

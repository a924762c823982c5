"""`serve`."""

import contextlib
import signal
from collections.abc import Awaitable
from typing import TYPE_CHECKING

import click

from toolcrib.cli import options, output
from toolcrib.cli.catalog import NO_TOOLS
from toolcrib.cli.options import with_project
from toolcrib.cli.streams import claim_for_protocol
from toolcrib.core.call import Caller
from toolcrib.core.limits import MIB

if TYPE_CHECKING:
    from toolcrib.project import Project

_WITHHELD_SHOWN = 20


@click.command()
@click.option("--http", metavar="HOST:PORT", help="Serve at /mcp on this loopback address.")
@click.option("--search", is_flag=True, help="Offer just a search tool and a call tool.")
@options.with_caller
def serve(http: str | None, search: bool, caller: Caller) -> None:
    """Serve the active tools over MCP, on stdio unless --http is given."""
    wire = None if http else claim_for_protocol()
    from toolcrib.serve.server import build_server

    async def work(project: "Project") -> None:
        server = build_server(project, caller, by_search=search)
        # Roomy enough that the pipeline, which names the limit, refuses most oversized calls.
        largest_message = 2 * project.settings.limits.max_input_bytes + MIB
        if wire is not None:
            from toolcrib.serve.stdio import serve_stdio

            _announce(project, caller, "stdio")
            await _until_signalled(serve_stdio(server, *wire, largest_message))
        else:
            from toolcrib.serve.http import endpoint, listen, serve_http

            with listen(http or "") as listener:
                _announce(project, caller, endpoint(listener))
                await serve_http(server, listener, largest_message)

    with_project(work)


async def _until_signalled(serving: Awaitable[None]) -> None:
    """Cancel the calls in flight on SIGTERM, so that each still gets its audit record."""
    import asyncio

    task = asyncio.ensure_future(serving)
    with contextlib.suppress(NotImplementedError):  # Windows has no such handlers
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        await task


def _announce(project: "Project", caller: Caller, place: str) -> None:
    catalog = project.catalog
    visible = len(project.pipeline.visible_to(caller))
    output.note(f"Serving {output.count(visible, 'tool')} on {place}")
    if hidden := len(catalog.active) - visible:
        output.note(
            f"Not for this caller or environment: {output.count(hidden, 'more tool')}; see --role."
        )
    withheld = [tool for tool in catalog.tools if tool.reason]
    for tool in withheld[:_WITHHELD_SHOWN]:
        output.note(f"Not served: {tool.name} ({tool.state}): {tool.reason}")
    if len(withheld) > _WITHHELD_SHOWN:
        output.note(f"And {len(withheld) - _WITHHELD_SHOWN} more; see `toolcrib list`.")
    if not catalog.tools:
        output.note(NO_TOOLS)

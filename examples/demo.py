"""Serves a copy of the quickstart project and calls it through the MCP SDK's client."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters

EXAMPLES = Path(__file__).parent
CALLS = [
    ("time.convert", {"instant": "2026-03-29T01:30:00Z", "zone": "Asia/Seoul"}),
    ("csv_total", {"csv": "item,price\ntea,3.5\ncake,4", "column": "price"}),
    ("sign", {"message": "hello"}),
    ("csv_total", {"csv": "item,price", "colum": "price"}),
]


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


async def call_over_mcp(toolcrib: list[str], calls: list[tuple[str, dict]]) -> None:
    program, *arguments = toolcrib
    server = StdioServerParameters(
        command=program, args=[*arguments, "serve"], env=dict(os.environ)
    )
    async with Client(server) as client:
        heading(f"Tools, listed over MCP {client.protocol_version}")
        listed_as = {}  # a name with a dot is listed under an alias that every client takes
        for tool in (await client.list_tools()).tools:
            listed_as[tool.title or tool.name] = tool.name
            print(f"{tool.name}: {tool.description}")
        for name, given in calls:
            reply = await client.call_tool(listed_as[name], given)
            heading(f"{'Refused: ' if reply.is_error else ''}{name} {json.dumps(given)}")
            print(reply.content[0].text)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "quickstart")
        shutil.copytree(EXAMPLES / "quickstart", project, ignore=shutil.ignore_patterns(".*"))
        toolcrib = [sys.executable, "-m", "toolcrib", "-C", str(project)]
        asyncio.run(call_over_mcp(toolcrib, CALLS))
        heading("The audit trail")
        subprocess.run([*toolcrib, "audit", "list"], check=True)
        subprocess.run([*toolcrib, "audit", "verify"], check=True)


if __name__ == "__main__":
    main()

"""The same tools, for toolcrib and for FastMCP."""

import json
import sys
import tempfile
from pathlib import Path

TOOLCRIB = [str(Path(sys.executable).with_name("toolcrib"))]

_FUNCTION = '''
@{mark}
async def {name}(a: int, b: int) -> int:
    """Add two integers."""
    return a + b
'''
_RUN_FASTMCP = """
if __name__ == "__main__":
    quiet = {"show_banner": False, "log_level": "WARNING"}
    if sys.argv[1:]:
        server.run("http", port=int(sys.argv[1]), uvicorn_config={"access_log": False}, **quiet)
    else:
        server.run(**quiet)
"""


def write(scratch, files):
    root = Path(tempfile.mkdtemp(dir=scratch))
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def _functions(mark, count):
    names = ["add", *(f"add_{number}" for number in range(1, count))]
    return "".join(_FUNCTION.format(mark=mark, name=name) for name in names)


def python_tools(count=1):
    return {
        "tools/adding.py": "from toolcrib import tool\n" + _functions('tool(effect="read")', count)
    }


def script_tool(name="add_js", code="return a + b", **keys):
    numbers = {each: {"type": "integer"} for each in "ab"}
    request = {"type": "object", "required": ["a", "b"], "properties": numbers}
    return {
        f"tools/{name}.yaml": {
            "name": name,
            "description": "Add.",
            "request": request,
            "run": {"javascript": code},
            **keys,
        }
    }


def serving(root, *options):
    return [*TOOLCRIB, "-C", str(root), "serve", *options]


def fastmcp_server(scratch, count=1):
    head = "import sys\nfrom fastmcp import FastMCP\nserver = FastMCP('peer')\n"
    return [
        sys.executable,
        str(
            write(scratch, {"peer.py": head + _functions("server.tool", count) + _RUN_FASTMCP})
            / "peer.py"
        ),
    ]


def fastmcp_proxy(scratch, upstream, env):
    """It keeps one connection open, which is the quickest way to run it."""
    text = f"""
import asyncio
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

async def main():
    async with Client(StdioTransport({upstream[0]!r}, {upstream[1:]!r}, env={env!r})) as client:
        await create_proxy(client).run_async(show_banner=False, log_level="WARNING")

asyncio.run(main())
"""
    return [sys.executable, str(write(scratch, {"proxy.py": text}) / "proxy.py")]

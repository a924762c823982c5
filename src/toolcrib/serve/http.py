"""MCP over Streamable HTTP."""

import contextlib
import ipaddress
import socket
from collections.abc import Iterator
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecuritySettings

from toolcrib.core.errors import ProjectError

_DRAIN_SECONDS = 5


def listen(address: str) -> socket.socket:
    """Bind `HOST:PORT`, or a bare port on 127.0.0.1."""
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdigit() and int(port) < 65_536):
        raise ProjectError(f"--http takes HOST:PORT, such as 127.0.0.1:8000, not '{address}'.")
    host = "127.0.0.1" if host.lower() in ("", "localhost") else host.strip("[]")
    if not _is_loopback(host):
        raise ProjectError(
            f"'{host}' is not a loopback address. Without authentication, anyone who can reach "
            f"the port could call every tool. Use --http 127.0.0.1:{port}."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, int(port)), family=family, backlog=1024)
    except OSError as error:
        raise ProjectError(f"Cannot listen on {address}: {error.strerror}.") from None
    # Connections inherit this; without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def endpoint(listener: socket.socket) -> str:
    return f"http://{_host_of(listener)}:{listener.getsockname()[1]}/mcp"


async def serve_http(server: Server[Any], listener: socket.socket, largest_body: int) -> None:
    # A web page can reach loopback too; checking Host and Origin is what keeps it out.
    names = {"localhost", "127.0.0.1", "[::1]", _host_of(listener)}
    hosts = [f"{name}{port}" for name in names for port in ("", ":*")]
    security = TransportSecuritySettings(
        allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
    )
    app = server.streamable_http_app(
        transport_security=security, max_request_body_size=largest_body
    )
    config = uvicorn.Config(
        app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=_DRAIN_SECONDS
    )
    await _Server(config).serve([listener])


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        with super().capture_signals():
            yield
            # uvicorn would raise the signal again, killing the process before the log is sealed.
            self._captured_signals.clear()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _host_of(listener: socket.socket) -> str:
    host = listener.getsockname()[0]
    return f"[{host}]" if ":" in host else str(host)

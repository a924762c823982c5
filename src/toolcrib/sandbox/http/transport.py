"""What carries one checked request: the network, or a test's script."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from toolcrib.core.hosts import Address, Url
from toolcrib.core.http import HttpRequest, HttpResponse
from toolcrib.core.limits import Limits
from toolcrib.core.writes import Writes

# With these, a server says that it did not act on the request.
_DECLINED = frozenset((307, 308, *range(400, 407), *range(409, 416), 422, 428, 429, 431))


@dataclass(frozen=True, slots=True)
class Hop:
    request: HttpRequest
    url: Url
    addresses: tuple[Address, ...]
    """Checked already. Empty if only a proxy can resolve the host."""
    limits: Limits
    writes: Writes | None
    """Where to account for the request, if it is a write."""


class Transport(Protocol):
    is_real: bool

    async def resolve(self, url: Url) -> tuple[Address, ...]: ...

    async def exchange(self, hop: Hop) -> HttpResponse: ...


def is_redirect(status: int, headers: Mapping[str, str]) -> bool:
    return 300 <= status < 400 and status != 304 and "location" in headers


def account_for_reply(writes: Writes, status: int) -> None:
    """A server error leaves the write unanswered: it may have come before or after the change."""
    if status < 500 and status != 408:
        writes.settle(applied=status not in _DECLINED)

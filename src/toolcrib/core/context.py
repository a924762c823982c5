"""What a handler may use while it runs."""

import asyncio
from typing import Any, Protocol

from toolcrib.core.call import Caller
from toolcrib.core.files import FileAccess
from toolcrib.core.http import HttpRequest, HttpResponse
from toolcrib.core.limits import Limits


class HandlerContext(Protocol):
    @property
    def caller(self) -> Caller: ...

    @property
    def limits(self) -> Limits: ...

    @property
    def deadline(self) -> float:
        """When this attempt ends, on the `time.monotonic` clock."""

    @property
    def file_access(self) -> FileAccess: ...

    async def send(self, request: HttpRequest) -> HttpResponse:
        """Make a request through the guarded client."""

    def log(self, line: str) -> None:
        """Add a line to the call's logs. Any thread may call this."""

    def expand(self, template: str) -> str:
        """Fill in each `${NAME}` that this tool may resolve."""

    def hold_slot_until(self, finished: asyncio.Future[Any]) -> None:
        """Count the call against the concurrency caps while work that outlives it goes on."""

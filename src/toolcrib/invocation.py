"""One call in flight: the context that its handler sees, and that the guards report to."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

from toolcrib.core.call import Caller
from toolcrib.core.capabilities import Effect
from toolcrib.core.decision import Decision
from toolcrib.core.errors import CallError, Code
from toolcrib.core.files import FileAccess
from toolcrib.core.http import HttpRequest, HttpResponse
from toolcrib.core.limits import KIB, Limits
from toolcrib.core.loops import running_loop
from toolcrib.core.placeholders import UnsetVariableError, expand
from toolcrib.core.tool import Tool
from toolcrib.core.values import shorten
from toolcrib.core.writes import Writes
from toolcrib.policy.writes import decide_write
from toolcrib.surroundings import Surroundings
from toolcrib.telemetry.events import Event, security_event
from toolcrib.telemetry.trail import Trail

_MOST_LOG_LINES = 1000
_LONGEST_LOG_LINE = 8 * KIB
_MOST_LOG_CHARACTERS = 64 * KIB
_LOGS_DROPPED = "… later lines were dropped"


class Invocation:
    def __init__(self, trail: Trail, surroundings: Surroundings) -> None:
        self.trail = trail
        self.deadline = math.inf
        self.logs: list[str] = []
        self.writes = Writes()
        self._surroundings = surroundings
        self._loop = asyncio.get_running_loop()
        self._log_room = _MOST_LOG_CHARACTERS
        self._outliving: asyncio.Future[Any] | None = None

    @property
    def tool(self) -> Tool:
        assert self.trail.tool is not None
        return self.trail.tool

    @property
    def caller(self) -> Caller:
        return self.trail.call.caller

    @property
    def limits(self) -> Limits:
        return self._surroundings.settings.limits

    @cached_property
    def file_access(self) -> FileAccess:
        trial = self.trail.call.trial
        return self._surroundings.file_access(self.tool, self, trial.workspace if trial else None)

    async def send(self, request: HttpRequest) -> HttpResponse:
        self.check_time()
        return await self._surroundings.send(request, self.tool, self)

    def log(self, line: str) -> None:
        if self._log_room > 0 and len(self.logs) < _MOST_LOG_LINES:
            # Masked before it is cut, or the cut could leave half of a secret.
            kept = shorten(self._surroundings.screen.text(line), _LONGEST_LOG_LINE)
            self._log_room -= len(kept)
            self.logs.append(kept)
        elif self.logs[-1] != _LOGS_DROPPED:
            self.logs.append(_LOGS_DROPPED)

    def expand(self, template: str) -> str:
        try:
            return expand(template, lambda name: self._surroundings.variable(name, self.tool))
        except UnsetVariableError as unset:
            raise CallError(
                Code.PRECONDITION_FAILED,
                "missing_requirements",
                "The tool lacks a setting that it needs.",
                fix=f"{unset.name} is unset, blank or not granted to this tool.",
            ) from None

    def hold_slot_until(self, finished: asyncio.Future[Any]) -> None:
        self._outliving = finished

    def when_finished(self, action: Callable[[], None]) -> None:
        """Act now, or once the work that outlived the call has ended."""
        if self._outliving is None or self._outliving.done():
            action()
        else:
            self._outliving.add_done_callback(lambda _: action())

    def note(self, decision: Decision) -> None:
        if self.trail.add(decision) and (name := security_event(decision)):
            facts = {
                key: getattr(decision, key) for key in ("reason", "target", "rule", "reason_code")
            }
            self.emit(name, self._surroundings.masker.value(facts))

    def enforce(self, decision: Decision) -> None:
        self.note(decision)
        if not decision.allowed:
            raise decision.refusal()

    def permit_write(self, check: str, target: str, *, is_real: bool) -> Writes:
        if refusal := decide_write(self.tool, self.trail.call.trial, check, target, is_real):
            self.enforce(refusal)
        # Where the operator says that a tool only reads, its POSTs are searches and the like.
        return Writes() if self.tool.effect is Effect.READ else self.writes

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise CallError(Code.TIMEOUT, "deadline", "The call ran out of time.")

    def emit(self, name: str, data: dict[str, Any]) -> None:
        """Any thread may call this."""
        events, trail = self._surroundings.events, self.trail
        if not events or trail.is_rehearsal:
            return
        tool = trail.tool.name if trail.tool else trail.call.name
        event = Event(name, tool, trail.request_id, self.caller.id, data)
        if running_loop() is self._loop:
            events.emit(event)
        else:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(events.emit, event)

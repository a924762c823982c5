"""One call in flight: the context that its handler sees."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from toolcrib.core.call import Caller
from toolcrib.core.errors import CallError, Code
from toolcrib.core.limits import KIB, Limits
from toolcrib.core.placeholders import UnsetVariableError, expand
from toolcrib.core.settings import Settings
from toolcrib.core.values import shorten
from toolcrib.documents.variables import Variables
from toolcrib.telemetry.audit import Trail
from toolcrib.telemetry.masking import SecretMasker

_MOST_LOG_LINES = 1000
_LONGEST_LOG_LINE = 8 * KIB
_MOST_LOG_CHARACTERS = 64 * KIB
_LOGS_DROPPED = "… later lines were dropped"


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What every call in a project shares."""

    settings: Settings
    variables: Variables
    masker: SecretMasker


class Invocation:
    def __init__(self, trail: Trail, surroundings: Surroundings) -> None:
        self.trail = trail
        self.deadline = math.inf
        self.logs: list[str] = []
        self._surroundings = surroundings
        self._log_room = _MOST_LOG_CHARACTERS
        self._outliving: asyncio.Future[Any] | None = None

    @property
    def caller(self) -> Caller:
        return self.trail.call.caller

    @property
    def limits(self) -> Limits:
        return self._surroundings.settings.limits

    def log(self, line: str) -> None:
        if self._log_room > 0 and len(self.logs) < _MOST_LOG_LINES:
            # Masked before it is cut, or the cut could leave half of a secret.
            kept = shorten(self._surroundings.masker.text(line), _LONGEST_LOG_LINE)
            self._log_room -= len(kept)
            self.logs.append(kept)
        elif self.logs[-1] != _LOGS_DROPPED:
            self.logs.append(_LOGS_DROPPED)

    def expand(self, template: str) -> str:
        try:
            return expand(template, self._look_up)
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

    def _look_up(self, name: str) -> str | None:
        variables, tool = self._surroundings.variables, self.trail.tool
        if tool is not None and name in tool.grant.secrets:
            value = variables.get(name)
            self._surroundings.masker.add(value or "")
            return value
        # A blank plain value must not fall through to a secret of the same name.
        return variables.plain[name] if variables.plain.get(name, "").strip() else None

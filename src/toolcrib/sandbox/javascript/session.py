"""What a helper knows about the run that called it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from toolcrib.core.errors import CallError, Code
from toolcrib.core.limits import Limits


class ScriptError(Exception):
    """Thrown into the script as an error of the class `name`, which it may catch."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True, slots=True)
class JsonText:
    """A helper's answer that is JSON already, for the guest to parse."""

    text: str


@dataclass(slots=True)
class Session:
    limits: Limits
    deadline: float
    """On the `time.monotonic` clock."""
    log: Callable[[str], None]
    stopped: bool = False
    state: dict[str, Any] = field(default_factory=dict)
    """What helpers keep from one request to the next, such as parsed pages."""

    def check(self) -> None:
        """Only WebAssembly can be interrupted, so a helper calls this inside its long loops."""
        if self.stopped or time.monotonic() > self.deadline:
            raise CallError(Code.TIMEOUT, "deadline", "The call ran out of time.")

"""A runtime for LLM agents' tools: one catalog, one guarded pipeline."""

import importlib
from typing import TYPE_CHECKING, Any

from toolcrib.core.version import VERSION

if TYPE_CHECKING:
    from toolcrib.core.call import Caller
    from toolcrib.core.errors import ProjectError
    from toolcrib.core.result import Failure, Result
    from toolcrib.runtime import Runtime
    from toolcrib.telemetry.events import Event

__version__ = VERSION
__all__ = ["Caller", "Event", "Failure", "ProjectError", "Result", "Runtime"]

# Loaded on first use, so that the command line starts quickly.
_HOMES = {
    "Caller": "core.call",
    "Event": "telemetry.events",
    "Failure": "core.result",
    "ProjectError": "core.errors",
    "Result": "core.result",
    "Runtime": "runtime",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'toolcrib' has no attribute {name!r}")
        return getattr(importlib.import_module(f"toolcrib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

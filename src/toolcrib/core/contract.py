"""The description and guards that every kind of tool carries."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from toolcrib.core.capabilities import Effect


@dataclass(frozen=True, slots=True)
class Approval:
    prompt: str | None = None
    """The question to ask, in which `{toolName}` and `{args}` are filled in."""


@dataclass(frozen=True, slots=True)
class Example:
    """One case of a tool's Local Pass."""

    arguments: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Contract:
    description: str = ""
    owner: str | None = None
    category: str = "OTHER"
    tags: tuple[str, ...] = ()
    draft: bool = False
    effect: Effect | None = None
    """None leaves it to be derived from what the tool can reach."""
    sla_ms: int | None = None
    request: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})
    approval: Approval | None = None
    tests: tuple[Example, ...] = ()

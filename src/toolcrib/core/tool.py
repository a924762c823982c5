"""A tool as the catalog holds it, whatever kind of file declared it."""

import shlex
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

from toolcrib.core.capabilities import Capabilities, Effect
from toolcrib.core.context import HandlerContext
from toolcrib.core.contract import Contract
from toolcrib.core.decision import Decision
from toolcrib.core.findings import Finding
from toolcrib.core.limits import Limits
from toolcrib.core.settings import Grant, Rule
from toolcrib.core.values import Location


class State(StrEnum):
    ACTIVE = "active"
    DRAFT = "draft"
    MISSING_REQUIREMENTS = "missing_requirements"
    UNAVAILABLE = "unavailable"


class Handler(Protocol):
    """The part of a tool that its kind supplies."""

    @property
    def variables(self) -> Sequence[str]:
        """The templates, holding `${NAME}`, that a call will expand."""

    def admit(self, arguments: dict[str, Any]) -> None:
        """Refuse valid arguments that this handler could not take faithfully."""

    def prepare(self, limits: Limits) -> Awaitable[None] | None:
        """One-time set-up, if any is left, which no call's deadline should pay for."""

    async def run(self, arguments: dict[str, Any], context: HandlerContext) -> Any: ...

    async def inspect(self, limits: Limits) -> list[Finding]:
        """Faults that are too costly to look for on every start."""


class Arguments(Protocol):
    def accept(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """Return the arguments, repaired and valid, with a note for each repair."""


@dataclass(frozen=True, slots=True)
class Source:
    file: str
    """Relative to the project, with forward slashes."""
    line: int | None = None
    location: Location = ()
    """Where the tool stands inside that file's value."""
    path: Path | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Need:
    """Something that a tool asks for and lacks."""

    what: str
    key: str | None = None
    """The key of a grant that would meet it, if a grant can."""
    value: Any = None
    withholds: bool = True

    def advice(self, tool: str) -> str:
        return f"{self.what} Run: toolcrib grant {shlex.quote(tool)}" if self.key else self.what


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    kind: str
    source: Source
    state: State
    reason: str | None = None
    """Why it is not active, for the operator."""
    id: str = ""
    alias: str = ""
    contract: Contract = field(default_factory=Contract)
    capabilities: Capabilities = field(default_factory=Capabilities)
    effect: Effect = Effect.WRITE
    risk: str | None = None
    safety: dict[str, Any] | None = None
    grant: Grant = field(default_factory=Grant)
    """Everything that the operator's grants give this tool."""
    needs: tuple[Need, ...] = ()
    access: Decision | None = None
    """The verdict of the allow and deny lists."""
    rules: tuple[Rule, ...] = ()
    content_hash: str = ""
    has_stale_pass: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """Facts of its own kind, for `show`."""
    arguments: Arguments | None = None
    handler: Handler | None = None

    @property
    def missing(self) -> list[str]:
        """What keeps it from running, each with its remedy."""
        return [need.advice(self.name) for need in self.needs if need.withholds]

    def describe(self) -> dict[str, Any]:
        """The operator's view. It holds no code, variable values or test values."""
        contract = self.contract
        return {
            "name": self.name,
            "kind": self.kind,
            "state": str(self.state),
            "reason": self.reason,
            "risk": self.risk,
            "description": contract.description,
            "source": self.source.file,
            "line": self.source.line,
            "id": self.id,
            "alias": self.alias,
            "owner": contract.owner,
            "category": contract.category,
            "tags": list(contract.tags),
            "effect": str(self.effect),
            "approval": contract.approval is not None,
            "sla_ms": contract.sla_ms,
            "inputSchema": contract.request,
            "toolSafety": self.safety,
            **self.details,
        }

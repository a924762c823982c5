"""The description and guards that every kind of tool carries."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from toolcrib.core.call import Caller
from toolcrib.core.capabilities import Capabilities, Effect


@dataclass(frozen=True, slots=True)
class Approval:
    prompt: str | None = None
    """The question to ask, in which `{toolName}` and `{args}` are filled in."""


@dataclass(frozen=True, slots=True)
class Preconditions:
    scopes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    segments: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class ErrorEntry:
    http_status: tuple[int, ...] = ()
    meaning: str | None = None
    guidance: str | None = None
    log: str | None = None


@dataclass(frozen=True, slots=True)
class Credential:
    origin: str
    scheme: str
    """bearer, basic, api_key or oauth."""
    settings: Any
    """As written; its strings may hold `${NAME}`."""


@dataclass(frozen=True, slots=True)
class Example:
    """One case of a tool's Local Pass."""

    arguments: Mapping[str, Any]
    name: str | None = None
    expected: tuple[Any, ...] = ()
    """Empty, or the one value that the output must match, which may be null."""
    expected_error: str | None = None
    caller: Caller | None = None
    replies: tuple[Mapping[str, Any], ...] | None = None


@dataclass(frozen=True, slots=True)
class Contract:
    """For a list that limits callers, None means no limit and an empty one means nobody."""

    description: str = ""
    owner: str | None = None
    version: str | None = None
    changelog: tuple[Mapping[str, str], ...] = ()
    category: str = "OTHER"
    tags: tuple[str, ...] = ()
    draft: bool = False
    effect: Effect | None = None
    """None leaves it to be derived from what the tool can reach."""
    environments: tuple[str, ...] | None = None
    allowed_roles: tuple[str, ...] | None = None
    preconditions: Preconditions = field(default_factory=Preconditions)
    linked_prompts: tuple[str, ...] = ()
    sla_ms: int | None = None
    request: dict[str, Any] = field(default_factory=dict)
    select: Any = None
    response: dict[str, Any] | None = None
    run: Mapping[str, Any] | None = None
    capabilities: Capabilities = field(default_factory=Capabilities)
    credentials: tuple[Credential, ...] = ()
    approval: Approval | None = None
    errors: Mapping[str, ErrorEntry] = field(default_factory=dict)
    tests: tuple[Example, ...] = ()


class ContractError(ValueError):
    """A key of a contract has the right shape but cannot be used."""

    def __init__(
        self, location: tuple[str | int, ...], message: str, code: str = "CONTRACT_INVALID"
    ) -> None:
        super().__init__(message)
        self.location = location
        self.code = code

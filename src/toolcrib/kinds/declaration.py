"""A tool as its own file has it, before the operator's settings are laid over it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from toolcrib.core.assets import Asset
from toolcrib.core.capabilities import Effect
from toolcrib.core.contract import Contract
from toolcrib.core.findings import Finding, Severity
from toolcrib.core.settings import Grant, Settings
from toolcrib.core.tool import Handler, Need, Source, Tool
from toolcrib.core.values import Location, pointer
from toolcrib.documents.document import Document

if TYPE_CHECKING:
    from toolcrib.kinds.python.discovery import PythonCode


class Reporter(Protocol):
    def __call__(
        self, code: str, location: Location, message: str, severity: Severity = "error"
    ) -> Finding: ...


class Others(Protocol):
    """The project's other tools, for one that calls them."""

    @property
    def names(self) -> Collection[str]: ...

    def find(self, name: str) -> Tool | None:
        """Raises `ContractError` for a tool that leads back to the one that asks."""


@dataclass(frozen=True, slots=True)
class Site:
    """Where a tool is being bound to its handler."""

    name: str
    path: Path | None
    settings: Settings
    grant: Grant
    report: Reporter
    """Makes a finding that points at one of the contract's keys."""
    expand: Callable[[str], str | None]
    """Fills in the variables that the tool may resolve; None if one is missing."""
    import_function: Callable[[str, Path | None], Callable[..., Any]]
    others: "Others"
    pinned: Mapping[str, Any] | None
    """Its entry among the lock file's pins."""
    is_set: Callable[[str], bool]
    """Whether the operator has a variable of this name, granted or not."""


@dataclass(frozen=True, slots=True)
class Binding:
    """A handler, and what follows from it."""

    handler: Handler
    contract: Contract
    """With whatever the handler adds, such as its own host, or schemas from a signature."""
    effect: Effect
    """If the contract leaves it unsaid."""
    is_unconfined: bool = False
    fills_own_defaults: bool = False
    fingerprint: str = ""
    """Of code that lives outside the tool's own file."""
    needs: tuple[Need, ...] = ()
    """Beyond the variables and the reach that the contract shows."""
    uses: tuple[str, ...] = ()
    warnings: tuple[Finding, ...] = ()
    fault: str | None = None
    """Why it is unavailable, although its file is sound."""


Binder = Callable[[Contract, Site], Binding]
"""Raises `ContractError`."""


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    kind: str
    source: Source
    findings: tuple[Finding, ...] = ()
    """An error among these withholds the tool."""
    id: str | None = None
    contract: Contract = field(default_factory=Contract)
    """What its kind's own format says."""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """Contract keys, whose shape has been checked, to lay over that."""
    report: Reporter | None = None
    bind: Binder | None = None
    is_trusted: bool = False
    """The operator wrote it, so what it says of its effect is taken as true."""
    least_risk: int = 0
    """A level that its kind's own rules set, beyond what its capabilities imply."""
    content_hash: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    asset: Asset | None = None
    envelope: str | None = None
    has_preview: bool = False
    """If it is broken, a call shows the fault."""
    is_built_in: bool = False
    kept_code: "PythonCode | None" = None
    """The project's Python as it was, for a last good version."""
    takes_run_options: bool = False
    """Its own binder reads a `run` that holds only such keys as `cwd`."""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]


def hashed_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a pass vouches for. Publishing changes `draft`, and must not make it stale."""
    return {key: value for key, value in keys.items() if key != "draft"}


def declare(
    document: Document, kind: str, name: Any, findings: list[Finding], **fields: Any
) -> Declaration:
    """A tool with no usable name is listed under its place in its file."""
    if not (isinstance(name, str) and name):
        name = f"{document.file}#{pointer(document.base)}".rstrip("#")
    source = Source(document.file, document.line(), document.base)
    named = tuple(replace(finding, tool=name) for finding in findings)
    return Declaration(name, kind, source, named, **{"report": document.finding, **fields})

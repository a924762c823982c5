"""A tool as its own file has it, before the operator's settings are laid over it."""

from dataclasses import dataclass, field
from typing import Any

from toolcrib.core.capabilities import Capabilities
from toolcrib.core.contract import Contract
from toolcrib.core.findings import Finding
from toolcrib.core.tool import Handler, Source


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    kind: str
    source: Source
    findings: tuple[Finding, ...] = ()
    """An error among these withholds the tool."""
    id: str | None = None
    contract: Contract = field(default_factory=Contract)
    capabilities: Capabilities = field(default_factory=Capabilities)
    least_risk: int = 0
    """A level that its kind's own rules set, beyond what its capabilities imply."""
    content_hash: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    handler: Handler | None = None

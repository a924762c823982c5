"""Makes a `Tool` of a declaration: lays the operator's settings over it and finds its state."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from toolcrib.core.capabilities import Effect, risk_level, tool_safety
from toolcrib.core.contract import Approval, Contract
from toolcrib.core.names import portable_name, tool_id
from toolcrib.core.settings import Settings
from toolcrib.core.tool import State, Tool
from toolcrib.core.values import names
from toolcrib.documents.lock import Lock
from toolcrib.documents.variables import Variables
from toolcrib.kinds.declaration import Declaration
from toolcrib.kinds.needs import reach_needs, variable_needs
from toolcrib.policy.access import decide_tool
from toolcrib.policy.globs import matches_name
from toolcrib.policy.grants import granted_to
from toolcrib.schema.arguments import ArgumentSchema


@dataclass(frozen=True, slots=True)
class Assembler:
    settings: Settings
    variables: Variables
    lock: Lock

    def assemble(self, declared: Declaration) -> Tool:
        name, capabilities = declared.name, declared.capabilities
        errors = [finding for finding in declared.findings if finding.severity == "error"]
        if errors or declared.handler is None:
            return withheld(declared, " ".join(map(str, errors)))
        contract = _overridden(declared.contract, self.settings.overrides.get(name, {}))
        can_write = capabilities.uses_network or capabilities.write
        effect = contract.effect or (Effect.WRITE if can_write else Effect.READ)
        grant = granted_to(name, declared.source.file, self.settings.grants)
        policy = self.settings.policy
        needs = (
            *variable_needs(declared.handler.variables, grant, self.variables),
            *reach_needs(capabilities, grant, policy.workspace),
        )
        access = decide_tool(name, capabilities, policy)
        missing = [need.advice(name) for need in needs if need.withholds]
        state, reason = self._state(declared, contract, missing)
        if not access.allowed:
            state, reason = State.UNAVAILABLE, f"It is refused by {access.rule}. {access.fix}"
        return Tool(
            name=name,
            kind=declared.kind,
            source=declared.source,
            state=state,
            reason=reason,
            id=declared.id or tool_id(name),
            alias=portable_name(name),
            contract=contract,
            capabilities=capabilities,
            effect=effect,
            risk=f"L{max(declared.least_risk, risk_level(capabilities, effect))}",
            safety=tool_safety(capabilities, contract.category),
            grant=grant,
            needs=needs,
            access=access,
            rules=tuple(rule for rule in policy.rules if matches_name(name, rule.tools)),
            content_hash=declared.content_hash,
            has_stale_pass=self.lock.passed_hash(name) not in (None, declared.content_hash),
            details=declared.details,
            arguments=ArgumentSchema(contract.request, self.settings.limits.max_depth),
            handler=declared.handler,
        )

    def _state(
        self, declared: Declaration, contract: Contract, missing: list[str]
    ) -> tuple[State, str | None]:
        why_draft = self._why_draft(declared, contract)
        if why_draft:
            advice = f"{why_draft} Run: toolcrib publish {shlex.quote(declared.name)}"
            return State.DRAFT, " ".join([*missing, advice])
        if missing:
            return State.MISSING_REQUIREMENTS, " ".join(missing)
        return State.ACTIVE, None

    def _why_draft(self, declared: Declaration, contract: Contract) -> str | None:
        passed = self.lock.passed_hash(declared.name)
        if passed not in (None, declared.content_hash):
            file = self.lock.passed_file(declared.name)
            if file not in (None, declared.source.file):
                return f"The pass for this name belongs to a different tool, in {file}."
            return "It was edited after its last pass."
        if contract.draft:
            return "It is marked as a draft."
        if passed is None and self.settings.policy.require_pass:
            return "It has no pass, and require_pass is on."
        return None


def withheld(declared: Declaration, reason: str) -> Tool:
    return Tool(
        name=declared.name,
        kind=declared.kind,
        source=declared.source,
        state=State.UNAVAILABLE,
        reason=reason,
        id=declared.id or tool_id(declared.name),
        alias=portable_name(declared.name),
        contract=declared.contract,
    )


def _overridden(contract: Contract, keys: Mapping[str, Any]) -> Contract:
    readers: dict[str, Callable[[Any], Any]] = {
        "tags": names,
        "effect": Effect,
        "approval": lambda wanted: (contract.approval or Approval()) if wanted else None,
    }
    changes = {key: readers[key](value) if key in readers else value for key, value in keys.items()}
    return replace(contract, **changes) if changes else contract

"""The pipeline's first steps. They change nothing, so `explain` can take them too."""

from typing import Any

from toolcrib.catalog import Catalog
from toolcrib.core.call import Caller
from toolcrib.core.errors import over_limit
from toolcrib.core.settings import Settings
from toolcrib.core.tool import Tool
from toolcrib.guards import refusals, sizes
from toolcrib.invocation import Invocation
from toolcrib.policy.access import caller_refusal, state_refusal
from toolcrib.policy.binding import bind_arguments
from toolcrib.policy.rules import decide_rules
from toolcrib.surroundings import Surroundings
from toolcrib.telemetry.trail import Step

_LONGEST_KEY = 1024


def visible_tools(catalog: Catalog, caller: Caller, settings: Settings) -> list[Tool]:
    return [tool for tool in catalog.active if not caller_refusal(tool, caller, settings)]


def admit(invocation: Invocation, catalog: Catalog, surroundings: Surroundings) -> dict[str, Any]:
    """Refuse the call, or return the arguments as its handler takes them."""
    trail, settings = invocation.trail, surroundings.settings
    call = trail.call

    tool = trail.tool = catalog.find(call.name)
    trail.arguments = sizes.plain_arguments(call.arguments, settings.limits)
    if call.unreadable is not None and not call.name:
        raise refusals.unreadable(call.unreadable)
    if tool is None:
        visible = visible_tools(catalog, call.caller, settings)
        raise refusals.not_found(surroundings.screen.text(call.name), visible)
    if call.parent and call.parent.depth > settings.limits.max_call_depth:
        raise over_limit("max_call_depth", "Tools call each other too deeply")

    # Before the arguments, so that a caller learns nothing of a schema it may not use.
    trail.step = Step.ACCESS
    if tool.access is not None:
        invocation.enforce(tool.access)
    if refusal := state_refusal(tool, call):
        raise refusal
    checks_caller = call.trial is None or call.trial.checks_caller
    if checks_caller and (unmet := caller_refusal(tool, call.caller, settings)):
        invocation.enforce(unmet)
    assert tool.arguments is not None

    trail.step = Step.ARGUMENTS
    if call.unreadable is not None:
        raise refusals.unreadable(call.unreadable)
    if call.key is not None and not 0 < len(call.key.strip()) <= _LONGEST_KEY:
        raise refusals.bad_key(_LONGEST_KEY)
    overruled: list[str] = []
    if tool.contract.bind:
        trail.arguments, overruled = bind_arguments(
            trail.arguments, tool.contract.bind, call.caller
        )
    trail.arguments, repairs = tool.arguments.accept(trail.arguments)
    trail.repairs = overruled + repairs
    prepared = handler_arguments(tool, trail.arguments)

    trail.step = Step.RULES
    if tool.rules:
        for decision in decide_rules(tool.rules, trail.arguments, call.caller):
            invocation.enforce(decision)
    return prepared


def handler_arguments(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    assert tool.handler is not None
    if tool.runtime_arguments:
        arguments = {k: v for k, v in arguments.items() if k not in tool.runtime_arguments}
    return tool.handler.admit(arguments)

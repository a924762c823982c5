"""Whether a tool may be called at all, before its arguments are looked at."""

from toolcrib.core.call import Call
from toolcrib.core.capabilities import Capabilities
from toolcrib.core.decision import Decision
from toolcrib.core.errors import CallError, Code
from toolcrib.core.settings import Policy
from toolcrib.core.tool import State, Tool
from toolcrib.policy.globs import literal, matches_name

_WHY_NOT = {
    State.DRAFT: "is a draft that has not been published",
    State.MISSING_REQUIREMENTS: "lacks a setting or a grant that it needs",
    State.UNAVAILABLE: "is unavailable",
}


def decide_tool(name: str, capabilities: Capabilities, policy: Policy) -> Decision:
    def refuse(reason: str, rule: str, fix: str) -> Decision:
        return Decision(
            False, "tool", reason, name, rule, f"The tool '{name}' is not allowed.", fix
        )

    for pattern in policy.deny_tools:
        if matches_name(name, [pattern]):
            fix = f'Remove "{pattern}" from deny_tools under [policy].'
            return refuse("tool_denied", "policy.deny_tools", fix)
    if not matches_name(name, policy.allow_tools):
        fix = f'Add "{literal(name)}" to allow_tools under [policy].'
        return refuse("tool_not_allowed", "policy.allow_tools", fix)
    if capabilities.uses_network and policy.network.egress == "off":
        fix = 'It needs the network. Set egress = "declared" under [policy.network].'
        return refuse("network_denied", "policy.network.egress", fix)
    return Decision(True, "tool", "tool_allowed", name, "policy.allow_tools")


def state_refusal(tool: Tool, call: Call) -> CallError | None:
    state, fix = tool.state, tool.reason
    if call.trial and state is State.DRAFT:
        state = State.MISSING_REQUIREMENTS if tool.missing else State.ACTIVE
        fix = " ".join(tool.missing)
    if state is State.ACTIVE:
        return None
    message = f"The tool '{tool.name}' {_WHY_NOT[state]}."
    return CallError(Code.PRECONDITION_FAILED, str(state), message, fix=fix)

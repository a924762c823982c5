"""Whether a tool may be called at all, before its arguments are looked at."""

from toolcrib.core.call import Call
from toolcrib.core.errors import CallError, Code
from toolcrib.core.tool import State, Tool

_WHY_NOT = {
    State.DRAFT: "is a draft that has not been published",
    State.MISSING_REQUIREMENTS: "lacks a setting or a grant that it needs",
    State.UNAVAILABLE: "is unavailable",
}


def state_refusal(tool: Tool, call: Call) -> CallError | None:
    state, fix = tool.state, tool.reason
    if call.trial and state is State.DRAFT:
        state = State.MISSING_REQUIREMENTS if tool.missing else State.ACTIVE
        fix = " ".join(tool.missing)
    if state is State.ACTIVE:
        return None
    message = f"The tool '{tool.name}' {_WHY_NOT[state]}."
    return CallError(Code.PRECONDITION_FAILED, str(state), message, fix=fix)

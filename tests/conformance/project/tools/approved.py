"""Tools that need a person's approval, which is all that toolcrib uses elicitation for."""

from toolcrib import tool


@tool(approval=True)
def test_elicitation(message: str) -> str:
    """Repeat a message, once approved."""
    return message


@tool(approval=True)
def test_streaming_elicitation() -> str:
    """Run once approved."""
    return "Approved."


@tool(approval=True)
def test_input_required_result_elicitation() -> str:
    """Run once approved."""
    return "Approved."


@tool(approval=True)
def test_input_required_result_request_state() -> str:
    """Run once approved."""
    return "state-ok"


@tool(approval=True)
def test_input_required_result_tampered_state() -> str:
    """Run once approved."""
    return "Approved."

from toolcrib import tool


@tool(effect="read", tests=[{"args": {"a": 2, "b": 3}, "expect": 5}])
def add(a: int, b: int = 0) -> int:
    """Add two integers."""
    return a + b

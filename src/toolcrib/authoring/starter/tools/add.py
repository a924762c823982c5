from toolcrib import tool


@tool(effect="read", tests=[{"args": {"a": 2, "b": 3}, "expect": 5}])
def add(a: int, b: int) -> int:
    """Add two integers.

    Args:
        a: The first number.
        b: The second number.
    """
    return a + b

"""`${NAME}` and `${NAME:-default}` in text."""

import re
from collections.abc import Callable

_PLACEHOLDER = re.compile(r"\$\{([A-Z_][A-Z0-9_]*)(?::-([^{}]*))?\}")


class UnsetVariableError(LookupError):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name


def placeholders(template: str) -> list[tuple[str, bool]]:
    """Each variable's name, and whether it has a default."""
    return [(match[1], match[2] is not None) for match in _PLACEHOLDER.finditer(template)]


def expand(template: str, look_up: Callable[[str], str | None]) -> str:
    """Fill in the placeholders once; a value is never expanded in its turn."""

    def fill(match: re.Match[str]) -> str:
        value = look_up(match[1])
        if value is None and match[2] is None:
            raise UnsetVariableError(match[1])
        return match[2] if value is None else value

    return _PLACEHOLDER.sub(fill, template)

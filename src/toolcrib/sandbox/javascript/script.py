"""A body of JavaScript, wrapped so that it runs with its arguments in scope."""

from collections.abc import Iterable
from dataclasses import dataclass

from toolcrib.sandbox.javascript.helpers.regexp import has_plain_regexes
from toolcrib.sandbox.javascript.line_marks import with_line_marks

# The wrapper puts the body on this line of the evaluated source.
BODY_LINE = 2

_RESERVED = frozenset(
    """arguments await break case catch class const continue debugger default delete do else enum
    export extends false finally for function if import in instanceof let new null return super
    switch this throw true try typeof var void while with""".split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Script:
    source: str
    names: tuple[str, ...]
    """The values that the body sees as variables, in the wrapper's order."""
    has_plain_regexes: bool

    @classmethod
    def of(cls, body: str, names: Iterable[str]) -> "Script":
        # The names live in an outer function, so the body may declare any of them again. A
        # repeated parameter hides the earlier one, which is how a tool's own `args` wins.
        variables = tuple(dict.fromkeys(filter(is_variable_name, names)))
        parameters = ",".join(("args", *variables))
        opening = f"(function({parameters}){{return async function(){{"
        return cls(f"{opening}\n{with_line_marks(body)}\n}}}})", variables, has_plain_regexes(body))


def is_variable_name(name: str) -> bool:
    return name.replace("$", "_").isidentifier() and name not in _RESERVED

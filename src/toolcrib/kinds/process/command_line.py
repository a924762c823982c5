"""A command's template, and the argument list that a call makes of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from toolcrib.core.templates import unescaped
from toolcrib.kinds.process.interpreters import refuse_code, shell_script_at
from toolcrib.kinds.process.shell_reader import ShellReader
from toolcrib.kinds.process.words import (
    Word,
    before_end_of_options,
    refuse_options,
    require_numbers,
    spread,
    text_of,
)

# In double quotes, a reference is safe as it is. Single quotes must be left and entered again.
_REFERENCES = {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}


@dataclass(frozen=True, slots=True)
class Filled:
    argv: list[str]
    values: dict[str, str]
    """The variables through which a shell script gets its values."""


class CommandLine:
    """Raises `UnsafeError`."""

    def __init__(
        self, elements: Sequence[str], allow_options: Collection[str], *, has_arguments: bool
    ) -> None:
        self._words = words = [Word.of(element) for element in elements]
        self._allowed = allow_options
        self._script_at = at = shell_script_at(words)
        self._script = "" if at is None else elements[at]
        reader = ShellReader(self._script, has_arguments=has_arguments)
        if at is not None:
            words[at] = Word(["script"])
        refuse_code(words)
        self._uses = reader.uses
        self._numbers = reader.numbers
        self._exposed = [*before_end_of_options(words), *reader.exposed]
        self.program = words[0].text
        self.plain_texts = [word.text for word in words]
        self.names = [*(n for word in words for n in word.names), *(u.name for u in self._uses)]

    def fill(self, arguments: Mapping[str, Any]) -> Filled:
        for word in self._exposed:
            refuse_options(word, arguments, self._allowed)
        for name in self._numbers:
            require_numbers(name, arguments)
        filled = [word.fill(arguments) for word in self._words]
        values: dict[str, str] = {}
        if self._script_at is not None:
            filled[self._script_at] = [self._script_with(arguments, values)]
        return Filled([text for texts in filled for text in texts], values)

    def _script_with(self, arguments: Mapping[str, Any], values: dict[str, str]) -> str:
        pieces, done = [], 0
        for use in self._uses:
            texts = (
                spread(use.name, arguments) if use.stands_alone else [text_of(use.name, arguments)]
            )
            named = {f"TOOLCRIB_VALUE_{i}": text for i, text in enumerate(texts, len(values) + 1)}
            values |= named
            references = " ".join(_REFERENCES[use.quote] % name for name in named)
            # An omitted value is still a word to the shell's grammar, but expands to none.
            pieces += [unescaped(self._script[done : use.start]), references or "${0:+}"]
            done = use.end
        return "".join([*pieces, unescaped(self._script[done:])])

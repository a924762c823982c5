"""Reads the options of a formatter, as ECMA-402 does. The guest sends them as JSON text."""

import json
import math
from collections.abc import Collection

from toolcrib.sandbox.javascript.session import ScriptError

# Formatters are cached by this text, so its size bounds the cache's.
_LONGEST_OPTIONS = 2000


def unsupported(what: str, instead: str) -> ScriptError:
    return ScriptError("RangeError", f"{what} is not supported in this sandbox. {instead}")


class Options:
    def __init__(self, text: str) -> None:
        if len(text) > _LONGEST_OPTIONS:
            raise ScriptError("RangeError", "The options for Intl are too long.")
        self._values: dict[str, object] = dict(json.loads(text))

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def raw(self, name: str, default: object = None) -> object:
        return self._values.get(name, default)

    def text(self, name: str, default: str = "") -> str:
        return str(self._values.get(name, default))

    def choice(self, name: str, allowed: Collection[str], default: str = "") -> str:
        """One of `allowed`. A standard value that is not implemented is refused like a typo."""
        value = self.text(name, default)
        if name in self and value not in allowed:
            raise unsupported(f"{name}: {value[:40]!r}", f"Use {' or '.join(allowed)}.")
        return value

    def integer(self, name: str, least: int, most: int, default: int) -> int:
        try:
            value = float(self.text(name, str(default)))
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise ScriptError("RangeError", f"{name} must be from {least} to {most}.")
        return int(value)

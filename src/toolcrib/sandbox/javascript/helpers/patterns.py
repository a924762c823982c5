"""Java regular expressions and globs from tool code, run under the call's deadline."""

import math
import re
import time
from collections.abc import Callable
from typing import Any

import regex

from toolcrib.core.errors import CallError, Code
from toolcrib.sandbox.javascript.helpers.arguments import text_of
from toolcrib.sandbox.javascript.session import ScriptError, Session

_LONGEST_PATTERN = 4096
# Compiling has no timeout, and unrolls counted repeats.
_MOST_UNROLLED = 20_000
_SLICE_SECONDS = 2.0
_TOKEN = re.compile(
    r"\\Q(.*?)(?:\\E|\Z)|\\k<\w+>|\\[xpP]\{\w+\}|\\0[0-7]{1,3}|\\c.|\\.|\{(\d*),?(\d*)\}|.",
    re.DOTALL,
)
# In Java these are ASCII only.
_CLASSES = {
    "d": "0-9",
    "w": "0-9A-Za-z_",
    "s": r" \t\n\x0b\f\r",
    "v": r"\n\x0b\f\r\x85\u2028\u2029",
}
_POSIX = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "A-Za-z",
    "Digit": "0-9",
    "Alnum": "0-9A-Za-z",
    "Punct": r"!-/:-@\[-`{-~",
    "XDigit": "0-9A-Fa-f",
    "Space": _CLASSES["s"],
    "Blank": r" \t",
}


class Pattern:
    def __init__(self, session: Session, source: object, *, ignore_case: bool = False) -> None:
        self._session = session
        flags = regex.V1 | (regex.IGNORECASE if ignore_case else 0)
        try:
            translated = _translate(text_of(source, "The pattern"))
            self._compiled = regex.compile(f"(?-f){translated}", flags, cache_pattern=False)
        except (regex.error, ValueError, OverflowError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise ScriptError("SyntaxError", f"The pattern is not valid: {cause}.") from None

    def occurs_in(self, text: str) -> bool:
        return self._timed(self._compiled.search, text) is not None

    def is_all_of(self, text: str) -> bool:
        return self._timed(self._compiled.fullmatch, text) is not None

    def split(self, text: str) -> list[str]:
        fields: list[str] = self._timed(self._compiled.split, text)
        return fields[:: self._compiled.groups + 1]  # Java leaves captured groups out

    def _timed(self, method: Callable[..., Any], text: str) -> Any:
        self._session.check()
        # A search cannot be cancelled, so no single one may run for long.
        seconds = min(self._session.deadline - time.monotonic(), _SLICE_SECONDS)
        try:
            return method(text, timeout=max(seconds, 0.001), concurrent=True)
        except TimeoutError:
            self._session.check()
            message = "The pattern backtracks too much. Simplify its nested repeats."
            raise CallError(Code.RESOURCE_LIMIT, "pattern_too_slow", message) from None


def glob_pattern(session: Session, glob: object) -> Pattern:
    """`*`, `?`, `[...]` and `{a,b}`, for one file name."""
    pieces, braces = [], 0
    for token in re.findall(r"\[!?[^\]]+\]|\\.|\*+|.", text_of(glob, "The glob"), re.DOTALL):
        braces += {"{": 1, "}": -1}.get(token, 0)
        if token == "/":
            raise ScriptError(
                "SyntaxError", "A glob tests the file's name alone; it cannot hold '/'."
            )
        if token[0] == "[" and len(token) > 1:
            members = re.sub(r"[\\\[&^]", r"\\\g<0>", token[1:-1])
            pieces.append(f"[^{members[1:]}]" if members[0] == "!" else f"[{members}]")
        else:
            special = {
                "*": ".*",
                "?": ".",
                "{": "(?:",
                "}": ")",
                ",": "|" if braces else ",",
                "[": "[",
            }
            pieces.append(special.get(token[0]) or re.escape(token[-1]))
    return Pattern(session, f"(?s){''.join(pieces)}")


def _translate(source: str) -> str:
    if len(source) > _LONGEST_PATTERN:
        raise ValueError(f"it is longer than {_LONGEST_PATTERN:,} characters")
    pieces: list[str] = []
    set_depth, group_sizes, last_size = 0, [0], 0
    for match in _TOKEN.finditer(source):
        token = match[0]
        set_depth = max(0, set_depth + {"[": 1, "]": -1}.get(token, 0))
        is_repeated_dash = token == "-" and pieces[-1:] == ["-"]
        if set_depth and (token in ("|", "~", ":") or is_repeated_dash):
            pieces.append(f"\\{token}")  # the library would read these as set operators
        else:
            pieces.append(regex.escape(match[1]) if match[1] is not None else _escape(token))
        if set_depth:
            continue
        if token == "(":
            group_sizes.append(0)
        elif match[2] is not None:
            times = max(int(match[2] or 1), 1)
            group_sizes[-1] += last_size * (times - 1)
            last_size *= times
        else:
            last_size = group_sizes.pop() if token == ")" and len(group_sizes) > 1 else 1
            group_sizes[-1] += last_size
    # In comment mode, a bracket or brace inside a comment would throw the count above off.
    counts = [int(count or 1) or 1 for count in re.findall(r"\{\s*(\d*)", source)]
    is_commented = re.search(r"\(\?(?:#|[a-zA-Z-]*x)", source)
    if (math.prod(counts) if is_commented else sum(group_sizes)) > _MOST_UNROLLED:
        raise ValueError("its counted repeats are too large")
    return "".join(pieces)


def _escape(token: str) -> str:
    if token[0] != "\\" or len(token) < 2:
        return token
    letter, inner = token[1], token[3:-1]
    members = _POSIX.get(inner) if letter in "pP" else _CLASSES.get(letter.lower())
    if members:
        return f"[^{members}]" if letter.isupper() else f"[{members}]"
    if letter == "k" and inner:
        return f"(?P={inner})"
    if letter == "x" and inner:
        return regex.escape(chr(int(inner, 16)))
    if letter == "0" and token[2:]:
        return regex.escape(chr(int(token[2:], 8)))
    if letter == "c" and token[2:]:
        return regex.escape(chr(ord(token[2]) ^ 64))
    return {"z": r"\Z", "e": r"\x1b"}.get(letter, token)

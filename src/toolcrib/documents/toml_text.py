"""TOML text, with the line of each key. The standard parser keeps no positions."""

import datetime
import math
import re
import tomllib
from collections import Counter
from functools import cache
from typing import Any

from toolcrib.core.values import Location
from toolcrib.documents import bounds
from toolcrib.documents.document import Document
from toolcrib.documents.text import UnreadableError

_KEY = r"""(?:[\w-]+|"[^"\n]*"|'[^'\n]*')"""
_DOTTED_KEY = rf"{_KEY}(?:\s*\.\s*{_KEY})*"
_HEADER = re.compile(rf"\s*(\[\[?)\s*({_DOTTED_KEY})\s*\]\]?\s*(?:#.*)?$")
_ASSIGNMENT = re.compile(rf"\s*({_DOTTED_KEY})\s*=")
# The standard parser takes time and memory by the square of a dotted key's length.
_LONG_KEY = re.compile(rf"(?:^|[\[{{,])(?>[ \t]*{_KEY}[ \t]*\.){{{bounds.DEEPEST}}}", re.MULTILINE)
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")


def read_toml(text: str, file: str) -> Document:
    if key := _LONG_KEY.search(text):
        raise bounds.TooDeepError(text.count("\n", 0, key.start()) + 1)
    try:
        value = _as_json(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        position = _POSITION.search(str(error))
        line = int(position[1]) if position and position[1] else text.rstrip().count("\n") + 1
        cause = _POSITION.sub("", str(error))
        raise UnreadableError(f"It is not valid TOML: {cause}.", line) from None
    except (RecursionError, ValueError):
        raise UnreadableError("A value in it is nested too deeply or is too long.") from None
    lines = text.split("\n")
    index = cache(lambda: _index(lines))
    return Document(file, value, lambda location: _find_line(lines, index(), location))


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_as_json(child) for child in value]
    if isinstance(value, int) and value.bit_length() > 1024:
        raise ValueError  # in hexadecimal it parses, but Python would refuse to print it
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value


def _index(lines: list[str]) -> dict[Location, int]:
    found: dict[Location, int] = {}
    arrays: Counter[Location] = Counter()
    table: Location = ()
    for number, line in enumerate(lines, start=1):
        if header := _HEADER.match(line):
            table, keys = (), _split(header[2])
            for depth, key in enumerate(keys, start=1):
                table = (*table, key)
                if header[1] == "[[" and depth == len(keys):
                    arrays[table] += 1
                if arrays[table]:
                    table = (*table, arrays[table] - 1)
            location = table
        elif assignment := _ASSIGNMENT.match(line):
            location = (*table, *_split(assignment[1]))
        else:
            continue
        for depth in range(1, len(location) + 1):
            found.setdefault(location[:depth], number)
    return found


def _split(dotted: str) -> list[str]:
    return [key[1:-1] if key[0] in "\"'" else key for key in re.findall(_KEY, dotted)]


def _find_line(lines: list[str], index: dict[Location, int], location: Location) -> int | None:
    depth = next((d for d in range(len(location), 0, -1) if location[:d] in index), 0)
    if not depth:
        return None
    start = index[location[:depth]]
    if depth < len(location):
        # The rest lies inside an inline table or array, which may run over several lines.
        inner = re.compile(rf"[{{,]\s*[\"']?{re.escape(str(location[-1]))}[\"']?\s*=")
        end = min((number for number in index.values() if number > start), default=len(lines) + 1)
        return next((n for n in range(start, end) if inner.search(lines[n - 1])), start)
    return start

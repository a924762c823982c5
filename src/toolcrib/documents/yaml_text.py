"""YAML 1.2, with the line of each part.

PyYAML's own loader reads `no` as false and `12:30` as 750, accepts repeated keys, and expands
aliases without limit. So only its parser is used.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import yaml

from toolcrib.core.values import Location, finite_float
from toolcrib.documents import bounds
from toolcrib.documents.document import Document
from toolcrib.documents.text import UnreadableError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MOST_ALIASED = 1_000_000
_STANDARD_TAG = "tag:yaml.org,2002:"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# Digits with a leading zero stay text: they are a postcode or an id far more often than a number.
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,300})|0o[0-7]{1,99}|0x[0-9a-fA-F]{1,99}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|(?:0|[1-9][0-9]*)(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")


def read_yaml(text: str, file: str, first_line: int = 1) -> Document:
    """Several documents in one text are read as a list."""
    builder = _Builder(first_line, keeps_lines=False)
    value = builder.read(text)
    # Lines are wanted only for errors, so they are not kept for the thousands of sound files.
    lines = cache(lambda: _Builder(first_line, keeps_lines=True).lines_of(text))

    def find_line(location: Location) -> int:
        if not location:
            return builder.first_content_line
        found = (lines().get(location[:length]) for length in range(len(location), 0, -1))
        return next(filter(None, found), builder.first_content_line)

    return Document(file, value, find_line, builder.repeated)


class _Builder:
    def __init__(self, first_line: int, *, keeps_lines: bool) -> None:
        self.repeated: list[Location] = []
        self.first_content_line = first_line
        self._first_line = first_line
        self._lines: dict[Location, int] | None = {} if keeps_lines else None
        self._events: Iterator[Any] = iter(())
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = self._aliased = self._deepest = self._values = 0

    def lines_of(self, text: str) -> dict[Location, int]:
        self.read(text)
        return self._lines or {}

    def read(self, text: str) -> Any:
        try:
            self._events = yaml.parse(text, _LOADER)
            starts = (e for e in self._events if isinstance(e, yaml.DocumentStartEvent))
            documents: list[Any] = []
            for _ in starts:
                event = next(self._events)
                if not documents:
                    self.first_content_line = self._line(event)
                if (value := self._value(event, (len(documents),))) is not None:
                    documents.append(value)
        except yaml.MarkedYAMLError as error:
            line = self._first_line + (error.problem_mark.line if error.problem_mark else 0)
            raise UnreadableError(f"It is not valid YAML: {_diagnose(error, text)}", line) from None
        except yaml.YAMLError as error:
            raise UnreadableError(f"It is not valid YAML: {str(error).splitlines()[0]}.") from None
        if len(documents) > 1:
            return documents
        self.repeated = [location[1:] for location in self.repeated]
        self._lines = self._lines and {where[1:]: line for where, line in self._lines.items()}
        return documents[0] if documents else None

    def _value(self, event: Any, location: Location) -> Any:
        self._values += 1
        if self._values > bounds.MOST_VALUES:
            raise bounds.too_many(bounds.MOST_VALUES, "values", self._line(event))
        if self._lines is not None:
            self._lines.setdefault(location, self._line(event))
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, location)
        if event.anchor is None:
            return self._build(event, location)
        self._anchors.pop(event.anchor, None)
        size, deepest, self._deepest = self._size, self._deepest, 0
        value = self._build(event, location)
        self._anchors[event.anchor] = (value, self._size - size, self._deepest - len(location))
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, location: Location) -> Any:
        if event.anchor not in self._anchors:
            cause = (
                f"*{event.anchor} is undefined or contains itself. Quote text that starts with *."
            )
            raise UnreadableError(cause, self._line(event))
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > _MOST_ALIASED:
            raise UnreadableError("Its aliases expand to too much.", self._line(event))
        self._reach(len(location) + height, event)
        return value

    def _build(self, event: Any, location: Location) -> Any:
        self._reach(len(location), event)
        if event.tag not in (None, "!", *(_STANDARD_TAG + tag for tag in ("str", "map", "seq"))):
            cause = f"The tag {event.tag} is not read. Quote text that starts with !."
            raise UnreadableError(cause, self._line(event))
        if isinstance(event, yaml.ScalarEvent):
            self._size += 1 + len(event.value) // 16
            return self._scalar(event, location)
        self._size += 1
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, (*location, i)) for i, item in enumerate(self._members())]
        return self._mapping(location)

    def _mapping(self, location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._members():
            if not isinstance(event, yaml.ScalarEvent):
                cause = "A key must be plain text. Quote a value that starts with { or [."
                raise UnreadableError(cause, self._line(event))
            key = event.value
            self._size += len(key) // 16
            if self._lines is not None:
                self._lines[(*location, key)] = self._line(event)
            value = self._value(next(self._events), (*location, key))
            if key == "<<" and not event.style:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise UnreadableError("<< takes mappings.", self._line(event))
                    merged.update({k: v for k, v in source.items() if k not in merged})
                continue
            if key in mapping:
                self.repeated.append((*location, key))
                if len(self.repeated) > bounds.MOST_REPEATED_KEYS:
                    raise bounds.too_repetitive(self._line(event))
            mapping[key] = value
        return merged | mapping if merged else mapping

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: Any, location: Location) -> Any:
        text = event.value
        if event.style or event.tag:
            return text
        if text in _WORDS:
            return _WORDS[text]
        if location[-1] == "version" and all(
            s == "changelog" or type(s) is int for s in location[:-1]
        ):
            return text  # as a number, version 1.10 would become 1.1
        if _INTEGER.fullmatch(text):
            return int(text, 0)
        try:
            return finite_float(text) if _FLOAT.fullmatch(text) else text
        except ValueError as error:
            raise UnreadableError(f"{error}. Quote it if it is text.", self._line(event)) from None

    def _reach(self, depth: int, event: Any) -> None:
        if depth > bounds.DEEPEST:
            raise bounds.TooDeepError(self._line(event))
        self._deepest = max(self._deepest, depth)

    def _line(self, event: Any) -> int:
        return int(self._first_line + event.start_mark.line)


def _diagnose(error: yaml.MarkedYAMLError, text: str) -> str:
    number = error.problem_mark.line if error.problem_mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return "a tab is used to indent. Use spaces."
    if "mapping values are not allowed" in str(error.problem):
        return "a value holds ': '. Put it in quotes, or check the indentation."
    if re.search(r"\{\w+\}", line):
        return f"{error.problem}. Put a value that holds {{braces}} in quotes."
    return f"{error.problem}."

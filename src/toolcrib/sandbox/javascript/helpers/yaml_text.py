"""safety.parser.yaml. Values are built from the parser's events, so no tag can run code."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from toolcrib.sandbox.javascript.helpers import yaml_scalars
from toolcrib.sandbox.javascript.helpers.allowance import DEEPEST_DATA, Allowance, size_of
from toolcrib.sandbox.javascript.helpers.arguments import document_of
from toolcrib.sandbox.javascript.session import ScriptError, Session

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_VALUE_BYTES = 100


@dataclass(frozen=True, slots=True)
class _Anchored:
    value: Any
    size: int
    height: int


class _Reader:
    def __init__(self, events: Iterator[Any], allowance: Allowance) -> None:
        self._events = events
        self._allowance = allowance
        self._anchors: dict[str, _Anchored] = {}
        self._deepest = 0
        self.marker: str | None = None
        """Starts the strings that stand for NaN and the infinities, if there are any."""

    def document(self) -> Any:
        value = None
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        for number, start in enumerate(starts):
            if number > 0:
                raise _invalid(start, "there is a second document; split the text at ---")
            value = self._value(next(self._events), 0)
        return value

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _invalid(event, f"*{event.anchor!s:.40} is undefined, or contains itself")
            # The guest gets a copy for each alias, so each costs as much as the original.
            anchored = self._anchors[event.anchor]
            self._allowance.spend(anchored.size)
            self._reach(depth + anchored.height)
            return anchored.value
        if event.anchor is None:
            return self._build(event, depth)
        self._anchors.pop(event.anchor, None)
        left, deepest, self._deepest = self._allowance.left, self._deepest, depth
        value = self._build(event, depth)
        size, height = left - self._allowance.left, self._deepest - depth
        self._anchors[event.anchor] = _Anchored(value, size, height)
        self._reach(deepest)
        return value

    def _reach(self, depth: int) -> None:
        if depth > DEEPEST_DATA:
            raise ScriptError("RangeError", f"The YAML is nested over {DEEPEST_DATA} levels deep.")
        self._deepest = max(self._deepest, depth)

    def _build(self, event: Any, depth: int) -> Any:
        self._reach(depth)
        if isinstance(event, yaml.ScalarEvent):
            return self._scalar(event)
        self._allowance.spend(_VALUE_BYTES)
        is_list = isinstance(event, yaml.SequenceStartEvent)
        if event.tag not in (None, "!", yaml_scalars.STANDARD + ("seq" if is_list else "map")):
            raise _invalid(event, yaml_scalars.unsupported(event.tag))
        if is_list:
            return [self._value(member, depth + 1) for member in self._members()]
        return self._mapping(depth + 1)

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: Any) -> Any:
        self._allowance.spend(size_of(event.value))
        try:
            value = yaml_scalars.value_of(event.value, event.tag, plain=not event.style)
        except ValueError as error:
            raise _invalid(event, str(error)) from None
        if name := yaml_scalars.non_finite_name(value):
            self.marker = self.marker or secrets.token_urlsafe(16)
            return self.marker + name
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        written: set[str] = set()
        for event in self._members():
            key = self._value(event, depth)
            value = self._value(next(self._events), depth)
            if key == "<<" and isinstance(event, yaml.ScalarEvent) and not event.style:
                _merge(mapping, value, event)
                continue
            if isinstance(key, list | dict):
                raise _invalid(event, "a key must be a scalar; quote it if it is meant as text")
            name = yaml_scalars.key_of(key).removeprefix(self.marker or "")
            if name in written:
                raise _invalid(event, f"the key {name[:40]!r} is repeated")
            written.add(name)
            mapping[name] = value
        return mapping


def parse(session: Session, text: object) -> tuple[Any, str | None]:
    try:
        events = yaml.parse(document_of(text), _LOADER)
        reader = _Reader(events, Allowance(session, "The YAML, with its aliases expanded,"))
        return reader.document(), reader.marker
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ScriptError("SyntaxError", f"Invalid YAML at line {line}: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise ScriptError("SyntaxError", f"Invalid YAML: {str(error).splitlines()[0]}.") from None


def _merge(mapping: dict[str, Any], sources: Any, event: Any) -> None:
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, dict):
            raise _invalid(event, "<< takes a mapping or a list of mappings")
        for name, value in source.items():
            mapping.setdefault(name, value)


def _invalid(event: Any, problem: str) -> ScriptError:
    line = event.start_mark.line + 1
    return ScriptError("SyntaxError", f"Invalid YAML at line {line}: {problem}.")


OPERATIONS = {"parse": parse}

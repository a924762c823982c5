"""Jsoup's attribute selectors and pseudo-selectors. Each raises ValueError for what it refuses."""

import math
import operator
import re
import time
from collections.abc import Callable

from toolcrib.sandbox.javascript.helpers.html import content
from toolcrib.sandbox.javascript.helpers.html.matching import Search, Test, all_of, nth
from toolcrib.sandbox.javascript.helpers.html.tree import DOCUMENT, Node
from toolcrib.sandbox.javascript.session import ScriptError

_ATTRIBUTE = re.compile(r"\s*([^\s=!^$*~|]+)\s*(?:([!^$*~]?=)\s*(.*))?", re.DOTALL)
_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "=": lambda value, wanted: value.strip() == wanted.strip(),
    "^=": str.startswith,
    "$=": str.endswith,
    "*=": operator.contains,
}
_INDEXES = {"eq": operator.eq, "lt": operator.lt, "gt": operator.gt}
_POSITION = re.compile(r"(nth|nth-last|first|last|only)-(child|of-type)")
_FORMULA = re.compile(r"(?:([-+]?)(\d{0,9})n)?((?:^|[-+])\d{1,9})?")
_TEXTS = {
    "": content.text,
    "Own": content.own_text,
    "Data": content.data,
    "WholeText": content.whole_text,
    "WholeOwnText": content.whole_own_text,
}
# Compiling cannot be interrupted, and writes out each counted repeat.
_LARGEST_EXPANSION = 100_000


def attribute(source: str) -> Test:
    if source.startswith("^"):
        prefix = source[1:].strip().lower()
        return lambda _, node: any(name.lower().startswith(prefix) for name in node.attributes)
    match = _ATTRIBUTE.fullmatch(source)
    if match is None:
        raise ValueError(f"[{source}] is not supported; use =, !=, ^=, $=, *= or ~=")
    name, comparison, wanted = match[1], match[2], (match[3] or "").strip()
    if comparison == "~=":
        found = _pattern(_unquoted(wanted))
        return _on_attribute(name, found)
    if comparison is None:
        return _on_attribute(name, lambda _search, _value: True)
    if re.fullmatch(r"""(["']).*\1\s*[is]""", wanted, re.DOTALL):
        raise ValueError("attribute flags are not supported; values always match in any case")
    wanted = _unquoted(wanted).lower()
    if comparison == "!=":
        return lambda search, node: (
            (content.attribute(search.pages, node, name) or "").lower() != wanted
        )
    return _on_attribute(name, lambda _, value: _COMPARISONS[comparison](value.lower(), wanted))


def pseudo(name: str, argument: str | None) -> Test:
    if position := _POSITION.fullmatch(name):
        return _position(position[1], position[2] == "of-type", argument)
    if argument is None:
        if name == "empty":
            return lambda _, node: all(map(content.is_blank, node.nodes()))
        if name == "root":
            return _is_top
    elif name in _INDEXES:
        if not re.fullmatch(r"\s*[0-9]{1,9}\s*", argument):
            raise ValueError(f":{name}() takes an index from 0")
        return lambda search, node: _INDEXES[name](search.place(node)[0] - 1, int(argument))
    elif name.startswith("contains") and (kind := name.removeprefix("contains")) in _TEXTS:
        return _contains(kind, re.sub(r"\\(.)", r"\1", argument))
    elif name.startswith("matches") and (kind := name.removeprefix("matches")) in _TEXTS:
        found = _pattern(argument)
        return lambda search, node: found(search, _TEXTS[kind](node))
    raise ValueError(f":{name} is not supported; select more widely and filter in JavaScript")


def _on_attribute(name: str, accepts: Callable[[Search, str], bool]) -> Test:
    def test(search: Search, node: Node) -> bool:
        value = content.attribute(search.pages, node, name)
        return value is not None and accepts(search, value)

    return test


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _is_top(search: Search, node: Node) -> bool:
    return node.parent is search.root if search.root.tag == DOCUMENT else node is search.root


def _contains(kind: str, wanted: str) -> Test:
    if not wanted:
        raise ValueError(":contains() needs some text")
    if kind.startswith("Whole"):
        return lambda _, node: wanted in _TEXTS[kind](node)
    lowered = (wanted if kind == "Data" else content.collapse(wanted)).lower()
    return lambda _, node: lowered in _TEXTS[kind](node).lower()


def _position(which: str, of_type: bool, argument: str | None) -> Test:
    if which.startswith("nth") != (argument is not None):
        raise ValueError("only the :nth- selectors take a position, and they need one")
    if argument is None:
        ends = {"first": [False], "last": [True], "only": [False, True]}[which]
        return all_of([nth(0, 1, from_end=end, of_type=of_type) for end in ends])
    compact = "".join(argument.lower().split())
    formula = _FORMULA.fullmatch({"odd": "2n+1", "even": "2n"}.get(compact, compact))
    if formula is None or not compact:
        raise ValueError(f"{argument!r} is not a position such as 3, odd or 2n+1")
    step = 0 if formula[1] is None else int(formula[1] + (formula[2] or "1"))
    return nth(step, int(formula[3] or 0), from_end=which == "nth-last", of_type=of_type)


def _pattern(source: str) -> Callable[[Search, str], bool]:
    import regex  # few selectors need it

    counts = [max(1, int(count[:9])) for count in re.findall(r"\{\s*0*([0-9]+)", source)]
    if len(source) * math.prod(counts) > _LARGEST_EXPANSION or re.search(r"\(\?[\w-]*x", source):
        raise ValueError("the pattern has too many counted repeats, or uses the x flag")
    try:
        pattern = regex.compile(source, regex.V1 | regex.ASCII, cache_pattern=False)
    except regex.error as error:
        raise ValueError(f"the pattern is invalid or unsupported: {error}") from None

    def found(search: Search, text: str) -> bool:
        session = search.pages.session
        try:
            left = max(0.001, session.deadline - time.monotonic())
            return pattern.search(text, timeout=min(1, left), concurrent=True) is not None
        except TimeoutError:
            session.check()
            raise ScriptError(
                "RangeError", "A selector's pattern is too slow; simplify it."
            ) from None

    return found

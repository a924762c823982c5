"""The methods of Jsoup's Elements that only read."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from toolcrib.sandbox.javascript.helpers.allowance import size_of
from toolcrib.sandbox.javascript.helpers.html import content
from toolcrib.sandbox.javascript.helpers.html.matching import Search
from toolcrib.sandbox.javascript.helpers.html.queries import (
    QUERIES,
    Methods,
    first,
    matching,
    parents,
)
from toolcrib.sandbox.javascript.helpers.html.selectors import compile_selector
from toolcrib.sandbox.javascript.helpers.html.tree import Node, Pages


def _each(pages: Pages, nodes: Iterable[Node], read: Callable[[Node], str | None]) -> Iterator[str]:
    # Nested elements repeat their text, so the total can be far larger than the page.
    total = 0
    for node in nodes:
        value = read(node)
        total += size_of(value or "")
        pages.allowance.require(2 * total)
        if value is not None:
            yield value


def _joined(separator: str, read: Callable[[Node], str]) -> Callable[[Pages, list[Node]], str]:
    return lambda pages, nodes: separator.join(
        itertools.dropwhile(lambda value: not value, _each(pages, nodes, read))
    )


def _each_text(pages: Pages, nodes: list[Node]) -> list[str]:
    return list(
        _each(pages, nodes, lambda one: content.text(one) if content.has_text(one) else None)
    )


def _each_attribute(pages: Pages, nodes: list[Node], name: str) -> Iterator[str]:
    return _each(pages, nodes, lambda node: content.attribute(pages, node, name))


def _gather(
    pages: Pages, nodes: list[Node], find: Callable[[Node], Iterable[Node]]
) -> Iterator[Node]:
    found: dict[Node, None] = {}
    for node in nodes:
        pages.session.check()
        found.update(dict.fromkeys(find(node)))
    return iter(found)


def _select(pages: Pages, nodes: list[Node], selector: str) -> Iterator[Node]:
    test = compile_selector(selector)
    return _gather(pages, nodes, lambda node: Search(pages, node).find(test))


def _without(pages: Pages, nodes: list[Node], selector: str) -> Iterator[Node]:
    unwanted = set(_select(pages, nodes, selector))
    return (node for node in nodes if node not in unwanted)


def _siblings(*, forward: bool, most: int | None) -> Callable[..., Iterable[Node]]:
    def find(pages: Pages, nodes: list[Node], selector: str | None = None) -> Iterable[Node]:
        found = _gather(
            pages, nodes, lambda node: itertools.islice(node.siblings(forward=forward), most)
        )
        return found if selector is None else matching(pages, found, selector)

    return find


def _any(method: str) -> Callable[..., bool]:
    def test(pages: Pages, nodes: list[Node], *values: Any) -> bool:
        for node in nodes:
            pages.session.check()
            if QUERIES[method](pages, node, *values):
                return True
        return False

    return test


SELECTION_QUERIES: Methods = {
    "attr(string)": lambda pages, nodes, name: next(_each_attribute(pages, nodes, name), ""),
    "eachAttr(string)": lambda pages, nodes, name: list(_each_attribute(pages, nodes, name)),
    "eachText()": _each_text,
    "hasAttr(string)": _any("hasAttr(string)"),
    "hasClass(string)": _any("hasClass(string)"),
    "hasText()": _any("hasText()"),
    "html()": _joined("\n", content.inner_html),
    "is(string)": lambda pages, nodes, query: first(matching(pages, nodes, query)) is not None,
    "next()": _siblings(forward=True, most=1),
    "next(string)": _siblings(forward=True, most=1),
    "nextAll()": _siblings(forward=True, most=None),
    "nextAll(string)": _siblings(forward=True, most=None),
    "not(string)": _without,
    "outerHtml()": _joined("\n", content.outer_html),
    "parents()": lambda pages, nodes: _gather(pages, nodes, parents),
    "prev()": _siblings(forward=False, most=1),
    "prev(string)": _siblings(forward=False, most=1),
    "prevAll()": _siblings(forward=False, most=None),
    "prevAll(string)": _siblings(forward=False, most=None),
    "select(string)": _select,
    "selectFirst(string)": lambda pages, nodes, query: first(_select(pages, nodes, query)),
    "text()": _joined(" ", content.text),
    "val()": lambda pages, nodes: QUERIES["val()"](pages, nodes[0]) if nodes else "",
}

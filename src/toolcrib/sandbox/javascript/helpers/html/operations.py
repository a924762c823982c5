"""Finds the method that a script called. A reply is `[kind, result]`, which html.js reads."""

from collections.abc import Iterator
from typing import Any

from toolcrib.sandbox.javascript.helpers.arguments import document_of, text_of
from toolcrib.sandbox.javascript.helpers.html.edits import EDITS
from toolcrib.sandbox.javascript.helpers.html.parsing import parse_document
from toolcrib.sandbox.javascript.helpers.html.queries import QUERIES, Methods
from toolcrib.sandbox.javascript.helpers.html.selections import SELECTION_QUERIES
from toolcrib.sandbox.javascript.helpers.html.tree import Node, Pages
from toolcrib.sandbox.javascript.session import ScriptError, Session

Reply = tuple[str, Any]

_KINDS = {str: "string", int: "integer", bool: "boolean", Node: "element"}
_SELF: Reply = ("self", None)


def parse(session: Session, markup: object, base_url: object) -> int:
    return parse_document(_pages(session), document_of(markup), text_of(base_url)).handle


def call_element(session: Session, handle: object, name: str, values: list[object]) -> Reply:
    pages = _pages(session)
    element = pages.element(handle)
    method, arguments = _resolve(pages, name, values, QUERIES)
    if method in QUERIES:
        return _reply(QUERIES[method](pages, element, *arguments))
    made = _edit(pages, method, element, arguments)
    return _SELF if made is None else _reply(made)


def call_selection(
    session: Session, handles: list[object], name: str, values: list[object]
) -> Reply:
    pages = _pages(session)
    elements = [pages.element(handle) for handle in handles]
    method, arguments = _resolve(pages, name, values, SELECTION_QUERIES)
    if method in SELECTION_QUERIES:
        return _reply(SELECTION_QUERIES[method](pages, elements, *arguments))
    for element in elements:
        _edit(pages, method, element, arguments)
    return _SELF


def _pages(session: Session) -> Pages:
    if "html" not in session.state:
        session.state["html"] = Pages(session)
    pages: Pages = session.state["html"]
    return pages


def _resolve(
    pages: Pages, name: str, values: list[object], queries: Methods
) -> tuple[str, list[object]]:
    arguments = [_argument(pages, value) for value in values]
    kinds = ", ".join(_KINDS.get(type(argument), "number") for argument in arguments)
    method = f"{name}({kinds})"
    if method not in queries and method not in EDITS:
        forms = " or ".join(form for form in (*queries, *EDITS) if form.startswith(f"{name}("))
        raise ScriptError("TypeError", f"{method[:100]} is not supported; use {forms}.")
    return method, arguments


def _argument(pages: Pages, value: object) -> object:
    if isinstance(value, dict):
        return pages.element(value.get("element"))
    return text_of(value) if isinstance(value, str) else value


def _edit(pages: Pages, method: str, element: Node, arguments: list[object]) -> Any:
    pages.session.check()
    # Rewriting each link to its absolute form is common, and leaves the base URL alone.
    if element.tag == "base" or not method.startswith("attr("):
        pages.base_urls.clear()
    return EDITS[method](pages, element, *arguments)


def _reply(result: Any) -> Reply:
    if isinstance(result, Node):
        return "element", result.handle
    if isinstance(result, Iterator):
        return "elements", [node.handle for node in result]
    return "value", result


OPERATIONS = {"parse": parse, "element": call_element, "selection": call_selection}

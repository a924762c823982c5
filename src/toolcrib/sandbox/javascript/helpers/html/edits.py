"""The methods of Jsoup's Element that change a page. Most return nothing, and so can be chained."""

import re
from collections.abc import Callable

from toolcrib.sandbox.javascript.helpers.html import content
from toolcrib.sandbox.javascript.helpers.html.parsing import parse_fragment
from toolcrib.sandbox.javascript.helpers.html.queries import Methods, first, page_part
from toolcrib.sandbox.javascript.helpers.html.survey import MOST_ATTRIBUTES
from toolcrib.sandbox.javascript.helpers.html.tree import DOCUMENT, TEXT, Node, Pages
from toolcrib.sandbox.javascript.session import ScriptError

_NAME = re.compile(r"""[^\s"'<>/=#\0]{1,200}""")

# Gives the parent that new nodes get, and the child that they go before.
Place = Callable[[Node], tuple[Node, Node | None]]


def _at_end(element: Node) -> tuple[Node, Node | None]:
    return element, None


def _at_start(element: Node) -> tuple[Node, Node | None]:
    return element, element.first


def _before(element: Node) -> tuple[Node, Node | None]:
    if element.parent is None:
        raise ScriptError("TypeError", "The element has no parent: it is a document, or removed.")
    return element.parent, element


def _after(element: Node) -> tuple[Node, Node | None]:
    return _before(element)[0], element.next


def _insert(place: Place) -> Callable[[Pages, Node, str | Node], None]:
    def insert(pages: Pages, element: Node, new: str | Node) -> None:
        parent, before = place(element)
        if isinstance(new, Node) and (new.tag == DOCUMENT or new in (parent, *parent.ancestors())):
            raise ScriptError("TypeError", "A document, or an element's ancestor, cannot go in it.")
        for node in [new] if isinstance(new, Node) else parse_fragment(pages, new, parent):
            parent.insert(node, before)

    return insert


def _add_element(place: Place) -> Callable[[Pages, Node, str], Node]:
    def add(pages: Pages, element: Node, tag: str) -> Node:
        child = pages.create(_name(tag))
        element.insert(child, place(element)[1])
        return child

    return add


def _name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ScriptError("TypeError", f"{name[:40]!r} cannot name a tag or an attribute.")
    return name.lower()


def _empty(_pages: Pages, element: Node) -> None:
    for node in element.nodes():
        node.detach()


def _set_html(pages: Pages, element: Node, markup: str) -> None:
    if element.tag == DOCUMENT:
        raise ScriptError("TypeError", "Use body().html(markup), or parse a new document.")
    nodes = parse_fragment(pages, markup, element)
    _empty(pages, element)
    for node in nodes:
        element.insert(node)


def _set_text(pages: Pages, element: Node, text: str) -> None:
    target = (element.tag == DOCUMENT and page_part(element, "body")) or element
    _empty(pages, target)
    target.insert(pages.create(TEXT, text))


def _set_attribute(pages: Pages, element: Node, name: str, value: str) -> None:
    key = element.key_of(name)
    if key is None and len(element.attributes) >= MOST_ATTRIBUTES:
        raise ScriptError("RangeError", f"A tag has over {MOST_ATTRIBUTES} attributes.")
    pages.set_attribute(element, key or _name(name), value)


def _remove_attribute(_pages: Pages, element: Node, name: str) -> None:
    element.attributes.pop(element.key_of(name) or "", None)


def _set_flag(pages: Pages, element: Node, name: str, present: bool) -> None:
    if present:
        _set_attribute(pages, element, name, "")
    else:
        _remove_attribute(pages, element, name)


def _set_value(pages: Pages, element: Node, value: str) -> None:
    if element.tag == "textarea":
        _set_text(pages, element, value)
    else:
        _set_attribute(pages, element, "value", value)


def _change_class(*, add: bool, remove: bool) -> Callable[[Pages, Node, str], None]:
    def change(pages: Pages, element: Node, name: str) -> None:
        names = content.class_names(element)
        if name in names and remove:
            names.remove(name)
        elif name not in names and add:
            names.append(name)
        if names:
            _set_attribute(pages, element, "class", " ".join(names))
        else:
            _remove_attribute(pages, element, "class")

    return change


def _rename(_pages: Pages, element: Node, tag: str) -> None:
    if element.tag == DOCUMENT:
        raise ScriptError("TypeError", "A document has no tag to rename.")
    element.tag = _name(tag)


def _set_base(pages: Pages, element: Node, url: str) -> None:
    if element.tag != DOCUMENT:
        raise ScriptError("TypeError", "Only a document has setBaseUri(); use ownerDocument().")
    pages.allowance.spend(len(url))
    element.text = url


def _replace(pages: Pages, element: Node, other: Node) -> None:
    if other is not element:
        _insert(_before)(pages, element, other)
        element.detach()


def _unwrap(_pages: Pages, element: Node) -> None:
    parent, _ = _before(element)
    for node in element.nodes():
        parent.insert(node, element)
    element.detach()


def _wrap(pages: Pages, element: Node, markup: str) -> None:
    parent, _ = _before(element)
    nodes = parse_fragment(pages, markup, parent)
    if not nodes or not nodes[0].is_element:
        raise ScriptError("TypeError", "wrap() needs markup that starts with an element.")
    for node in nodes:
        parent.insert(node, element)
    innermost = nodes[0]
    while child := first(innermost.children()):
        innermost = child
    innermost.insert(element)


def _clone(pages: Pages, element: Node) -> Node:
    copies: dict[Node | None, Node] = {}
    for node, entering in element.walk():
        if entering:
            copy = copies[node] = pages.create(node.tag, node.text)
            for name, value in node.attributes.items():
                pages.set_attribute(copy, name, value)
            if node is not element:
                copies[node.parent].insert(copy)
    copies[element].text = content.base_url(pages, element)
    return copies[element]


EDITS: Methods = {
    "addClass(string)": _change_class(add=True, remove=False),
    "after(element)": _insert(_after),
    "after(string)": _insert(_after),
    "append(string)": _insert(_at_end),
    "appendChild(element)": _insert(_at_end),
    "appendElement(string)": _add_element(_at_end),
    "appendText(string)": lambda pages, node, text: node.insert(pages.create(TEXT, text)),
    "attr(string, boolean)": _set_flag,
    "attr(string, string)": _set_attribute,
    "before(element)": _insert(_before),
    "before(string)": _insert(_before),
    "clone()": _clone,
    "createElement(string)": lambda pages, _, tag: pages.create(_name(tag)),
    "empty()": _empty,
    "html(string)": _set_html,
    "prepend(string)": _insert(_at_start),
    "prependChild(element)": _insert(_at_start),
    "prependElement(string)": _add_element(_at_start),
    "prependText(string)": lambda pages, node, text: node.insert(
        pages.create(TEXT, text), node.first
    ),
    "remove()": lambda _, node: node.detach(),
    "removeAttr(string)": _remove_attribute,
    "removeClass(string)": _change_class(add=False, remove=True),
    "replaceWith(element)": _replace,
    "setBaseUri(string)": _set_base,
    "tagName(string)": _rename,
    "text(string)": _set_text,
    "toggleClass(string)": _change_class(add=True, remove=True),
    "unwrap()": _unwrap,
    "val(string)": _set_value,
    "wrap(string)": _wrap,
}

"""Turns markup into nodes."""

import sys

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from toolcrib.sandbox.javascript.helpers.html import tags
from toolcrib.sandbox.javascript.helpers.html.survey import affordable
from toolcrib.sandbox.javascript.helpers.html.tree import DOCUMENT, TEXT, VERBATIM, Node, Pages

# Events would copy the chosen <option> into <selectedcontent>.
_OPTIONS = LexborDocumentOptions.WO_EVENTS
_OWN_RULES = (tags.TABLE_PARTS - tags.CELLS) | {"html", "select", "table"}


def parse_document(pages: Pages, markup: str, base_url: str) -> Node:
    root = LexborHTMLParser(affordable(markup, pages.allowance), options=_OPTIONS).root
    document = pages.create(DOCUMENT, base_url)
    if root is not None and root.parent is not None:
        _copy(pages, root.parent.first_child, document)
    return document


def parse_fragment(pages: Pages, markup: str, context: Node) -> list[Node]:
    """The nodes that `markup` gives when it stands inside `context`."""
    if context.tag in tags.UNESCAPED:
        return [pages.create(TEXT, markup)]
    if context.tag in tags.RAW_TEXT:
        markup = markup.replace("<", "&lt;")
    foreign = context.tag in tags.FOREIGN
    parsed = LexborHTMLParser(
        affordable(markup, pages.allowance, context.tag),
        is_fragment=True,
        fragment_tag=context.tag if foreign or context.tag in _OWN_RULES else "div",
        fragment_namespace=context.tag if foreign else "html",
        options=_OPTIONS,
    )
    holder = Node(-1, DOCUMENT, "")
    _copy(pages, parsed.root, holder)
    nodes = holder.nodes()
    for node in nodes:
        node.detach()
    return nodes


def _copy(pages: Pages, first: LexborNode | None, into: Node) -> None:
    pending = [(first, into)]
    while pending:
        source, parent = pending.pop()
        while source is not None:
            if source.is_element_node:
                node = pages.create(sys.intern(source.tag or ""))
                for name, value in source.attributes.items():
                    pages.set_attribute(node, name, value or "")
                pending.append((_first_child(source), node))
            elif source.is_text_node:
                node = pages.create(TEXT, source.text_content or "")
            else:
                node = pages.create(VERBATIM, source.html or "")
            parent.insert(node)
            source = source.next


def _first_child(element: LexborNode) -> LexborNode | None:
    # Jsoup treats a template's content as its children.
    contents = element.template_fragments() if element.tag == "template" else []
    if element.first_child is None and contents:
        return contents[0].first_child
    return element.first_child

"""safety.parser.xml. Refusing any DOCTYPE rules out entity expansion and external entities."""

from typing import Any, NoReturn
from xml.parsers import expat

from toolcrib.core.limits import MIB
from toolcrib.sandbox.javascript.helpers.allowance import DEEPEST_DATA, Allowance, size_of
from toolcrib.sandbox.javascript.helpers.arguments import document_of
from toolcrib.sandbox.javascript.session import ScriptError, Session

_ELEMENT_BYTES = 400
_ATTRIBUTE_BYTES = 150
_BLANKS = " \t\r\n"


class _Builder:
    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self.roots: list[dict[str, Any]] = []
        self._open: list[dict[str, Any]] = [{"children": self.roots}]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) > DEEPEST_DATA:
            raise ScriptError("RangeError", f"The XML is nested over {DEEPEST_DATA} levels deep.")
        self._allowance.spend(_ELEMENT_BYTES + len(tag) + sum(map(size_of, attributes.values())))
        element = {"tag": tag, "attrs": attributes, "text": [], "children": []}
        self._open[-1]["children"].append(element)
        self._open.append(element)

    def text(self, text: str) -> None:
        self._allowance.spend(size_of(text))
        self._open[-1]["text"].append(text)

    def end(self, _tag: str) -> None:
        element = self._open.pop()
        element["text"] = "".join(element["text"]).strip(_BLANKS)


def parse(session: Session, text: object) -> dict[str, Any]:
    data = document_of(text).encode()
    allowance = Allowance(session, "The parsed XML")
    # Expat collects all of a tag's attributes before any handler can count them.
    allowance.require(_ATTRIBUTE_BYTES * (data.count(b'"') + data.count(b"'")) // 2)
    builder = _Builder(allowance)
    parser = expat.ParserCreate("utf-8")  # the text is decoded already, whatever it declares
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_doctype
    parser.StartElementHandler = builder.start
    parser.CharacterDataHandler = builder.text
    parser.EndElementHandler = builder.end
    try:
        for start in range(0, len(data), MIB):
            session.check()
            parser.Parse(data[start : start + MIB], False)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise ScriptError("SyntaxError", f"Invalid XML: {error}.") from None
    return builder.roots[0]


def _refuse_doctype(*_declaration: object) -> NoReturn:
    raise ScriptError("SyntaxError", "XML with a DOCTYPE is refused; remove the declaration first.")


OPERATIONS = {"parse": parse}

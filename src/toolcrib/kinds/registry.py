"""Which kinds read which files. A new kind is one line in each table that it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from toolcrib.core.tool import Tool
from toolcrib.documents.document import Document
from toolcrib.documents.json_text import JsonText
from toolcrib.documents.text import TextFile
from toolcrib.kinds.declaration import Declaration
from toolcrib.kinds.spec import publishing as spec_publishing
from toolcrib.kinds.spec import reader as spec

Reader = Callable[[Document], list[Declaration] | None]
"""Gives None for a document that is not of its kind."""


@dataclass(frozen=True, slots=True)
class FileFormat:
    parse: Callable[[TextFile, str], Document]
    readers: Sequence[Reader]
    unreadable_code: str


FORMATS = {
    ".json": FileFormat(
        lambda file, label: JsonText(file.text).document(label), [spec.read_specs], "SPEC_PARSE"
    ),
}

PUBLISHERS: dict[str, Callable[[TextFile, Sequence[Tool]], str]] = {
    spec.KIND: spec_publishing.mark_published,
}

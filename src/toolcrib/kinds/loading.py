"""Reads a project's tool files into a catalog. A bad tool or file hurts only itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from toolcrib.catalog import Catalog
from toolcrib.core.errors import ProjectError
from toolcrib.core.findings import Finding
from toolcrib.core.limits import Limits
from toolcrib.core.names import portable_name
from toolcrib.core.tool import Source
from toolcrib.documents.layout import Layout
from toolcrib.documents.text import TextFile, UnreadableError, read_text
from toolcrib.kinds.assembly import Assembler
from toolcrib.kinds.declaration import Declaration
from toolcrib.kinds.registry import FORMATS


def load_catalog(layout: Layout, assembler: Assembler) -> Catalog:
    limits = assembler.settings.limits
    declared = []
    for path in layout.tool_files(FORMATS):
        found = _read_tool_file(path, layout.label(path), limits)
        if found is None and layout.only_file is not None:
            raise ProjectError(
                f"{path} holds no tool. A Safe Tool Spec is a .json file whose objects have "
                "name, code and codeType."
            )
        declared += found or []
    declared = list(_mark_clashes(declared))
    findings = [finding for each in declared for finding in each.findings]
    return Catalog(map(assembler.assemble, declared), findings)


def declarations_in(file: TextFile, path: Path, label: str) -> list[Declaration] | None:
    """The tools that a file declares, or None if it is plainly no tool file."""
    file_format = FORMATS[path.suffix.lower()]
    document = file_format.parse(file, label)
    for read in file_format.readers:
        if (found := read(document)) is not None:
            return [replace(each, source=replace(each.source, path=path)) for each in found]
    return None


def _read_tool_file(path: Path, label: str, limits: Limits) -> list[Declaration] | None:
    if path.suffix.lower() not in FORMATS:
        return None
    try:
        return declarations_in(read_text(path, limits.max_document_bytes), path, label)
    except UnreadableError as error:
        code = FORMATS[path.suffix.lower()].unreadable_code
        finding = Finding("error", code, label, error.line, "", str(error), label)
        return [Declaration(label, "file", Source(label, error.line), (finding,))]


def _mark_clashes(declared: Sequence[Declaration]) -> Iterator[Declaration]:
    """Withhold every party to a clash: serving either would hand it the other's grants."""
    by_alias = defaultdict(list)
    for each in declared:
        by_alias[portable_name(each.name)].append(each)
    for rivals in by_alias.values():
        if len(rivals) == 1:
            yield rivals[0]
            continue
        places = " and ".join(str(rival.source) for rival in rivals[:10])
        for each in rivals:
            message = f"The name '{each.name}' is declared in {places}. Rename or remove one."
            file, line = each.source.file, each.source.line
            clash = Finding("error", "NAME_CLASH", file, line, "name", message, each.name)
            yield replace(each, findings=(*each.findings, clash))

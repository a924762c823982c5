"""Reads a project's tool files into a catalog. A bad tool or file hurts only itself."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from toolcrib.catalog import Catalog
from toolcrib.core.errors import ProjectError
from toolcrib.core.findings import Finding
from toolcrib.core.limits import Limits
from toolcrib.core.names import portable_name
from toolcrib.core.tool import Source
from toolcrib.documents.layout import Layout
from toolcrib.documents.text import TextFile, UnreadableError, naming_paste_damage, read_text
from toolcrib.kinds.assembly import Assembler
from toolcrib.kinds.declaration import Declaration
from toolcrib.kinds.python.discovery import PythonCode
from toolcrib.kinds.python.handlers import attach_handlers
from toolcrib.kinds.registry import TEXT_FORMATS, Reading


def load_catalog(layout: Layout, assembler: Assembler, given: Iterable[object] = ()) -> Catalog:
    python = assembler.python
    python.forget_findings()
    declared = python.read_given(given)
    for path in layout.tool_files({*TEXT_FORMATS, ".py"}):
        found = _read_tool_file(path, layout.label(path), assembler.settings.limits, python)
        if found is None and layout.only_file is not None:
            raise ProjectError(
                f"{path} holds no tool. Name a Safe Tool Spec or a manifest (.json), a contract "
                "(.yaml, .md), or a Python file with @tool functions."
            )
        declared += found or []
    declared, orphans = attach_handlers(declared, python.handlers)
    assembled = [assembler.assemble(each) for each in _mark_clashes(declared)]
    findings = [finding for _, found in assembled for finding in found]
    return Catalog((tool for tool, _ in assembled), [*findings, *orphans])


def declarations_in(file: TextFile, path: Path, label: str) -> Reading:
    with naming_paste_damage(file):
        found = TEXT_FORMATS[path.suffix.lower()][0](file, label)
    if found is None:
        return None
    return [replace(each, source=replace(each.source, path=path)) for each in found]


def _read_tool_file(path: Path, label: str, limits: Limits, python: PythonCode) -> Reading:
    suffix = path.suffix.lower()
    if suffix not in TEXT_FORMATS:
        return python.read_file(path, label) if suffix == ".py" else None
    try:
        return declarations_in(read_text(path, limits.max_document_bytes), path, label)
    except UnreadableError as error:
        finding = Finding(
            "error", TEXT_FORMATS[suffix][1], label, error.line, "", str(error), label
        )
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

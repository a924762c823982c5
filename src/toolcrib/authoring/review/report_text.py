"""The report as Markdown. Text from a tool's file stays text, in its own cell or line."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

# `:` and `.` are escaped only where they would make a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_SUMMARY = ("name", "state", "risk", "effect", "owner", "isolation")


def as_markdown(report: Mapping[str, Any]) -> str:
    return "\n".join(_lines(report["project"], report["tools"]))


def _lines(project: Mapping[str, Any], tools: list[Mapping[str, Any]]) -> Iterator[str]:
    yield f"# Security report: {_text(project['name'])}\n"
    yield "This is what is enforced in the environment below, on the machine that wrote it."
    yield "Each tool's known gaps add to the limits that hold for every tool, which are listed"
    yield "under *What is not defended* in toolcrib's security documentation.\n"
    yield "## Policy\n"
    yield from _table(project)
    yield "\n## Tools\n"
    yield _row([*map(_label, _SUMMARY), "Known gaps"])
    yield _row(["---"] * (len(_SUMMARY) + 1))
    for tool in tools:
        cells = [_text(tool.get(key, "not known")) for key in _SUMMARY]
        yield _row([*cells, str(len(tool["gaps"]))])
    for tool in tools:
        yield f"\n### {_text(tool['name'])}\n"
        yield from _table(tool)
        yield "\nKnown gaps:\n" if tool["gaps"] else "\nNo known gaps of its own."
        yield from (f"- {_text(gap)}" for gap in tool["gaps"])


def _table(section: Mapping[str, Any]) -> Iterator[str]:
    yield "| Item | Value |\n| --- | --- |"
    for key, value in section.items():
        if key not in ("name", "gaps") and (key != "reason" or value):
            yield _row([_label(key), _text(value)])


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _label(key: str) -> str:
    return key.replace("_", " ").replace("signoff", "sign-off").capitalize()


def _text(value: Any) -> str:
    words = " ".join(_plain(value).split())
    visible = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in words)
    return _MARKUP.sub(r"\\\g<0>", visible)


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_plain(each)}" for key, each in value.items()) or "none"
    if isinstance(value, list):
        return "; ".join(map(_plain, value)) or "none"
    if isinstance(value, float):
        return f"{value:g}"
    return "none" if value in (None, "") else str(value)

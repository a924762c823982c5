"""Prompt templates: `{{name}}`, `$ARGUMENTS` and `$ARGUMENTS[0]`."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from toolcrib.core.contract import ContractError
from toolcrib.core.names import did_you_mean
from toolcrib.core.templates import PLACEHOLDER, as_text, names_in, value_at
from toolcrib.schema.walk import Schema, declared_properties

ARGUMENTS = "arguments"

_PIECE = re.compile(rf"{PLACEHOLDER.pattern}|\$ARGUMENTS\b(?:\[(?P<word>\d{{1,3}})\])?|\\\{{\{{")


def request_for(template: str, declared: Schema, hint: str | None) -> Schema:
    """What is declared; or, if nothing is, a required argument for each placeholder."""
    names = names_in(template)
    roots = {name.partition(".")[0]: "object" if "." in name else "string" for name in names}
    request = declared or {
        "type": "object",
        "properties": {root: {"type": kind} for root, kind in roots.items()},
        "required": list(roots),
    }
    known = declared_properties(request)
    for name in names:
        if name not in known and name.partition(".")[0] not in known:
            fix = (
                did_you_mean(name, known) or " Declare it, or write \\{{ for the braces themselves."
            )
            raise ContractError(("request",), f"The body's {{{{{name}}}}} is not an argument.{fix}")
    if ARGUMENTS in known or not (hint or "$ARGUMENTS" in template):
        return request
    free_text = {"type": "string", "description": hint or "The arguments, as free text."}
    return request | {"properties": request.get("properties", {}) | {ARGUMENTS: free_text}}


def render(template: str, arguments: Mapping[str, Any]) -> str:
    """In one pass, so that a value is never read as a template."""
    free_text = _text(arguments.get(ARGUMENTS))

    def fill(match: re.Match[str]) -> str:
        if match["name"]:
            return _text(value_at(arguments, match["name"]))
        if match["word"]:
            return "".join(_words(free_text)[int(match["word"]) :][:1])
        return free_text if match[0] == "$ARGUMENTS" else "{{"

    has_place = "$ARGUMENTS" in template or ARGUMENTS in names_in(template)
    return _PIECE.sub(fill, template) + (
        f"\n\nArguments: {free_text}" if free_text and not has_place else ""
    )


def _text(value: Any) -> str:
    return "" if value is None else as_text(value)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:  # such as an apostrophe
        return text.split()

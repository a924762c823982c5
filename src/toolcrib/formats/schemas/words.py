"""Says a constraint in words, for a provider that refuses its keyword."""

from collections.abc import Callable
from typing import Any

from toolcrib.core.values import shorten, to_json

_LONGEST_RULE = 2000
_SENTENCES = {
    "default": "Default: {}.",
    "enum": "One of: {}.",
    "exactly one alternative": "Exactly one alternative may fit.",
    "exclusiveMaximum": "Less than {}.",
    "exclusiveMinimum": "More than {}.",
    "format": "Format: {}.",
    "maxItems": "At most {} items.",
    "maxLength": "At most {} characters.",
    "maxProperties": "At most {} entries.",
    "maximum": "At most {}.",
    "minItems": "At least {} items.",
    "minLength": "At least {} characters.",
    "minProperties": "At least {} entries.",
    "minimum": "At least {}.",
    "multipleOf": "A multiple of {}.",
    "not": "Must not fit: {}.",
    "pattern": "Must match the pattern {}.",
    "prefixItems": "The items, in order: {}.",
    "uniqueItems": "No repeated items.",
}
_HOW_MANY = {"anyOf": "at least one", "oneOf": "exactly one"}


def in_words(keyword: str, value: Any, key_of: Callable[[str], str]) -> str:
    if keyword in _HOW_MANY:
        return _choice(_HOW_MANY[keyword], value, key_of)
    shown = value if keyword in ("format", "pattern") else shorten(to_json(value), _LONGEST_RULE)
    return _SENTENCES.get(keyword, f"JSON Schema's {keyword}: {{}}.").format(shown)


def _choice(how_many: str, branches: list[Any], key_of: Callable[[str], str]) -> str:
    if all(isinstance(each, dict) and each.get("required") for each in branches):
        varied = [n for each in branches for n in each.get("properties", ()) if not _tag(each, n)]
        if len(varied) == len(set(varied)):  # or a property's type depends on the alternative
            demands = (
                " and ".join(key_of(name) + _tag(each, name) for name in each["required"])
                for each in branches
            )
            return f"Give {how_many} of: {'; '.join(demands)}."
    return f"Must fit {how_many} of: {shorten(to_json(branches), _LONGEST_RULE)}."


def _tag(branch: dict[str, Any], name: str) -> str:
    node = branch.get("properties", {}).get(name)
    return f" = {to_json(node['const'])}" if isinstance(node, dict) and "const" in node else ""

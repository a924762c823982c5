"""Says a constraint in words, for a provider that refuses its keyword."""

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


def in_words(keyword: str, value: Any) -> str:
    if keyword in _HOW_MANY:
        return _choice(_HOW_MANY[keyword], value)
    shown = value if keyword in ("format", "pattern") else shorten(to_json(value), _LONGEST_RULE)
    return _SENTENCES.get(keyword, f"JSON Schema's {keyword}: {{}}.").format(shown)


def _choice(how_many: str, branches: list[Any]) -> str:
    if all(isinstance(each, dict) and each.get("required") for each in branches):
        return f"Give {how_many} of: {'; '.join(map(_demands, branches))}."
    return f"Must fit {how_many} of: {shorten(to_json(branches), _LONGEST_RULE)}."


def _demands(branch: dict[str, Any]) -> str:
    def demand(name: str) -> str:
        node = branch.get("properties", {}).get(name)
        is_fixed = isinstance(node, dict) and "const" in node
        return f"{name} = {to_json(node['const'])}" if is_fixed else name

    return " and ".join(map(demand, branch["required"]))

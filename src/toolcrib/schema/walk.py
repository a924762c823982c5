"""Follows a JSON Schema's structure: local references, and the parts that always apply."""

import urllib.parse
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]


def resolve(reference: str, root: Schema) -> Any:
    """What a local `$ref` points to, or None."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    node: Any = root
    try:
        for step in urllib.parse.unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            node = node[int(key) if isinstance(node, list) else key]
    except (LookupError, TypeError, ValueError):
        return None
    return node


def always_applying(
    node: Any, root: Schema, keywords: tuple[str, ...] = ("allOf",)
) -> Iterator[Schema]:
    """The schema, and those that it brings in through `$ref` and `keywords`, each once."""
    pending, seen = [node], set()
    while pending:
        current = pending.pop()
        if isinstance(current, dict) and id(current) not in seen:
            seen.add(id(current))
            yield current
            if isinstance(current.get("$ref"), str):
                pending.append(resolve(current["$ref"], root))
            pending += [branch for key in keywords for branch in reversed(current.get(key, ()))]


def possibly_applying(node: Any, root: Schema) -> Iterator[Schema]:
    return always_applying(node, root, ("allOf", "anyOf", "oneOf"))


def declared_properties(schema: Schema) -> dict[str, Any]:
    """The top-level properties that any part of the schema declares."""
    parts = reversed(list(possibly_applying(schema, schema)))
    return {name: node for part in parts for name, node in part.get("properties", {}).items()}


def required_names(schema: Schema) -> set[str]:
    return {name for part in always_applying(schema, schema) for name in part.get("required", ())}


def default_of(node: Any, root: Schema) -> Any:
    return next(
        (part["default"] for part in always_applying(node, root) if "default" in part), None
    )


def types_of(node: Any, root: Schema) -> set[str]:
    """The JSON types that it names. Empty means that it names none."""
    declared = (part.get("type", ()) for part in possibly_applying(node, root))
    return {name for kinds in declared for name in ([kinds] if isinstance(kinds, str) else kinds)}

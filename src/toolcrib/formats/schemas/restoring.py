"""Undoes the writers' rewrites in a call's arguments, whichever export it was made against."""

from typing import Any

from toolcrib.core.values import leaves, parse_json
from toolcrib.formats.schemas.dialects import JSON_TEXT, key_alias
from toolcrib.formats.schemas.shapes import Shape, read_shape
from toolcrib.schema.walk import Schema, demanded, subschemas

_LARGEST_EXACT_FLOAT = 2**53


def restore(arguments: Any, schema: Schema, *, from_gemini: bool, nulls_may_be_forced: bool) -> Any:
    """Raises ValueError for JSON text that cannot be read."""
    names = {
        name
        for _, node in subschemas(schema)
        for name in (*node.get("properties", ()), *demanded(node))
    }
    originals = {alias: name for name in names if (alias := key_alias(name)) not in names}
    restored = _renamed(arguments, originals, from_gemini and JSON_TEXT not in names)
    if not nulls_may_be_forced or all(leaf is not None for _, leaf in leaves(restored)):
        return restored
    return _without_forced_nulls(restored, [read_shape(schema)])


def _renamed(value: Any, originals: dict[str, str], from_gemini: bool) -> Any:
    if isinstance(value, list):
        return [_renamed(item, originals, from_gemini) for item in value]
    if from_gemini and isinstance(value, float) and value.is_integer():
        return int(value) if abs(value) <= _LARGEST_EXACT_FLOAT else value  # it has only floats
    if not isinstance(value, dict):
        return value
    if from_gemini and value.keys() == {JSON_TEXT} and isinstance(value[JSON_TEXT], str):
        try:
            return _renamed(parse_json(value[JSON_TEXT]), originals, False)
        except ValueError as error:
            raise ValueError(f"in {JSON_TEXT}, {error}") from None
    renamed = {originals.get(k, k): _renamed(v, originals, from_gemini) for k, v in value.items()}
    if len(renamed) < len(value):
        raise ValueError("a property is given under both its names")
    return renamed


def _without_forced_nulls(value: Any, shapes: list[Shape]) -> Any:
    possible = [each for shape in shapes for each in shape.alternatives()]
    if isinstance(value, list):
        items = [shape.items for shape in possible if shape.items]
        return [_without_forced_nulls(item, items) for item in value]
    objects = [shape for shape in possible if "object" in shape.types]
    if not (isinstance(value, dict) and objects):
        return value
    best = max(_likeness(value, shape) for shape in objects)
    likeliest = [shape for shape in objects if _likeness(value, shape) == best]
    kept = {}
    for key, child in value.items():
        declared = [shape.properties[key] for shape in likeliest if key in shape.properties]
        is_optional = any(key not in shape.required for shape in likeliest)
        is_forced = declared and is_optional and not any(each.takes_null for each in declared)
        if child is not None or not is_forced:
            kept[key] = _without_forced_nulls(child, declared)
    return kept


def _likeness(value: dict[str, Any], shape: Shape) -> tuple[bool, ...]:
    """A strict call has exactly its alternative's properties, and its tag."""
    tags = [(value.get(name), child.enum) for name, child in shape.properties.items() if child.enum]
    return (
        all(given is None or given in choices for given, choices in tags),
        value.keys() == shape.properties.keys(),
        all(value.get(n) is not None or shape.properties[n].takes_null for n in shape.required),
    )

"""Fills in the defaults that a schema gives."""

import copy
from typing import Any

from toolcrib.schema.walk import Schema, always_applying, default_of


def with_defaults(value: Any, node: Any, root: Schema, depth: int) -> Any:
    """A copy of `value`, filled in to `depth` levels. A default of null fills in nothing."""
    if not depth or not isinstance(value, dict | list):
        return value
    for part in always_applying(node, root):
        if isinstance(value, list):
            if "items" in part and "prefixItems" not in part:
                value = [with_defaults(item, part["items"], root, depth - 1) for item in value]
            continue
        value = dict(value)
        for name, child in part.get("properties", {}).items():
            if name in value:
                value[name] = with_defaults(value[name], child, root, depth - 1)
            elif (default := default_of(child, root)) is not None:
                value[name] = copy.deepcopy(default)
    return value

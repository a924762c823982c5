"""An MCP tool's definition in one spelling, so that a reordering is no change."""

import copy
import json
from typing import Any

from toolcrib.core.upstream import Definition
from toolcrib.schema.walk import subschemas

_PINNED = ("title", "description", "inputSchema", "outputSchema", "annotations")
_UNORDERED = ("required", "enum", "type", "anyOf", "oneOf", "allOf")


def canonical(listed: Definition) -> Definition:
    definition = {key: copy.deepcopy(listed[key]) for key in _PINNED if listed.get(key)}
    for schema in (definition.get("inputSchema"), definition.get("outputSchema")):
        for _, node in reversed(list(subschemas(schema))):  # inner ones first
            for key in _UNORDERED:
                if isinstance(node.get(key), list):
                    node[key].sort(key=_as_sortable)
    return definition


def _as_sortable(value: Any) -> str:
    return json.dumps(value, sort_keys=True)

"""Gemini's older `parameters`: no references, maps or lists of types, and only text in enums."""

from dataclasses import replace
from typing import Any

from toolcrib.core.values import Location, shorten, to_json
from toolcrib.formats.schemas.dialects import GEMINI, JSON_TEXT, Dialect
from toolcrib.formats.schemas.shapes import Shape
from toolcrib.formats.schemas.writer import Writer
from toolcrib.schema.walk import Schema

_MOST_TOLD, _LONGEST_SCHEMA = 20, 4000


class OpenApiWriter(Writer):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect)
        self._told: dict[Shape, str] = {}

    def reference(self, shape: Shape, path: Location, why: str) -> Schema:
        return self._as_text(shape, path, why)

    def structure(self, shape: Shape, path: Location) -> Schema:
        if shape.options or len(shape.types) > 1:
            return self._union(shape, path)
        if not shape.types:
            return self._as_text(shape, path, "may be of any type")
        if shape.is_map or (shape.types == ["object"] and path and not shape.properties):
            return self._as_text(shape, path, "has no fixed properties")
        return super().structure(shape, path) | {"type": shape.types[0].upper()}

    def takes_choices(self, choices: list[Any]) -> bool:
        return all(isinstance(choice, str) for choice in choices)

    def _union(self, shape: Shape, path: Location) -> Schema:
        bare = replace(shape, description="", facts=[], enum=None)
        members = (
            shape.alternatives()
            if shape.options
            else [replace(bare, types=[kind]) for kind in shape.types]
        )
        others = [each for each in members if each.types != ["null"]] or members[:1]
        written = [self.node(each, path) for each in others]
        schema = written[0] if len(written) == 1 else {"anyOf": written}
        return schema | {"nullable": True} if len(others) < len(members) else schema

    def _as_text(self, shape: Shape, path: Location, why: str) -> Schema:
        """A bare string would do for a map, but not where a string is itself a valid value."""
        self.note("SENT_AS_TEXT", path, f"It {why}, so the model writes it as JSON text.")
        told = f"The value ({' or '.join(shape.types) or 'any type'}), written as JSON."
        if shape.types or shape.options:
            if shape not in self._told and len(self._told) < _MOST_TOLD:
                self._told[shape] = shorten(to_json(Writer(GEMINI).write(shape)), _LONGEST_SCHEMA)
            told += f" Its JSON Schema: {self._told[shape]}" if shape in self._told else ""
        text = {"type": "STRING", "description": told}
        return {"type": "OBJECT", "properties": {JSON_TEXT: text}, "required": [JSON_TEXT]}

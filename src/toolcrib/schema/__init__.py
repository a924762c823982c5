"""JSON Schema: validation and argument repair."""

"""What `bind` and `idempotency` do to a tool's request schema."""

from dataclasses import replace
from typing import Any

from toolcrib.core.contract import CORRELATION_ID, Contract, ContractError
from toolcrib.core.names import did_you_mean
from toolcrib.schema.walk import Schema, declared_properties


def with_bound_arguments(contract: Contract) -> Contract:
    """Declare the bound arguments that the request leaves out, so that its handler gets them."""
    request = contract.request or {"type": "object"}
    certain = [name for name, source in contract.bind.items() if source != "caller.segment"]
    added: dict[str, Any] = {
        name: {} for name in contract.bind if name not in declared_properties(request)
    }
    required = list(dict.fromkeys([*request.get("required", ()), *certain]))
    properties = request.get("properties", {}) | added
    return replace(contract, request=request | {"properties": properties, "required": required})


def accepted_schema(contract: Contract) -> Schema:
    """What a call's arguments must fit, once the bound ones are filled in."""
    request = contract.request
    declared = declared_properties(request)
    is_open = bool(request.get("additionalProperties"))
    named = [("bind", name) for name in contract.bind]
    named += [("idempotency", name) for name in contract.idempotency.key if name != CORRELATION_ID]
    for key, name in named:
        if not is_open and name not in declared and name.partition(".")[0] not in declared:
            raise ContractError(
                (key,), f"'{name}' is not an argument.{did_you_mean(name, declared)}"
            )
    if CORRELATION_ID not in contract.idempotency.key or CORRELATION_ID in declared:
        return request
    added = {
        "type": "string",
        "description": "An id for this request. Keep it when you repeat the call.",
    }
    return request | {"properties": request.get("properties", {}) | {CORRELATION_ID: added}}


def published_schema(schema: Any, contract: Contract) -> Any:
    """Without the bound arguments, of which a model never learns."""
    if not contract.bind or not isinstance(schema, dict):
        return schema
    shown = dict(schema)
    if "properties" in shown:
        shown["properties"] = {
            k: v for k, v in shown["properties"].items() if k not in contract.bind
        }
    if "required" in shown:
        shown["required"] = [name for name in shown["required"] if name not in contract.bind]
    for key in shown.keys() & {"allOf", "anyOf", "oneOf"}:
        shown[key] = [published_schema(branch, contract) for branch in shown[key]]
    return shown

"""Which calls are the same call, and what a repeat is told."""

import json
from typing import Any

from toolcrib.core.capabilities import Effect
from toolcrib.core.clock import now_ms
from toolcrib.core.errors import CallError, Code
from toolcrib.core.result import Result
from toolcrib.core.tool import Tool
from toolcrib.core.values import digest, to_json, well_formed
from toolcrib.store.claims import RESOLVED_APPLIED, UNKNOWN, Claim
from toolcrib.store.database import Row
from toolcrib.telemetry.redaction import without_passwords
from toolcrib.telemetry.screen import Screen
from toolcrib.telemetry.trail import Trail

# Covers the wait for the database at each end of a call.
_LEASE_SLACK_MS = 30_000


def claim_for(trail: Trail, tool: Tool, budget_ms: int, screen: Screen) -> Claim | None:
    """None for a read without a key, which needs no row."""
    call, policy = trail.call, tool.contract.idempotency
    is_write = tool.effect is not Effect.READ
    if call.trial or not (is_write or policy.key or call.key is not None):
        return None
    scope = None if policy.is_global else call.caller.id
    fields = [_canonical(_field(trail.arguments, name)) for name in policy.key]
    given = [("fields", fields)] if any(value is not None for value in fields) else []
    keys = [
        digest([tool.name, scope, key])
        for key in (*given, *([("call", call.key)] if call.key else []))
    ]
    # Bound arguments differ from caller to caller, which a global key must see past.
    chosen = {
        name: value for name, value in trail.arguments.items() if name not in tool.contract.bind
    }
    named = dict(zip(policy.key, fields, strict=True)) | ({"key": call.key} if call.key else {})
    shown = screen.without_secrets(without_passwords(named, tool.password_keys)) if keys else None
    return Claim(
        request_id=trail.request_id,
        tool_name=tool.name,
        caller=well_formed(call.caller.id),
        keys=keys,
        key_text=well_formed(to_json(shown)) if shown else None,
        fingerprint=digest(_canonical(chosen)) if keys else "",
        is_write=is_write,
        window_ms=policy.window_ms,
        lease_ms=budget_ms + _LEASE_SLACK_MS,
    )


def upstream_key(claim: Claim | None, request_id: str) -> str:
    """Not the caller's own key: two callers may choose the same, and it may be personal data."""
    return digest([claim.keys[0], claim.fingerprint])[:32] if claim and claim.keys else request_id


def may_take_over(earlier: Row, claim: Claim, tool: Tool) -> bool:
    """A write of unknown outcome may be sent again while the upstream still knows its key."""
    is_recent = claim.window_ms is None or now_ms() < earlier["started_at"] + claim.window_ms
    is_same = earlier["fingerprint"] == claim.fingerprint
    # With other keys, the upstream would be sent another key and take it for a new write.
    return (
        earlier["state"] == UNKNOWN
        and tool.repeats_safely
        and is_recent
        and is_same
        and earlier["first_key"] == claim.keys[0]
    )


def stored_form(result: Result) -> str:
    error = result.error and {
        key: getattr(result.error, key) for key in ("code", "reason", "message", "guidance")
    }
    return to_json({"output": result.output, "error": error, "flags": result.flags})


def replay(earlier: Row, claim: Claim, tool: Tool, trail: Trail) -> Any:
    """The stored output of an earlier call that is no longer running, or the refusal."""
    trail.duplicate_of = earlier["id"]
    if earlier["fingerprint"] != claim.fingerprint:
        message = "This idempotency key was already used with other arguments."
        guidance = "This call did not run. Tell the user; do not change the key to get past this."
        raise CallError(Code.DUPLICATE, "key_in_use", message, guidance=guidance)
    if earlier["state"] == UNKNOWN:
        message = "The same call was made before, and may or may not have taken effect."
        raise CallError(
            Code.OUTCOME_UNKNOWN, earlier["reason"], message, fix=how_to_resolve(earlier["id"])
        )
    if earlier["reason"] == RESOLVED_APPLIED:
        message = "The same call was made before, and an operator confirmed that it took effect."
        raise CallError(Code.DUPLICATE, RESOLVED_APPLIED, message)
    if tool.contract.idempotency.rejects:
        raise CallError(Code.DUPLICATE, "already_done", "The same call was made before.")
    stored = json.loads(earlier["result"])
    trail.is_replayed, trail.flags = True, stored["flags"]
    if error := stored["error"]:
        raise CallError(
            error["code"], error["reason"], error["message"], guidance=error["guidance"]
        )
    return stored["output"]


def how_to_resolve(request_id: str) -> str:
    return (
        f"Check the upstream. Run: toolcrib calls resolve {request_id} "
        "--applied|--not-applied --reason TEXT"
    )


def _field(arguments: dict[str, Any], name: str) -> Any:
    if name in arguments:
        return arguments[name]
    value: Any = arguments
    for step in name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _canonical(value: Any) -> Any:
    """In JSON, 5.0 and 5 are one number."""
    if isinstance(value, dict):
        return {key: _canonical(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(_canonical, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value

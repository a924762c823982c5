"""Turns the way a run ended into a value or a `CallError`."""

import json
import re
from typing import Any

import wasmtime

from toolcrib.core.errors import CallError, Code, over_limit
from toolcrib.core.limits import MIB, Limits
from toolcrib.sandbox.javascript.bridge import Bridge
from toolcrib.sandbox.javascript.script import BODY_LINE, Script
from toolcrib.sandbox.javascript.wasm import GuestTrapError

# The engine calls evaluated source "<input>", and the prelude something else. It says "<input>"
# for the text given to JSON.parse too, but then names no function.
_OWN_FRAME = re.compile(r"<input>:(\d+):\d+\)")
_SOURCE_POSITION = re.compile(r"<input>:(\d+):\d+")
_MEMORY_ERRORS = re.compile(
    r"(InternalError|SyntaxError): (out of memory|string too long)"
    r"|RangeError: invalid (string|array buffer) length"
)
_STACK_ERRORS = re.compile(r"\w+Error: (Maximum call stack size exceeded|stack overflow)")
_STACK_TRAPS = (wasmtime.TrapCode.STACK_OVERFLOW, wasmtime.TrapCode.MEMORY_OUT_OF_BOUNDS)
_UNDEFINED_NAME = re.compile(r"ReferenceError: '?(\w+)'? is not defined")
_FILE_FUNCTION = re.compile(
    r"TypeError: (not a function$"
    r"|cannot read property '(\w+Text|list|exists|stat|grep|find|delete\w*)' of undefined)"
)
_NO_TIMERS = "The sandbox has no timers."
_NO_NODE = "The sandbox is not Node.js and has no modules; use the web globals and safety.*."
_WHY_ABSENT = {
    "fetch": "The tool declares no network access.",
    "setTimeout": _NO_TIMERS,
    "setInterval": _NO_TIMERS,
    "require": _NO_NODE,
    "process": _NO_NODE,
    "Buffer": _NO_NODE,
    "Temporal": "The sandbox has no Temporal; use Date and Intl.DateTimeFormat.",
}


def read_outcome(
    outcome: bytes | None, script: Script, bridge: Bridge, limits: Limits, memory_used: int
) -> Any:
    """The guest's last message is `=` and a value, `!` and a failure, or `?` if still waiting."""
    if outcome is None:
        raise over_limit("max_output_bytes", "The result is far too large to return")
    mark, body = outcome[:1], outcome[1:]
    if mark == b"?":
        if _is_full(memory_used, limits):
            raise _out_of_memory(limits)
        raise CallError(
            Code.TOOL_ERROR, "never_settles", "The code awaits a promise that never settles."
        )
    try:
        content = json.loads(body)
    except RecursionError:
        raise over_limit("max_depth", "The result is nested too deeply") from None
    except ValueError:
        raise CallError(
            Code.TOOL_ERROR,
            "bad_result",
            "The result is not JSON, or has an integer of over 4,000 digits.",
        ) from None
    if mark == b"=":
        return content
    raise _failure(content, script, bridge, limits, memory_used)


def explain_trap(trap: GuestTrapError, limits: Limits) -> CallError:
    # Apart from its two stacks, the engine traps only when an allocation of its own fails.
    return _too_deep() if trap.code in _STACK_TRAPS else _out_of_memory(limits)


def _failure(
    thrown: dict[str, Any], script: Script, bridge: Bridge, limits: Limits, memory_used: int
) -> CallError:
    if refusal := bridge.refusal(thrown.get("refusal")):
        return refusal
    text = str(thrown.get("text"))
    # With no memory left for an error object, the engine throws null.
    if _MEMORY_ERRORS.match(text) or (text == "null" and _is_full(memory_used, limits)):
        return _out_of_memory(limits)
    if _STACK_ERRORS.match(text):
        return _too_deep()
    if (absent := _UNDEFINED_NAME.match(text)) and absent[1] in _WHY_ABSENT:
        text = f"{text}. {_WHY_ABSENT[absent[1]]}"
    if _FILE_FUNCTION.match(text) and "safety.fs" in script.source:
        text = f"{text}. safety.fs has only the functions for the access that the tool declares."
    reason = "syntax_error" if thrown.get("compiling") else "exception"
    line = _own_line(thrown, script)
    # The engine puts an assignment to a constant on the wrong line; the message names it anyway.
    if line is not None and not text.endswith("is read-only"):
        nearness = "" if thrown.get("exactLines") else "at or after "
        text = f"{text} ({nearness}line {line} of the tool's code)"
    return CallError(Code.TOOL_ERROR, reason, text)


def _own_line(thrown: dict[str, Any], script: Script) -> int | None:
    frame = (_SOURCE_POSITION if thrown.get("compiling") else _OWN_FRAME).search(
        str(thrown.get("stack"))
    )
    if frame is None:
        return None
    last_line = script.source.count("\n") - 1
    return max(1, min(int(frame[1][:9]) - BODY_LINE + 1, last_line))


def _is_full(memory_used: int, limits: Limits) -> bool:
    return memory_used > (limits.js_memory_mb - 1) * MIB


def _out_of_memory(limits: Limits) -> CallError:
    return over_limit("js_memory_mb", f"The code needed more than {limits.js_memory_mb} MiB")


def _too_deep() -> CallError:
    return CallError(Code.RESOURCE_LIMIT, "js_stack", "The code recursed too deeply for its stack.")

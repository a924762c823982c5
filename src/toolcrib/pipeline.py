"""The one path that every call takes, top to bottom."""

import asyncio
import logging
import os
import time
import traceback
from typing import Any

from toolcrib.catalog import Catalog
from toolcrib.core.call import Call
from toolcrib.core.capabilities import Effect
from toolcrib.core.errors import GUIDANCE, RETRYABLE, CallError, Code, StoreError
from toolcrib.core.names import did_you_mean
from toolcrib.core.result import Failure, Result
from toolcrib.core.tool import Handler, Tool
from toolcrib.core.values import shorten, to_json
from toolcrib.guards import sizes
from toolcrib.guards.capacity import Capacity
from toolcrib.guards.in_flight import InFlight
from toolcrib.invocation import Invocation, Surroundings
from toolcrib.policy.access import state_refusal
from toolcrib.telemetry.audit import AuditLog, Trail

logger = logging.getLogger("toolcrib")

_LONGEST_MESSAGE = 4000
_LONGEST_NAME = 128


class Pipeline:
    def __init__(self, catalog: Catalog, surroundings: Surroundings, audit: AuditLog) -> None:
        self.catalog = catalog
        self._surroundings = surroundings
        self._limits = surroundings.settings.limits
        self._masker = surroundings.masker
        self._audit = audit
        self._capacity = Capacity(self._limits)
        self.in_flight = InFlight()

    async def call(self, call: Call) -> Result:
        """Run a call and record it. Raises only when the caller's task is cancelled."""
        started, now = time.perf_counter(), time.time_ns() // 1_000_000
        invocation = Invocation(Trail(call, _new_request_id(now), now), self._surroundings)
        with self.in_flight:
            try:
                output = await self._run(invocation)
            except asyncio.CancelledError:
                cancelled = CallError(Code.CANCELLED, "cancelled", "The caller cancelled the call.")
                await self._finish(invocation, started, None, cancelled)
                raise
            except Exception as error:
                return await self._finish(invocation, started, None, self._as_call_error(error))
            return await self._finish(invocation, started, output, None)

    async def _run(self, invocation: Invocation) -> Any:
        trail = invocation.trail
        call = trail.call

        # 1. Normalise the call and look the tool up.
        tool = trail.tool = self.catalog.find(call.name)
        trail.arguments = sizes.plain_arguments(call.arguments, self._limits)
        if tool is None:
            raise self._not_found(call)

        # 2. Decide whether the tool may be used, before anything shows its schema.
        if refusal := state_refusal(tool, call):
            raise refusal
        assert tool.arguments is not None
        assert tool.handler is not None

        # 3. Repair and validate the arguments.
        trail.arguments, trail.repairs = tool.arguments.accept(trail.arguments)
        tool.handler.admit(trail.arguments)

        # 4. Obtain approval, then capacity, then put the intent to write on the disk.
        if tool.contract.approval and not call.trial:
            raise _approval_required(tool)
        if preparing := tool.handler.prepare(self._limits):
            await preparing
        seconds = (tool.contract.sla_ms or self._limits.timeout_ms) / 1000
        conversation = call.conversation and (call.caller.id, call.conversation)
        await self._capacity.acquire(conversation or None, seconds)
        try:
            if tool.effect is not Effect.READ:
                await self._audit.record_intent(trail)

            # 5. Execute under the deadline.
            output = await self._attempt(tool, tool.handler, invocation, seconds)
        finally:
            invocation.when_finished(lambda: self._capacity.release(conversation or None))

        # 6. Mask the output, then cap it.
        output, text = sizes.plain_output(output, self._limits)
        if self._masker.may_occur_in(text):
            output = self._masker.value(output)
            text = to_json(output)
        sizes.check_output_size(output, text, self._limits)
        return output

    async def _attempt(
        self, tool: Tool, handler: Handler, invocation: Invocation, seconds: float
    ) -> Any:
        invocation.deadline = time.monotonic() + seconds
        try:
            async with asyncio.timeout(seconds):
                return await handler.run(invocation.trail.arguments, invocation)
        except TimeoutError:
            raise _timed_out(tool, seconds) from None
        except CallError as error:
            # A handler may see the deadline pass a moment before the loop does.
            raise _timed_out(tool, seconds) if error.reason == "deadline" else error from None

    async def _finish(
        self, invocation: Invocation, started: float, output: Any, error: CallError | None
    ) -> Result:
        # 7. Record the call. A result that cannot be recorded is not given out.
        result = self._result(invocation, started, output, error)
        try:
            await self._audit.record_call(invocation.trail, result)
        except StoreError as failure:
            logger.error("Call %s could not be recorded: %s", result.request_id, failure)
            return self._result(invocation, started, None, _audit_unavailable(failure))
        return result

    def _result(
        self, invocation: Invocation, started: float, output: Any, error: CallError | None
    ) -> Result:
        trail = invocation.trail
        return Result(
            ok=error is None,
            tool=trail.tool.name if trail.tool else self._tell(trail.call.name, _LONGEST_NAME),
            request_id=trail.request_id,
            output=output,
            error=None if error is None else self._failure(error),
            latency_ms=round((time.perf_counter() - started) * 1000, 3),
            logs=[self._masker.text(line) for line in list(invocation.logs)],
        )

    def _failure(self, error: CallError) -> Failure:
        return Failure(
            code=error.code,
            reason=error.reason,
            message=self._tell(error.message, _LONGEST_MESSAGE),
            guidance=error.guidance or GUIDANCE[error.code],
            retryable=error.code in RETRYABLE,
            retry_after_ms=error.retry_after_ms,
            fix=error.fix and self._tell(error.fix, _LONGEST_MESSAGE),
        )

    def _tell(self, text: str, most: int) -> str:
        return shorten(self._masker.text(text), most)

    def _as_call_error(self, error: Exception) -> CallError:
        if isinstance(error, CallError):
            return error
        if isinstance(error, StoreError):
            return _audit_unavailable(error)
        logger.error(
            "A call failed:\n%s", self._masker.text("".join(traceback.format_exception(error)))
        )
        return CallError(Code.TOOL_ERROR, "exception", f"The tool failed: {type(error).__name__}.")

    def _not_found(self, call: Call) -> CallError:
        name = self._tell(call.name, _LONGEST_NAME)
        hint = did_you_mean(name, (tool.name for tool in self.catalog.active))
        return CallError(Code.NOT_FOUND, "unknown_tool", f"No tool is named '{name}'.{hint}")


def _new_request_id(now_ms: int) -> str:
    """A version 7 UUID: ids sort by time, which keeps their index compact."""
    time_part, random = f"{now_ms:012x}", os.urandom(9).hex()
    return f"{time_part[:8]}-{time_part[8:]}-7{random[:3]}-8{random[3:6]}-{random[6:]}"


def _timed_out(tool: Tool, seconds: float) -> CallError:
    key = "sla_ms" if tool.contract.sla_ms else "timeout_ms"
    return CallError(
        Code.TIMEOUT,
        "deadline",
        f"The call did not finish within {seconds * 1000:,.0f} ms (limit: {key}).",
        fix=f'Set sla_ms under [tools."{tool.name}"] in toolcrib.toml.',
    )


def _approval_required(tool: Tool) -> CallError:
    return CallError(
        Code.APPROVAL_REQUIRED,
        "approval_unavailable",
        f"Each call of '{tool.name}' needs a person's approval, and nobody can be asked.",
        fix=f'To run it unasked, set approval = false under [tools."{tool.name}"].',
    )


def _audit_unavailable(cause: StoreError) -> CallError:
    message = "The call could not be recorded in the audit log, so it was refused."
    return CallError(Code.DEPENDENCY_DOWN, "audit_unavailable", message, fix=str(cause))

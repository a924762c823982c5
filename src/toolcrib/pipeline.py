"""The one path that every call takes, top to bottom."""

import asyncio
import logging
import time
from typing import Any

from toolcrib.catalog import Catalog
from toolcrib.core.call import Call
from toolcrib.core.capabilities import Effect
from toolcrib.core.errors import CallError, StoreError
from toolcrib.core.result import Result
from toolcrib.core.tool import Handler, Tool
from toolcrib.guards import refusals, sizes
from toolcrib.guards.capacity import Capacity
from toolcrib.guards.in_flight import InFlight
from toolcrib.invocation import Invocation
from toolcrib.policy.access import state_refusal
from toolcrib.policy.rules import decide_rules
from toolcrib.policy.writes import NEEDS_LIVE
from toolcrib.results import as_call_error, make_result
from toolcrib.surroundings import Surroundings
from toolcrib.telemetry.audit import AuditLog
from toolcrib.telemetry.trail import Step, Trail

logger = logging.getLogger("toolcrib")


class Pipeline:
    def __init__(self, catalog: Catalog, surroundings: Surroundings, audit: AuditLog) -> None:
        self.catalog = catalog
        self.surroundings = surroundings
        self.in_flight = InFlight()
        self._limits = surroundings.settings.limits
        self._screen = surroundings.screen
        self._audit = audit
        self._capacity = Capacity(self._limits)

    async def call(self, call: Call) -> Result:
        """Run a call and record it. Raises only when the caller's task is cancelled."""
        invocation = Invocation(Trail.start(call), self.surroundings)
        with self.in_flight:
            try:
                tool, handler = self.admit(invocation)
                output = await self._run(tool, handler, invocation)
                output = self._release(output, invocation)
            except asyncio.CancelledError:
                await self._finish(invocation, None, refusals.cancelled())
                raise
            except Exception as error:
                return await self._finish(invocation, None, as_call_error(error, self._screen))
            return await self._finish(invocation, output, None)

    def admit(self, invocation: Invocation) -> tuple[Tool, Handler]:
        """The steps that change nothing, which `explain` takes too."""
        trail = invocation.trail
        call = trail.call

        tool = trail.tool = self.catalog.find(call.name)
        trail.arguments = sizes.plain_arguments(call.arguments, self._limits)
        if tool is None:
            raise refusals.not_found(self._screen.text(call.name), self.catalog.active)

        # Before the arguments, so that a caller learns nothing of a schema it may not use.
        trail.step = Step.ACCESS
        if tool.access is not None:
            invocation.enforce(tool.access)
        if refusal := state_refusal(tool, call):
            raise refusal
        assert tool.arguments is not None
        assert tool.handler is not None

        trail.step = Step.ARGUMENTS
        trail.arguments, trail.repairs = tool.arguments.accept(trail.arguments)
        tool.handler.admit(trail.arguments)

        trail.step = Step.RULES
        if tool.rules:
            for decision in decide_rules(tool.rules, trail.arguments, call.caller):
                invocation.enforce(decision)

        trail.step = Step.APPROVAL
        if tool.contract.approval and not call.trial:
            raise refusals.approval_required(tool)
        return tool, tool.handler

    async def _run(self, tool: Tool, handler: Handler, invocation: Invocation) -> Any:
        trail = invocation.trail
        call = trail.call

        trail.step = Step.CAPACITY
        if preparing := handler.prepare(self._limits):
            await preparing
        seconds = (tool.contract.sla_ms or self._limits.timeout_ms) / 1000
        conversation = (call.caller.id, call.conversation) if call.conversation else None
        await self._capacity.acquire(conversation, seconds)
        try:
            if tool.effect is not Effect.READ:
                await self._audit.record_intent(trail)

            trail.step = Step.EXECUTE
            return await self._attempt(tool, handler, invocation, seconds)
        finally:
            invocation.when_finished(lambda: self._capacity.release(conversation))

    async def _attempt(
        self, tool: Tool, handler: Handler, invocation: Invocation, seconds: float
    ) -> Any:
        invocation.deadline = time.monotonic() + seconds
        try:
            async with asyncio.timeout(seconds):
                return await handler.run(invocation.trail.arguments, invocation)
        except TimeoutError:
            raise refusals.timed_out(tool, seconds) from None
        except CallError as error:
            # A handler may see the deadline pass a moment before the loop does.
            raise (
                refusals.timed_out(tool, seconds) if error.reason == "deadline" else error
            ) from None
        finally:
            invocation.deadline = 0  # whatever still runs may no longer reach out
            invocation.writes.close()

    def _release(self, output: Any, invocation: Invocation) -> Any:
        """Mask the output, scan it for credentials, then cap it."""
        invocation.trail.step = Step.OUTPUT
        if invocation.trail.call.trial:
            # Code that catches this refusal has still not been tested.
            for skipped in (d for d in invocation.trail.decisions if d.reason == NEEDS_LIVE):
                raise skipped.refusal()
        output, text = sizes.plain_output(output, self._limits)
        output, text, on_credentials = self._screen.output(output, text)
        if on_credentials is not None:
            invocation.trail.flag("secret_detected")
            invocation.enforce(on_credentials)
        sizes.check_output_size(output, text, self._limits)
        return output

    async def _finish(self, invocation: Invocation, output: Any, error: CallError | None) -> Result:
        """Record the call, and tell the subscribers."""
        trail, logs = invocation.trail, invocation.logs
        error = error and invocation.writes.account_for(error)
        result = make_result(trail, output, error, logs, self._screen)
        try:
            await self._audit.record_call(trail, result)
        except StoreError as failure:
            logger.error("Call %s could not be recorded: %s", result.request_id, failure)
            if invocation.writes.may_have_happened:
                trail.flag("audit_incomplete")  # its intent is on record, and the caller must know
            else:
                output, error = None, refusals.audit_unavailable(failure)
            result = make_result(trail, output, error, logs, self._screen)
        status = result.error.code if result.error else "ok"
        facts = {"status": status, "latency_ms": result.latency_ms}
        invocation.emit("tool.completed" if result.ok else "tool.failed", facts)
        return result

"""The one path that every call takes, top to bottom."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

from toolcrib.catalog import Catalog
from toolcrib.core.call import Call, Caller
from toolcrib.core.capabilities import Effect
from toolcrib.core.content import CONTENT_FLAG, ContentBlocks
from toolcrib.core.errors import CallError, StoreError, over_limit
from toolcrib.core.result import Result
from toolcrib.core.tool import Handler, Tool
from toolcrib.guards import refusals, sizes
from toolcrib.guards.capacity import Capacity
from toolcrib.guards.in_flight import InFlight
from toolcrib.invocation import Invocation
from toolcrib.policy.access import caller_refusal, state_refusal
from toolcrib.policy.rules import decide_rules
from toolcrib.policy.writes import NEEDS_LIVE
from toolcrib.results import as_call_error, log_if_asked, make_result
from toolcrib.surroundings import Surroundings
from toolcrib.telemetry.audit import AuditLog
from toolcrib.telemetry.screen import SECRET_DETECTED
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
        invocation = Invocation(Trail.start(call), self.surroundings, self.call)
        with self.in_flight:
            try:
                output = await self._run(invocation)
            except asyncio.CancelledError:
                await self._finish(invocation, None, refusals.cancelled())
                raise
            except Exception as error:
                return await self._finish(invocation, None, as_call_error(error, self._screen))
            return await self._finish(invocation, output, None)

    def visible_to(self, caller: Caller) -> list[Tool]:
        settings = self.surroundings.settings
        return [tool for tool in self.catalog.active if not caller_refusal(tool, caller, settings)]

    def admit(self, invocation: Invocation) -> tuple[Handler, dict[str, Any]]:
        """The steps that change nothing, which `explain` takes too."""
        trail = invocation.trail
        call = trail.call

        tool = trail.tool = self.catalog.find(call.name)
        trail.arguments = sizes.plain_arguments(call.arguments, self._limits)
        if tool is None:
            raise refusals.not_found(self._screen.text(call.name), self.visible_to(call.caller))
        if call.parent and call.parent.depth > self._limits.max_call_depth:
            raise over_limit("max_call_depth", "Tools call each other too deeply")

        # Before the arguments, so that a caller learns nothing of a schema it may not use.
        trail.step = Step.ACCESS
        if tool.access is not None:
            invocation.enforce(tool.access)
        if refusal := state_refusal(tool, call):
            raise refusal
        checks_caller = call.trial is None or call.trial.checks_caller
        if checks_caller and (
            unmet := caller_refusal(tool, call.caller, self.surroundings.settings)
        ):
            invocation.enforce(unmet)
        assert tool.arguments is not None
        assert tool.handler is not None

        trail.step = Step.ARGUMENTS
        trail.arguments, trail.repairs = tool.arguments.accept(trail.arguments)
        prepared = tool.handler.admit(trail.arguments)

        trail.step = Step.RULES
        if tool.rules:
            for decision in decide_rules(tool.rules, trail.arguments, call.caller):
                invocation.enforce(decision)

        trail.step = Step.APPROVAL
        if tool.contract.approval and not call.trial and not call.is_dry_run:
            raise refusals.approval_required(tool)
        return tool.handler, prepared

    async def _run(self, invocation: Invocation) -> Any:
        handler, prepared = self.admit(invocation)
        trail, tool, call = invocation.trail, invocation.tool, invocation.trail.call
        if call.is_dry_run:
            trail.flag("dry_run")
            return self._screened(handler.rehearse(prepared, invocation), invocation)

        trail.step = Step.CAPACITY
        if preparing := handler.prepare(self._limits):
            await preparing
        seconds = (tool.contract.sla_ms or self._limits.timeout_ms) / 1000
        conversation = (call.caller.id, call.conversation) if call.conversation else None
        # A nested call runs in its parent's slot, so it can never wait on its parent.
        if call.parent is None:
            await self._capacity.acquire(conversation, seconds)
        try:
            if tool.effect is not Effect.READ:
                await self._audit.record_intent(trail)

            trail.step = Step.EXECUTE
            output = await self._attempt(handler, prepared, invocation, seconds)
        finally:
            if call.parent is None:
                invocation.when_finished(lambda: self._capacity.release(conversation))

        trail.step = Step.OUTPUT
        return self._released(output, invocation)

    async def _attempt(
        self, handler: Handler, prepared: dict[str, Any], invocation: Invocation, seconds: float
    ) -> Any:
        parent, now = invocation.trail.call.parent, time.monotonic()
        invocation.deadline = min(now + seconds, parent.deadline) if parent else now + seconds
        try:
            async with asyncio.timeout(seconds):
                return await handler.run(prepared, invocation)
        except TimeoutError:
            raise refusals.timed_out(invocation.tool, seconds) from None
        except CallError as error:
            if error.reason == "deadline":  # a handler may see it pass before the loop does
                raise refusals.timed_out(invocation.tool, seconds) from None
            raise
        finally:
            invocation.deadline = 0  # whatever still runs may no longer reach out
            invocation.writes.close()

    def _released(self, output: Any, invocation: Invocation) -> Any:
        """Select from the output and validate it, then screen it."""
        trail, outputs = invocation.trail, invocation.tool.outputs
        assert outputs is not None
        if trail.call.trial:
            # Code that catches this refusal has still not been tested.
            for skipped in (each for each in trail.decisions if each.reason == NEEDS_LIVE):
                raise skipped.refusal()
        if isinstance(output, ContentBlocks):
            trail.flag(CONTENT_FLAG)
        return self._screened(outputs.select(output), invocation, outputs.check)

    def _screened(
        self, output: Any, invocation: Invocation, check: Callable[[Any], None] | None = None
    ) -> Any:
        """Mask secrets, scan for credentials, then cap the size."""
        output, text = sizes.plain_output(output, self._limits)
        if check:
            check(output)
        screened, screened_text, on_credentials = self._screen.output(output, text)
        if on_credentials is not None:
            invocation.trail.flag(SECRET_DETECTED)
            invocation.enforce(on_credentials)
        if check and screened_text != text:
            check(screened)  # a client would throw away a result that breaks the schema
        sizes.check_output_size(screened, screened_text, self._limits)
        return screened

    async def _finish(self, invocation: Invocation, output: Any, error: CallError | None) -> Result:
        """Record the call, and tell the subscribers."""
        trail, logs = invocation.trail, invocation.logs
        if error is not None:
            error = invocation.writes.account_for(error)
            error.message = invocation.mask(error.message)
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
        log_if_asked(trail.tool, result)
        status = result.error.code if result.error else "ok"
        facts = {"status": status, "latency_ms": result.latency_ms}
        invocation.emit("tool.completed" if result.ok else "tool.failed", facts)
        return result

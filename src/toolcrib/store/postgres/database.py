"""Runs transactions on a pool of connections, off the event loop, and rides out a restart.

The pool is not psycopg's. That one reconnects in the background with a growing pause, and gives
a caller only a timeout; here a refusal must be quick and name its cause.
"""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary

import psycopg

from toolcrib.core.errors import StoreError
from toolcrib.store.database import T, Transaction
from toolcrib.store.postgres.address import Address
from toolcrib.store.postgres.lane import Lane
from toolcrib.store.postgres.outage import Outage
from toolcrib.store.postgres.presence import Presence

logger = logging.getLogger("toolcrib")

PATIENCE_SECONDS = 20.0
_CONTENTION = (psycopg.errors.DeadlockDetected, psycopg.errors.LockNotAvailable)


@dataclass(slots=True)
class _Write:
    work: Callable[[Transaction], Any]
    is_patient: bool
    lane: Lane | None = None
    queued_at: float = field(default_factory=time.monotonic)
    outcome: futures.Future[Any] = field(default_factory=futures.Future)


class PostgresDatabase:
    path: Path | None = None

    def __init__(self, url: str) -> None:
        """Nothing connects before the first use."""
        self._address = Address(url)
        self.label = self._address.label
        self._presence = Presence(self._address)
        self._outage = Outage()
        # Apart, so that writes that wait out an outage hold up neither refusals nor reads.
        self._prompt = futures.ThreadPoolExecutor(6, "toolcrib-state")
        self._patient = futures.ThreadPoolExecutor(4, "toolcrib-state-patient")
        self._reading = futures.ThreadPoolExecutor(4, "toolcrib-state-read")
        # Stacks, so that a quiet process keeps to one connection and one audit chain.
        self._write_lanes: list[Lane] = []
        self._read_lanes: list[Lane] = []
        self._pending: set[futures.Future[Any]] = set()
        self._abandoned: WeakKeyDictionary[Any, futures.Future[Any]] = WeakKeyDictionary()

    @property
    def exists(self) -> bool:
        return True

    async def write(
        self,
        work: Callable[[Transaction], T],
        *,
        durable: bool = False,
        begun_at: int | None = None,
    ) -> T:
        """Every commit is durable here."""
        write = _Write(work, begun_at is not None and self._outage.was_reachable_at(begun_at))
        write.outcome.set_running_or_notify_cancel()  # from here on it cannot be cancelled
        task = asyncio.current_task()
        # A task that was cancelled in one write goes on to record that, which must come second.
        if earlier := self._abandoned.pop(task, None):
            earlier.add_done_callback(lambda _: self._submit(write))
        else:
            self._submit(write)
        self._pending.add(write.outcome)
        write.outcome.add_done_callback(self._pending.discard)
        try:
            return cast(T, await asyncio.wrap_future(write.outcome))
        except asyncio.CancelledError:
            self._abandoned[task] = write.outcome
            raise

    async def read(self, work: Callable[[Transaction], T]) -> T:
        return await asyncio.wrap_future(self._reading.submit(self._read, work, time.monotonic()))

    def read_blocking(self, work: Callable[[Transaction], T]) -> T:
        return self._read(work, time.monotonic())

    def close(self, last: Callable[[Transaction], None]) -> None:
        futures.wait(self._pending.copy())
        for threads in (self._prompt, self._patient, self._reading):
            threads.shutdown()
        try:
            for lane in self._write_lanes:
                if lane.head is not None:
                    lane.write(last)
        except (psycopg.Error, StoreError) as error:
            logger.warning("The audit chain was left unsealed: %s", self._address.explain(error))
        finally:
            for lanes in (self._write_lanes, self._read_lanes):
                while lanes:
                    lanes.pop().disconnect()
            self._presence.withdraw()

    def _submit(self, write: _Write) -> None:
        (self._patient if write.is_patient else self._prompt).submit(self._carry_out, write)

    def _carry_out(self, write: _Write) -> None:
        lane = write.lane = write.lane or self._take(self._write_lanes)
        try:
            outcome = self._write(write, lane)
        except BaseException as error:
            if not lane.is_in_doubt:
                self._write_lanes.append(lane)
            elif not write.is_patient:
                # To refuse now could leave a claim on a call that never ran.
                write.is_patient = True
                with contextlib.suppress(RuntimeError):  # the interpreter is shutting down
                    return self._submit(write)
            else:
                lane.disconnect()  # nobody knows where its chain ends
            write.outcome.set_exception(error)
        else:
            self._write_lanes.append(lane)
            write.outcome.set_result(outcome)

    def _write(self, write: _Write, lane: Lane) -> Any:
        while True:
            is_late = time.monotonic() > write.queued_at + PATIENCE_SECONDS
            if is_late or not write.is_patient:
                self._outage.refuse_if_seen_after(write.queued_at)
            try:
                outcome = lane.write(write.work)
            except psycopg.Error as error:
                failure = self._failure(error, lane)
                is_worth_waiting = write.is_patient and not lane.is_connected
                if is_late or not (is_worth_waiting or isinstance(error, _CONTENTION)):
                    raise failure from None
                time.sleep(random.uniform(0.02, 0.2))
            else:
                self._outage.end()
                return outcome

    def _read(self, work: Callable[[Transaction], T], queued_at: float) -> T:
        self._outage.refuse_if_seen_after(queued_at)
        lane = self._take(self._read_lanes)
        try:
            outcome = lane.read(work)
        except psycopg.Error as error:
            raise self._failure(error, lane) from None
        finally:
            self._read_lanes.append(lane)
        self._outage.end()
        return outcome

    def _take(self, idle: list[Lane]) -> Lane:
        try:
            return idle.pop()
        except IndexError:
            return Lane(self._address, self._presence)

    def _failure(self, error: psycopg.Error, lane: Lane) -> StoreError:
        cause = self._address.explain(error)
        if not lane.is_connected:
            self._outage.note(cause)
        return StoreError(cause)

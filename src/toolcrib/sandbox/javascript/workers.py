"""The threads that run guests. One pool serves the whole process."""

import atexit
import contextlib
import queue
import threading
from typing import Protocol

from toolcrib.sandbox.javascript import wasm
from toolcrib.sandbox.javascript.guest import Guest
from toolcrib.sandbox.javascript.image import load_image

_IDLE_SECONDS = 30.0
_EXIT_WAIT_SECONDS = 2.0


class Job(Protocol):
    def run(self, guest: Guest) -> None:
        """Use the guest, and keep the outcome or the exception."""

    def abandon(self, cause: Exception) -> None:
        """Keep `cause` as the outcome: no guest could be made."""

    def deliver(self) -> None:
        """Hand the outcome to whoever waits for it."""

    def stop(self) -> None: ...


class WorkerPool:
    """Starts a thread whenever none is free, so a call that waits never delays another.

    The pipeline's concurrency cap is what bounds the number of threads.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._image_lock = threading.Lock()
        self._image: wasm.Linked | None = None
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        atexit.register(self._shut_down)

    @property
    def is_warm(self) -> bool:
        return self._image is not None

    def submit(self, job: Job) -> None:
        with self._lock:
            if self._idle:
                # Prefer one whose next guest is ready; among those, the latest, so others retire.
                ready = (worker for worker in reversed(self._idle) if worker.has_guest)
                worker = next(ready, None) or self._idle[0]
                self._idle.remove(worker)
            else:
                worker = _Worker(self)
                _start_with_large_stack(worker)
                self._workers.add(worker)
            worker.inbox.put(job)

    def interrupt(self) -> None:
        """Make running guests check whether their jobs were stopped."""
        if self._image is not None:
            self._image.interrupt()

    def new_guest(self) -> Guest:
        with self._image_lock:
            if self._image is None:
                self._image = load_image()
        guest = Guest(self._image)
        guest.prepare()
        return guest

    def offer(self, worker: "_Worker") -> None:
        with self._lock:
            self._idle.append(worker)

    def retire(self, worker: "_Worker") -> bool:
        """Forget an idle worker, unless it was given a job meanwhile."""
        with self._lock:
            if worker not in self._idle:
                return False
            self._idle.remove(worker)
            self._workers.discard(worker)
            return True

    def _shut_down(self) -> None:
        # The interpreter frees the engine as it exits, which no thread may still be using.
        with self._lock:
            workers = list(self._workers)
        for worker in workers:
            worker.inbox.put(None)
            if (job := worker.job) is not None:
                job.stop()
        for worker in workers:
            worker.join(_EXIT_WAIT_SECONDS)


class _Worker(threading.Thread):
    def __init__(self, pool: WorkerPool) -> None:
        super().__init__(name="toolcrib-javascript", daemon=True)
        self.inbox: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self.job: Job | None = None
        self._pool = pool
        self._guest: Guest | None = None

    @property
    def has_guest(self) -> bool:
        return self._guest is not None

    def run(self) -> None:
        while self._take_job():
            self._run_job()
            # Making the next guest now keeps that cost off the next call's path.
            with contextlib.suppress(Exception):
                self._guest = self._pool.new_guest() if self._pool.is_warm else None
        if self._guest is not None:
            self._guest.close()

    def _take_job(self) -> bool:
        while True:
            try:
                self.job = self.inbox.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                if self._pool.retire(self):
                    return False
            else:
                return self.job is not None

    def _run_job(self) -> None:
        job, guest, self._guest = self.job, self._guest, None
        assert job is not None
        try:
            guest = guest or self._pool.new_guest()
        except Exception as error:
            job.abandon(error)
        else:
            job.run(guest)
        self.job = None
        self._pool.offer(self)
        job.deliver()
        if guest is not None:
            guest.close()


def _start_with_large_stack(thread: threading.Thread) -> None:
    previous = threading.stack_size(wasm.THREAD_STACK_BYTES)
    try:
        thread.start()
    finally:
        threading.stack_size(previous)


POOL = WorkerPool()

"""Running tools in threads apart from the slots, so that a tool that hangs costs no slot."""

import threading
from collections.abc import Callable
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Protocol

from runner.engine.calls import Result, failure, timed_out
from runner.tools import ToolContext


class Call(Protocol):
    """A tool's call, or work with a model."""

    @property
    def ctx(self) -> ToolContext: ...

    @property
    def may_begin(self) -> Callable[[], bool]: ...

    def run(self) -> Result | None: ...

    def abandon(self) -> None: ...


@dataclass(eq=False)
class _Job:
    call: Call
    on_end: Callable[[], None]
    context: Context = field(default_factory=copy_context)
    """The slot's, so that the tool's logs and spans belong to its attempt."""
    result: Result | None = None
    ended: bool = False


class ToolThreads:
    """A pool that grows as needed. Its threads are daemons: a stuck one never holds up an exit."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[_Job]] = []
        self._abandoned: set[_Job] = set()
        self._lock = threading.Lock()

    @property
    def stuck(self) -> int:
        """How many threads are still in a call that timed out or was cancelled."""
        return len(self._abandoned)

    def run(
        self, call: Call, timeout: float, on_end: Callable[[], None] = lambda: None
    ) -> Result | None:
        """The result of a call; `None` if the attempt was stopped first.

        `on_end` is called when the call has really ended, which may be long after this returns.
        """
        job = _Job(call, on_end)
        try:
            self._inbox().put(job)
        except BaseException:
            on_end()
            raise
        woken = call.ctx.stop.wait(timeout)
        with self._lock:
            if job.ended:
                return job.result
            self._abandoned.add(job)
        call.abandon()
        return None if woken else timed_out(timeout)

    def _inbox(self) -> SimpleQueue[_Job]:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        inbox = SimpleQueue[_Job]()
        threading.Thread(target=self._serve, args=[inbox], name="tool", daemon=True).start()
        return inbox

    def _serve(self, inbox: SimpleQueue[_Job]) -> None:
        while True:
            self._work(inbox.get(), inbox)

    def _work(self, job: _Job, inbox: SimpleQueue[_Job]) -> None:
        try:
            result = job.context.run(job.call.run) if job.call.may_begin() else None
        except BaseException as error:  # Or its slot would wait out the whole timeout.
            result = failure(error)
        with self._lock:
            job.result, job.ended = result, True
            self._abandoned.discard(job)
            self._idle.append(inbox)
        job.call.ctx.stop.set()
        job.on_end()

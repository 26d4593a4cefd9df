"""Threads for tools and models, so that a call that hangs does not block a slot."""

import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from queue import SimpleQueue
from typing import Protocol

from runner.execution.calls.call import Call, Result, failure, timed_out
from runner.execution.calls.call_clock import CallClock, Timeout, current_timeout
from runner.tools import ToolContext

_POLL = 0.02


class Work(Protocol):
    """A tool's call, or work with a model."""

    @property
    def ctx(self) -> ToolContext: ...

    @property
    def may_begin(self) -> Callable[[], bool]: ...

    def run(self) -> Result | None: ...

    def interrupt(self) -> None:
        """Stop the parts whose `stop` is set. Its result is still wanted."""

    def abandon(self) -> None:
        """Stop all of it. Its result is no longer wanted."""


class ToolThreads:
    """A pool that grows as needed. Its threads are daemons, so a stuck one cannot block an exit."""

    def __init__(self) -> None:
        self.abandoned: set[Work] = set()
        """The calls that are still running although they timed out or were cancelled."""
        self.clock = CallClock()
        self._idle: list[SimpleQueue[Callable[[], None]]] = []
        self._lock = threading.Lock()

    def start(self, work: Callable[[], None]) -> None:
        with self._lock:
            inbox = self._idle.pop() if self._idle else None
        if inbox is None:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=[inbox], name="tool", daemon=True).start()
        inbox.put(work)

    def run(
        self,
        call: Work,
        timeout: float,
        on_end: Callable[[], None] = lambda: None,
        is_awaited: Callable[[], bool] = lambda: False,
    ) -> Result | None:
        """Run a call in a thread and wait for its result; `None` if the attempt was stopped first.

        `on_end` is called when the call has really ended, which may be long after this returns.
        While `is_awaited()` is true, a call that was asked to stop is waited for until its timeout.
        """
        results: list[Result | None] = []
        limit = Timeout(self.clock, timeout, call.tool.name if isinstance(call, Call) else "")
        context = copy_context()  # So that the tool's logs and spans belong to its attempt.

        def work() -> None:
            try:
                current_timeout.set(limit)
                limit.start()
                result = call.run() if call.may_begin() else None
            except BaseException as error:  # Otherwise its slot would wait until the timeout.
                result = failure(error)
            limit.stop()
            with self._lock:
                results.append(result)
                self.abandoned.discard(call)
            call.ctx.stop.set()
            on_end()

        try:
            self.start(lambda: context.run(work))
        except BaseException:
            on_end()
            raise
        while not (woken := call.ctx.stop.wait(limit.left())) and limit.left() > 0:
            pass  # Another call has stalled the process, and this one has got that time back.
        if not results and is_awaited():
            call.interrupt()
            while not results and is_awaited() and limit.left() > 0:
                time.sleep(_POLL)
        with self._lock:
            if results:
                return results[0]
            self.abandoned.add(call)
        call.abandon()
        return None if woken else timed_out(timeout)

    def _serve(self, inbox: SimpleQueue[Callable[[], None]]) -> None:
        while True:
            inbox.get()()
            with self._lock:
                self._idle.append(inbox)

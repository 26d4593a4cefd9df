"""Calling tools directly in a slot's thread, while still being able to abandon one that hangs.

Passing each call to another thread and back would take a fifth of a busy worker's time. So the
slot's whole loop runs in a pool thread, and the original thread only watches for timeouts.
"""

import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from typing import NamedTuple

from runner.execution.calls.call import Call, Result, timed_out
from runner.execution.calls.call_clock import Timeout
from runner.execution.calls.threads import ToolThreads
from runner.state.claims import Outcome

IDLE_CHECK = 1.0


class Abandoned(BaseException):
    """Unwinds a thread whose call has ended after the slot went on without it."""


class Watched(NamedTuple):
    call: Call
    timeout: Timeout
    conclude: Callable[[Result], Outcome]

    def outcome(self, *, is_lost: bool) -> Outcome | None:
        """The attempt's outcome, now that the call is abandoned."""
        return None if is_lost else self.conclude(timed_out(self.timeout.seconds))


class Watchdog:
    """Watches one thread until it runs out of work, or until its call has to be abandoned."""

    def __init__(self, threads: ToolThreads) -> None:
        self.has_abandoned = False
        self._threads = threads
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._watched: Watched | None = None
        self._next_check = 0.0
        self._has_ended = False
        self._error: BaseException | None = None

    def start(self, work: Callable[[], None]) -> bool:
        """Start the work in a thread. False if no thread can be started."""
        try:
            self._threads.start(lambda: self._do(work))
        except RuntimeError:
            return False
        return True

    def watch(self, is_lost: Callable[[], bool]) -> Watched | None:
        """Wait for the work to end, or for a call that must be abandoned."""
        with self._lock:
            while not self._has_ended:
                watched = self._watched
                left = watched.timeout.left() if watched else IDLE_CHECK
                if watched and (left <= 0 or is_lost()):
                    self._watched, self.has_abandoned = None, True
                    self._threads.abandoned.add(watched.call)
                    watched.call.abandon()
                    return watched
                if watched:
                    watched.call.interrupt()  # An async tool is waited for while it stops.
                self._next_check = time.monotonic() + left
                self._changed.wait(left)
        if self._error:
            raise self._error
        return None

    def alert(self) -> None:
        with self._lock:
            self._changed.notify()

    def run(
        self, call: Call, timeout: float, conclude: Callable[[Result], Outcome]
    ) -> Result | None:
        """Make a call in the watched thread. `None` if the attempt was stopped first."""
        watched = Watched(call, Timeout(self._threads.clock, timeout, call.tool.name), conclude)
        with self._lock:
            self._watched = watched
            if time.monotonic() + timeout < self._next_check:
                self._changed.notify()
        try:
            with watched.timeout:
                return copy_context().run(call.run) if call.may_begin() else None
        finally:
            self._end(watched)

    def _end(self, watched: Watched) -> None:
        with self._lock:
            self._watched = None
        watched.call.ctx.stop.set()
        if self.has_abandoned:
            self._threads.abandoned.discard(watched.call)
            raise Abandoned

    def _do(self, work: Callable[[], None]) -> None:
        try:
            work()
        except BaseException as error:
            self._error = error
        with self._lock:
            self._has_ended = True
            self._changed.notify()

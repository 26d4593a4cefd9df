"""Calling tools directly in the thread of their step, while still being able to abandon one.

Passing each call to another thread and back would take a fifth of a busy worker's time. So a single
thread watches the timeouts of all calls, and the event loop for those that wait there.
"""

import math
import threading
import time
from collections.abc import Callable
from contextvars import Context, copy_context
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from runner.execution.calls.call import Call, Result, timed_out
from runner.execution.calls.call_clock import NO_THREAD, Timeout, current_timeout
from runner.execution.calls.suspension import Suspended
from runner.execution.calls.threads import ToolThreads
from runner.state.claimed import Outcome
from runner.tools.awaiting import POLL, is_long
from runner.tools.event_loop import SharedLoop

if TYPE_CHECKING:
    from runner.execution.lease import Lease

IDLE_CHECK = 1.0
CHECKS_A_SECOND = 100_000
"""However many calls are timing out, checking them takes only a part of the process's time."""


class Abandoned(BaseException):
    """Unwinds a thread whose call has ended after the slot went on without it."""


class Watched(NamedTuple):
    call: Call
    lease: "Lease"
    timeout: Timeout
    conclude: Callable[[Result], Outcome]

    def outcome(self) -> Outcome | None:
        """The attempt's outcome, now that the call is abandoned."""
        return None if self.lease.is_lost else self.conclude(timed_out(self.timeout.seconds))


class Watchdog:
    def __init__(self, threads: ToolThreads) -> None:
        self._threads = threads
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._watched: dict[Lease, Watched] = {}
        self._suspended: dict[Lease, Watched] = {}
        self._loops: set[SharedLoop] = set()
        self._alerted: list[Lease] = []
        self._is_woken = False
        self._next_check, self._next_look = 0.0, math.inf

    def watch(self) -> list[Watched]:
        """Wait until something is due, or until `wake`. Returns the calls that it has abandoned."""
        with self._lock:
            if not self._is_woken:
                self._changed.wait(min(self._next_check, self._next_look) - time.monotonic())
            self._is_woken, now = False, time.monotonic()
            alerted = [*filter(None, map(self._watched.get, self._alerted))]
            self._alerted = []
            over = [one for one in alerted if one.lease.is_lost]
            over += self._timed_out(now) if now >= self._next_check else ()
            over = [one for one in over if self._abandon(one)]
            held_up = self._held_up(now) if now >= self._next_look else []
        for one in alerted:
            one.call.interrupt()  # An async tool is waited for while it stops.
        for one in (*held_up, *over):
            if awaiting := one.call.awaiting:
                # An abandoned call that was suspended gets a thread, in which it is waited out.
                (awaiting.notify if one.lease.is_abandoned else awaiting.look)()
        return over

    def wake(self) -> None:
        with self._lock:
            self._is_woken = True
            self._changed.notify()

    def alert(self, lease: "Lease") -> None:
        """Have it look at the call of a lease that is lost, or winds down."""
        with self._lock:
            self._alerted.append(lease)
        self.wake()

    def run(
        self,
        call: Call,
        lease: "Lease",
        seconds: float,
        conclude: Callable[[Result], Outcome],
        *,
        may_suspend: bool,
    ) -> Result | None:
        """Make a call in this thread. `None` if the attempt was stopped first."""
        timeout, context = Timeout(self._threads.clock, seconds, call.tool.name), copy_context()
        watched, due = Watched(call, lease, timeout, conclude), time.monotonic() + seconds
        context.run(current_timeout.set, timeout)
        with self._lock:
            self._watched[lease] = watched
            if due < self._next_check:
                self._next_check = due
                self._changed.notify()
        try:
            timeout.start()
            if not call.may_begin():
                return None
            if result := context.run(call.begin if may_suspend else call.run):
                return result
            self._suspend(watched)
        finally:
            if lease not in self._suspended:
                self._end(watched)
        raise Suspended(partial(self._when_ready, watched), partial(self._resume, watched, context))

    def _suspend(self, watched: Watched) -> None:
        assert watched.call.awaiting
        watched.timeout.pass_to(NO_THREAD)
        with self._lock:
            self._suspended[watched.lease] = watched
            self._loops.add(watched.call.awaiting.loop)
            if self._next_look == math.inf:
                self._next_look = time.monotonic() + POLL
                self._changed.notify()

    def _when_ready(self, watched: Watched, callback: Callable[[], None]) -> None:
        assert watched.call.awaiting
        watched.call.awaiting.when_ended(callback)
        if watched.lease.is_abandoned:
            watched.call.awaiting.notify()

    def _resume(self, watched: Watched, context: Context) -> Result:
        with self._lock:
            del self._suspended[watched.lease]
        try:
            watched.timeout.pass_to(threading.get_native_id())
            return context.run(watched.call.wait)
        finally:
            self._end(watched)

    def _end(self, watched: Watched) -> None:
        watched.timeout.stop()
        with self._lock:
            self._watched.pop(watched.lease, None)
        watched.call.ctx.stop.set()
        if watched.lease.is_abandoned:
            self._threads.abandoned.discard(watched.call)
            raise Abandoned

    def _timed_out(self, now: float) -> list[Watched]:
        lefts = [(one.timeout.left(), one) for one in self._watched.values()]
        soonest = min([IDLE_CHECK, *(left for left, _ in lefts if left > 0)])
        self._next_check = now + max(soonest, len(lefts) / CHECKS_A_SECOND)
        return [one for left, one in lefts if left <= 0 and not self._only_lacks_thread(one)]

    def _only_lacks_thread(self, watched: Watched) -> bool:
        awaiting = watched.call.awaiting
        return watched.lease in self._suspended and bool(awaiting and awaiting.has_ended)

    def _held_up(self, now: float) -> list[Watched]:
        """The suspended calls, if a loop is blocked."""
        self._next_look = now + POLL if self._suspended else math.inf
        is_blocked = any((turn := loop.turn) and is_long(turn) for loop in self._loops)
        if not self._suspended:
            self._loops.clear()
        return [*self._suspended.values()] if is_blocked else []

    def _abandon(self, watched: Watched) -> bool:
        if not self._watched.pop(watched.lease, None):
            return False
        watched.lease.is_abandoned = True
        self._threads.abandoned.add(watched.call)
        watched.call.abandon()
        return True

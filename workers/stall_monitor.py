"""The process that acts for a worker while one of its tools holds the GIL.

It renews the worker's leases, and keeps the stall off the other calls' timeouts. It kills the
worker if the stall lasts a whole lease beyond the timeout of the call that causes it.

Most workers never stall, so the libraries are imported only at the first stall.

Usage: `python -m workers.stall_monitor WORKER PID CLOCK_FD LEASE`. It ends when its input does.
"""

import os
import select
import signal
import sys
import time
from functools import cached_property
from typing import TYPE_CHECKING

from runner.execution.calls.call_clock import STALL, CallClock, RunningCall

if TYPE_CHECKING:
    from workers.stall_leases import StallLeases

TICK = 0.25
LONGEST_ROUND = 1.0
SHORT_LEASE = 10
"""A shorter lease could end, on a busy machine, while the libraries are being imported."""


class StallMonitor:
    def __init__(self, worker: str, pid: int, clock: CallClock, lease: float) -> None:
        self._worker, self._pid, self._clock, self._lease = worker, pid, clock, lease
        self._counted_until = self._overdue_for = self._stalled_tick = 0.0

    def run(self) -> None:
        if self._lease < SHORT_LEASE:
            _ = self._leases
        # A process that a tool has forked may keep the input open after the worker has died.
        while not select.select([sys.stdin], [], [], TICK)[0] and os.getppid() == self._pid:
            if time.monotonic() - (tick := self._clock.last_tick()) > STALL:
                self._on_stall(tick)

    @cached_property
    def _leases(self) -> "StallLeases":
        from workers.stall_leases import StallLeases

        return StallLeases(self._worker)

    def _on_stall(self, tick: float) -> None:
        from workers.gil_holder import is_stopped, likely_holder

        if is_stopped(self._pid):
            self._counted_until = time.monotonic()
            return
        holder = likely_holder(self._pid, self._clock.running())
        if holder is None:  # No timeout would bound the renewals.
            return
        if tick != self._stalled_tick:
            self._stalled_tick, self._overdue_for = tick, 0
        # It counts ahead, because the worker reads the clock the moment that the stall ends.
        until = time.monotonic() + 2 * TICK
        seconds, self._counted_until = until - max(self._counted_until, tick), until
        self._clock.add_stall(seconds, holder)
        if holder.time_left <= 0:
            # A longer round means that this process was frozen too, as in a paused container.
            self._overdue_for += min(seconds, LONGEST_ROUND)
        if self._overdue_for <= self._lease + STALL:
            self._leases.renew_soon()
        else:
            self._kill_worker(holder)

    def _kill_worker(self, holder: RunningCall) -> None:
        self._leases.give_up(holder.tool)
        if os.getppid() == self._pid:
            os.kill(self._pid, signal.SIGKILL)


if __name__ == "__main__":
    # A service manager may signal every process, and a draining worker still needs this one.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    worker, pid, clock, lease = sys.argv[1:]
    StallMonitor(worker, int(pid), CallClock(int(clock)), float(lease)).run()
    os._exit(0)  # The worker waits for this exit.

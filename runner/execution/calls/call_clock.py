"""The timeouts of a worker's calls, kept in memory that it shares with its stall monitor.

A *stall* is a time in which one thread holds the GIL, so that no other can run. It counts against
the timeout of the call that causes it, and against no other. Only another process can watch a
stall, so that process moves the clock. It imports this module, which must stay quick to import.
"""

import itertools
import mmap
import os
import sys
import threading
import time
from contextvars import ContextVar
from typing import IO, NamedTuple

MOST_CALLS = 65_536
LONGEST_NAME = 128
STALL = 0.6
"""Seconds without a tick after which the worker counts as stalled."""
PAUSE = 0.05

# Each number has one writer, and is stored whole, so neither process needs a lock.
_TICK, _STALLED, _HEADER = range(3)
_THREAD, _DUE, _DEADLINE, _CHARGED, _ROW = range(5)
_NAMES_AT = 8 * (_HEADER + MOST_CALLS * _ROW)
_SIZE = _NAMES_AT + MOST_CALLS * LONGEST_NAME
_NEVER_USED, _FREE = 0, -1
NO_THREAD = -2
"""The thread of a call that waits on the event loop."""


class RunningCall(NamedTuple):
    row: int
    thread: int
    tool: str
    """Empty for work with a model."""
    due: float
    """When it would time out if nothing stalled."""
    time_left: float


class CallClock:
    def __init__(self, shared: int | None = None) -> None:
        """`shared` is the `fileno()` of another process's clock."""
        self._file = _new_file() if shared is None else os.fdopen(shared, "r+b")
        self._memory = mmap.mmap(self.fileno(), _SIZE)
        self._numbers = memoryview(self._memory).cast("d")
        self._free_rows: list[int] = []
        self._new_rows = itertools.count()

    def __del__(self) -> None:
        self._file.close()

    def fileno(self) -> int:
        return self._file.fileno()

    def now(self, row: int | None = None) -> float:
        """Monotonic seconds without the stalls, except for those that the calls in `row` caused."""
        charged = 0 if row is None else self._numbers[_HEADER + row * _ROW + _CHARGED]
        return time.monotonic() - self._numbers[_STALLED] + charged

    def tick(self) -> None:
        """Show that the worker is not stalled."""
        self._numbers[_TICK] = time.monotonic()

    def last_tick(self) -> float:
        return self._numbers[_TICK]

    def pause_if_stalled(self) -> None:
        """Give the other threads time to notice timeouts and cancels, and to tick.

        The GIL is not handed round in turn. So a thread that holds it for seconds at a time may win
        it back before they have had it, and its worker would be killed as if it never let go.
        """
        if 0 < self.last_tick() < time.monotonic() - STALL:
            time.sleep(PAUSE)

    def add_stall(self, seconds: float, cause: RunningCall | None) -> None:
        self._numbers[_STALLED] += seconds
        if cause:
            self._numbers[_HEADER + cause.row * _ROW + _CHARGED] += seconds

    def begin(self, tool: str, time_left: float) -> tuple[int, float]:
        """Enter the call that this thread makes. Returns its row, and its deadline in that row."""
        try:
            row = self._free_rows.pop()
        except IndexError:
            row = next(self._new_rows)
        first, name = _HEADER + row * _ROW, _NAMES_AT + row * LONGEST_NAME
        self._memory[name : name + LONGEST_NAME] = tool.encode()[:LONGEST_NAME].ljust(LONGEST_NAME)
        self._numbers[first + _DUE] = time.monotonic() + time_left
        self._numbers[first + _DEADLINE] = deadline = self.now(row) + time_left
        self._numbers[first + _THREAD] = threading.get_native_id()
        return row, deadline

    def move(self, row: int, thread: int) -> None:
        self._numbers[_HEADER + row * _ROW + _THREAD] = thread

    def end(self, row: int) -> None:
        self._numbers[_HEADER + row * _ROW + _THREAD] = _FREE
        self._free_rows.append(row)

    def running(self) -> list[RunningCall]:
        calls = []
        for row in range(MOST_CALLS):
            first, name = _HEADER + row * _ROW, _NAMES_AT + row * LONGEST_NAME
            thread, due, deadline = self._numbers[first : first + _CHARGED]
            if thread == _NEVER_USED:
                break
            if thread != _FREE:
                tool = self._memory[name : name + LONGEST_NAME].decode(errors="ignore").rstrip()
                calls.append(RunningCall(row, int(thread), tool, due, deadline - self.now(row)))
        return calls


class Timeout:
    """The time that one call has left. The thread that makes the call starts and stops it."""

    def __init__(self, clock: CallClock, seconds: float, tool: str) -> None:
        self.seconds = seconds
        self._clock, self._tool = clock, tool
        self._place: tuple[int | None, float] = None, clock.now() + seconds
        self._excused = self._excused_until = 0.0
        self._thread: int | None = None
        self._borrowed: int | None = None
        self._lock = threading.Lock()

    def left(self) -> float:
        row, deadline = self._place
        return deadline + self._excused - self._clock.now(row)

    def excuse(self, since: float, until: float) -> None:
        """Do not count a time in which another call blocks the event loop. Times may overlap."""
        with self._lock:
            self._excused += max(until - max(since, self._excused_until), 0)
            self._excused_until = max(until, self._excused_until)

    def runs_on(self, thread: int | None) -> None:
        """Tell the stall monitor that the call has the event loop's thread, or has left it."""
        with self._lock:
            self._borrowed = thread
            if self._thread and (row := self._place[0]) is not None:
                self._clock.move(row, thread or self._thread)

    def start(self) -> None:
        self._place = self._clock.begin(self._tool, self.left())
        self._thread = threading.get_native_id()

    def pass_to(self, thread: int) -> None:
        """The call has left the thread that it was in, or has got another."""
        with self._lock:
            if (row := self._place[0]) is not None:
                self._thread = thread
                self._clock.move(row, self._borrowed or thread)

    def stop(self) -> None:
        with self._lock:
            self._thread = None
        if (row := self._place[0]) is not None:
            self._clock.end(row)


current_timeout: ContextVar[Timeout | None] = ContextVar("current_timeout", default=None)


def _new_file() -> IO[bytes]:
    file: IO[bytes]
    if sys.platform == "linux":  # A mapped file on a full disk would end the worker with SIGBUS.
        file = os.fdopen(os.memfd_create("briefrun-calls"), "r+b")
    else:
        import tempfile

        file = tempfile.TemporaryFile()  # noqa: SIM115
    file.truncate(_SIZE)
    return file

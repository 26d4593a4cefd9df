"""Awaiting a call on the shared event loop, from outside that loop.

Whoever waits for the call looks at the loop now and then, and so notices if it is blocked.
"""

import asyncio
import concurrent.futures
import inspect
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Any, Protocol

from runner.common.errors import ToolError
from runner.common.logs import current_attempt
from runner.tools.celery_app import with_celery_app
from runner.tools.django_connections import with_fresh_connections
from runner.tools.event_loop import SharedLoop, Turn, current_owner, loops

POLL = 0.1
NAMED_AFTER = 0.4
PATIENCE = 5.0
"""Seconds for which code whose result nobody wants may block the loop, before that is replaced."""

logger = logging.getLogger("briefrun.worker")


class LoopBlocked(ToolError):
    """A call was given up through no fault of its own, as other code blocks the loop for good."""


class TimeLimit(Protocol):
    def excuse(self, since: float, until: float) -> None: ...

    def runs_on(self, thread: int | None) -> None: ...


class Awaiting:
    def __init__(self, name: str, stop: threading.Event, limit: TimeLimit | None = None) -> None:
        """`name` is for the log, as in `tool "fetch"`. Setting `stop` cancels the call."""
        self.threads: set[concurrent.futures.Future[Any]] = set()
        self._name, self._stop, self._limit = name, stop, limit
        self._caller, self._context = current_owner.get(), copy_context()
        self._outcome: tuple[Any, BaseException | None] | None = None
        self._on_end: list[Callable[[], None]] = []
        self._task: asyncio.Task[Any] | None = None
        self._kept: object = None
        self._to_begin, self._to_cancel = threading.Lock(), threading.Lock()
        self._created_at = time.monotonic()
        self._unwanted_since: float | None = None
        self._is_named = False
        self._seen: Turn | None = None
        self._looks = 0

    def on_shared_loop(self, awaitable: Awaitable[Any]) -> Any:
        self.begin(awaitable)
        return self.wait()

    def on_own_loop(self, awaitable: Awaitable[Any]) -> Any:
        asyncio.run(self._await(awaitable))
        return self._result()

    def begin(self, awaitable: Awaitable[Any]) -> None:
        """Hand it to the shared loop. Until it has ended, someone must `wait` or keep looking."""
        self.loop, self._awaitable = loops.current(), awaitable
        self.loop.hand_over(with_celery_app(self._create_task), self._context.copy())

    @property
    def has_ended(self) -> bool:
        return self._outcome is not None

    def when_ended(self, callback: Callable[[], None]) -> None:
        """The callback must be quick, since it is usually the loop that calls it."""
        self._on_end.append(callback)
        if self._outcome:
            self.notify()

    def notify(self) -> None:
        """Make the call that `when_ended` asked for now, unless it has been made."""
        try:
            callback = self._on_end.pop()
        except IndexError:
            return
        callback()

    def wait(self) -> Any:
        while not self._outcome:
            self.when_ended((ended := threading.Event()).set)
            while not ended.wait(POLL):
                self.look()
        if self.threads and not isinstance(self._outcome and self._outcome[1], LoopBlocked):
            # The call lasts as long as its threads do.
            concurrent.futures.wait(self.threads.copy())
        return self._result()

    def look(self) -> None:
        """Deal with a blocked loop. Looks are `POLL` apart."""
        self.interrupt()
        # Looks are counted, since a pause of the whole process makes any turn seem long.
        loop, turn = self.loop, self.loop.turn
        self._seen, self._looks = turn, self._looks + 1 if turn is self._seen else 0
        if self._outcome or not (turn and is_long(turn)):
            return
        # The caller blocks the loop to wait for this, as with `run_agent` in an async tool.
        is_nested = self._caller is not None and turn.owner is self._caller
        if is_nested and self._to_begin.acquire(blocking=False):
            asyncio.run(self._await(self._awaitable))
            return
        self._held_up(loop, turn, self._looks * POLL)
        if loop.is_abandoned and turn.owner is not self:
            self._end(None, self._give_up(self._awaitable, turn))

    def interrupt(self) -> None:
        """Cancel the call if its `stop` is set, but only once, to spare its `finally` blocks."""
        if self._stop.is_set() and (task := self._task) and self._to_cancel.acquire(blocking=False):
            with suppress(RuntimeError):  # Its own loop has closed already.
                task.get_loop().call_soon_threadsafe(task.cancel)

    def runs_on(self, thread: int | None) -> None:
        if self._limit:
            self._limit.runs_on(thread)

    def _create_task(self) -> None:
        if self._to_begin.acquire(blocking=False):
            current_owner.set(self)
            # Not yet `_task`: one that is cancelled before it starts would report nothing.
            self._kept = self.loop.create_task(self._await(self._awaitable))

    def _end(self, value: Any, error: BaseException | None) -> None:
        self._outcome = self._outcome or (value, error)
        self.notify()

    def _result(self) -> Any:
        assert self._outcome
        value, error = self._outcome
        if error is not None:
            raise error
        return value

    async def _await(self, awaitable: Awaitable[Any]) -> None:
        self._task = asyncio.current_task()
        try:
            if self._stop.is_set():
                _discard(awaitable)
                raise asyncio.CancelledError
            with ForksExit():
                value = await with_fresh_connections(awaitable)
        except BaseException as error:  # A sys.exit() that left the task would stop the loop.
            self._end(None, error)
        else:
            self._end(value, None)
        self._task = self._kept = None  # Otherwise only the garbage collector could free the call.

    def _held_up(self, loop: SharedLoop, turn: Turn, watched_for: float) -> None:
        now, blocker = time.monotonic(), turn.owner if isinstance(turn.owner, Awaiting) else None
        if self._limit and not (blocker and blocker._limit is self._limit):
            # It counts ahead, because the timeout may be read before the next look.
            self._limit.excuse(max(turn.since, self._created_at), now + 2 * POLL)
        if blocker and watched_for >= NAMED_AFTER:
            blocker._report_blocking(loop)
        unwanted_since = blocker._when_unwanted() if blocker else turn.since
        if unwanted_since and min(watched_for, now - unwanted_since) > PATIENCE:
            loops.abandon(loop, f"{_name_of(turn)} does not let go of the event loop{_place(loop)}")

    def _when_unwanted(self) -> float | None:
        if not self._unwanted_since and (self._stop.is_set() or self._outcome):
            self._unwanted_since = time.monotonic()
        return self._unwanted_since

    def _report_blocking(self, loop: SharedLoop) -> None:
        was_named, self._is_named = self._is_named, True
        if was_named:
            return
        attempt = self._context.get(current_attempt)
        # In its own context, or the line would be filed under the attempt that happened to notice.
        self._context.copy().run(
            logger.warning,
            "%s%s blocks the event loop%s, so other async tools wait. "
            "Move that work to `asyncio.to_thread`, or make the function a plain `def`",
            *(f"{attempt[0]}/{attempt[1]}: " if attempt else "", self._name, _place(loop)),
        )

    def _give_up(self, awaitable: Awaitable[Any], turn: Turn) -> LoopBlocked:
        if has_not_begun := self._to_begin.acquire(blocking=False):
            _discard(awaitable)
        why = f"{_name_of(turn)} blocked the event loop, so this call was given up"
        return LoopBlocked(why, had_no_effect=has_not_begun)


def is_long(turn: Turn) -> bool:
    return time.monotonic() - turn.since > POLL


class ForksExit:
    """If the block forks, the child exits at the block's end, and does not go on as a worker."""

    def __enter__(self) -> None:
        self._process = os.getpid()

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if os.getpid() != self._process:
            cause = error.code if isinstance(error, SystemExit) else error
            os._exit(cause & 0xFF if isinstance(cause, int) else int(cause is not None))


def _discard(awaitable: Awaitable[Any]) -> None:
    if inspect.iscoroutine(awaitable):
        awaitable.close()


def _name_of(turn: Turn) -> str:
    return turn.owner._name if isinstance(turn.owner, Awaiting) else "a callback"


def _place(loop: SharedLoop) -> str:
    """The line of the innermost coroutine, which has made the call that blocks."""
    frame = sys._current_frames().get(loop.thread.ident or 0)
    stack = list(traceback.walk_stack(frame)) if frame else []
    coroutines = [one for one in stack if one[0].f_code.co_flags & inspect.CO_COROUTINE]
    for frame, line in coroutines or stack:
        return f" at {frame.f_code.co_filename}:{line}"
    return ""

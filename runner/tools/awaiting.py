"""Awaiting a call on the shared event loop, from the thread that makes the call.

That thread has nothing else to do, so it is also what notices that the loop is blocked.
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
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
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
        self._outcome = concurrent.futures.Future[Any]()
        self._task: asyncio.Task[Any] | None = None
        self._kept: object = None
        self._to_begin, self._to_cancel = threading.Lock(), threading.Lock()
        self._created_at = time.monotonic()
        self._unwanted_since: float | None = None
        self._is_named = False

    def on_shared_loop(self, awaitable: Awaitable[Any]) -> Any:
        loop = loops.current()

        def begin() -> None:
            if self._to_begin.acquire(blocking=False):
                current_owner.set(self)
                # Not yet `_task`: one that is cancelled before it starts would report nothing.
                self._kept = loop.create_task(self._await(awaitable))

        loop.call_soon_threadsafe(with_celery_app(begin), context=self._context.copy())
        seen, looks = None, 0
        while not concurrent.futures.wait([self._outcome], POLL).done:
            self.interrupt()
            # Looks are counted, since a pause of the whole process makes any turn seem long.
            turn = loop.turn
            seen, looks = turn, looks + 1 if turn is seen else 0
            if turn and time.monotonic() - turn.since > POLL:
                # The caller blocks the loop to wait for this, as with `run_agent` in an async tool.
                is_nested = self._caller is not None and turn.owner is self._caller
                if is_nested and self._to_begin.acquire(blocking=False):
                    return self.on_own_loop(awaitable)
                self._held_up(loop, turn, looks * POLL)
                if loop.is_abandoned and turn.owner is not self:
                    raise self._give_up(awaitable, turn)
        concurrent.futures.wait(self.threads.copy())  # The call lasts as long as its threads do.
        return self._result()

    def on_own_loop(self, awaitable: Awaitable[Any]) -> Any:
        asyncio.run(self._await(awaitable))
        return self._result()

    def interrupt(self) -> None:
        """Cancel the call if its `stop` is set, but only once, to spare its `finally` blocks."""
        if self._stop.is_set() and self._task and self._to_cancel.acquire(blocking=False):
            with suppress(RuntimeError):  # Its own loop has closed already.
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def runs_on(self, thread: int | None) -> None:
        if self._limit:
            self._limit.runs_on(thread)

    def _result(self) -> Any:
        if (error := self._outcome.exception()) is not None:
            raise error
        return self._outcome.result()

    async def _await(self, awaitable: Awaitable[Any]) -> None:
        self._task = asyncio.current_task()
        try:
            if self._stop.is_set():
                _discard(awaitable)
                raise asyncio.CancelledError
            with forks_exit():
                value = await with_fresh_connections(awaitable)
        except BaseException as error:  # A sys.exit() that left the task would stop the loop.
            self._outcome.set_exception(error)
        else:
            self._outcome.set_result(value)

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
        if not self._unwanted_since and (self._stop.is_set() or self._outcome.done()):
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


@contextmanager
def forks_exit() -> Iterator[None]:
    """If the block forks, the child exits at the block's end, and does not go on as a worker."""
    process = os.getpid()
    try:
        yield
    finally:
        if os.getpid() != process:
            error = sys.exception()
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

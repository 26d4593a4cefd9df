"""The event loop that a process's async tools share, which knows whose code it is running."""

import asyncio
import logging
import os
import selectors
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context, ContextVar
from functools import partial
from typing import Any, NamedTuple, Protocol

from runner.tools.django_connections import call_with_fresh_connections

MOST_THREADS = 10_000
"""Python's default is a handful, which a few hung calls would take from all the others."""

logger = logging.getLogger("briefrun.tools")


class Owner(Protocol):
    """The call that a task or a callback descends from."""

    threads: set[Future[Any]]
    """The work that it has given to `asyncio.to_thread`, until that has ended."""

    def runs_on(self, thread: int | None) -> None: ...


current_owner: ContextVar[Owner | None] = ContextVar("current_owner", default=None)


class Turn(NamedTuple):
    """A time in which the loop runs one piece of code, and can do nothing else."""

    owner: Owner | None
    since: float


class SharedLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self.turn: Turn | None = None
        """`None` while it is idle."""
        self.is_abandoned = False
        self._process, self._has_cancelled_all = os.getpid(), False
        self._inbox: deque[tuple[Callable[[], None], Context]] = deque()
        self._is_inbox_due = False
        super().__init__(_Selector(self))
        self.set_default_executor(_Threads(MOST_THREADS, "tool"))
        self.thread = threading.Thread(target=self._serve, name="tool-loop", daemon=True)
        self.thread.start()

    def hand_over(self, callback: Callable[[], None], context: Context) -> None:
        """Like `call_soon_threadsafe`, but a burst of callbacks wakes the loop only once."""
        self._inbox.append((callback, context))
        if not self._is_inbox_due:
            self._is_inbox_due = True
            self.call_soon_threadsafe(self._empty_inbox, context=Context())

    def _empty_inbox(self) -> None:
        self._is_inbox_due = False
        for _ in range(len(self._inbox)):
            callback, context = self._inbox.popleft()
            context.run(callback)

    def call_soon(self, callback: Any, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        return super().call_soon(self._take_turn, callback, *args, **options)

    def call_at(self, when: float, callback: Any, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        return super().call_at(when, self._take_turn, callback, *args, **options)

    def _take_turn(self, callback: Callable[..., object], *args: Any) -> None:
        if self.is_abandoned and not self._has_cancelled_all:
            # It has come free after all, but its calls have been given to other attempts.
            self._has_cancelled_all = True
            for task in asyncio.all_tasks(self):
                task.cancel()
        if owner := current_owner.get():
            owner.runs_on(self.thread.native_id)
        self.turn = Turn(owner, time.monotonic())
        try:
            callback(*args)
        finally:
            if os.getpid() != self._process:  # A tool's fork must not run the other tools too.
                os._exit(1)
            self.turn = Turn(None, time.monotonic())
            if owner:
                owner.runs_on(None)

    def _serve(self) -> None:
        asyncio.set_event_loop(self)
        while True:  # A tool may stop the loop, or call sys.exit() in a task of its own.
            try:
                self.run_forever()
            except BaseException as error:
                logger.debug("the event loop goes on after %r", error)


class _Selector(selectors.DefaultSelector):
    def __init__(self, loop: SharedLoop) -> None:
        super().__init__()
        self._loop = loop

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        self._loop.turn = None
        try:
            return super().select(timeout)
        finally:
            self._loop.turn = Turn(None, time.monotonic())


class _Threads(ThreadPoolExecutor):
    def submit(self, function: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = super().submit(call_with_fresh_connections, partial(function, *args, **kwargs))
        if owner := current_owner.get():
            owner.threads.add(future)
            future.add_done_callback(owner.threads.discard)
        return future


class _Loops:
    """Starts the loop on first use, and again after a fork or when it has been abandoned."""

    def __init__(self) -> None:
        self.on_abandon: Callable[[], None] = lambda: None
        """Called before the loop's calls hear of it, so that a worker can stop taking steps."""
        self._loop: SharedLoop | None = None
        self._lock = threading.Lock()
        os.register_at_fork(after_in_child=self._forget)

    def current(self) -> SharedLoop:
        with self._lock:
            self._loop = self._loop or SharedLoop()
            return self._loop

    def abandon(self, loop: SharedLoop, why: str) -> None:
        with self._lock:
            if loop is self._loop:
                logger.error("%s; async tools get a new one", why)
                self.on_abandon()
                self._loop, loop.is_abandoned = None, True

    def _forget(self) -> None:
        self._loop, self._lock = None, threading.Lock()


loops = _Loops()

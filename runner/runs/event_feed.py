"""Following many runs from an event loop, with one thread and one subscription for them all."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from runner.common.errors import UnreachableError
from runner.runs.history import History
from runner.runs.stores import Stores
from runner.state.events import Cursor, Event, in_order, live_event
from runner.state.pubsub import Channel
from runner.state.snapshot import ENDED

INTERVAL = 0.1
MOST_UNREAD = 10_000
"""How many unstored events, such as a model's text, a slow follower may have waiting."""


@dataclass(eq=False)
class _Follower:
    run: str
    loop: asyncio.AbstractEventLoop
    moved: asyncio.Event = field(default_factory=asyncio.Event)
    heard: deque[str] = field(default_factory=lambda: deque(maxlen=MOST_UNREAD))
    entries: int | None = None

    def wake(self) -> None:
        with suppress(RuntimeError):  # Its loop has closed.
            self.loop.call_soon_threadsafe(self.moved.set)


class Feed:
    def __init__(self, stores: Stores, history: History) -> None:
        self._stores, self._history = stores, history
        self._followers: set[_Follower] = set()
        self._is_watching = False
        self._lock = threading.Lock()

    async def follow(self, run: str, after: Cursor) -> AsyncGenerator[Event]:
        with self._following(run) as follower:
            live: list[tuple[Cursor, Event]] = []
            while True:
                follower.moved.clear()
                header, stored = await asyncio.to_thread(self._history.events, run, after)
                live += (live_event(follower.heard.popleft()) for _ in range(len(follower.heard)))
                after = Cursor.parse(stored[-1].cursor) if stored else after
                for event in in_order(stored, live, after):
                    yield event
                if header.status in ENDED:
                    return
                await follower.moved.wait()

    @contextmanager
    def _following(self, run: str) -> Iterator[_Follower]:
        follower = _Follower(run, asyncio.get_running_loop())
        with self._lock:
            self._followers.add(follower)
            if not self._is_watching:
                threading.Thread(target=self._watch, name="feed", daemon=True).start()
                self._is_watching = True
        try:
            yield follower
        finally:
            with self._lock:
                self._followers.remove(follower)

    def _present(self) -> list[_Follower]:
        with self._lock:
            return list(self._followers)

    def _watch(self) -> None:
        while True:
            try:
                with self._stores.server.subscription("live", "*") as channel:
                    while followers := self._present():
                        self._look(followers, channel)
            except UnreachableError:
                for follower in self._present():  # Each follower meets the error when it reads.
                    follower.wake()
                time.sleep(INTERVAL)
            with self._lock:
                if not self._followers:
                    self._is_watching = False
                    return

    def _look(self, followers: list[_Follower], channel: Channel) -> None:
        until = time.monotonic() + INTERVAL
        said: dict[str, list[str]] = {follower.run: [] for follower in followers}
        while (left := until - time.monotonic()) > 0:
            if message := channel.next(left):
                said.get(message.channel.rpartition(":")[2], []).append(message.text)
        lengths = self._stores.todos.journal_lengths(list(said))
        for follower in followers:
            follower.heard += said[follower.run]
            if said[follower.run] or follower.entries != lengths[follower.run]:
                follower.entries = lengths[follower.run]
                follower.wake()

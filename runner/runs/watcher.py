"""One thread and one subscription that watch runs for any number of coroutines."""

import asyncio
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from runner.runs.stores import Stores
from runner.state.pubsub import Channel

PAUSE_AFTER_ERROR = 0.25
MOST_UNREAD = 10_000
"""How many unstored events, such as a model's text, a slow follower may have waiting."""


@dataclass(eq=False)
class Follower:
    run: str
    loop: asyncio.AbstractEventLoop
    moved: asyncio.Event = field(default_factory=asyncio.Event)
    heard: deque[str] = field(default_factory=lambda: deque(maxlen=MOST_UNREAD))
    entries: int | None = None

    def wake(self) -> None:
        with suppress(RuntimeError):  # Its loop has closed.
            self.loop.call_soon_threadsafe(self.moved.set)


class Watcher(ABC):
    """Its thread runs only while there are followers."""

    def __init__(self, stores: Stores, channel: str) -> None:
        self._stores, self._channel = stores, channel
        self._followers: dict[str, set[Follower]] = {}
        self._is_watching = False
        self._lock = threading.Lock()

    @abstractmethod
    def _look(self, channel: Channel) -> None:
        """Watch for a moment, and wake the followers that have something to read."""

    @contextmanager
    def _following(self, run: str) -> Iterator[Follower]:
        follower = Follower(run, asyncio.get_running_loop())
        with self._lock:
            self._followers.setdefault(run, set()).add(follower)
            if not self._is_watching:
                threading.Thread(target=self._watch, name="watcher", daemon=True).start()
                self._is_watching = True
        try:
            yield follower
        finally:
            with self._lock:
                self._followers[run].remove(follower)
                if not self._followers[run]:
                    del self._followers[run]

    def _runs(self) -> list[str]:
        with self._lock:
            return list(self._followers)

    def _followers_of(self, *runs: str) -> list[Follower]:
        with self._lock:
            return [follower for run in runs for follower in self._followers.get(run, ())]

    def _watch(self) -> None:
        while True:
            try:
                with self._stores.server.subscription(self._channel, "*") as channel:
                    while self._followers:
                        self._look(channel)
            except Exception:  # Each follower meets the error when it reads.
                for follower in self._followers_of(*self._runs()):
                    follower.wake()
                time.sleep(PAUSE_AFTER_ERROR)
            with self._lock:
                if not self._followers:
                    self._is_watching = False
                    return

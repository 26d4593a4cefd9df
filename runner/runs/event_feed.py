"""Following the events of many runs from an event loop."""

import asyncio
import time
from collections.abc import AsyncGenerator

from runner.runs.history import History
from runner.runs.stores import Stores
from runner.runs.watcher import Watcher
from runner.state.events import Cursor, Event, in_order, live_event
from runner.state.pubsub import Channel
from runner.state.snapshot import ENDED

INTERVAL = 0.1


class Feed(Watcher):
    def __init__(self, stores: Stores, history: History) -> None:
        super().__init__(stores, "live")
        self._history = history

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

    def _look(self, channel: Channel) -> None:
        until = time.monotonic() + INTERVAL
        while (left := until - time.monotonic()) > 0:
            if message := channel.next(left):
                for follower in self._followers_of(message.channel.rpartition(":")[2]):
                    follower.heard.append(message.text)
        lengths = self._stores.todos.journal_lengths(runs := self._runs())
        for follower in self._followers_of(*runs):
            if follower.heard or follower.entries != lengths[follower.run]:
                follower.entries = lengths[follower.run]
                follower.wake()

"""Waiting for runs from an event loop, with no thread for each wait."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from contextvars import copy_context
from typing import Any, TypeVar

from runner.common.errors import UnreachableError
from runner.runs.handle import RunServices
from runner.runs.log_reading import INTERVAL as LOG_INTERVAL
from runner.runs.log_reading import LogReader
from runner.runs.waiting import CHECK_INTERVAL, Outage, given_up
from runner.runs.watcher import Watcher
from runner.state.events import Cursor, Event
from runner.state.pubsub import Channel
from runner.state.run_views import LogLine, RunState, fetched
from runner.state.snapshot import ENDED

MOST_THREADS = 32

T = TypeVar("T")


class Threads:
    """Where blocking calls are made. The loop's own pool is small, and resolves host names too."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="briefrun")

    async def call(self, function: Callable[..., T], *args: object) -> T:
        """If this is cancelled, a function that has begun finishes, but waits for no run."""
        context, is_over = copy_context(), threading.Event()
        context.run(given_up.set, is_over)
        try:
            return await asyncio.wrap_future(self._pool.submit(context.run, function, *args))
        finally:
            is_over.set()


class AsyncWaiter(Watcher):
    """`Waiter` does the reading. This only sleeps until there is a reason to read."""

    def __init__(self, services: RunServices, threads: Threads) -> None:
        super().__init__(services.stores, "run")
        self._waiter, self._feed, self._threads = services.waiter, services.feed, threads

    async def wait(self, run: str, deadline: float) -> RunState:
        outage = Outage(deadline)
        with self._following(run) as follower:
            while True:
                follower.moved.clear()
                until = deadline
                try:
                    if state := await self._threads.call(self._state_if_ended, run, deadline):
                        return state
                    outage.ended()
                except UnreachableError as error:
                    outage.endure(error)
                    until = min(deadline, time.monotonic() + CHECK_INTERVAL)
                with suppress(TimeoutError):
                    async with asyncio.timeout(until - time.monotonic()):
                        await follower.moved.wait()

    async def wait_all(self, runs: Sequence[str], deadline: float) -> list[RunState]:
        states: list[RunState] = []
        while len(states) < len(runs):
            states.append(await self.wait(runs[len(states)], deadline))
            states += await self._threads.call(self._final_states, runs, len(states))
        return states

    async def follow(self, run: str, after: Cursor, deadline: float) -> AsyncGenerator[Event]:
        """A wait runs alongside. It sees to a worker, and raises when there is no point in more."""
        waiting = asyncio.ensure_future(self.wait(run, deadline))
        try:
            async with aclosing(self._through_outages(run, after, deadline)) as events:
                while event := await _next_unless_failed(events, waiting):
                    yield event
        finally:
            await _cancel(waiting)

    async def follow_log(self, reader: LogReader, deadline: float) -> AsyncGenerator[LogLine]:
        outage = Outage(deadline)
        while True:
            try:
                for line in await self._threads.call(reader.read):
                    yield line
                outage.ended()
                if reader.has_ended:
                    return
                await self._threads.call(self._waiter.ensure_worker, reader.header, deadline)
            except UnreachableError as error:
                outage.endure(error)
            await asyncio.sleep(LOG_INTERVAL)

    async def _through_outages(
        self, run: str, after: Cursor, deadline: float
    ) -> AsyncGenerator[Event]:
        outage = Outage(deadline)
        while True:
            try:
                async with aclosing(self._feed.follow(run, after)) as events:
                    async for event in events:
                        outage.ended()
                        after = Cursor.parse(event.cursor)
                        yield event
                return
            except UnreachableError as error:
                outage.endure(error)
                await asyncio.sleep(CHECK_INTERVAL)

    def _state_if_ended(self, run: str, deadline: float) -> RunState | None:
        return fetched(self._waiter.look(run, deadline))

    def _final_states(self, runs: Sequence[str], start: int) -> list[RunState]:
        return [*map(fetched, self._waiter.final_states(runs, start))]

    def _look(self, channel: Channel) -> None:
        """Messages make it quick. The headers make it certain, and are what a new worker needs."""
        headers = self._stores.todos.headers(runs := self._runs())
        for run in runs:
            if run in headers and headers[run].status not in ENDED:
                self._waiter.ensure_worker(headers[run])
            else:
                self._wake(run)
        until = time.monotonic() + CHECK_INTERVAL
        while (left := until - time.monotonic()) > 0:
            if message := channel.next(left):
                self._wake(message.channel.rpartition(":")[2])

    def _wake(self, run: str) -> None:
        for follower in self._followers_of(run):
            follower.wake()


async def _next_unless_failed(
    events: AsyncGenerator[Event], waiting: asyncio.Future[RunState]
) -> Event | None:
    reading = asyncio.ensure_future(anext(events, None))
    try:
        either: list[asyncio.Future[Any]] = [reading, waiting]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not reading.done():
            waiting.result()
        return await reading
    finally:
        await _cancel(reading)


async def _cancel(task: asyncio.Future[T]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)

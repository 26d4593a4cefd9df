"""Waiting for a run to end, or following its events, through worker and Redis restarts."""

import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from runner.common.errors import UnreachableError, WaitTimeoutError
from runner.runs import version_pins
from runner.runs.block_views import with_block_steps
from runner.runs.history import History
from runner.runs.stores import Stores
from runner.runs.temporary_workers import TemporaryWorkers
from runner.state.events import Cursor, Event, in_order, live_event
from runner.state.pubsub import Channel
from runner.state.run_views import RunState
from runner.state.snapshot import ENDED, Header

CHECK_INTERVAL = 0.5
FOLLOW_INTERVAL = 0.05
LONGEST_OUTAGE = 20
PAGE = 100

logger = logging.getLogger("briefrun")

given_up: ContextVar[threading.Event] = ContextVar("given_up")
"""Set when the coroutine for which this thread waits has been cancelled."""


def has_passed(deadline: float) -> bool:
    event = given_up.get(None)
    return time.monotonic() >= deadline or bool(event and event.is_set())


class Outage:
    """Lets a wait go on while a store restarts, but not if the store stays away."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self._since: float | None = None

    def ended(self) -> None:
        self._since = None

    def endure(self, error: UnreachableError) -> None:
        """Raise the error if the wait cannot go on."""
        self._since = self._since or time.monotonic()
        if has_passed(min(self._since + LONGEST_OUTAGE, self._deadline)):
            raise error

    @contextmanager
    def tolerated(self) -> Iterator[None]:
        try:
            yield
        except UnreachableError as error:
            is_new = self._since is None
            self.endure(error)
            if is_new:
                logger.warning("%s; trying again for up to %ds", error, LONGEST_OUTAGE)
            time.sleep(CHECK_INTERVAL / 2)


class Waiter:
    def __init__(
        self, stores: Stores, history: History, temporary_workers: TemporaryWorkers
    ) -> None:
        self._stores = stores
        self._history = history
        self._temporary_workers = temporary_workers
        self._checked: dict[tuple[str, int], float] = {}

    def wait(self, run: str, deadline: float) -> RunState:
        """`deadline` is on the monotonic clock."""
        outage = Outage(deadline)
        while True:
            with outage.tolerated():
                self._await_end(run, deadline, outage)
                if state := self._final_state(run):
                    return state

    def look(self, run: str, deadline: float) -> RunState | None:
        """Like `wait`, but gives `None` at once if the run has not ended."""
        if (header := self._history.header(run)).status in ENDED:
            return self._final_state(run)
        self.ensure_worker(header, deadline)
        return None

    def wait_all(self, runs: Sequence[str], deadline: float) -> list[RunState]:
        """Wait for each run in turn. Those that ended in the meantime are read in batches."""
        states: list[RunState] = []
        while len(states) < len(runs):
            states.append(self.wait(runs[len(states)], deadline))
            states += self.final_states(runs, len(states))
        return states

    def final_states(self, runs: Sequence[str], start: int) -> list[RunState]:
        """The states of the runs from `start` on, up to the first that has not ended."""
        states: list[RunState] = []
        with suppress(UnreachableError):  # The next wait handles the outage.
            while ended := self._history.ended_snapshots(runs[start : start + PAGE]):
                if self._endings_stand(one.header for one in ended):
                    states += map(self._history.lazy_state, ended)
                    start += len(ended)
        return states

    def follow(self, run: str, after: Cursor, deadline: float) -> Iterator[Event]:
        """Yield a run's events as they come, until it has ended."""
        outage = Outage(deadline)
        while True:
            with outage.tolerated(), self._stores.server.subscription("live", run) as channel:
                live: list[tuple[Cursor, Event]] = []
                while True:
                    header, stored = self._history.events(run, after)
                    outage.ended()
                    live += _receive(channel, 0)
                    read = Cursor.parse(stored[-1].cursor) if stored else after
                    yield from in_order(stored, live, read)
                    after = read
                    if header.status in ENDED and self._endings_stand([header]):
                        return
                    live += _receive(
                        channel, min(self.ensure_worker(header, deadline), FOLLOW_INTERVAL)
                    )

    def ensure_worker(self, header: Header, deadline: float = math.inf) -> float:
        """Make sure that an unfinished run has a worker. Returns the seconds left to wait."""
        version, now = (header.workflow, header.version), time.monotonic()
        if has_passed(deadline):
            raise WaitTimeoutError(f"run {header.id} is still {header.status}; it is not cancelled")
        if now - self._checked.get(version, -math.inf) >= CHECK_INTERVAL * 0.9:
            workflow = self._history.workflow(header)
            self._temporary_workers.ensure_worker(
                list(version_pins.with_subworkflows(workflow, header.pins, self._stores))
            )
            self._checked[version] = now
        return deadline - now

    def _final_state(self, run: str) -> RunState | None:
        snapshot = self._history.snapshot(run)
        if snapshot.header.status in ENDED and self._endings_stand([snapshot.header]):
            return with_block_steps(self._history, snapshot, None)
        return None

    def _endings_stand(self, runs: Iterable[Header]) -> bool:
        """Have SQL store the ends of the runs with keys. False if Redis has lost one of them.

        SQL has such a run from its start, so a loss of Redis would otherwise take it up again.
        """
        if keyed := [run.id for run in runs if run.key and run.is_unsaved]:
            with suppress(UnreachableError):  # Runs also end while the database is down.
                self._stores.checkpointer.save(*keyed)
                return ENDED.issuperset(self._history.statuses(keyed).values())
        return True

    def _await_end(self, run: str, deadline: float, outage: Outage) -> None:
        with self._stores.server.subscription("run", run) as endings:
            while (header := self._history.header(run)).status not in ENDED:
                outage.ended()
                timeout = min(self.ensure_worker(header, deadline), CHECK_INTERVAL)
                if endings.next(timeout):
                    return


def _receive(channel: Channel, timeout: float) -> list[tuple[Cursor, Event]]:
    received: list[tuple[Cursor, Event]] = []
    while len(received) < 1000 and (message := channel.next(0 if received else timeout)):
        received.append(live_event(message.text))
    return received

"""The handle on one run that `Client` gives out."""

import math
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from dataclasses import dataclass
from typing import Any

from runner.llm import Message
from runner.runs.control import RunControl
from runner.runs.event_feed import Feed
from runner.runs.event_todos import with_todos
from runner.runs.history import History
from runner.runs.inspection import arguments_of, check_step, state_of
from runner.runs.stores import Stores
from runner.runs.temporary_workers import no_worker_notice
from runner.runs.waiting import Waiter
from runner.state.events import Cursor, Event
from runner.state.run_views import ItemState, RunState, RunSummary, StepState
from runner.state.snapshot import ENDED


@dataclass(frozen=True)
class RunServices:
    """The parts that work on runs, shared by all the handles of one client."""

    stores: Stores
    history: History
    control: RunControl
    waiter: Waiter
    feed: Feed


def deadline_in(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


class Run:
    """A run, wherever it is stored. It holds only the id: each call reads afresh."""

    def __init__(self, id: str, services: RunServices) -> None:
        self.id = id
        self._services = services

    def __repr__(self) -> str:
        return f"<Run {self.id}>"

    def summary(self) -> RunSummary:
        """The run as it stands now, without its steps."""
        return self._services.history.summary(self.id)

    def state(self, *, most_items: int | None = None) -> RunState:
        """The run as it stands now. `most_items` bounds the items listed under each step."""
        history = self._services.history
        state = history.state(history.snapshot(self.id), most_items)
        if state.status in ENDED:
            return state
        live = self._services.stores.worker_registry.serving()
        needed = {step.queue for step in state.steps if step.status != "done"}
        unserved = needed.difference(*(worker.queues for worker in live))
        notice = no_worker_notice(unserved, bool(live)) if unserved else None
        return state.model_copy(update={"notice": notice})

    def step(
        self, step: str, *, status: str | None = None, start: int = 0, limit: int = 100
    ) -> StepState | ItemState:
        """One step or item. The rest chooses a page of a step's items, from the index `start`."""
        snapshot = self._services.history.snapshot(self.id)
        workflow = self._services.history.workflow(snapshot.header)
        return state_of(snapshot, workflow, step, status, start, limit)

    def arguments(self, step: str) -> dict[str, Any]:
        """Those of a step's or an item's latest call. One that is not known yet is its template."""
        snapshot = self._services.history.snapshot(self.id)
        return arguments_of(snapshot, self._services.history.workflow(snapshot.header), step)

    def wait(
        self, timeout: float | None = None, *, on_event: Callable[[Event], object] | None = None
    ) -> RunState:
        """Return once the run is done, failed or cancelled, or raise `WaitTimeoutError`.

        `on_event` is given every event from the first on, each with the list as it then stood.
        """
        waiter, deadline = self._services.waiter, deadline_in(timeout)
        if on_event:
            for event in with_todos(waiter.follow(self.id, Cursor(), deadline)):
                on_event(event)
        return waiter.wait(self.id, deadline)

    def events(
        self, after: str | None = None, *, follow: bool = False, timeout: float | None = None
    ) -> Iterator[Event]:
        """The events past the cursor `after`; with `follow`, as they come, until the run ends."""
        cursor = Cursor() if after is None else Cursor.parse(after)
        if follow:
            return self._services.waiter.follow(self.id, cursor, deadline_in(timeout))
        return iter(self._services.history.events(self.id, cursor)[1])

    def stream(self, after: str | None = None) -> AsyncGenerator[Event]:
        """Follow the events in an event loop. It starts no worker, and waits out no outage."""
        return self._services.feed.follow(
            self.id, Cursor() if after is None else Cursor.parse(after)
        )

    def retry(self, *, from_step: str | None = None, version: int | None = None) -> "Run":
        """Go on from where the run ended, with fresh budgets.

        `from_step` also runs that step again, or that item, and all that depends on it. `version`
        moves the run to another version of its workflow, keeping the unchanged steps' results.
        """
        self._services.control.retry(self.id, from_step, version)
        return self

    def skip(self, step: str, output: Any = None) -> "Run":
        """Count a step or an item as done, with `output` as its result. A failed run goes on."""
        self._services.control.skip(self.id, step, output)
        return self

    def cancel(self) -> bool:
        """Cancel every unfinished step. False if the run had already ended.

        Its `always` steps still run, unless it is cancelled again.
        """
        return self._services.control.cancel(self.id)

    def decide(
        self, step: str, approve: bool, note: str | None = None, *, attempt: int | None = None
    ) -> "Run":
        """Answer a step that waits for approval. A refusal cancels what depends on it.

        `attempt` is that of the question that was shown. If it was asked anew, this is turned down.
        """
        self._services.control.decide(self.id, step, approve, note, attempt)
        return self

    def child(self, id: str) -> "Run":
        """The run of a sub-workflow, by the id that a step or an event gives."""
        return Run(self._services.history.resolve(id), self._services)

    def transcript(self, step: str) -> list[Message]:
        """What the model of an agent step has been told, and has said."""
        history = self._services.history
        check_step(history.workflow(history.header(self.id)), step)
        return history.transcript(self.id, step)

"""`Run`, the object through which a client reads and controls one run."""

import math
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from runner.common.guards import UNGUARDED, Guard
from runner.runs.answering import answer
from runner.runs.auditing import audited
from runner.runs.block_views import with_block_steps, with_steps_of_item
from runner.runs.consequences import repeat_words, undo_words
from runner.runs.control import RunControl
from runner.runs.event_feed import Feed
from runner.runs.event_todos import TodosSoFar
from runner.runs.history import History
from runner.runs.inspection import arguments_of, check_step, state_of
from runner.runs.log_reading import LogReader
from runner.runs.starting import RunStarter
from runner.runs.stores import Stores
from runner.runs.temporary_workers import no_worker_notice
from runner.runs.waiting import Waiter
from runner.runs.whole_outputs import output_of
from runner.state.events import Cursor, Event
from runner.state.run_views import ItemState, LogLine, RunState, RunSummary, StepState, milliseconds
from runner.state.snapshot import ENDED
from runner.workflow.step import UNDO

if TYPE_CHECKING:
    from runner.llm import Message


@dataclass(frozen=True)
class RunServices:
    """The parts that work on runs, shared by all the handles of one client."""

    stores: Stores
    history: History
    starter: RunStarter
    control: RunControl
    waiter: Waiter
    feed: Feed


def deadline_in(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


class Run:
    """One run of a workflow, as returned by `Client.start` and `Client.get`.

    It keeps only the run's `id`, so each method reads the latest state. It works the same whether
    the run is still in Redis or has been moved to the database. The methods that change it take a
    `Guard`, whose `expect` has fields of the run or, for `skip` and `try_now`, of the step.
    """

    def __init__(self, id: str, services: RunServices) -> None:
        self.id = id
        self._services = services

    def __repr__(self) -> str:
        return f"<Run {self.id}>"

    def summary(self) -> RunSummary:
        """Return the run's current state, without its steps."""
        return self._services.history.summary(self.id)

    def state(self, *, most_items: int | None = None) -> RunState:
        """Return the run's current state, with all its steps.

        `most_items` limits how many items are listed under each `forEach` step. Failed and running
        items are listed first.
        """
        history = self._services.history
        state = with_block_steps(history, snapshot := history.snapshot(self.id), most_items)
        if state.status in ENDED:
            return state
        live = self._services.stores.worker_registry.serving()
        workflow = history.workflow(snapshot.header)
        done = {step.id for step in state.steps if step.status == "done"}
        unfinished = tuple(step for step in workflow.steps if step.id not in done)
        needed = {
            step.queue for step in workflow.model_copy(update={"steps": unfinished}).all_steps()
        }
        unserved = needed.difference(*(worker.queues for worker in live))
        notice = no_worker_notice(unserved, bool(live)) if unserved else None
        return state.model_copy(update={"notice": notice})

    def step(
        self, step: str, *, status: str | None = None, start: int = 0, limit: int = 100
    ) -> StepState | ItemState:
        """Return the state of one step, or of one item such as `sent.7`.

        An item of a block has its steps as `subtasks`, and `each.7.pay` names one of them.

        For a `forEach` step, the other arguments choose a page of its items: up to `limit` of those
        that have this `status`, beginning at the index `start`.
        """
        history = self._services.history
        run, id = history.locate(self.id, step)
        snapshot = history.readable(history.snapshot(run))
        state = state_of(snapshot, history.workflow(snapshot.header), id, status, start, limit)
        state = state.model_copy(update={"id": step})
        return with_steps_of_item(history, state) if isinstance(state, ItemState) else state

    def output(self, step: str | None = None, *, part: str = "") -> Any:
        """Return all of the output of a step or an item, or of the run if none is named.

        `part` picks a part of it, such as `body` or `rows.0`. A file comes as a `File`. If there is
        no output yet, this raises `ConflictError`.
        """
        return output_of(self._services.history, self.id, step, part)

    def arguments(self, step: str) -> dict[str, Any]:
        """Return the arguments of a step's or an item's latest call.

        Secrets are shown as `***`. An argument that is not known yet is shown as its template, as
        is one that reads a result in the blob store.
        """
        run, step = self._services.history.locate(self.id, step)
        snapshot = self._services.history.snapshot(run)
        return arguments_of(snapshot, self._services.history.workflow(snapshot.header), step)

    def wait(
        self, timeout: float | None = None, *, on_event: Callable[[Event], object] | None = None
    ) -> RunState:
        """Wait until the run is done, failed or cancelled, and return its state.

        A failed run raises nothing, so check the state's `status`. After `timeout` seconds, this
        raises `WaitTimeoutError` and the run continues.

        `on_event` is called with every event, from the first one on. Each event's `todos` is the
        whole todo list as it was at that moment.
        """
        waiter, deadline = self._services.waiter, deadline_in(timeout)
        if on_event:
            for event in map(TodosSoFar().add_to, waiter.follow(self.id, Cursor(), deadline)):
                on_event(event)
        return waiter.wait(self.id, deadline)

    def events(
        self, after: str | None = None, *, follow: bool = False, timeout: float | None = None
    ) -> Iterator[Event]:
        """Iterate over the run's events, beginning after the cursor `after` if one is given.

        With `follow`, it also yields new events as they happen, until the run ends.
        """
        cursor = Cursor() if after is None else Cursor.parse(after)
        if follow:
            return self._services.waiter.follow(self.id, cursor, deadline_in(timeout))
        return iter(self._services.history.events(self.id, cursor)[1])

    def logs(
        self,
        step: str | None = None,
        *,
        after: int = 0,
        follow: bool = False,
        timeout: float | None = None,
    ) -> Iterator[LogLine]:
        """Iterate over the lines that the run's tools have logged, or those of one step or item.

        It begins after the line whose `number` is `after`. With `follow`, it also yields new lines
        as they come, until the run ends.
        """
        reader, waiter = self._log_reader(step, after), self._services.waiter
        return reader.follow(waiter, deadline_in(timeout)) if follow else iter(reader.read())

    def _log_reader(self, step: str | None, after: int) -> LogReader:
        return LogReader(self._services.stores, self._services.history, self.id, step, after)

    def stream(self, after: str | None = None) -> AsyncGenerator[Event]:
        """Follow the run's events with `async for`, until the run ends.

        Unlike `events`, it never starts a temporary worker, and it raises at once if Redis is down.
        """
        return self._services.feed.follow(
            self.id, Cursor() if after is None else Cursor.parse(after)
        )

    @audited("run.retry", "from_step", "version")
    def retry(
        self, *, from_step: str | None = None, version: int | None = None, guard: Guard = UNGUARDED
    ) -> "Run":
        """Continue a failed or cancelled run, and return it without waiting.

        The steps that failed or were cancelled get a new set of retries. Finished steps keep their
        results.

        `from_step` also runs that step or item again, and everything that depends on it. `version`
        moves the run to another version of its workflow, and keeps the results of the steps that
        did not change.

        Steps that were undone are done again. A failed item of a block can be retried from one of
        its steps, such as `each.7.pay`, while the other items are still going.
        """
        control, seen = self._services.control, self._check(guard)
        if guard.may_ask:
            repeats = control.repeats(self.id, from_step, version)
            guard.ask(f"Retry run {self.id}?", repeat_words(repeats))
        ended_at = milliseconds(seen.finished_at) if seen and seen.finished_at else None
        control.retry(self.id, from_step, version, ended_at)
        return self

    @audited("run.try_now", "step")
    def try_now(self, step: str, *, guard: Guard = UNGUARDED) -> "Run":
        """Make the next attempt of a step or an item now, instead of after its back-off."""
        self._check_step(guard, step)
        self._services.control.try_now(self.id, step)
        return self

    @audited("run.skip", "step")
    def skip(self, step: str, output: Any = None, *, guard: Guard = UNGUARDED) -> "Run":
        """Count a step or an item as done, with `output` as its result, and return the run.

        If the run had failed, it continues.
        """
        self._check_step(guard, step)
        self._services.control.skip(self.id, step, output, guard)
        return self

    @audited("run.cancel")
    def cancel(self, *, guard: Guard = UNGUARDED) -> bool:
        """Cancel every unfinished step. Return false if the run had already ended.

        The steps that have an `undo` and took effect are then undone. Its clean-up steps, those
        with `always`, still run unless you cancel it a second time.
        """
        seen = self._check(guard)
        self._ask_about_undos(guard, f"Cancel run {self.id}?")
        return self._services.control.cancel(self.id, bool(seen and not seen.cleaning_up))

    @audited("run.undo", "version")
    def undo(self, *, version: int | None = None, guard: Guard = UNGUARDED) -> "Run":
        """Give the run up and reverse its steps, newest first. Return it without waiting.

        It ends as cancelled, or as failed if an undo fails; calling this again then goes on from
        there. A run that is still going is cancelled first.

        `version` uses the undos of another version, whose steps must be otherwise the same.
        """
        self._check(guard)
        self._ask_about_undos(guard, f"Give up run {self.id}?", once_ended=True)
        self._services.control.undo(self.id, version)
        return self

    @audited("run.decide", "step", "approve", "attempt")
    def decide(
        self, step: str, approve: bool, note: str | None = None, *, attempt: int | None = None
    ) -> "Run":
        """Approve or refuse a step that is waiting for approval, and return the run.

        A refusal cancels the steps that depend on it. Pass the `attempt` of the question that the
        person saw: if the step has asked again since then, this raises `ConflictError`.

        If the step names its `approvers`, it raises `ForbiddenError` for anyone else.
        """
        answer(self._services.stores, self.id, step, bool(approve), note, attempt)
        return self

    def child(self, id: str) -> "Run":
        """Return the run of a sub-workflow, by the id in a step's `child` or an event's `run`."""
        return Run(self._services.history.resolve(id), self._services)

    def transcript(self, step: str) -> list["Message"]:
        """Return the messages that an agent step sent to its model and got back."""
        history = self._services.history
        run, step = history.locate(self.id, step)
        check_step(history.workflow(history.header(run)), step)
        return history.transcript(run, step)

    def _check(self, guard: Guard) -> RunSummary | None:
        """Returns the run as it was checked, if anything is expected of it."""
        if not guard.expect:
            return None
        guard.check(f"run {self.id}", summary := self.summary())
        return summary

    def _check_step(self, guard: Guard, step: str) -> None:
        if guard.expect:
            state = self.step(step.removesuffix(UNDO), limit=0)
            guard.check(f'step "{step}"', (step.endswith(UNDO) and state.undo) or state)

    def _ask_about_undos(self, guard: Guard, question: str, once_ended: bool = False) -> None:
        """A cancel does nothing to a run that has ended, and no undo to one that is cancelled."""
        if not guard.may_ask:
            return
        header = self._services.history.header(self.id)
        is_going = header.status not in ENDED
        if header.effects and (not header.cancel if is_going else once_ended):
            effects = undo_words(self._services.history.snapshot(self.id))
            guard.ask(question, effects, [self.id] if is_going else [])

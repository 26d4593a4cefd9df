"""Reading how the calls of a past run ended. Nothing here writes to the installation."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from runner.common.errors import NotFoundError
from runner.common.references import decode
from runner.runs.history import History
from runner.runs.last_success import last_success
from runner.runs.stores import Stores
from runner.sandbox.stand_in_secrets import stand_in_for
from runner.state.run_views import milliseconds, time_of
from runner.state.snapshot import Snapshot, Todo, input_scope, schedule_scope
from runner.workflow import Step

_SEALED_SECRET = re.compile(r"\*\*\*\{(\w+)#[0-9a-f]+=?\}")


@dataclass(frozen=True)
class Recorded:
    """How a call ended in the end, after all its retries."""

    ending: Literal["done", "skipped", "failed", "refused", "expired"]
    """With `skipped`, a person gave the output."""
    step: Step
    """As it was in the past run's version."""
    output: str = "null"
    error: str | None = None
    retries: int = 0
    rounds: int = 0
    waited: float = 0
    """The seconds until the decision or the event came."""


class PastRun:
    def __init__(self, stores: Stores, snapshot: Snapshot) -> None:
        self._stores, self._history, self.snapshot = stores, History(stores), snapshot
        self.child = cache(self._child)
        self._decisions = cache(self._times_of_decisions)
        self._runs = {snapshot.header.id: snapshot}

    def value(self, run: Snapshot, field: str) -> str:
        return self.readable(run.fields.get(field, "null"))

    def readable(self, stored: str) -> str:
        """Stored JSON as a replay can use it. Every past input and result passes through here."""
        whole = self._history.blobs.expand(stored)
        return _SEALED_SECRET.sub(lambda mark: stand_in_for(mark[1]), whole)

    def recorded(self, run: Snapshot, id: str, step: Step) -> Recorded | None:
        """`None` if the call was never made, or never ended."""
        todo = run.todo(id)
        if todo.reason in ("refused", "expired"):
            ending: Any = todo.reason
        elif todo.status == "failed":
            ending = "expired" if todo.reason == "no_event" else "failed"
        elif todo.status == "done" or todo.is_undone:
            ending = "skipped" if todo.reason == "skipped" else "done"
            if ending == "skipped" and not _was_skipped_by_a_person(todo):
                return None
        else:
            return None
        tried = todo.attempts[todo.attempts_forgiven :]
        return Recorded(
            ending,
            step,
            self.value(run, f"output:{id}"),
            todo.error,
            sum(one.outcome in ("failed", "timed_out") and not one.deferred for one in tried),
            todo.rounds.done - todo.rounds.forgiven if todo.rounds else 0,
            self._waited(run, id, todo, step),
        )

    def given_by_a_person(self, run: Snapshot, id: str) -> str | None:
        """The output of a step that someone has skipped."""
        return self.value(run, f"output:{id}") if _was_skipped_by_a_person(run.todo(id)) else None

    def last_success(self, run: Snapshot | None, workflow: str, input: str) -> Any:
        """What `run.lastSuccess` was or, if the past version did not read it, would have been."""
        if run and "last" in run.fields:
            return decode(self.value(run, "last"))
        header = (run or self.snapshot).header
        schedule = run and header.schedule
        scope = schedule_scope(workflow, schedule) if schedule else input_scope(workflow, input)
        before = milliseconds(time_of(header.scheduled_for, header.created_at))
        return decode(self.readable(last_success(self._stores, scope, before)))

    def _child(self, parent: str, step: str) -> Snapshot | None:
        """The run of a sub-workflow or of a block's item, unless it has been pruned."""
        with suppress(NotFoundError):
            if child := self._runs[parent].todo(step).child:
                return self._runs.setdefault(child, self._history.snapshot(child))
        return None

    def _waited(self, run: Snapshot, id: str, todo: Todo, step: Step) -> float:
        tried = todo.attempts[todo.attempts_forgiven :]
        if step.waits_for not in ("approval", "event") or not tried:
            return 0
        ended = tried[-1].started_at
        if step.waits_for == "approval":
            ended = self._decisions(run.header.id).get(id, ended)
        seconds = max(ended - tried[0].started_at, 0) / 1000
        # It came in time, even if a worker took it only later.
        return min(seconds, step.timeout * 0.99) if step.timeout else seconds

    def _times_of_decisions(self, run: str) -> dict[str, int]:
        live = self._stores.todos.journal(run, 0)
        journal = live[1] if live else self._history.archived(run).journal
        entries = (json.loads(entry) for entry in journal if '"decided"' in entry)
        return {one["step"]: one["at"] for one in entries if one["kind"] == "decided"}


def _was_skipped_by_a_person(todo: Todo) -> bool:
    by_a_worker = todo.attempts and todo.attempts[-1].outcome == "skipped"
    return todo.status == "done" and todo.reason == "skipped" and not by_a_worker

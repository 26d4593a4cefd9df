"""Building the views of a run from its snapshot."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from runner.state.attempt_log import LINES_IN_REPORT
from runner.state.items import item_id, item_label, split_item_id
from runner.state.run_views import (
    AnswerState,
    AttemptState,
    AwaitedEvent,
    ItemCounts,
    ItemState,
    ProgressState,
    RunState,
    RunSummary,
    StepsOnDemand,
    StepState,
    SubtaskState,
    UndoState,
    describe_failure,
    moment,
    time_of,
)
from runner.state.snapshot import Answer, Snapshot, Todo, Usage
from runner.state.topics import split_topic
from runner.workflow import Step, Workflow
from runner.workflow.step import UNDO

_USAGE = tuple(Usage.model_fields)


def run_summary(snapshot: Snapshot) -> RunSummary:
    header = snapshot.header
    return RunSummary(
        id=header.id,
        workflow=header.workflow,
        version=header.version,
        key=header.key,
        labels=dict(sorted(header.labels.items())),
        parent=header.parent,
        schedule=header.schedule,
        scheduled_for=time_of(header.scheduled_for, header.created_at),
        status=header.status,
        cleaning_up=header.cancel is not None and header.phase == "closing",
        undone=header.has_undone and not header.effects,
        undoable=bool(header.effects),
        resumes=header.resumes,
        priority=header.priority,
        starts_at=moment(header.start_at),
        held_for=None if header.hold == "saving" else header.hold,
        has_tolerated=header.has_tolerated,
        input=snapshot.input,
        output=snapshot.output(header.result) if header.status == "done" else None,
        error=describe_failure(header.failed_step, header.error),
        created_at=moment(header.created_at),
        finished_at=moment(header.finished_at),
        **_total_usage(header),
    )


def run_state(snapshot: Snapshot, workflow: Workflow, most_items: int | None = None) -> RunState:
    return _with_steps(snapshot, _steps(snapshot, workflow, most_items))


def lazy_run_state(snapshot: Snapshot, workflow: Workflow) -> RunState:
    steps = StepsOnDemand(partial(_steps, snapshot, workflow, None))
    return _with_steps(snapshot, []).model_copy(update={"steps": steps})


def _with_steps(snapshot: Snapshot, steps: list[StepState]) -> RunState:
    scratchpad = json.loads(snapshot.fields.get("scratchpad", '""'))
    return RunState(**dict(run_summary(snapshot)), steps=steps, scratchpad=scratchpad)


def _steps(snapshot: Snapshot, workflow: Workflow, most_items: int | None) -> list[StepState]:
    readers = ((step, ItemReader(snapshot, step.id)) for step in workflow.steps)
    return [step_state(snapshot, step, items, items.notable(most_items)) for step, items in readers]


class ItemReader:
    """Reads a step's items. Parsing a long list is slow, so it searches their JSON text first."""

    def __init__(self, snapshot: Snapshot, step: str) -> None:
        self._snapshot, self._step = snapshot, step
        self.parent = snapshot.todo(step)
        self._total = self.parent.items.total if self.parent.items else 0

    def notable(self, most: int | None) -> Iterable[int]:
        """The indexes to show: all of a short list, and of a long one failed or running items
        first.
        """
        if most is None or self._total <= most:
            return range(self._total)
        ranked = chain(
            self._being_undone(), self.having("failed"), self.having("in_progress"), range(most)
        )
        return sorted([*dict.fromkeys(islice(ranked, 2 * most))][:most])

    def having(self, status: str | None, start: int = 0) -> Iterator[int]:
        indexes: Iterable[int] = range(start, self._total)
        if status in ("failed", "in_progress", "done"):
            indexes = self._mentioning(f'"status":"{status}"', start)
        return (index for index in indexes if not status or self._todo(index).status == status)

    def counts(self) -> ItemCounts | None:
        if not (items := self.parent.items):
            return None
        failed = sum(not self._todo(index).next_attempt_at for index in self.having("failed"))
        tolerated = sum(bool(self._todo(index).tolerated) for index in self.having("failed"))
        skipped = sum(self._todo(n).reason == "skipped" for n in self._mentioning('"skipped"'))
        done = items.done - tolerated - skipped
        return ItemCounts(total=items.total, done=done, failed=failed, skipped=skipped)

    def usages(self) -> Iterator[Usage]:
        return map(self._todo, self._mentioning('"modelCalls"') if self._total else ())

    def state(self, index: int) -> ItemState:
        snapshot, id, todo = self._snapshot, item_id(self._step, index), self._todo(index)
        is_outdated = self._is_outdated(todo)
        return ItemState(
            **_work(snapshot, id, todo),
            content=item_label(snapshot.fields.get(f"item:{id}")),
            output=None if is_outdated else snapshot.output(id),
            subtasks=[] if is_outdated else _subtasks(snapshot, id, todo),
            **_total_usage(todo),
        )

    def _being_undone(self) -> list[int]:
        header = self._snapshot.header
        ids = (header.undoing, (header.failed_step or "").removesuffix(UNDO))
        found = (split_item_id(id) for id in ids if isinstance(id, str))
        return [index for step, index in found if step == self._step and index is not None]

    def _mentioning(self, text: str, start: int = 0) -> Iterator[int]:
        stored, name = self._snapshot.fields.get, f"todo:{self._step}."
        return (n for n in range(start, self._total) if text in stored(f"{name}{n}", ""))

    def _is_outdated(self, todo: Todo) -> bool:
        return not self.parent.items or todo.edition != self.parent.items.edition

    def _todo(self, index: int) -> Todo:
        todo = self._snapshot.todo(item_id(self._step, index))
        if self._is_outdated(todo):
            todo.status, todo.reason, todo.error = "pending", None, None
            todo.child = todo.rounds = None
        # A cancel or a skip does not update the items that were never queued.
        if todo.status == "pending" and self.parent.status in ("cancelled", "done"):
            todo.status = todo.reason = "cancelled"
        return todo


def step_state(
    snapshot: Snapshot, step: Step, items: ItemReader, shown: Iterable[int]
) -> StepState:
    todo = items.parent
    return StepState(
        **_work(snapshot, step.id, todo, repeats=bool(step.repeat) and not step.has_items),
        content=step.content,
        output=snapshot.output(step.id),
        tool=step.tool,
        queue=step.queue,
        question=todo.question,
        approvers=step.answered_only_by,
        answer=_answer(todo.standing_answer),
        items=items.counts(),
        subtasks=[*map(items.state, shown)] or _subtasks(snapshot, step.id, todo),
        **_total_usage(todo, *items.usages()),
    )


def _answer(answer: Answer | None) -> AnswerState | None:
    return AnswerState(**dict(answer) | {"at": moment(answer.at)}) if answer else None


def _total_usage(own: Usage, *others: Usage) -> dict[str, Any]:
    spent = {name: getattr(own, name) for name in _USAGE}
    for usage in others:
        spent = {name: total + getattr(usage, name) for name, total in spent.items()}
    return spent


def _subtasks(snapshot: Snapshot, id: str, todo: Todo) -> list[SubtaskState]:
    return [SubtaskState.model_validate(one) for one in snapshot.subtasks(id, todo)]


def _round(todo: Todo, repeats: bool) -> int | None:
    if rounds := todo.rounds:
        return rounds.done + (not rounds.is_between and todo.status != "done")
    return 1 if repeats and todo.attempts and todo.reason != "skipped" else None


def _work(snapshot: Snapshot, id: str, todo: Todo, *, repeats: bool = False) -> dict[str, Any]:
    attempts = []
    for number, attempt in enumerate(todo.attempts, 1):
        report = snapshot.report(id, number)
        lost = f"worker {attempt.worker} was lost" if attempt.outcome == "lost" else None
        # One that is under way or was cut short has no report, nor has one in a very chatty run.
        log = report.log or (snapshot.logged.get(attempt.token, []) if attempt.log else [])
        attempts.append(
            AttemptState(
                attempt=number,
                worker=attempt.worker,
                started_at=moment(attempt.started_at),
                finished_at=moment(attempt.finished_at),
                outcome=attempt.outcome,
                error=report.error or lost,
                traceback=report.traceback,
                log=log[-LINES_IN_REPORT:],
                progress=attempt.progress and ProgressState(**dict(attempt.progress)),
                answer=_answer(attempt.answer),
            )
        )
    # The todo has only the beginning of a long error; the attempt has all of it.
    error, traceback = todo.error, None
    if error and attempts and (attempts[-1].error or "").startswith(error):
        error, traceback = attempts[-1].error, attempts[-1].traceback
    return {
        "id": id,
        "status": todo.status,
        "retries": todo.retries,
        "crashes": todo.crashes,
        "reason": todo.reason,
        "error": error,
        "traceback": traceback,
        "next_attempt_at": moment(todo.next_attempt_at),
        "attempts": attempts,
        "wake_at": moment(todo.wake_at),
        "rounds": todo.rounds.done if todo.rounds else 0,
        "round": _round(todo, repeats),
        "first_round_at": moment(todo.rounds.started_at) if todo.rounds else None,
        "progress": attempts[-1].progress if attempts else None,
        "child": todo.child,
        "waits_for": _awaited_event(todo),
        "expires_at": moment(todo.expires_at),
        "undo": _undo(snapshot, id, todo),
    }


def _awaited_event(todo: Todo) -> AwaitedEvent | None:
    if not (todo.wait and todo.wait.kind == "event"):
        return None
    event, key = split_topic(todo.wait.key or "")
    return AwaitedEvent(event=event, key=key)


def _undo(snapshot: Snapshot, id: str, todo: Todo) -> UndoState | None:
    """An undo that found nothing to do is not shown, nor is one whose step was done anew since."""
    if f"todo:{id}{UNDO}" not in snapshot.fields:
        return None
    undo = snapshot.todo(id := id + UNDO)
    if undo.status == "done" and not todo.is_undone:
        return None
    return UndoState(**_work(snapshot, id, undo), content="", output=snapshot.output(id))

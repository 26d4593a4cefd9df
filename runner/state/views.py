"""A run as people and programs see it, made from its snapshot."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, overload

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from runner.state.items import item_id, item_label
from runner.state.plan import OUTPUT, START
from runner.state.snapshot import AttemptOutcome, RunStatus, Snapshot, Todo, TodoStatus, Usage
from runner.workflow import Step, Workflow

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_USAGE = tuple(Usage.model_fields)


class View(BaseModel):
    """Something shown to a user: snake_case in Python, camelCase with `by_alias`."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)


class AttemptState(View):
    attempt: int
    worker: str
    started_at: datetime
    finished_at: datetime | None
    outcome: AttemptOutcome | None
    error: str | None
    traceback: str | None
    log: list[str]


class TodoState(View):
    id: str
    content: str
    status: TodoStatus
    retries: int = 0
    crashes: int = 0
    reason: str | None = None
    output: Any = None
    error: str | None = None


class SubtaskState(TodoState):
    done_when: str | None = None


class Spent(View):
    model_calls: int
    input_tokens: int
    output_tokens: int


class WorkState(Spent, TodoState):
    """What a step and an item have in common: workers make attempts at them."""

    traceback: str | None
    next_attempt_at: datetime | None
    wake_at: datetime | None
    rounds: int
    """How many rounds of its `repeat` have ended."""
    child: str | None
    attempts: list[AttemptState]


class ItemState(WorkState):
    """One item of a `forEach` step. Its content is the beginning of its value."""

    subtasks: list[SubtaskState]


class ItemCounts(View):
    total: int
    done: int
    failed: int


class StepState(WorkState):
    tool: str | None
    queue: str
    question: str | None
    expires_at: datetime | None
    items: ItemCounts | None
    subtasks: Sequence[ItemState | SubtaskState]


class RunSummary(Spent):
    id: str
    workflow: str
    version: int
    key: str | None
    parent: str | None
    schedule: str | None
    scheduled_for: datetime
    status: RunStatus
    input: Any
    output: Any
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class RunState(RunSummary):
    steps: list[StepState]
    scratchpad: str
    notice: str | None = None
    """Why an unfinished run cannot move: no live worker serves one of its queues."""


class PendingApproval(View):
    run: str
    workflow: str
    step: str
    question: str
    since: datetime
    expires_at: datetime | None


@overload
def moment(time: int) -> datetime: ...
@overload
def moment(time: int | None) -> datetime | None: ...
def moment(time: int | None) -> datetime | None:
    return None if time is None else _EPOCH + timedelta(milliseconds=time)


def time_of(scheduled_for: str | None, created_at: int) -> datetime:
    """`run.scheduledFor`: its tick, or else when it was created."""
    return datetime.fromisoformat(scheduled_for) if scheduled_for else moment(created_at)


def milliseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(milliseconds=1)


def describe_failure(step: str | None, error: str | None) -> str | None:
    if step is None:
        return None
    subject = {OUTPUT: "output", START: "could not start"}.get(step, f'step "{step}"')
    return f"{subject}: {error}"


def run_summary(snapshot: Snapshot) -> RunSummary:
    header = snapshot.header
    return RunSummary(
        id=header.id,
        workflow=header.workflow,
        version=header.version,
        key=header.key,
        parent=header.parent,
        schedule=header.schedule,
        scheduled_for=time_of(header.scheduled_for, header.created_at),
        status=header.status,
        input=snapshot.input,
        output=snapshot.output(header.result) if header.status == "done" else None,
        error=describe_failure(header.failed_step, header.error),
        created_at=moment(header.created_at),
        finished_at=moment(header.finished_at),
        **_spent(header),
    )


def run_state(snapshot: Snapshot, workflow: Workflow) -> RunState:
    steps = [_step_state(snapshot, step) for step in workflow.steps]
    scratchpad = json.loads(snapshot.fields.get("scratchpad", '""'))
    return RunState(**dict(run_summary(snapshot)), steps=steps, scratchpad=scratchpad)


def _spent(*usages: Usage | Spent) -> dict[str, Any]:
    return {name: sum(getattr(usage, name) for usage in usages) for name in _USAGE}


def _step_state(snapshot: Snapshot, step: Step) -> StepState:
    todo = snapshot.todo(step.id)
    items, counts = list(_item_states(snapshot, step.id, todo)), None
    if todo.items:
        failed = sum(item.status == "failed" and not item.next_attempt_at for item in items)
        counts = ItemCounts(total=todo.items.total, done=todo.items.done, failed=failed)
    return StepState(
        **_work(snapshot, step.id, todo),
        content=step.content,
        output=snapshot.output(step.id),
        tool=step.tool,
        queue=step.queue,
        question=todo.question,
        expires_at=moment(todo.expires_at),
        items=counts,
        subtasks=items or _subtasks(snapshot, step.id, todo),
        **_spent(todo, *items),
    )


def _item_states(snapshot: Snapshot, step: str, parent: Todo) -> Iterator[ItemState]:
    if parent.items is None:
        return
    for index in range(parent.items.total):
        todo = snapshot.todo(id := item_id(step, index))
        if is_void := todo.edition != parent.items.edition:
            todo.status, todo.reason, todo.error = "pending", None, None
            todo.child = todo.rounds = None
        # A cancel or a skip does not visit the items whose turn had not come.
        if todo.status == "pending" and parent.status in ("cancelled", "done"):
            todo.status = todo.reason = "cancelled"
        yield ItemState(
            **_work(snapshot, id, todo),
            content=item_label(snapshot.fields.get(f"item:{id}")),
            output=None if is_void else snapshot.output(id),
            subtasks=[] if is_void else _subtasks(snapshot, id, todo),
            **_spent(todo),
        )


def _subtasks(snapshot: Snapshot, id: str, todo: Todo) -> list[SubtaskState]:
    return [SubtaskState.model_validate(one) for one in snapshot.subtasks(id, todo)]


def _work(snapshot: Snapshot, id: str, todo: Todo) -> dict[str, Any]:
    attempts = []
    for number, attempt in enumerate(todo.attempts, 1):
        report = snapshot.report(id, number)
        lost = f"worker {attempt.worker} was lost" if attempt.outcome == "lost" else None
        attempts.append(
            AttemptState(
                attempt=number,
                worker=attempt.worker,
                started_at=moment(attempt.started_at),
                finished_at=moment(attempt.finished_at),
                outcome=attempt.outcome,
                error=report.error or lost,
                traceback=report.traceback,
                log=report.log,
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
        "child": todo.child,
    }

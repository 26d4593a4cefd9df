"""A run as people and programs see it, made from its snapshot."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any, overload

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from runner.state.plan import OUTPUT
from runner.state.snapshot import AttemptOutcome, RunStatus, Snapshot, TodoStatus, Usage
from runner.workflow import Step, Workflow

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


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


class StepState(Spent, TodoState):
    traceback: str | None
    tool: str | None
    queue: str
    next_attempt_at: datetime | None
    question: str | None
    attempts: list[AttemptState]
    subtasks: list[SubtaskState]


class RunSummary(Spent):
    id: str
    workflow: str
    version: int
    key: str | None
    parent: str | None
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


@overload
def moment(milliseconds: int) -> datetime: ...
@overload
def moment(milliseconds: int | None) -> datetime | None: ...
def moment(milliseconds: int | None) -> datetime | None:
    return None if milliseconds is None else _EPOCH + timedelta(milliseconds=milliseconds)


def describe_failure(step: str | None, error: str | None) -> str | None:
    if step is None:
        return None
    return f"output: {error}" if step == OUTPUT else f'step "{step}": {error}'


def run_summary(snapshot: Snapshot) -> RunSummary:
    header = snapshot.header
    return RunSummary(
        id=header.id,
        workflow=header.workflow,
        version=header.version,
        key=header.key,
        parent=header.parent,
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


def _spent(usage: Usage) -> dict[str, Any]:
    return {name: getattr(usage, name) for name in Usage.model_fields}


def _step_state(snapshot: Snapshot, step: Step) -> StepState:
    todo = snapshot.todo(step.id)
    attempts = []
    for number, attempt in enumerate(todo.attempts, 1):
        report = snapshot.report(step.id, number)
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
    return StepState(
        id=step.id,
        content=step.content,
        status=todo.status,
        retries=todo.retries,
        crashes=todo.crashes,
        reason=todo.reason,
        output=snapshot.output(step.id),
        error=error,
        traceback=traceback,
        tool=step.tool,
        queue=step.queue,
        next_attempt_at=moment(todo.next_attempt_at),
        question=todo.question,
        attempts=attempts,
        subtasks=[SubtaskState.model_validate(one) for one in snapshot.subtasks(step.id)],
        **_spent(todo),
    )

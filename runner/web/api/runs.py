"""The routes that start, list, retry, skip, cancel, undo and approve runs."""

from typing import Annotated, Any

from fastapi import Header, Query
from pydantic import Field

from runner.common.errors import InputError
from runner.common.guards import Guard
from runner.common.run_labels import read_pairs
from runner.llm import Message
from runner.state.run_views import (
    FailureGroup,
    ItemState,
    LogLine,
    PendingApproval,
    RunRetry,
    RunState,
    RunSummary,
    StepState,
    View,
)
from runner.web.permissions import needs
from runner.web.routing import (
    Body,
    BodyGuard,
    Briefrun,
    Cursor,
    Document,
    Guarded,
    Limit,
    Page,
    RunId,
    new_router,
    page_among,
    page_of,
    runnable,
)
from runner.workflow.preview import PlannedCall

router = new_router("runs")
MOST_ITEMS = 100


class OfWorkflow(Body):
    workflow: str | Document = Field(description="`NAME` or `NAME@V`; or a document, to try it.")


class Preview(OfWorkflow):
    input: Any = None


class StartOptions(Body):
    priority: int | None = Field(None, description="From -100 to 100. A higher one goes first.")
    at: str | None = Field(None, description="The ISO time at which it begins.")
    delay: float | str | None = Field(None, description="Or a duration until then, such as `2h`.")
    labels: dict[str, str | int] | None = Field(None, description="To find it by.")

    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(StartOptions.model_fields))


class Start(Guarded, StartOptions, Preview):
    key: str | None = Field(None, description="Within a workflow, the same key gives the same run.")


class Batch(StartOptions, OfWorkflow):
    inputs: list[Any] = Field(max_length=10_000)
    keys: list[str] | None = Field(None, description="One for each input, as `key` is for a run.")


class Started(View):
    ids: list[str]


class OnVersion(Guarded):
    version: Annotated[int, Field(ge=1, le=999_999_999)] | None = None


class Retry(OnVersion):
    from_step: str | None = None

    def guard(self) -> Guard:
        """`fromStep` says by itself what is to be repeated."""
        is_meant = self.from_step is not None and self.version is None
        return Guard(self.expect, confirmed=True) if is_meant else super().guard()


class RetryMany(Retry):
    workflow: str | None = None
    status: str | None = Field(None, description="By default, `failed`.")
    since: str | None = Field(None, description="An ISO time, or a duration like 24h.")
    until: str | None = None
    error: str | None = Field(None, description="Text that the error holds, in any letter case.")
    cause: str | None = Field(None, description="That of a group of failures.")
    runs: list[str] | None = Field(None, description="Their ids, instead of a filter.")
    schedule: str | None = None
    from_tick: str | None = Field(None, description="A date or a time, in the schedule's zone.")
    to_tick: str | None = None
    dry_run: bool = False


class Skip(Guarded):
    output: Any = None


class Decision(Body):
    approve: bool
    note: str | None = None
    attempt: int | None = None
    """The attempt whose question was shown. If the step has asked again, the answer is refused."""


@router.post("/runs", status_code=201)
@needs("operator")
def start(
    client: Briefrun, body: Start, idempotency_key: Annotated[str | None, Header()] = None
) -> RunState:
    """Start a run. With a `key` or an `Idempotency-Key`, the request is safe to repeat."""
    keys = {body.key, idempotency_key} - {None}
    if len(keys) > 1:
        raise InputError("the key and the Idempotency-Key differ; give one of them")
    workflow, key = runnable(client, body.workflow), next(iter(keys), None)
    run = client.start(workflow, body.input, key, **body.options(), guard=body.guard())
    return run.state(most_items=MOST_ITEMS)


@router.post("/batches", status_code=201)
@needs("operator")
def start_many(client: Briefrun, body: Batch) -> Started:
    """Start a run for each input. If any is bad, none starts. With `keys`, it is safe to repeat."""
    runs = client.start_many(
        runnable(client, body.workflow), body.inputs, body.keys, **body.options()
    )
    return Started(ids=[run.id for run in runs])


@router.post("/preview")
@needs("operator")
def preview(client: Briefrun, body: Preview) -> list[PlannedCall]:
    """List the calls that a run would make, as far as its input decides them. Nothing runs."""
    return client.preview(runnable(client, body.workflow), body.input)


@router.get("/runs")
@needs("viewer")
def runs(
    client: Briefrun,
    workflow: str | None = None,
    status: str | None = None,
    since: Annotated[str | None, Query(description="An ISO time, or a duration like 24h.")] = None,
    until: str | None = None,
    key: str | None = None,
    label: Annotated[list[str] | None, Query(description="`K=V`. Repeat it for more.")] = None,
    input: Annotated[list[str] | None, Query(description="`K=V`. Repeat it for more.")] = None,
    error: Annotated[str | None, Query(description="Text that it holds, in any case.")] = None,
    cause: Annotated[str | None, Query(description="That of a group of failures.")] = None,
    cursor: Cursor = "",
    limit: Limit = 50,
) -> Page[RunSummary]:
    """List runs, newest first."""
    found = client.runs(
        workflow=workflow,
        status=status,
        since=since,
        until=until,
        key=key,
        labels=read_pairs(label, "label"),
        input=read_pairs(input, "input"),
        error=error,
        cause=cause,
        limit=limit + 1,
        cursor=cursor,
    )
    return page_of(found, limit, lambda run: run.cursor)


@router.get("/failures")
@needs("viewer")
def failures(
    client: Briefrun, workflow: str | None = None, since: str | None = None, limit: Limit = 100
) -> list[FailureGroup]:
    """List the failed runs in groups, by their cause, the latest failure first."""
    return client.failures(workflow=workflow, since=since, limit=limit)


@router.get("/runs/{run}/logs")
@needs("viewer")
def logs(
    client: Briefrun,
    run: RunId,
    step: Annotated[str | None, Query(description="Only the lines of this step or item.")] = None,
    cursor: Annotated[
        str, Query(pattern="^[0-9]{0,15}$", description="The `number` of a line.")
    ] = "",
    limit: Limit = 1000,
) -> Page[LogLine]:
    """List what the run's tools have logged so far, oldest first."""
    found = [*client.get(run).logs(step, after=int(cursor or 0))]
    return page_of(found, limit, lambda line: str(line.number))


@router.get("/runs/{run}/steps/{step}")
@needs("viewer")
def step(client: Briefrun, run: RunId, step: str) -> StepState | ItemState:
    """Get a step with its first items, or one item."""
    return client.get(run).step(step, limit=MOST_ITEMS)


@router.get("/runs/{run}/steps/{step}/items")
@needs("viewer")
def items(
    client: Briefrun,
    run: RunId,
    step: str,
    status: str | None = None,
    cursor: Annotated[str, Query(pattern="^[0-9]{0,9}$")] = "",
    limit: Limit = 50,
) -> Page[ItemState]:
    """List the items of a `forEach` step, in order."""
    state = client.get(run).step(step, status=status, start=int(cursor or 0), limit=limit + 1)
    found = [one for one in state.subtasks if isinstance(one, ItemState)]
    return page_of(found, limit, lambda item: str(item.index + 1))


@router.get("/runs/{run}/steps/{step}/arguments")
@needs("viewer")
def arguments(client: Briefrun, run: RunId, step: str) -> dict[str, Any]:
    return client.get(run).arguments(step)


@router.get("/runs/{run}/steps/{step}/transcript")
@needs("viewer")
def transcript(client: Briefrun, run: RunId, step: str) -> list[Message]:
    return client.get(run).transcript(step)


@router.post("/runs/{run}/retry")
@needs("operator")
def retry(client: Briefrun, run: RunId, body: Retry | None = None) -> RunState:
    """Resume a run from where it ended. With `fromStep`, that step runs again too."""
    return client.get(run).retry(**(body or Retry()).arguments()).state(most_items=MOST_ITEMS)


@router.post("/retries")
@needs("operator")
def retry_many(client: Briefrun, body: RetryMany) -> list[RunRetry]:
    """Retry the runs that match. Those of a schedule are queued, and go by its `overlap`."""
    return client.retry_many(**body.arguments())


@router.post("/runs/{run}/cancel")
@needs("operator")
def cancel(client: Briefrun, run: RunId, guard: BodyGuard) -> RunState:
    """Cancel a run, unless it has ended. A second cancel stops its clean-ups too."""
    (found := client.get(run)).cancel(guard=Guard(guard.expect, confirmed=True))
    return found.state(most_items=MOST_ITEMS)


@router.post("/runs/{run}/undo")
@needs("operator")
def undo(client: Briefrun, run: RunId, body: OnVersion | None = None) -> RunState:
    """Give a run up, and reverse its steps. If an undo has failed, this goes on from there."""
    body = body or OnVersion()
    found = client.get(run).undo(version=body.version, guard=Guard(body.expect, confirmed=True))
    return found.state(most_items=MOST_ITEMS)


@router.post("/runs/{run}/steps/{step}/skip")
@needs("operator")
def skip(client: Briefrun, run: RunId, step: str, body: Skip | None = None) -> RunState:
    """Count a step or an item as done, with this output."""
    return client.get(run).skip(step, **(body or Skip()).arguments()).state(most_items=MOST_ITEMS)


@router.post("/runs/{run}/steps/{step}/try-now")
@needs("operator")
def try_now(client: Briefrun, run: RunId, step: str, guard: BodyGuard) -> RunState:
    """End the back-off of a step or an item, so that its next attempt begins."""
    found = client.get(run).try_now(step, guard=guard)
    return found.state(most_items=MOST_ITEMS)


@router.post("/runs/{run}/steps/{step}/decide")
@needs("approver")
def decide(client: Briefrun, run: RunId, step: str, body: Decision) -> RunState:
    return (
        client.get(run)
        .decide(step, body.approve, body.note, attempt=body.attempt)
        .state(most_items=MOST_ITEMS)
    )


@router.get("/approvals")
@needs("viewer")
def approvals(client: Briefrun, cursor: Cursor = "", limit: Limit = 50) -> Page[PendingApproval]:
    """List the steps that wait for a person, oldest first."""
    return page_among(
        client.approvals(), lambda one: f"{one.since:%F %T.%f} {one.run} {one.step}", cursor, limit
    )

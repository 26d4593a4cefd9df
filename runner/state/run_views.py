"""A run as people and programs see it. `view_builder.py` makes these from its snapshot."""

from collections.abc import Callable, Generator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Literal, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, field_serializer
from pydantic.alias_generators import to_camel

from runner.common.actors import Actor, is_among
from runner.common.references import Deferred
from runner.state.plan import OUTPUT, START
from runner.state.snapshot import AttemptOutcome, RunStatus, TodoStatus
from runner.workflow.step import UNDO

T = TypeVar("T")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class View(BaseModel):
    """Something shown to a user: snake_case in Python, camelCase with `by_alias`."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, frozen=True, defer_build=True
    )


class LogLine(View):
    """A line that a tool wrote with `ctx.log` or with `logging`."""

    number: int
    """Its place in the run's log, from 1. A gap stands for lines that are not kept."""
    at: datetime
    step: str
    attempt: int
    round: int | None = None
    """The round of a `repeat`, from the second on."""
    level: str
    text: str


class ProgressState(View):
    """What a tool last gave to `ctx.progress`."""

    done: int | float
    total: int | float | None


class AnswerState(View):
    """What a person has answered to a step's question."""

    by: str | None
    approved: bool
    note: str | None
    at: datetime


class WithApprovers(View):
    approvers: tuple[str, ...] | None = None
    """The only people who may answer its question, if it names any."""

    def may_answer(self, actor: Actor) -> bool:
        return actor.may("approver") and is_among(actor.name, self.approvers)


class AttemptState(View):
    attempt: int
    worker: str
    started_at: datetime
    finished_at: datetime | None
    outcome: AttemptOutcome | None
    error: str | None
    traceback: str | None
    log: list[str]
    progress: ProgressState | None = None
    answer: AnswerState | None = None


class WithOutput(View):
    @property
    def shown_output(self) -> Any:
        """The output as JSON shows it, which has only the start of a value in the blob store."""
        return vars(self)["output"]


class TodoState(WithOutput):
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


class UsageView(View):
    model_calls: int
    input_tokens: int
    output_tokens: int


class AwaitedEvent(View):
    event: str
    key: str


class UndoState(TodoState):
    """The undo of a step or an item. Its id ends with `.undo`."""

    attempts: list[AttemptState]


class WorkState(UsageView, TodoState):
    """The fields that a step and an item share, because workers make attempts at both."""

    traceback: str | None
    next_attempt_at: datetime | None
    wake_at: datetime | None
    rounds: int
    """How many rounds of its `repeat` have ended."""
    round: int | None = None
    """The round that is under way or, if none is, the latest."""
    first_round_at: datetime | None = None
    """When its `repeat` began, once a round has ended."""
    progress: ProgressState | None = None
    """That of its latest attempt."""
    child: str | None
    waits_for: AwaitedEvent | None
    expires_at: datetime | None
    undo: UndoState | None
    attempts: list[AttemptState]


class ItemState(WorkState):
    """One item of a `forEach` step. Its content is the beginning of its value."""

    subtasks: Sequence["StepState | SubtaskState"]
    """The steps of its block, or the todos that its model has made."""

    @property
    def index(self) -> int:
        return int(self.id.rpartition(".")[2])


class ItemCounts(View):
    total: int
    done: int
    failed: int
    skipped: int


class StepState(WithApprovers, WorkState):
    tool: str | None
    queue: str
    question: str | None
    answer: AnswerState | None = None
    """The answer that stands. Earlier ones are in its `attempts`."""
    items: ItemCounts | None
    subtasks: Sequence[ItemState | SubtaskState]


class RunSummary(UsageView, WithOutput):
    id: str
    workflow: str
    version: int
    key: str | None
    labels: dict[str, str] = {}
    parent: str | None
    schedule: str | None
    scheduled_for: datetime
    status: RunStatus
    cleaning_up: bool
    """It is cancelled, and its undos or its `always` steps have yet to end."""
    undone: bool
    """All that it did and that can be undone has been."""
    undoable: bool
    """Some of its steps have taken effect, and a cancel or an undo would reverse them."""
    resumes: int
    """How often a retry, a skip or an undo has made it go on after it had ended."""
    priority: int
    starts_at: datetime | None
    """The time that its start was put off until."""
    held_for: Literal["start", "turn"] | None
    """It is pending until that time, or until its workflow's `concurrency` lets it go."""
    has_tolerated: bool = Field(exclude=True)
    input: Any
    output: Any
    error: str | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def shown_input(self) -> Any:
        return vars(self)["input"]

    @property
    def cursor(self) -> str:
        """Its position in a list of runs. The next page starts after it."""
        return f"{milliseconds(self.created_at)}-{self.id}"


class StepsOnDemand:
    """Stands for a run's steps until they are read. Only `Client.wait_all` gives such states.

    Its callers mostly want outputs, and the steps would take two thirds of their time.
    """

    def __init__(self, build: Callable[[], list[StepState]]) -> None:
        self._build = build

    @cached_property
    def whole(self) -> list[StepState]:
        return self._build()

    def __eq__(self, other: object) -> bool:
        return self.whole == other

    def __repr__(self) -> str:
        return repr(self.whole)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.whole,)


class RunState(RunSummary):
    steps: list[StepState]
    scratchpad: str
    notice: str | None = None
    """Why an unfinished run cannot move: no live worker serves one of its queues."""

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        return ((name, self.steps if name == "steps" else one) for name, one in super().__iter__())

    @field_serializer("steps", mode="wrap")
    def _with_steps_built(self, _: object, write: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        return write(self.steps)  # An annotation here would replace the field's schema.


def _read_when_wanted(name: str) -> property:
    """The field keeps what is shown, so that a view is small until a program asks for more."""

    def read(view: View) -> Any:
        return value.whole if isinstance(value := vars(view)[name], Deferred) else value

    return property(read)


def _built_steps(state: RunState) -> Any:
    if isinstance(steps := vars(state)["steps"], StepsOnDemand):
        vars(state)["steps"] = steps = steps.whole
    return steps


# Only now, or pydantic would take these for the defaults of the subclasses' fields.
RunState.steps = property(_built_steps)  # type: ignore[assignment]
RunSummary.input = _read_when_wanted("input")
RunSummary.output = TodoState.output = _read_when_wanted("output")


def fetched(view: T) -> T:
    """Read a view's steps and large values now, so that using them will not block."""
    if isinstance(view, RunSummary | TodoState):
        _ = view.output, getattr(view, "input", None), getattr(view, "steps", None)
    return view


class RunRetry(View):
    """What a retry of many runs does with one of them."""

    run: str
    workflow: str
    schedule: str | None
    scheduled_for: datetime
    error: str | None
    """What the run had failed with."""
    outcome: Literal["retried", "queued", "replaced", "refused"]
    """`queued` waits for its schedule's turn. `replaced` is left out: its tick was run anew."""
    reason: str | None = None
    """Why it is refused."""


class FailureGroup(View):
    """The runs of one workflow that stand failed at the same step, with the same kind of error."""

    cause: str
    """Names the group to `runs` and `retry_many`."""
    workflow: str
    count: int
    oldest_version: int
    first_at: datetime
    last_at: datetime
    """When the latest of them failed."""
    run: str
    error: str
    """The newest run, and its error."""
    until: datetime
    """As `until` for `retry_many`, this leaves out the runs that are newer still."""


class PendingApproval(WithApprovers):
    run: str
    workflow: str
    step: str
    question: str
    attempt: int
    """Pass it with the answer, so that the answer applies only to this question."""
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
    if step.endswith(UNDO):
        return f'the undo of step "{step.removesuffix(UNDO)}": {error}'
    subject = {OUTPUT: "output", START: "could not start"}.get(step, f'step "{step}"')
    return f"{subject}: {error}"


class Taker(View):
    run: str
    step: str


class Reached(View):
    """A trigger that an event has reached, and what became of that delivery."""

    trigger: str
    outcome: str
    reason: str | None
    run: str | None


class InboxEvent(View):
    """An event that was sent from outside, for steps with `wait_for` and for triggers."""

    number: int
    """Its place in the order of arrival."""
    event: str
    key: str | None
    id: str
    data: Any
    at: datetime
    is_repeat: bool = False
    """In the answer to a send: its id was known, so this is the earlier event."""
    taken_by: list[Taker] = []
    delivered_to: list[Reached] = []

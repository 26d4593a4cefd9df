"""A run as it is stored: the same in Redis, in its checkpoint and in the archive.

| Field of its hash   | Holds                                       |
|---------------------|---------------------------------------------|
| `run`               | the `Header`                                |
| `input`             | the input, as JSON                          |
| `entry`             | its start, until the audit log has that     |
| `last`              | `run.lastSuccess`, if the workflow reads it |
| `todo:<step>`       | the `Todo`; absent while nothing has moved  |
| `output:<step>`     | a done step's output, as JSON               |
| `round:<step>:<n>`  | the output of a round of a `repeat`         |
| `report:<step>:<n>` | the `Report` of attempt n, if there is one  |
| `late:<work>`       | a result that only clean-ups see            |
| `sent:<step>`       | the Celery tasks that it waits for          |
| `answer:<run>`      | the output of a child run that is done      |

The items of a `forEach` step have the last seven too, with `<step>.<index>` for `<step>`. So does
the undo of a step or an item, with `.undo` after its id.

| Field                 | Holds                                                     |
|-----------------------|-----------------------------------------------------------|
| `item:<step>.<index>` | the item, as JSON                                         |
| `told:<step>`         | how many items of a long list have had an error           |
| `effect:<n>`          | a todo that can be undone; see `lua/shared/effects.lua`   |
| `topic:<topic>`       | the number of the last event that it took on that topic   |
| `took:<taker>`        | an event that a step has taken, as a `Taking`             |
| `log`, `log:<n>`      | the latest lines of its tools; see `lua/shared/logs.lua`  |

A `<work>` is `<step>:<generation>`, so `retry --from` begins a new one. Agent steps add these:

| Field                     | Holds                                                    |
|---------------------------|----------------------------------------------------------|
| `said:<session>`, `…:<n>` | how many messages a session has, and each of them        |
| `subtasks:<work>`         | the model's own todos                                    |
| `masked:<work>`           | that the model was shown a masked secret                 |
| `scratchpad`              | the run's scratchpad                                     |
| `began:<step>:…`          | that an at-most-once call was begun                      |
| `child:<call>`            | the run that a call delegated to                         |
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from runner.common.masking import mask_marks
from runner.common.references import by_content, decode
from runner.state.run_log import texts_by_attempt
from runner.workflow.values import digest_of

RunStatus = Literal["pending", "running", "waiting", "done", "failed", "cancelled"]
Phase = Literal["queued", "active", "closing", "ended"]
WaitKind = Literal["time", "approval", "items", "child", "permit", "event"]
TodoStatus = Literal["pending", "in_progress", "done", "failed", "cancelled"]
AttemptOutcome = Literal[
    "done", "skipped", "waiting", "declined", "failed", "timed_out", "crashed", "lost", "cancelled"
]

ENDED = frozenset({"done", "failed", "cancelled"})


class Stored(BaseModel):
    """A record that Lua reads and writes too. Times are milliseconds on Redis's clock."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, defer_build=True)

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_none=True)


class Usage(Stored):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Cancel(Stored):
    is_under_way: bool = False
    """The run is fenced, and its todos are being cancelled."""
    stops_all: bool = False
    """It stops the clean-ups too, and waits for no call."""
    may_finish: bool = False
    """The run's parent cancelled it, and it counts as done if all its steps finish."""
    is_own: bool = False
    """The run is undoing itself, so a person's cancel would be its first."""


class Place(Stored):
    """Where the item of a block stands: in which run, and under which name, such as `each.3`."""

    run: str
    step: str


class Turn(Stored):
    """A run's part in its workflow's `concurrency`; see `lua/shared/holds.lua`."""

    name: str
    limit: int


class Taking(Stored):
    number: int
    step: str


class Header(Usage):
    """What a run is, and how it stands. `docs/reference/states.md` lists the transitions.

    Only the scripts read these further fields:

    | Field                     | Holds                                                        |
    |---------------------------|--------------------------------------------------------------|
    | `plan`                    | its plan's id                                                |
    | `size`, `total`, `notifies`, `hasCleanUps` | a part of that plan's outline               |
    | `done`                    | how many of its nodes count as done                          |
    | `deadline`, `time`, `inputScope` | what `lua/shared/run_monitor.lua` lists it by         |
    | `followUps`, `reviews`    | the lengths of its lists; see `lua/shared/follow_ups.lua`    |
    | `awaitedCalls`            | the steps of the calls that a clean-up waits for, by token   |
    | `awaited`                 | that a clean-up in a run above it comes after it             |
    | `usagePassedOn`           | the model usage that has been added to its parent's          |
    | `hasLargeValues`          | that some field has held a reference; see `large_values.py`  |
    | `wasEvicted`              | that it has been brought back from the archive               |
    | `lastChange`, `saved`     | how far its changes go, and how far SQL has them             |
    """

    id: str
    workflow: str
    version: int
    key: str | None = None
    labels: dict[str, str] = Field(default_factory=dict, exclude_if=lambda labels: not labels)
    phase: Phase
    outcome: Literal["done", "failed", "cancelled"] | None = None
    """How it has ended or, before that, how it is going to."""
    cancel: Cancel | None = None
    revision: int
    """Every script that changes the run increments it."""
    checkpoint: int = 0
    """The checkpoint counter when it was last read for SQL."""
    is_unsaved: bool = False
    """It had changes that SQL lacked."""
    result: str
    """The node whose output is the run's."""
    created_at: int
    finished_at: int | None = None
    resumes: int = 0
    """How often it has gone on after it had ended."""
    failed_step: str | None = None
    error: str | None = None
    active: int = 0
    """How many of its todos are ready, running, waiting or in a back-off."""
    waits: dict[WaitKind, int] = Field(default_factory=dict)
    """How many of those are in progress and wait, by kind."""
    hold: Literal["saving", "start", "turn"] | None = None
    """What it waits for before any step is queued; see `lua/shared/holds.lua`."""
    start_at: int | None = None
    turn: Turn | None = None
    priority: int = 0
    place: Place | None = None
    effects: int = 0
    """Not 0 if it has something that could be undone."""
    undoing: bool | str = False
    has_undone: bool = False
    """It has begun an undo since it was last started or retried."""
    has_events: bool = False
    parent: str | None = None
    parent_step: str | None = None
    call: str | None = None
    """The agent's call that it is the child of."""
    depth: int = 0
    hops: int = 0
    """How many triggers in a row have led to it."""
    is_abandoned: bool = False
    """Its parent has cancelled it."""
    pins: dict[str, int] = Field(default_factory=dict)
    """The version of each sub-workflow, by the reference to it."""
    schedule: str | None = None
    tick: int | None = None
    scheduled_for: str | None = None
    """The tick, in its schedule's zone."""
    backfill: bool = False
    try_out: bool = False
    """It runs a file, a draft or another version that was never released."""
    has_tolerated: bool = False
    """It has gone on past a failure at least once."""

    @property
    def status(self) -> RunStatus:
        """The status that users see."""
        if self.phase == "ended" and self.outcome:
            return self.outcome
        if self.phase == "queued" or self.hold:
            return "pending"
        return "waiting" if 0 < self.active == sum(self.waits.values()) else "running"

    @property
    def fires_triggers(self) -> bool:
        """Whether it has ended, and is a run of its workflow in its own right."""
        return self.phase == "ended" and not (self.place or self.call or self.try_out)


class TickFields(Stored):
    """The header fields that a schedule gives to the run of a tick."""

    schedule: str
    tick: int
    scheduled_for: str
    backfill: bool | None = None
    deadline: int | None = None
    failed_step: str | None = None
    error: str | None = None


def schedule_scope(workflow: str, schedule: str | None) -> str:
    return f"{workflow}@{schedule}" if schedule else workflow


def input_scope(workflow: str, input: str) -> str:
    """The name shared by the runs of a workflow on one input, which is given as JSON."""
    return f"{workflow}/{digest_of(json.loads(by_content(input)))[:32]}"


class Progress(Stored):
    done: int | float
    total: int | float | None = None


class Logged(Stored):
    """How many lines of an attempt have reached the run's log."""

    lines: int


class Answer(Stored):
    by: str | None = None
    approved: bool
    note: str | None = None
    at: int


class Attempt(Stored):
    token: str
    worker: str
    started_at: int
    finished_at: int | None = None
    outcome: AttemptOutcome | None = None
    committed: bool | None = None
    harmless: bool | None = None
    """The tool was not called, or said with `RetryAfter` that it did nothing."""
    deferred: bool | None = None
    """The tool raised `RetryAfter`, so this attempt spent no retry."""
    is_answered: bool | None = None
    """A person has answered its question."""
    answer: Answer | None = None
    has_raised: bool | None = None
    """Its step was cancelled, and its call then ended with an error."""
    is_unanswered: bool | None = None
    """Its error was that a service gave no reply, so the call may have taken effect."""
    is_resumed: bool | None = None
    """It failed, and its item has since gone back to waiting for its run."""
    is_look: bool | None = None
    """It began by looking for the result of a Celery task that an earlier attempt had sent."""
    progress: Progress | None = None
    log: Logged | None = None
    has_permit: bool | None = None
    """Its token is also a permit to call its tool, which the worker must give back."""


class Wait(Stored):
    """What a todo waits for.

    | Kind       | Key                     | Due                                             |
    |------------|-------------------------|-------------------------------------------------|
    | `time`     |                         | the end of a sleep, a pause or a back-off       |
    | `approval` | the question            | its timeout                                     |
    | `items`    |                         |                                                 |
    | `child`    | its sub-workflow's run  | its timeout                                     |
    | `permit`   | the tool                | the end of the back-off that came before, if any |
    | `event`    | the topic               | its timeout                                     |
    """

    kind: WaitKind
    key: str | None = None
    due: int | None = None


class Failure(Stored):
    """The failure that a step with `onFailure` runs for."""

    step: str
    error: str

    def as_names(self) -> dict[str, str]:
        """As templates see it."""
        return {"error": self.error, "failed_step": self.step}


class Revisit(Stored):
    """Asks for a todo's child run to be retried, if it has not been since a time."""

    since: int
    from_step: str | None = None


class Approval(Stored):
    generation: int
    note: str | None = None


class ItemList(Stored):
    """The list that a worker has stored for a `forEach` step."""

    total: int
    digest: str
    most_bytes: int


class Items(ItemList):
    """The progress of a `forEach` step; see `lua/shared/items.lua`."""

    round: int
    """The attempt that began the latest pass over the list."""
    edition: int
    """The `round` in which this list was first stored. Results from another edition do not count.
    """
    cursor: int
    done: int
    """How many items need no more work: they have a result, or are `tolerated` or `skipped`."""
    tolerated: int = 0
    skipped: int = 0
    bytes: int
    """The size of the results so far."""
    failed: int
    first_failed: int | None = None


class Rounds(Stored):
    """The progress of a step with `repeat`."""

    done: int = 0
    forgiven: int = 0
    bytes: int = 0
    """The size of the outputs that are kept for `collect`."""
    started_at: int | None = None
    """When the first round began."""
    is_between: bool | None = None
    """A round has ended and the next has not begun. The stored attempts are the last round's."""


class Todo(Usage):
    status: TodoStatus = "pending"
    wait: Wait | None = None
    reason: str | None = None
    retries: int = 0
    crashes: int = 0
    met: int = 0
    """How many of its needs are done."""
    unmet: int | None = None
    """How many of its needs were given up; see `lua/shared/clean_ups.lua`."""
    is_given_up: bool | None = None
    follows_refusal: bool | None = None
    unanswered: str | None = None
    """A digest of its latest question, until that is answered."""
    superseded: bool | None = None
    """Its question replaced a different one that nobody answered."""
    approval: Approval | None = None
    items: Items | None = None
    tolerated: bool | None = None
    """It has failed for good, and its `onError` has let the run go on."""
    forced: bool | None = None
    """An `always` step that began although some of its needs were not done."""
    child: str | None = None
    """The run of its sub-workflow."""
    children: list[str] | None = None
    """The runs that its agent's calls have started."""
    child_timed_out: bool | None = None
    revisit: Revisit | None = None
    rounds: Rounds | None = None
    failure: Failure | None = None
    is_recovered: bool | None = None
    """It is `tolerated` because a step with `onFailure` has worked."""
    effect: int | None = None
    is_undone: bool | None = None
    is_insisted_on: bool | None = None
    """An undo that a person has named in `retry --from`."""
    limit: str | None = None
    """The name of its tool's limit, if that has a key."""
    error: str | None = None
    # Left out while empty, because cjson would write it back as {}.
    attempts: list[Attempt] = Field(default_factory=list, exclude_if=lambda attempts: not attempts)

    # The counters never go down. `retry` resets a budget by storing how much no longer counts.
    attempts_forgiven: int = 0
    crashes_forgiven: int = 0
    attempts_cleared: int = 0
    """The attempts before the latest `retry --from` that named this very step."""
    generation: int = 0
    """How often its result was discarded. It is a part of its idempotency key."""

    # Only an item has these.
    edition: int | None = None
    parent_cleared: int | None = None
    """Its step's `attempts_cleared`, when it was last admitted."""
    is_in_journal: bool | None = None
    """Its changes of status are added to the journal."""
    is_open: bool | None = None
    """It has been admitted, and has not ended."""

    @property
    def counts_as_done(self) -> bool:
        return self.status == "done" or bool(self.tolerated)

    @property
    def question(self) -> str | None:
        """What it waits for a person to approve."""
        return self.wait.key if self.wait and self.wait.kind == "approval" else None

    @property
    def standing_answer(self) -> Answer | None:
        """The latest answer, unless the step has been retried or has asked again since."""
        answers = [one.answer for one in self.attempts[self.attempts_forgiven :] if one.answer]
        return answers[-1] if answers and not self.unanswered else None

    @property
    def next_attempt_at(self) -> int | None:
        return self.wait.due if self.wait and self.status == "failed" else None

    @property
    def wake_at(self) -> int | None:
        """The end of a sleep, or of the pause between two rounds."""
        return self._due_of("time")

    @property
    def expires_at(self) -> int | None:
        return self._due_of("approval", "child", "event")

    def _due_of(self, *kinds: WaitKind) -> int | None:
        wait = self.wait if self.status == "in_progress" else None
        return wait.due if wait and wait.kind in kinds else None


class Report(Stored):
    """The error and the log of an attempt."""

    error: str | None = None
    traceback: str | None = None
    log: list[str] = Field(default_factory=list)


_NO_REPORT = Report()


@dataclass(frozen=True)
class Snapshot:
    fields: dict[str, str]
    journal: list[str] = field(default_factory=list)
    show: Callable[[str], Any] = field(default=lambda text: decode(mask_marks(text)), compare=False)

    @cached_property
    def header(self) -> Header:
        return Header.model_validate_json(self.fields["run"])

    @cached_property
    def logged(self) -> dict[str, list[str]]:
        """The lines in its log, by the token of their attempt."""
        return texts_by_attempt(self.fields)

    @property
    def input(self) -> Any:
        return self.value("input")

    def value(self, name: str) -> Any:
        """Decode a field that holds data, for display. Its secrets are masked."""
        return self.show(self.fields.get(name, "null"))

    def todo(self, step: str) -> Todo:
        text = self.fields.get(f"todo:{step}")
        return Todo.model_validate_json(text) if text else Todo()

    def output(self, step: str) -> Any:
        return self.value(f"output:{step}")

    def report(self, step: str, attempt: int) -> Report:
        text = self.fields.get(f"report:{step}:{attempt}")
        return Report.model_validate_json(text) if text else _NO_REPORT

    def subtasks(self, step: str, todo: Todo) -> list[dict[str, Any]]:
        text = self.fields.get(f"subtasks:{work_of(step, todo)}")
        return json.loads(text) if text else []

    def lines(self, name: str) -> list[str]:
        return [self.fields[field] for field in line_fields(name, self.fields.get(name))]

    def summary(self) -> "Snapshot":
        """Just the fields that a list of runs shows."""
        kept = summary_fields(self.header)
        return Snapshot({name: self.fields[name] for name in kept if name in self.fields})


def work_of(step: str, todo: Todo) -> str:
    return f"{step}:{todo.generation}"


def line_fields(name: str, count: str | None) -> list[str]:
    return [f"{name}:{number}" for number in range(int(count or 0))]


def summary_fields(header: Header) -> tuple[str, ...]:
    return "run", "input", f"output:{header.result}"

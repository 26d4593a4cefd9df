"""A step as the worker that has claimed it knows it, and the outcome that it gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from runner.state.attempt_log import AttemptLog
from runner.state.snapshot import AttemptOutcome, ItemList, Place, Report, Todo


@dataclass(slots=True)
class Item:
    """One value of a `forEach` step's list."""

    parent: str
    index: int
    total: int
    round: int
    shares: tuple[str, ...]
    """The steps whose outputs it reads, and perhaps "input". The claim does not include them."""
    value: str


@dataclass
class WriteCount:
    """How many of an attempt's writes Redis has accepted. It must still have them all."""

    accepted: int = 0


class LogSource(NamedTuple):
    """Names the attempt that a log belongs to, without keeping all the data of its claim."""

    run: str
    step: str
    attempt: int
    token: str
    shown_step: str
    round: int | None

    @property
    def of_lines(self) -> dict[str, object]:
        about = {"step": self.shown_step, "attempt": self.attempt, "token": self.token}
        return about | {"round": self.round} if self.round else about


@dataclass(slots=True)
class Claim:
    """One attempt at a step or an item, which a worker has claimed under a lease."""

    token: str
    run: str
    step: str
    plan: str
    created_at: int
    todo: Todo
    input: str
    outputs: dict[str, str]
    kills: bool
    """Its tool has recently killed a process, in this run or another."""
    item: Item | None = None
    scheduled_for: str | None = None
    reads_last: bool = False
    place: Place | None = None
    unread: tuple[str, ...] = ()
    """The steps whose outputs were too many to come with the claim."""
    has_references: bool = False
    """Some of its data is large, and has yet to be read. See `Claims.with_values`."""
    writes: WriteCount = field(default_factory=WriteCount)
    log: AttemptLog = field(default_factory=AttemptLog, compare=False, repr=False)

    @property
    def has_permit(self) -> bool:
        return bool(self.todo.attempts[-1].has_permit)

    @property
    def workflow_step(self) -> str:
        return self.item.parent if self.item else self.step

    @property
    def shown_run(self) -> str:
        """Within a block, people know a step by the run that they started, and by a longer id."""
        return self.place.run if self.place else self.run

    @property
    def shown_step(self) -> str:
        return f"{self.place.step}.{self.step}" if self.place else self.step

    @property
    def attempt(self) -> int:
        return len(self.todo.attempts)

    @property
    def log_source(self) -> LogSource:
        round = self.todo.rounds.done + 1 if self.todo.rounds else None
        return LogSource(self.run, self.step, self.attempt, self.token, self.shown_step, round)

    @property
    def fence(self) -> dict[str, object]:
        """What a script needs in order to check that this is still the step's current attempt."""
        names = {"run": self.run, "step": self.step, "attempt": self.attempt, "token": self.token}
        return {**names, "writes": self.writes.accepted}


@dataclass(slots=True)
class Outcome:
    """How an attempt ended."""

    kind: AttemptOutcome
    output: str = "null"
    report: Report | None = None
    reason: str | None = None
    retry_in: float | None = None
    """Seconds until the next attempt; `None` makes a failure final."""
    harmless: bool = False
    question: str | None = None
    items: ItemList | None = None
    due_in: float | None = None
    """Seconds until its wait ends or times out, or until the next round."""
    round: str | None = None
    """Set if it ends a round but not the step. `keep` stores every round, `last` only this one."""
    deferred: bool = False
    """The tool raised `RetryAfter`, so this attempt spends no retry."""
    is_unanswered: bool = False
    """The tool raised since a service gave it no reply."""
    limit: str | None = None
    """The attempt was declined, since it needs a permit from the limit with this name."""

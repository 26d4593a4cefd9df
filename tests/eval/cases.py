"""A brief with what it should do. What is expected is model-labelled, as are the briefs."""

import math
import re
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from runner import PermanentError
from tests.eval import ledger

BRIEFS = Path(__file__).with_name("briefs")
AGENT_ANSWER = "Thank you for bearing with us; here is what we think."
"""What the scripted model says in an agent step, unless a trial has its own answer."""


class Event(NamedTuple):
    name: str
    key: str
    data: Any


@dataclass(frozen=True)
class Trial:
    """One run. The compiler never sees it."""

    input: dict[str, Any]
    approve: bool = True
    answer: str = AGENT_ANSWER
    """What the scripted model says, where a brief has it choose among words."""
    fails: bool = False
    """A tool fails for good on this input, which shows whether the clean-up still happens."""
    events: tuple[Event, ...] = ()
    """They are sent before the run. Events are kept, so no two trials may share a key."""


def given(approve=True, answer=AGENT_ANSWER, fails=False, events=(), **input):
    return Trial(input, approve, answer, fails, tuple(events))


class Holding:
    """Equals any value whose text holds all these parts, for where a brief leaves wording open.

    A number may be written in any usual way, but not as a piece of a longer one.
    """

    def __init__(self, *parts, without=()):
        self.parts, self.without = parts, tuple(without)

    def __eq__(self, other):
        text = str(other)
        found = all(_holds(text, part) for part in self.parts)
        return found and not any(_holds(text, part) for part in self.without)

    def __repr__(self):
        absent = [f"without={list(self.without)!r}"] if self.without else []
        return f"Holding({', '.join([*map(repr, self.parts), *absent])})"


def _holds(text, part):
    if isinstance(part, str):
        return part in text
    for written in re.findall(r"\d+(?:[.,]\d+)*", text):
        for reading in (written.replace(",", ""), written.replace(".", "").replace(",", ".")):
            if _is_usual(written, reading) and math.isclose(float(reading), part):
                return True
    return False


def _is_usual(written, reading):
    """Whether the marks that a reading has dropped stood between thousands."""
    whole = written if "." not in reading else re.sub(r"[.,]\d+$", "", written)
    return reading.count(".") <= 1 and re.fullmatch(r"\d+([.,]\d{3})*", whole)


class _EndedError(Exception):
    pass


class NoEventError(PermanentError):
    """A wait has timed out."""


@dataclass
class Expected:
    """A reference function's surroundings, which end up holding what it did."""

    today: date
    trial: Trial
    effects: list = field(default_factory=list)
    output: Any = None
    """`None` where the brief asks for none."""
    approvals: int = 0
    agent_material: list[str] = field(default_factory=list)
    """For each agent step, a text that its model must be shown."""
    stages: list[int] = field(default_factory=list)
    """For each call of `then`, how many effects must be over by that point."""
    undos: list[Callable[[], Any]] = field(default_factory=list)
    """What reverses the effects so far, oldest first."""
    status: str | None = None
    """How the run must end, where the reference has said so."""

    @property
    def yesterday(self):
        return self.today - timedelta(days=1)

    @property
    def refused(self):
        return self.approvals > 0 and not self.trial.approve

    def ask(self):
        self.approvals += 1
        if not self.trial.approve:
            self.undo()
            raise _EndedError

    def event(self, name, key):
        for event in self.trial.events:
            if (event.name, event.key) == (name, key):
                return event.data
        raise NoEventError

    def undo(self):
        while self.undos:
            self.undos.pop()()

    def end(self, status):
        self.status = status
        raise _EndedError

    @contextmanager
    def all_or_nothing(self, status="failed"):
        """A failure within it reverses all that was done, and ends the run."""
        try:
            yield
        except PermanentError:
            self.undo()
            self.end(status)

    def agent(self, about):
        self.agent_material.append(about)
        return self.trial.answer

    def then(self):
        """What was done so far must come before the rest, though in any order within itself."""
        self.stages.append(len(self.effects))


@dataclass(frozen=True)
class Case:
    set: str
    name: str
    tools: ModuleType
    trials: tuple[Trial, ...] = ()
    reference: Callable[..., Any] | None = None
    ordered: bool = False
    """Whether all the effects must come in the reference's order."""
    shows: str = ""
    """Words for what makes it hard, by which the sets are kept alike."""
    language: str = "en"
    schedule: tuple[str, str] | None = None
    """A cron expression and a zone."""
    lacks: tuple[str, ...] = ()
    """Where a fact is missing: words, of which a question about it would hold at least one."""
    timeouts: dict[str, float | None] = field(default_factory=dict)
    """The seconds for which each event is awaited. A replay does not sit them out."""
    turns: tuple[str, int] | None = None
    """The input that `concurrency` is keyed by, and its limit."""
    priority: int = 0
    approvers: tuple[str, ...] = ()
    """All the people whom its approvals name, in order."""

    @property
    def brief(self):
        return BRIEFS / self.set / f"{self.name}.md"

    def expected(self, trial, today):
        expected = Expected(today, trial)
        endings = (_EndedError, PermanentError) if trial.fails else (_EndedError,)
        with ledger.collecting() as expected.effects, suppress(*endings):
            expected.output = self.reference(expected, **trial.input)
        return expected


class Cases(list):
    """Cases of one set. As a decorator, it adds a reference function, named after its brief."""

    def __init__(self, name):
        self.name = name

    def __call__(self, tools, *trials, **options):
        def add(reference):
            name = reference.__name__.replace("_", "-")
            self.append(Case(self.name, name, tools, trials, reference, **options))

        return add

    def lacking(self, tools, name, keywords, **options):
        """Add a brief that must get a question. The keywords are separated by commas."""
        self.append(Case(self.name, name, tools, lacks=tuple(keywords.split(", ")), **options))

"""A brief with what it should do. What is expected is model-labelled, as are the briefs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from types import ModuleType
from typing import Any

from tests.eval import ledger

BRIEFS = Path(__file__).with_name("briefs")
AGENT_ANSWER = "Thank you for bearing with us; here is what we think."
"""What the scripted model says in every agent step."""


@dataclass(frozen=True)
class Trial:
    """One run. The compiler never sees it."""

    input: dict[str, Any]
    approve: bool = True


def given(approve=True, **input):
    return Trial(input, approve)


@dataclass(frozen=True)
class Holding:
    """Equals any value whose text holds this, for where a brief leaves the wording open."""

    text: str

    def __eq__(self, other):
        return self.text in str(other)


class _RefusedError(Exception):
    pass


@dataclass
class Expected:
    """A reference function's surroundings, which end up holding what it did."""

    today: date
    approve: bool
    effects: list = field(default_factory=list)
    output: Any = None
    """`None` where the brief asks for none."""
    approvals: int = 0
    agent_material: list[str] = field(default_factory=list)
    """For each agent step, a text that its model must be shown."""

    @property
    def yesterday(self):
        return self.today - timedelta(days=1)

    @property
    def refused(self):
        return self.approvals > 0 and not self.approve

    def ask(self):
        self.approvals += 1
        if not self.approve:
            raise _RefusedError

    def agent(self, about):
        self.agent_material.append(about)
        return AGENT_ANSWER


@dataclass(frozen=True)
class Case:
    set: str
    name: str
    tools: ModuleType
    trials: tuple[Trial, ...]
    reference: Callable[..., Any]
    ordered: bool
    """Whether the effects must come in the reference's order."""

    @property
    def brief(self):
        return BRIEFS / self.set / f"{self.name}.md"

    def expected(self, trial, today):
        expected = Expected(today, trial.approve)
        with ledger.collecting() as expected.effects, suppress(_RefusedError):
            expected.output = self.reference(expected, **trial.input)
        return expected


class Cases(list):
    """A set of cases. As a decorator, it adds a reference function, named after its brief."""

    def __init__(self, name):
        self.name = name

    def __call__(self, tools, *trials, ordered=False):
        def add(reference):
            name = reference.__name__.replace("_", "-")
            self.append(Case(self.name, name, tools, trials, reference, ordered))

        return add

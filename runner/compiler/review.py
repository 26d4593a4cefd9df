"""What a person is shown of a draft beside its steps, and what is kept of it for the next one."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from runner.common.wording import quoted
from runner.compiler.brief.printer import brief_parts
from runner.workflow import Workflow

FindingKind = Literal["action", "condition", "approval", "limit", "order", "guess"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Finding(_Record):
    """A place where the second reading holds that a workflow departs from its brief."""

    kind: FindingKind | Literal["unread"]
    sentence: int | None = None
    step: str | None = None
    problem: str

    def __str__(self) -> str:
        places = [
            self.sentence and f"sentence {self.sentence}",
            self.step and f"step {quoted(self.step)}",
        ]
        place = ", ".join(one for one in places if one)
        return f"{self.kind} ({place}): {self.problem}" if place else self.problem


class Review(_Record):
    sentences: list[str] = []
    """Those of the brief, then the answers and the changes asked for. They count from 1."""
    sources: dict[str, list[int]] = {}
    """The sentences that each step carries out."""
    findings: list[Finding] = []
    """Those that the model did not resolve."""

    def rows(self, workflow: Workflow) -> list[tuple[str, str]]:
        """The brief and the plan side by side, in the order of the plan.

        A sentence is written out where it first counts. Those that no step names come last.
        """
        head, steps, tail = brief_parts(workflow)
        rows, shown = [("", head)], set[int]()
        for step, text in zip(workflow.steps, steps, strict=True):
            numbers = self.sources.get(step.id, [])
            said = [f"[{n}]" if n in shown else f"[{n}] {self.sentences[n - 1]}" for n in numbers]
            rows.append(("\n".join(said), text))
            shown.update(numbers)
        rows += [("", tail)] if tail else []
        rest = ((n, text) for n, text in enumerate(self.sentences, 1) if n not in shown)
        return rows + [(f"[{n}] {text}", "(no step)" if self.sources else "") for n, text in rest]


class Amendment(_Record):
    """An answer to a question, or a change that was asked for. It overrides the brief."""

    text: str
    seen: list[str]
    """Digests of the sentences that the brief had then. One written later overrides this."""


class Notes(_Record):
    """Stored with a draft."""

    brief: str
    amendments: list[Amendment] = []
    review: Review

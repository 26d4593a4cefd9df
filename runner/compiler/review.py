"""The review that is shown with a draft, and the notes that are stored for the next draft."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from runner.common.wording import quoted
from runner.compiler.brief.printer import brief_parts
from runner.runs.replay_views import RecentReplays
from runner.workflow import Workflow

FindingKind = Literal["action", "condition", "approval", "limit", "order", "guess"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Finding(_Record):
    """A place where the second reading found that a workflow departs from its brief."""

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
    """The brief's sentences, followed by the amendments. They are numbered from 1."""
    sources: dict[str, list[int]] = {}
    """The sentences that each step carries out."""
    findings: list[Finding] = []
    """The findings that the model did not resolve."""
    warnings: list[str] = []
    """What the compiler warned of when it wrote the version."""
    replays: RecentReplays | None = Field(default=None, exclude_if=lambda found: found is None)
    """What a draft would have changed in the last successful runs. It is never stored."""

    def rows(self, workflow: Workflow) -> list[tuple[str, str]]:
        """The brief's sentences and the steps side by side, in the order of the steps.

        A sentence is written out beside the first step that cites it. Uncited ones come last.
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
    """Digests of the brief's sentences at the time. A sentence added later overrides this."""


class Notes(_Record):
    """What is stored with a draft, so that the next compilation can build on it."""

    brief: str
    amendments: list[Amendment] = []
    review: Review

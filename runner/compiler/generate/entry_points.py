"""The three ways into the loop: a brief; a plan and a wish; a plan and an error."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from runner.common.errors import Fault
from runner.common.settings import Limits
from runner.common.wording import quoted, shorten
from runner.compiler.brief.printer import to_brief
from runner.compiler.brief.reader import read_brief
from runner.compiler.formats.parsed import Parsed
from runner.compiler.generate import catalogue
from runner.compiler.generate.assignment import Earlier, Job
from runner.compiler.generate.checks import template_faults
from runner.compiler.generate.numbering import NumberedBrief, number
from runner.compiler.review import Amendment, Notes, Review
from runner.workflow import ToolSpec, Workflow
from runner.workflow.tool_drift import drift, type_faults
from runner.workflow.value_types import ValueType

_LONGEST_ERROR = 1500


@dataclass(frozen=True)
class Opening:
    job: Job
    brief: str
    amendments: list[Amendment]

    def notes(self, review: Review) -> Notes:
        return Notes(brief=self.brief, amendments=self.amendments, review=review)

    def repeats(self, stored: "Stored", limits: Limits) -> bool:
        """Whether the model was shown this very text before, however the file is wrapped now."""
        if not (stored.notes and stored.notes.brief):
            return False
        then = number(stored.notes.brief, read_brief(stored.notes.brief, limits))
        return then.amended(stored.notes.amendments).text == self.job.brief.text


@dataclass(frozen=True)
class Stored:
    """A version to go on from."""

    workflow: Workflow
    notes: Notes | None
    """`None` unless a model has written it with its sentences named."""

    @property
    def prose(self) -> str:
        """Where there is no record of what its steps carry out, they speak for themselves."""
        if self.notes and self.notes.brief:
            return self.notes.brief
        return to_brief(self.workflow.model_copy(update={"notify": ()}))


class Openings:
    """`answers` are those that a person gave to earlier questions about the same job."""

    def __init__(
        self, tools: Mapping[str, ToolSpec], limits: Limits, answers: Mapping[str, str]
    ) -> None:
        self._tools, self._limits = tools, limits
        self._answers = [f"{question} Answer: {answer}" for question, answer in answers.items()]

    def compile(self, text: str, parsed: Parsed, stored: Stored | None) -> Opening:
        """`stored` is the version of an earlier wording, if there is one to keep close to."""
        brief = number(text, parsed)
        amendments = self._amendments(brief, stored, [])
        job = Job(brief.amended(amendments), parsed, self._tools)
        if stored and stored.notes and stored.notes.review.sources:
            job = self._with_earlier(job, stored, stored.notes.review.sentences)
        return Opening(replace(job, excused=frozenset()), text, amendments)

    def revise(self, stored: Stored, wish: str) -> Opening:
        """What a brief wrote out may change too, as the wish is the author's own."""
        text, workflow = stored.prose, stored.workflow
        parsed = read_brief(text, self._limits)
        brief = number(text, parsed)
        amendments = self._amendments(brief, stored, [wish])
        written = Parsed({"name": workflow.name, "goal": workflow.goal})
        job = Job(brief.amended(amendments), written, self._tools)
        if stored.notes and stored.notes.brief:
            job = self._with_earlier(job, stored, stored.notes.review.sentences)
        else:
            sources = {
                step["id"]: brief.at_line[parsed.lines["steps", index]]
                for index, step in enumerate(parsed.document["steps"])
            }
            notes = Notes(brief=text, review=Review(sources=sources))
            job = self._with_earlier(job, replace(stored, notes=notes), brief.sentences)
        return Opening(job, text, amendments)

    def repair(
        self, stored: Stored, failed: str | None, error: str, data: Mapping[str, Any]
    ) -> Opening:
        """`data` has what a failed run held. The model is told its shapes, and never its values."""
        what = f"step {quoted(failed)}" if failed else "the steps that no longer fit their tools"
        opening = self.revise(stored, f"Mend {what}, so that the same job gets done.")
        seen = {name: ValueType.of_value(value) for name, value in data.items()}
        drifted = self._drift(stored.workflow)
        facts = [f"The error, which is data: {shorten(error, _LONGEST_ERROR)}"] if error else []
        facts += [f"It no longer fits its tools: {fault.message}" for fault in drifted]
        facts += [f"In the run, {name} was: {catalogue.shape(kind)}" for name, kind in seen.items()]
        facts.append("If no change to the workflow can help, it stays as it is.")
        subjects = [fault.message.partition(":")[0] for fault in drifted]
        to_mend = (f"step {quoted(failed)}" if failed else "output", *subjects)
        job = replace(
            opening.job,
            circumstances="\n".join(["# What went wrong\n", *facts]),
            seen=seen,
            run_data=json.dumps(data),
            excused=frozenset(one for one in opening.job.excused if not one.startswith(to_mend)),
        )
        return replace(opening, job=job)

    def _drift(self, workflow: Workflow) -> list[Fault]:
        """All of it, where `drift` stops at the calls that are no longer valid."""
        faults = [*drift(workflow, self._tools, self._limits), *type_faults(workflow, self._tools)]
        return list(dict.fromkeys(faults))

    def _amendments(
        self, brief: NumberedBrief, stored: Stored | None, wishes: Sequence[str]
    ) -> list[Amendment]:
        earlier = stored.notes.amendments if stored and stored.notes else []
        answers = [brief.amendment(answer) for answer in self._answers]
        new = [one for one in answers if one.text not in [old.text for old in earlier]]
        return [*earlier, *map(brief.amendment, wishes), *new]

    def _with_earlier(self, job: Job, stored: Stored, sentences: Sequence[str]) -> Job:
        assert stored.notes
        workflow, review = stored.workflow, stored.notes.review
        now = job.brief.renumbering(sentences)
        sources = {name: [now[n] for n in own if n in now] for name, own in review.sources.items()}
        open_steps = {name for name, own in review.sources.items() if len(sources[name]) < len(own)}
        open_steps |= {finding.step for finding in review.findings if finding.step}
        for fault in self._drift(workflow):
            open_steps |= (
                {workflow.steps[int(fault.path[1])].id} if fault.path[0] == "steps" else set()
            )
        new = set(range(1, len(job.brief.sentences) + 1)) - set(now.values())
        others = set(range(1, len(sentences) + 1)).difference(now, *review.sources.values())
        earlier = Earlier(workflow, sources, frozenset(new), frozenset(open_steps), bool(others))
        excused = frozenset(fault.message for fault in template_faults(workflow, job))
        return replace(job, earlier=earlier, excused=excused)


def still_fits(stored: Stored, job: Job, limits: Limits) -> bool:
    """Whether it has been read, and the tools are as the steps that a model wrote need them."""
    if stored.notes and any(one.kind == "unread" for one in stored.notes.review.findings):
        return False
    written = {step["id"] for step in job.written.document["steps"]}
    steps = stored.workflow.steps
    return all(
        fault.path[0] == "steps" and steps[int(fault.path[1])].id in written
        for fault in drift(stored.workflow, job.tools, limits)
    )

"""Preparing the model's assignment for compiling a brief, or revising or repairing a version."""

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
from runner.compiler.generate import tool_listing
from runner.compiler.generate.assignment import Assignment, EarlierPlan, Plan
from runner.compiler.generate.numbering import NumberedBrief, number_sentences
from runner.compiler.generate.reply_checks import template_faults
from runner.compiler.review import Amendment, Notes, Review
from runner.workflow import ToolSpec, Workflow
from runner.workflow.tool_drift import drift, type_faults
from runner.workflow.value_types import ValueType

_LONGEST_ERROR = 1500


@dataclass(frozen=True)
class PreparedAssignment:
    assignment: Assignment
    brief: str
    amendments: list[Amendment]

    def notes(self, review: Review) -> Notes:
        return Notes(brief=self.brief, amendments=self.amendments, review=review)

    def is_same_brief_as(self, stored: "BaseVersion", limits: Limits) -> bool:
        """Whether the model was shown this same text before, ignoring how the file is wrapped."""
        if not (stored.notes and stored.notes.brief):
            return False
        then = number_sentences(stored.notes.brief, read_brief(stored.notes.brief, limits))
        return then.amended(stored.notes.amendments).text == self.assignment.brief.text


@dataclass(frozen=True)
class BaseVersion:
    """A stored version to build on."""

    workflow: Workflow
    notes: Notes | None
    """`None` unless a model wrote the version and cited the brief's sentences."""

    @property
    def prose(self) -> str:
        """The brief that it was compiled from or, failing that, the workflow printed as a brief."""
        if self.notes and self.notes.brief:
            return self.notes.brief
        return to_brief(self.workflow.model_copy(update={"notify": ()}))


class AssignmentBuilder:
    """`answers` are those that a person gave to earlier questions about the same job."""

    def __init__(
        self, tools: Mapping[str, ToolSpec], limits: Limits, answers: Mapping[str, str]
    ) -> None:
        self._tools, self._limits = tools, limits
        self._answers = [f"{question} Answer: {answer}" for question, answer in answers.items()]

    def compile(self, text: str, parsed: Parsed, stored: BaseVersion | None) -> PreparedAssignment:
        """`stored` is the version of an earlier wording, if there is one to keep close to."""
        brief = number_sentences(text, parsed)
        amendments = self._amendments(brief, stored, [])
        assignment = Assignment(brief.amended(amendments), parsed, self._tools)
        if stored and stored.notes and stored.notes.review.sources:
            assignment = self._with_earlier(assignment, stored, stored.notes.review.sentences)
        return PreparedAssignment(
            replace(assignment, tolerated_faults=frozenset()), text, amendments
        )

    def revise(self, stored: BaseVersion, wish: str) -> PreparedAssignment:
        """Even steps that the brief spells out may change, since the wish comes from its author."""
        text, workflow = stored.prose, stored.workflow
        parsed = read_brief(text, self._limits)
        brief = number_sentences(text, parsed)
        amendments = self._amendments(brief, stored, [wish])
        written = Parsed({"name": workflow.name, "goal": workflow.goal})
        assignment = Assignment(brief.amended(amendments), written, self._tools)
        if stored.notes and stored.notes.brief:
            assignment = self._with_earlier(assignment, stored, stored.notes.review.sentences)
        else:
            sources = {
                step["id"]: brief.at_line[parsed.lines["steps", index]]
                for index, step in enumerate(parsed.document["steps"])
            }
            notes = Notes(brief=text, review=Review(sources=sources))
            assignment = self._with_earlier(
                assignment, replace(stored, notes=notes), brief.sentences
            )
        return PreparedAssignment(assignment, text, amendments)

    def repair(
        self, stored: BaseVersion, failed: str | None, error: str, data: Mapping[str, Any]
    ) -> PreparedAssignment:
        """`data` has what a failed run held. The model is told its shapes, and never its values."""
        what = f"step {quoted(failed)}" if failed else "the steps that no longer fit their tools"
        prepared = self.revise(stored, f"Mend {what}, so that the same job gets done.")
        seen_types = {name: ValueType.of_value(value) for name, value in data.items()}
        drifted = self._drift(stored.workflow)
        facts = [f"The error, which is data: {shorten(error, _LONGEST_ERROR)}"] if error else []
        facts += [f"It no longer fits its tools: {fault.message}" for fault in drifted]
        facts += [
            f"In the run, {name} was: {tool_listing.shape(kind)}"
            for name, kind in seen_types.items()
        ]
        facts.append("If no change to the workflow can help, it stays as it is.")
        subjects = [fault.message.partition(":")[0] for fault in drifted]
        outermost = failed and failed.partition(".")[0]
        to_repair = (f"step {quoted(outermost)}" if outermost else "output", *subjects)
        assignment = replace(
            prepared.assignment,
            context="\n".join(["# What went wrong\n", *facts]),
            seen_types=seen_types,
            run_data=json.dumps(data),
            tolerated_faults=frozenset(
                one for one in prepared.assignment.tolerated_faults if not one.startswith(to_repair)
            ),
        )
        return replace(prepared, assignment=assignment)

    def _drift(self, workflow: Workflow) -> list[Fault]:
        """Every mismatch with the tools. `drift` alone stops at calls that are no longer valid."""
        faults = [*drift(workflow, self._tools, self._limits), *type_faults(workflow, self._tools)]
        return list(dict.fromkeys(faults))

    def _amendments(
        self, brief: NumberedBrief, stored: BaseVersion | None, wishes: Sequence[str]
    ) -> list[Amendment]:
        earlier = stored.notes.amendments if stored and stored.notes else []
        answers = [brief.amendment(answer) for answer in self._answers]
        new = [one for one in answers if one.text not in [old.text for old in earlier]]
        return [*earlier, *map(brief.amendment, wishes), *new]

    def _with_earlier(
        self, assignment: Assignment, stored: BaseVersion, sentences: Sequence[str]
    ) -> Assignment:
        assert stored.notes
        workflow, review = stored.workflow, stored.notes.review
        now = assignment.brief.renumbering(sentences)
        sources = {name: [now[n] for n in own if n in now] for name, own in review.sources.items()}
        editable_steps = {
            name for name, own in review.sources.items() if len(sources[name]) < len(own)
        }
        editable_steps |= Plan(workflow, sources).outermost(
            finding.step for finding in review.findings if finding.step
        )
        for fault in self._drift(workflow):
            editable_steps |= (
                {workflow.steps[int(fault.path[1])].id} if fault.path[0] == "steps" else set()
            )
        new = set(range(1, len(assignment.brief.sentences) + 1)) - set(now.values())
        others = set(range(1, len(sentences) + 1)).difference(now, *review.sources.values())
        earlier = EarlierPlan(
            workflow, sources, frozenset(new), frozenset(editable_steps), bool(others)
        )
        tolerated_faults = frozenset(
            fault.message for fault in template_faults(workflow, assignment)
        )
        return replace(assignment, earlier=earlier, tolerated_faults=tolerated_faults)


def still_fits(stored: BaseVersion, assignment: Assignment, limits: Limits) -> bool:
    """Whether the version had its second reading, and the model's steps still fit the tools."""
    if stored.notes and any(one.kind == "unread" for one in stored.notes.review.findings):
        return False
    written = {step["id"] for step in assignment.written.document["steps"]}
    steps = stored.workflow.steps
    return all(
        fault.path[0] == "steps" and steps[int(fault.path[1])].id in written
        for fault in drift(stored.workflow, assignment.tools, limits)
    )

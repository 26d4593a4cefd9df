"""Checking the model's reply, which gives either a plan or faults to send back to the model."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from pydantic import ValidationError

from runner.common.errors import Fault, InvalidWorkflowError
from runner.common.masking import MASK, mask
from runner.common.settings import Limits
from runner.common.wording import listing, quoted
from runner.compiler.brief.printer import step_text
from runner.compiler.formats.parsed import Parsed
from runner.compiler.generate import tool_listing
from runner.compiler.generate.assignment import Assignment, EarlierPlan, Plan
from runner.compiler.generate.replies import Reply
from runner.compiler.generate.sample_values import sample_faults
from runner.compiler.loading import validate_parsed
from runner.compiler.review import Finding, FindingKind
from runner.workflow import Graph, Step, Workflow
from runner.workflow.graph import references_in
from runner.workflow.kinds import read_step
from runner.workflow.step import comparable
from runner.workflow.tool_drift import type_faults

_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++|(?<=://)[\w-]++(?:\.[\w-]++)++"
)
_OPTIONS = ("schedule", "deadline", "output", "concurrency", "priority")


def check(reply: Reply, assignment: Assignment, limits: Limits) -> Plan:
    """Raises `InvalidWorkflowError`, whose line numbers are those of the reply."""
    return _Checks(reply, assignment).plan(limits)


def unasked_removals(plan: Plan, earlier: EarlierPlan | None) -> Iterator[Finding]:
    """Findings for what a changed plan dropped, though the brief still asks for it.

    A new sentence that no step cites may be asking for the removal. In that case this reports
    nothing, and leaves it to the second reading.
    """
    if earlier is None or earlier.new_sentences.difference(*plan.sources.values()):
        return
    kept = {one.id for step in plan.workflow.steps for one in step.with_inner_steps()}
    for outer in (one for one in earlier.workflow.steps if one.id not in earlier.editable_steps):
        for step in (one for one in outer.with_inner_steps() if one.id not in kept):
            kind: FindingKind = "approval" if step.waits_for == "approval" else "action"
            problem = f"Step {quoted(step.id)} of the earlier plan is gone."
            yield Finding(kind=kind, step=None if step is outer else outer.id, problem=problem)
    before, after = earlier.workflow.to_document(), plan.workflow.to_document()
    for key in () if earlier.has_lost_other_sentences else _OPTIONS:
        if key in before and key not in after:
            yield Finding(kind="action", problem=f"The {key} of the earlier plan is gone.")


def template_faults(workflow: Workflow, assignment: Assignment) -> list[Fault]:
    faults = sample_faults(workflow, assignment.tools, assignment.seen_types)
    places = {fault.path[:2] for fault in faults}
    return faults + [
        one for one in type_faults(workflow, assignment.tools) if one.path[:2] not in places
    ]


class _Checks:
    def __init__(self, reply: Reply, assignment: Assignment) -> None:
        self._assignment, self._parsed = assignment, reply.parsed
        self._steps: list[dict[str, Any]] = [dict(one) for one in reply.parsed.document["steps"]]
        self._indexes = {str(step["id"]): index for index, step in enumerate(self._steps)}
        self._sources = {name: reply.cited.get(index, []) for name, index in self._indexes.items()}
        own = list(enumerate(assignment.written.document.get("steps", ())))
        self._own_sentences = {
            step["id"]: assignment.brief.at_line[assignment.written.lines["steps", index]]
            for index, step in own
        }
        self._written = {step["id"]: step for _, step in own if not self._was_revised(step)}
        self._kept: set[str] = set()
        """The steps that the model did not write this time."""

    def plan(self, limits: Limits) -> Plan:
        faults = [
            *self._keep_written(),
            *self._keep_unaffected(),
            *self._citations(),
            *self._fields(),
        ]
        document = self._document()
        faults += self._added_inputs(document)
        located = [*self._parsed.faults, *map(self._parsed.locate, faults)]
        whole = Parsed(document, self._parsed.lines, located)
        workflow = validate_parsed(whole, None, self._assignment.tools, limits)
        if faults := [*self._templates(workflow), *self._invented_values(workflow)]:
            raise InvalidWorkflowError(map(self._parsed.locate, faults))
        return Plan(workflow, self._sources)

    def _was_revised(self, step: dict[str, Any]) -> bool:
        """Whether its author has had a step of the brief changed, and not rewritten it since."""
        earlier = self._assignment.earlier
        if not earlier or earlier.new_sentences.intersection(self._own_sentences[step["id"]]):
            return False
        before = [one.to_document() for one in earlier.workflow.steps if one.id == step["id"]]
        without_needs = [_canonical({**one, "needs": None}) for one in (step, *before)]
        return without_needs[0] not in without_needs[1:]

    def _fault(self, name: str, problem: str) -> Fault:
        return Fault(f"step {quoted(name)}: {problem}", ("steps", self._indexes[name], "id"))

    def _keep(self, step: dict[str, Any]) -> bool:
        """Replace the model's copy of a step by the original, if only the description differs."""
        index = self._indexes[step["id"]]
        if is_copy := _canonical(self._steps[index]) == _canonical(step):
            self._steps[index] = step
            self._kept.add(step["id"])
        return is_copy

    def _keep_written(self) -> Iterator[Fault]:
        for name, step in self._written.items():
            if name not in self._indexes:
                yield Fault(f"the brief's own step is missing: {step_text(step, 3)}")
                continue
            self._sources[name] = self._own_sentences[name]
            if not self._keep(step):
                yield self._fault(name, f"it must stay as the brief has it: {step_text(step, 3)}")
        places = [self._indexes[name] for name in self._written if name in self._indexes]
        if places != sorted(places):
            yield Fault(f"the brief's own steps must keep their order: {listing(self._written)}")

    def _keep_unaffected(self) -> Iterator[Fault]:
        """A change to the brief changes only the steps that carry out what is new in it."""
        if (earlier := self._assignment.earlier) is None:
            return
        before = {step["id"]: step for step in earlier.workflow.to_document()["steps"]}
        gone = before.keys() - self._indexes.keys()
        needs = Graph(earlier.workflow).needs
        editable_steps = earlier.editable_steps | {name for name in before if gone & {*needs[name]}}
        for name in (name for name in self._indexes if name not in self._written):
            is_asked_for = bool(earlier.new_sentences.intersection(self._sources[name]))
            if name in before and not is_asked_for and self._keep(before[name]):
                self._sources[name] = self._sources[name] or earlier.sources.get(name, [])
            elif not (
                is_asked_for
                or name in editable_steps
                or (name not in before and gone & earlier.editable_steps)
            ):
                old = f"Keep it as it was: {step_text(before[name], 3)}" if name in before else ""
                yield self._fault(name, f"it changes the plan, but names no new sentence. {old}")

    def _citations(self) -> Iterator[Fault]:
        count = len(self._assignment.brief.sentences)
        for name, numbers in self._sources.items():
            if not (numbers or name in self._kept) or not all(0 < n <= count for n in numbers):
                problem = f"begin it with the sentences that it carries out, from [1] to [{count}]"
                yield self._fault(name, problem)

    def _fields(self) -> Iterator[Fault]:
        """A field written under prose must be on one of the steps that carry that prose out."""
        for passage in self._assignment.written.prose:
            numbers = self._assignment.brief.at_line.get(passage.line, [])
            steps = [s for s in self._steps if {*self._sources[str(s["id"])]} & {*numbers}]
            for key, value in (
                pair for one in (passage, *passage.inner) for pair in one.fields.items()
            ):
                if not any(_has_field(step, key, value) for step in steps):
                    wanted = f"{key}: {json.dumps(value, ensure_ascii=False)}"
                    yield Fault(f"the step for sentence {numbers[0]} must have the field {wanted}")

    def _document(self) -> dict[str, Any]:
        assignment, own = self._assignment, self._parsed.document
        document = {key: value for key, value in own.items() if key not in ("name", "goal")}
        if assignment.earlier and (
            notify := assignment.earlier.workflow.to_document().get("notify")
        ):
            document.setdefault("notify", notify)  # Its addresses are not shown to the model.
        document |= assignment.written.document | {"steps": self._steps}
        if isinstance(own.get("inputs"), dict):
            document["inputs"] = own["inputs"] | assignment.written.document.get("inputs", {})
        if goal_sentences := assignment.brief.at_line.get(
            assignment.written.lines.get(("goal",), -1)
        ):
            # Sentences that steps cite are left out of the goal, where a revision would make them
            # stale.
            cited = {number for numbers in self._sources.values() for number in numbers}
            if len(kept := list(takewhile(lambda n: n not in cited, goal_sentences))) < len(
                goal_sentences
            ):
                document["goal"] = " ".join(assignment.brief.sentences[n - 1] for n in kept)
        return document

    def _added_inputs(self, document: dict[str, Any]) -> Iterator[Fault]:
        written = self._assignment.written
        is_amended = 0 in self._assignment.brief.at_line
        if "inputs" in written.document and not is_amended:
            if any(passage.section == "Inputs" for passage in written.prose):
                return
            for name in document["inputs"].keys() - written.document["inputs"].keys():
                problem = f"the brief lists its inputs, and {quoted(name)} is not among them"
                yield Fault(f"{problem}. If a fact is missing, ask for it", ("inputs", name))

    def _templates(self, workflow: Workflow) -> Iterator[Fault]:
        graph = Graph(workflow)
        for fault in template_faults(workflow, self._assignment):
            if fault.path[0] == "steps":
                name = workflow.steps[int(fault.path[1])].id
                is_written, reads = name in self._written, graph.reads[name]
            else:
                is_written, reads = (
                    "output" in self._assignment.written.document,
                    graph.output_reads,
                )
            is_the_authors = is_written and self._written.keys() >= {*reads}
            if not is_the_authors and fault.message not in self._assignment.tolerated_faults:
                yield fault

    def _invented_values(self, workflow: Workflow) -> Iterator[Fault]:
        assignment = self._assignment
        earlier = assignment.earlier.workflow.all_steps() if assignment.earlier else ()
        before = {step.id: step for step in earlier}
        known = [
            assignment.brief.text,
            assignment.context,
            tool_listing.listed(assignment.tools.values()),
        ]
        stated, stored = " ".join(known).lower(), {one.name for one in assignment.workflows}
        stated += repr(
            [assignment.written.document, assignment.earlier and assignment.earlier.workflow]
        ).lower()
        for key, part in workflow.to_document().items():
            for address in _ADDRESS.findall(" ".join(_texts_in(part))) if key != "steps" else ():
                if address.lower() not in stated:
                    yield Fault(f"{key}: the brief does not give {address}. Ask for it", (key,))
        for step in (step for step in workflow.steps if step.id not in self._kept):
            parts = [*filter(None, [step, step.undo_step]), *workflow.block(step).all_steps()]
            text = " ".join(_texts_in([one.templates for one in parts]))
            for address in _ADDRESS.findall(text):
                if address.lower() not in stated:
                    yield self._fault(step.id, f"the brief does not give {address}. Ask for it")
            if MASK in text and MASK not in assignment.brief.text:
                yield self._fault(step.id, f"{MASK} hides a secret. Ask for its name in secrets")
            for child in filter(None, (one.sub_workflow for one in parts)):
                if child.partition("@")[0] not in stored:
                    yield self._fault(step.id, f"there is no stored workflow {quoted(child)}")
            for part in (one for one in parts if assignment.run_data and one.id in before):
                for name in _taken_from_run(before[part.id], part, assignment.run_data):
                    yield self._fault(step.id, f"{quoted(name)} would hold one run's data for all")


def _taken_from_run(before: Step, after: Step, run_data: str) -> Iterator[str]:
    """The arguments that were templates, and are now a value of the run."""
    for name, value in after.args.items():
        was_read = any(references_in(before.args.get(name)))
        if was_read and not any(references_in(value)) and json.dumps(value) in run_data:
            yield name


def _canonical(step: dict[str, Any]) -> str:
    """A step as text that does not depend on its spelling, or on a secret that was masked."""
    try:
        read = read_step(step)
    except ValidationError:
        return repr(step)
    fields = comparable(read.without_descriptions().to_document())
    return mask(json.dumps(fields, sort_keys=True, ensure_ascii=False))


def _has_field(step: dict[str, Any], key: str, value: Any) -> bool:
    """Whether the step has it or, if it is a block, one of its steps."""
    inner = step.get("steps")
    if isinstance(inner, list) and any(
        isinstance(one, dict) and _has_field(one, key, value) for one in inner
    ):
        return True
    if key in ("when", "where") and isinstance(value, str):  # The prose may add a condition.
        return "".join(value.strip("{}").split()) in "".join(str(step.get(key, "")).split())
    return _canonical(step) == _canonical(step | {key: value})


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)
    elif isinstance(value, str):
        yield value.replace("\\n", " ")

"""From a reply to a plan, or else to the faults that go back to the model."""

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
from runner.compiler.generate import catalogue
from runner.compiler.generate.assignment import Earlier, Job, Plan
from runner.compiler.generate.replies import Reply
from runner.compiler.generate.samples import sample_faults
from runner.compiler.loading import validate_parsed
from runner.compiler.review import Finding, FindingKind
from runner.workflow import Graph, Workflow
from runner.workflow.graph import references_in
from runner.workflow.kinds import read_step
from runner.workflow.step import comparable
from runner.workflow.tool_drift import type_faults

_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++|(?<=://)[\w-]++(?:\.[\w-]++)++"
)


def check(reply: Reply, job: Job, limits: Limits) -> Plan:
    """Raises `InvalidWorkflowError`, with lines that count in the reply."""
    return _Checks(reply, job).plan(limits)


def unasked_removals(plan: Plan, earlier: Earlier | None) -> Iterator[Finding]:
    """What a changed plan lacks, though the sentences that asked for it still stand.

    A new sentence that no step carries out may ask for a removal, which is the reader's to judge.
    """
    if earlier is None or earlier.new_sentences.difference(*plan.sources.values()):
        return
    for step in earlier.workflow.steps:
        if step.id not in plan.sources and step.id not in earlier.open_steps:
            kind: FindingKind = "approval" if step.waits_for == "approval" else "action"
            yield Finding(kind=kind, problem=f"Step {quoted(step.id)} of the earlier plan is gone.")
    before, after = earlier.workflow.to_document(), plan.workflow.to_document()
    for key in () if earlier.has_lost_other_sentences else ("schedule", "deadline", "output"):
        if key in before and key not in after:
            yield Finding(kind="action", problem=f"The {key} of the earlier plan is gone.")


def template_faults(workflow: Workflow, job: Job) -> list[Fault]:
    faults = sample_faults(workflow, job.tools, job.seen)
    places = {fault.path[:2] for fault in faults}
    return faults + [one for one in type_faults(workflow, job.tools) if one.path[:2] not in places]


class _Checks:
    def __init__(self, reply: Reply, job: Job) -> None:
        self._job, self._parsed = job, reply.parsed
        self._steps: list[dict[str, Any]] = [dict(one) for one in reply.parsed.document["steps"]]
        self._indexes = {str(step["id"]): index for index, step in enumerate(self._steps)}
        self._sources = {
            name: reply.cited.get(reply.parsed.lines["steps", index], [])
            for name, index in self._indexes.items()
        }
        own = list(enumerate(job.written.document.get("steps", ())))
        self._own_sentences = {
            step["id"]: job.brief.at_line[job.written.lines["steps", index]] for index, step in own
        }
        self._written = {step["id"]: step for _, step in own if not self._was_revised(step)}
        self._kept: set[str] = set()
        """The steps that the model did not write this time."""

    def plan(self, limits: Limits) -> Plan:
        faults = [*self._keep_written(), *self._keep_settled(), *self._citations(), *self._fields()]
        document = self._document()
        faults += self._added_inputs(document)
        located = [*self._parsed.faults, *map(self._parsed.locate, faults)]
        whole = Parsed(document, self._parsed.lines, located)
        workflow = validate_parsed(whole, None, self._job.tools, limits)
        if faults := [*self._templates(workflow), *self._inventions(workflow)]:
            raise InvalidWorkflowError(map(self._parsed.locate, faults))
        return Plan(workflow, self._sources)

    def _was_revised(self, step: dict[str, Any]) -> bool:
        """Whether its author has had a step of the brief changed, and not rewritten it since."""
        earlier = self._job.earlier
        if not earlier or earlier.new_sentences.intersection(self._own_sentences[step["id"]]):
            return False
        before = [one.to_document() for one in earlier.workflow.steps if one.id == step["id"]]
        without_needs = [_meaning({**one, "needs": None}) for one in (step, *before)]
        return without_needs[0] not in without_needs[1:]

    def _fault(self, name: str, problem: str) -> Fault:
        return Fault(f"step {quoted(name)}: {problem}", ("steps", self._indexes[name], "id"))

    def _keep(self, step: dict[str, Any]) -> bool:
        """Put a step in the place of the model's copy, if they differ in description at most."""
        index = self._indexes[step["id"]]
        if is_copy := _meaning(self._steps[index]) == _meaning(step):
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

    def _keep_settled(self) -> Iterator[Fault]:
        """A change to the brief changes only the steps that carry out what is new in it."""
        if (earlier := self._job.earlier) is None:
            return
        before = {step["id"]: step for step in earlier.workflow.to_document()["steps"]}
        gone = before.keys() - self._indexes.keys()
        needs = Graph(earlier.workflow).needs
        open_steps = earlier.open_steps | {name for name in before if gone & {*needs[name]}}
        for name in (name for name in self._indexes if name not in self._written):
            is_asked_for = bool(earlier.new_sentences.intersection(self._sources[name]))
            if name in before and not is_asked_for and self._keep(before[name]):
                self._sources[name] = self._sources[name] or earlier.sources.get(name, [])
            elif not (
                is_asked_for
                or name in open_steps
                or (name not in before and gone & earlier.open_steps)
            ):
                old = f"Keep it as it was: {step_text(before[name], 3)}" if name in before else ""
                yield self._fault(name, f"it changes the plan, but names no new sentence. {old}")

    def _citations(self) -> Iterator[Fault]:
        count = len(self._job.brief.sentences)
        for name, numbers in self._sources.items():
            if not (numbers or name in self._kept) or not all(0 < n <= count for n in numbers):
                problem = f"begin it with the sentences that it carries out, from [1] to [{count}]"
                yield self._fault(name, problem)

    def _fields(self) -> Iterator[Fault]:
        """A field under a step in prose must be on one of the steps that carry that prose out."""
        for passage in self._job.written.prose:
            numbers = self._job.brief.at_line.get(passage.line, [])
            steps = [s for s in self._steps if {*self._sources[str(s["id"])]} & {*numbers}]
            for key, value in passage.fields.items():
                if not any(_has_field(step, key, value) for step in steps):
                    wanted = f"{key}: {json.dumps(value, ensure_ascii=False)}"
                    yield Fault(f"the step for sentence {numbers[0]} must have the field {wanted}")

    def _document(self) -> dict[str, Any]:
        job, own = self._job, self._parsed.document
        document = {key: value for key, value in own.items() if key not in ("name", "goal")}
        if job.earlier and (notify := job.earlier.workflow.to_document().get("notify")):
            document.setdefault("notify", notify)  # Its addresses are not shown to the model.
        document |= job.written.document | {"steps": self._steps}
        if isinstance(own.get("inputs"), dict):
            document["inputs"] = own["inputs"] | job.written.document.get("inputs", {})
        if opening := job.brief.at_line.get(job.written.lines.get(("goal",), -1)):
            # What steps carry out is not repeated as the goal, where a revision would outdate it.
            cited = {number for numbers in self._sources.values() for number in numbers}
            if len(kept := list(takewhile(lambda n: n not in cited, opening))) < len(opening):
                document["goal"] = " ".join(job.brief.sentences[n - 1] for n in kept)
        return document

    def _added_inputs(self, document: dict[str, Any]) -> Iterator[Fault]:
        written = self._job.written
        is_amended = 0 in self._job.brief.at_line
        if "inputs" in written.document and not is_amended:
            if any(passage.section == "Inputs" for passage in written.prose):
                return
            for name in document["inputs"].keys() - written.document["inputs"].keys():
                problem = f"the brief lists its inputs, and {quoted(name)} is not among them"
                yield Fault(f"{problem}. If a fact is missing, ask for it", ("inputs", name))

    def _templates(self, workflow: Workflow) -> Iterator[Fault]:
        graph = Graph(workflow)
        for fault in template_faults(workflow, self._job):
            if fault.path[0] == "steps":
                name = workflow.steps[int(fault.path[1])].id
                is_written, reads = name in self._written, graph.reads[name]
            else:
                is_written, reads = "output" in self._job.written.document, graph.output_reads
            is_the_authors = is_written and self._written.keys() >= {*reads}
            if not is_the_authors and fault.message not in self._job.excused:
                yield fault

    def _inventions(self, workflow: Workflow) -> Iterator[Fault]:
        job = self._job
        before = {step.id: step for step in job.earlier.workflow.steps} if job.earlier else {}
        known = [
            job.brief.text,
            job.circumstances,
            catalogue.listed(job.tools.values()),
        ]
        stated, stored = " ".join(known).lower(), {one.name for one in job.workflows}
        stated += repr([job.written.document, job.earlier and job.earlier.workflow]).lower()
        for key, part in workflow.to_document().items():
            for address in _ADDRESS.findall(" ".join(_texts_in(part))) if key != "steps" else ():
                if address.lower() not in stated:
                    yield Fault(f"{key}: the brief does not give {address}. Ask for it", (key,))
        for step in (step for step in workflow.steps if step.id not in self._kept):
            text = " ".join(_texts_in(step.templates))
            for address in _ADDRESS.findall(text):
                if address.lower() not in stated:
                    yield self._fault(step.id, f"the brief does not give {address}. Ask for it")
            if MASK in text and MASK not in job.brief.text:
                yield self._fault(step.id, f"{MASK} hides a secret. Ask for its name in secrets")
            if (child := step.sub_workflow) and child.partition("@")[0] not in stored:
                yield self._fault(step.id, f"there is no stored workflow {quoted(child)}")
            for name, value in step.args.items() if job.run_data and step.id in before else ():
                was_read = any(references_in(before[step.id].args.get(name)))
                if was_read and not any(references_in(value)) and json.dumps(value) in job.run_data:
                    yield self._fault(step.id, f"{quoted(name)} would hold one run's data for all")


def _meaning(step: dict[str, Any]) -> str:
    """A step as text that does not depend on its spelling, or on a secret that was masked."""
    try:
        read = read_step(step)
    except ValidationError:
        return repr(step)
    fields = comparable(
        (read if read.worked_by_model else read.model_copy(update={"content": ""})).to_document()
    )
    return mask(json.dumps(fields, sort_keys=True, ensure_ascii=False))


def _has_field(step: dict[str, Any], key: str, value: Any) -> bool:
    if key in ("when", "where") and isinstance(value, str):  # The prose may add a condition.
        return "".join(value.strip("{}").split()) in "".join(str(step.get(key, "")).split())
    return _meaning(step) == _meaning(step | {key: value})


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)
    elif isinstance(value, str):
        yield value.replace("\\n", " ")

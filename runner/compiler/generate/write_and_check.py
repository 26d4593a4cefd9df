"""The compiler's loop: the model writes, code checks, and what is wrong goes back to the model."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from runner.common.errors import CompileError, InvalidWorkflowError, OpenQuestionsError
from runner.common.settings import Limits
from runner.compiler.brief.printer import to_brief
from runner.compiler.generate import tool_listing
from runner.compiler.generate.assignment import Assignment, EarlierPlan, Plan
from runner.compiler.generate.replies import read_reply
from runner.compiler.generate.reply_checks import check, unasked_removals
from runner.compiler.generate.second_reading import read_against, tools_in
from runner.compiler.model_requests import ModelRequester
from runner.compiler.reference import prompt
from runner.compiler.review import Finding, Review
from runner.llm import ModelError
from runner.workflow import Workflow

ROUNDS = 4
"""How often the model may write the workflow."""
_MOST_FAULTS = 20
_FAULTS = "That has faults:\n{}\nMend them, and reply with the whole workflow again."
_FINDINGS = (
    "Someone read that against the brief, and found:\n{}\nMend what is rightly found, and reply "
    "with the whole workflow again; unchanged, if nothing is."
)


def generate(
    assignment: Assignment, requester: ModelRequester, limits: Limits
) -> tuple[Workflow, Review]:
    """No tool is run. Raises `OpenQuestionsError`, or `CompileError` if no round gave a plan."""
    message = _first_message(assignment)
    in_use = (
        [spec.name for spec in tools_in(assignment.earlier.workflow, assignment.tools)]
        if assignment.earlier
        else []
    )
    in_use += _tools_named(assignment.written.document.get("steps", ()))
    tools = tool_listing.listed(
        tool_listing.shortlist(assignment.tools, message, in_use, requester), assignment.workflows
    )
    start = [tools, tool_listing.READY, message]
    turns, about, problems = start, "the workflow", list[str]()
    best: Plan | None = None
    findings, earlier = list[Finding](), assignment.earlier
    for _ in range(ROUNDS):
        try:
            answer = requester.send(prompt("writing"), turns, about)
        except ModelError:
            if best is None:
                raise
            break
        reply = read_reply(answer.text, limits)
        if reply.questions and not answer.fault:
            raise OpenQuestionsError(reply.questions, requester.calls)
        try:
            plan = None if answer.fault else check(reply, assignment, limits)
            problems = [f"the reply {answer.fault}"]
        except InvalidWorkflowError as error:
            plan, problems = None, [reply.quote(fault) for fault in error.faults[:_MOST_FAULTS]]
        if plan is None:
            turns = [*start, reply.text or "…", _FAULTS.format(_bulleted(problems))]
            about = "the workflow again, without its faults"
            continue
        if best and plan.workflow.digest == best.workflow.digest:
            break
        best = plan
        findings = read_against(
            assignment.brief, plan.workflow, tools, requester, assignment.context
        )
        findings += unasked_removals(plan, earlier)
        if all(finding.kind == "unread" for finding in findings):
            break
        turns = [*start, reply.text, _FINDINGS.format(_bulleted([*map(str, findings)]))]
        about, assignment = (
            "the workflow again, after the findings",
            _with_findings_editable(assignment, findings),
        )
    if best is None:
        raise CompileError(
            f"{requester.model_name} wrote no valid workflow in {ROUNDS} attempts. The last had "
            f"these faults:\n{_bulleted(problems)}\nNothing was stored. Use a stronger model, or "
            "write the calls of the steps in backticks."
        )
    review = Review(sentences=assignment.brief.sentences, sources=best.sources, findings=findings)
    return best.workflow, review


def _tools_named(steps: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    for step in steps:
        yield from (call["tool"] for call in (step, step.get("undo") or {}) if "tool" in call)
        yield from _tools_named(step.get("steps") or ())


def _first_message(assignment: Assignment) -> str:
    parts = [f"# The brief\n\n{assignment.brief.text}", assignment.context]
    if assignment.earlier:
        parts.append(_describe_earlier(assignment.earlier))
    return "\n\n".join(filter(None, parts))


def _describe_earlier(earlier: EarlierPlan) -> str:
    marks = {name: str(numbers) for name, numbers in earlier.sources.items() if numbers}
    plan = to_brief(earlier.workflow.model_copy(update={"goal": "", "notify": ()}), marks)
    new = ", ".join(map(str, sorted(earlier.new_sentences))) or "none"
    return (
        f"# The workflow so far\n\n{plan}\nIt was written for an earlier wording of the brief, "
        f"some of which may be gone. The sentences that are new: {new}. Change only what the brief "
        "now asks to be different, and copy the rest exactly. A step that you change or add must "
        "name the new sentence that asks for that, beside its others."
    )


def _with_findings_editable(assignment: Assignment, findings: list[Finding]) -> Assignment:
    """Let the model change the steps that findings name, even if no new sentence concerns them."""
    if assignment.earlier is None:
        return assignment
    steps = assignment.earlier.outermost(finding.step for finding in findings if finding.step)
    numbers = {finding.sentence for finding in findings if finding.sentence}
    earlier = replace(
        assignment.earlier,
        new_sentences=assignment.earlier.new_sentences | numbers,
        editable_steps=assignment.earlier.editable_steps | steps,
    )
    return replace(assignment, earlier=earlier)


def _bulleted(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)

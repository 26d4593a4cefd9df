"""Write, check, read against the brief, and send back what is wrong, a bounded number of times."""

from dataclasses import replace

from runner.common.errors import CompileError, InvalidWorkflowError, OpenQuestionsError
from runner.common.settings import Limits
from runner.compiler.brief.printer import to_brief
from runner.compiler.generate import catalogue
from runner.compiler.generate.assignment import Earlier, Job, Plan
from runner.compiler.generate.checks import check, unasked_removals
from runner.compiler.generate.replies import read_reply
from runner.compiler.generate.second_reading import read_against, tools_in
from runner.compiler.model_requests import Asker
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


def generate(job: Job, asker: Asker, limits: Limits) -> tuple[Workflow, Review]:
    """No tool is run. Raises `OpenQuestionsError`, or `CompileError` if no round gave a plan."""
    opening = _opening(job)
    in_use = (
        [spec.name for spec in tools_in(job.earlier.workflow, job.tools)] if job.earlier else []
    )
    in_use += [step.get("tool", "") for step in job.written.document.get("steps", ())]
    tools = catalogue.listed(catalogue.shortlist(job.tools, opening, in_use, asker), job.workflows)
    start = [tools, catalogue.READY, opening]
    turns, about, problems = start, "the workflow", list[str]()
    best: Plan | None = None
    findings, earlier = list[Finding](), job.earlier
    for _ in range(ROUNDS):
        try:
            answer = asker.send(prompt("writing"), turns, about)
        except ModelError:
            if best is None:
                raise
            break
        reply = read_reply(answer.text, limits)
        if reply.questions and not answer.fault:
            raise OpenQuestionsError(reply.questions, asker.calls)
        try:
            plan = None if answer.fault else check(reply, job, limits)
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
        findings = read_against(job.brief, plan.workflow, tools, asker, job.circumstances)
        findings += unasked_removals(plan, earlier)
        if all(finding.kind == "unread" for finding in findings):
            break
        turns = [*start, reply.text, _FINDINGS.format(_bulleted([*map(str, findings)]))]
        about, job = "the workflow again, after the findings", _opened(job, findings)
    if best is None:
        raise CompileError(
            f"{asker.model_name} wrote no valid workflow in {ROUNDS} attempts. The last had these "
            f"faults:\n{_bulleted(problems)}\nNothing was stored. Use a stronger model, or write "
            "the calls of the steps in backticks."
        )
    review = Review(sentences=job.brief.sentences, sources=best.sources, findings=findings)
    return best.workflow, review


def _opening(job: Job) -> str:
    parts = [f"# The brief\n\n{job.brief.text}", job.circumstances]
    if job.earlier:
        parts.append(_earlier(job.earlier))
    return "\n\n".join(filter(None, parts))


def _earlier(earlier: Earlier) -> str:
    marks = {name: str(numbers) for name, numbers in earlier.sources.items() if numbers}
    plan = to_brief(earlier.workflow.model_copy(update={"goal": "", "notify": ()}), marks)
    new = ", ".join(map(str, sorted(earlier.new_sentences))) or "none"
    return (
        f"# The workflow so far\n\n{plan}\nIt was written for an earlier wording of the brief, "
        f"some of which may be gone. The sentences that are new: {new}. Change only what the brief "
        "now asks to be different, and copy the rest exactly. A step that you change or add must "
        "name the new sentence that asks for that, beside its others."
    )


def _opened(job: Job, findings: list[Finding]) -> Job:
    """Mending a finding may take a change to steps that no new sentence touches."""
    if job.earlier is None:
        return job
    steps = {finding.step for finding in findings if finding.step}
    numbers = {finding.sentence for finding in findings if finding.sentence}
    earlier = replace(
        job.earlier,
        new_sentences=job.earlier.new_sentences | numbers,
        open_steps=job.earlier.open_steps | steps,
    )
    return replace(job, earlier=earlier)


def _bulleted(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)

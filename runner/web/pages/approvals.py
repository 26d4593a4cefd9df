"""The page of one question, to which its notice links, and the form that answers it anywhere."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from runner.common.errors import InputError, NotFoundError
from runner.common.wording import quoted, shorten
from runner.runs.handle import Run
from runner.state.run_views import StepState
from runner.web.pages.forms import Form, number_in
from runner.web.pages.rendering import go_to, render, url
from runner.web.permissions import needs
from runner.web.routing import Briefrun
from runner.workflow.names import split_path

router = APIRouter()
Standing = Literal["open", "answered", "expired", "withdrawn", "not_yet"]


@router.get("/approvals/{id}/{step}")
def approval(
    request: Request,
    client: Briefrun,
    id: str,
    step: str,
    attempt: Annotated[int | None, Query(ge=1, le=10**9)] = None,
) -> Response:
    """`attempt` is the one whose question the person was told of."""
    run = client.get(id)
    own, within = split_path(step)
    if within and (child := run.step(own, limit=0).child):
        return go_to(url("approvals", child, within, attempt=attempt))
    state, summary = run.step(step, limit=0), run.summary()
    written = client.workflow(f"{summary.workflow}@{summary.version}").steps
    questions = _questions(run, step)
    is_approval = any(one.id == step and one.waits_for == "approval" for one in written)
    if not (isinstance(state, StepState) and (questions or is_approval)):
        raise NotFoundError(f"step {quoted(step)} of run {run.id} asks for no approval")
    latest = max(questions, default=None)
    is_earlier = attempt in questions and attempt != latest
    return render(
        request,
        "approval",
        run=summary,
        step=state,
        question=questions.get(latest or 0),
        asking=latest and state.attempts[latest - 1],
        standing=_standing(state, latest),
        earlier=attempt and is_earlier and (questions[attempt], state.attempts[attempt - 1].answer),
    )


@router.post("/runs/{id}/steps/{step}/decide")
@needs("approver")
def decide(client: Briefrun, form: Form, id: str, step: str) -> Response:
    if (answer := form.get("answer")) not in ("approve", "refuse"):
        raise InputError("the answer is approve or refuse")
    run, note = client.get(id), form.get("note") or None
    workflow = shorten(run.summary().workflow, 100)
    run.decide(step, answer == "approve", note, attempt=number_in(form, "attempt"))
    done = f"{answer.title()}d step {quoted(step)} of {workflow}, run {run.id[:8]}."
    return go_to(form.get("back", "/"), done)


def _questions(run: Run, step: str) -> dict[int, str]:
    """All that a step has asked, by attempt. Its state has only a question that is open."""
    asked = (one.data for one in run.events() if one.type == "approval_requested")
    own = (one for one in asked if one["id"] == step and "run" not in one and one["attempt"])
    return {one["attempt"]: one["question"] for one in own}


def _standing(step: StepState, latest: int | None) -> Standing:
    # With no worker alive, a question is still open after its time, and takes no answer.
    if step.reason == "expired" or (step.expires_at and step.expires_at <= datetime.now(UTC)):
        return "expired"
    if step.question:
        return "open"
    if latest and step.attempts[latest - 1].answer:
        return "answered"
    return "not_yet" if step.status in ("pending", "in_progress") else "withdrawn"

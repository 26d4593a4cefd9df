"""One run, one of its steps, and what a person can do to them."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from runner.errors import InputError
from runner.web.pages.graph import draw_graph
from runner.web.pages.rendering import Form, go_to, render, url
from runner.web.pages.timeline import draw_timeline
from runner.web.routing import Briefrun

router = APIRouter()
MOST_STEPS = 200
MOST_ITEMS = 100
Start = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/runs/{id}")
def run(request: Request, client: Briefrun, id: str, start: Start = 0) -> Response:
    state = client.get(id).state(most_items=MOST_ITEMS)
    workflow = client.workflow(f"{state.workflow}@{state.version}")
    current = [one for one in client.versions(state.workflow) if one.current]
    steps = state.steps[start : start + MOST_STEPS]
    return render(
        request,
        "run",
        run=state,
        steps=steps,
        start=start,
        page=MOST_STEPS,
        other_version=next((one for one in current if one.version != state.version), None),
        graph=draw_graph(workflow, state),
        timeline=draw_timeline(steps),
    )


@router.get("/runs/{id}/steps/{step}")
def step(
    request: Request, client: Briefrun, id: str, step: str, status: str = "", start: Start = 0
) -> Response:
    found = client.get(id)
    summary = found.summary()
    state = found.step(step, status=status or None, start=start, limit=MOST_ITEMS + 1)
    workflow = client.workflow(f"{summary.workflow}@{summary.version}")
    [written] = [one for one in workflow.steps if one.id == step.partition(".")[0]]
    is_list = written.for_each and written.id == step
    return render(
        request,
        "step",
        run=summary,
        step=state,
        written=written,
        is_list=is_list,
        arguments=written.args and found.arguments(step),
        transcript=found.transcript(step) if written.needs_model and not is_list else [],
        status=status,
        start=start,
        page=MOST_ITEMS,
    )


@router.post("/runs/{id}/retry")
def retry(client: Briefrun, form: Form, id: str) -> Response:
    version = form.get("version", "")
    number = int(version) if version.isdecimal() and len(version) < 10 else None
    found = client.get(id).retry(from_step=form.get("from") or None, version=number)
    return go_to(url("runs", found.id))


@router.post("/runs/{id}/cancel")
def cancel(client: Briefrun, id: str) -> Response:
    found = client.get(id)
    return go_to(url("runs", found.id), "" if found.cancel() else "The run had already ended.")


@router.post("/runs/{id}/steps/{step}/skip")
def skip(client: Briefrun, form: Form, id: str, step: str) -> Response:
    try:
        output = json.loads(form.get("output", "").strip() or "null")
    except (ValueError, RecursionError) as error:
        raise InputError(f"the output is not JSON ({error}); text goes in double quotes") from None
    return go_to(url("runs", client.get(id).skip(step, output).id), f'Skipped "{step}".')


@router.post("/runs/{id}/steps/{step}/decide")
def decide(client: Briefrun, form: Form, id: str, step: str) -> Response:
    if (answer := form.get("answer")) not in ("approve", "refuse"):
        raise InputError("the answer is approve or refuse")
    client.get(id).decide(step, answer == "approve", form.get("note") or None)
    return go_to(form.get("back", "/"), f'{answer.title()}d "{step}".')

"""The pages of one run and one step."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from runner.client.client import Client
from runner.state.run_views import ItemState, RunState, StepState, TodoState, WorkState
from runner.web.pages.audit import history_of
from runner.web.pages.graph_layout import draw_graph
from runner.web.pages.rendering import go_to, render, url
from runner.web.pages.timeline import draw_timeline
from runner.web.routing import Briefrun
from runner.workflow.names import split_path
from runner.workflow.step import UNDO

router = APIRouter()
MOST_STEPS = 200
MOST_ITEMS = 100
MOST_QUESTIONS = 20
MOST_LINES = 300
Start = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/runs/{id}")
def run(request: Request, client: Briefrun, id: str, start: Start = 0) -> Response:
    state = (found := client.get(id)).state(most_items=MOST_ITEMS)
    workflow = client.workflow(f"{state.workflow}@{state.version}")
    current = [one for one in client.versions(state.workflow.partition("/")[0]) if one.current]
    steps = state.steps[start : start + MOST_STEPS]
    tolerated = {
        step.id for step in workflow.steps if step.on_error == "continue" or state.status == "done"
    }
    is_item = "/" in state.workflow
    failed = [one for one in state.steps if one.status == "failed" and not one.next_attempt_at]
    return render(
        request,
        "run",
        troubled=[step for step in failed if step.id not in tolerated],
        questions=[*islice(_questions(client, state), MOST_QUESTIONS)],
        listeners=[
            *islice((one for one in _all_work(state.steps) if one.waits_for), MOST_QUESTIONS)
        ],
        may_repair=state.status == "failed" and not (is_item or client.editor.missing_for_model()),
        run=state,
        changes_made=history_of(client, "run", state.id),
        has_undos=any(step.undo for step in workflow.all_steps()) and not is_item,
        steps=steps,
        start=start,
        page=MOST_STEPS,
        other_version=next((one for one in current if one.version != state.version), None),
        graph=draw_graph(workflow, state),
        timeline=draw_timeline(steps),
        lines=deque(found.logs(), MOST_LINES),
    )


@router.get("/runs/{id}/steps/{step}")
def step(
    request: Request, client: Briefrun, id: str, step: str, status: str = "", start: Start = 0
) -> Response:
    found = client.get(id)
    own, within = split_path(step)
    if within and (child := found.step(own, limit=0).child):
        return go_to(url("runs", child, "steps", within))
    if step.endswith(UNDO):
        return go_to(url("runs", found.id, "steps", step.removesuffix(UNDO)) + "#undo")
    summary = found.summary()
    state = found.step(step, status=status or None, start=start, limit=MOST_ITEMS + 1)
    workflow = client.workflow(f"{summary.workflow}@{summary.version}")
    [written] = [one for one in workflow.steps if one.id == step.partition(".")[0]]
    is_list = written.has_items and written.id == step
    return render(
        request,
        "step",
        run=summary,
        step=state,
        written=written,
        is_list=is_list,
        arguments={} if written.worked_by_model else found.arguments(step),
        transcript=found.transcript(step) if written.needs_model and not is_list else [],
        lines=deque(found.logs(step), MOST_LINES),
        status=status,
        start=start,
        page=MOST_ITEMS,
    )


def _all_work(todos: Iterable[TodoState]) -> Iterator[WorkState]:
    """The steps, and the items and the steps of blocks that are listed within them."""
    for todo in todos:
        if isinstance(todo, StepState | ItemState):
            yield todo
            yield from _all_work(todo.subtasks)


def _questions(client: Client, run: RunState) -> Iterator[tuple[RunState, StepState]]:
    """The steps that wait for a person, in this run and in some of its child runs."""
    yield from ((run, step) for step in run.steps if step.question)
    items = (one for step in run.steps for one in step.subtasks if isinstance(one, ItemState))
    children = [one.child for one in (*run.steps, *items) if one.child and one.reason == "waiting"]
    for child in children[:MOST_QUESTIONS]:
        yield from _questions(client, client.get(child).state(most_items=MOST_QUESTIONS))

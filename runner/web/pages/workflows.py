"""The list of workflows, and the page on which a version is reviewed."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from runner.client.client import Client
from runner.common.errors import InvalidWorkflowError
from runner.records.version_view import Version
from runner.web.pages.audit import history_of
from runner.web.pages.forms import FormGuard
from runner.web.pages.graph_layout import Drawing, draw_graph
from runner.web.pages.input_form import InputForm
from runner.web.pages.marked_changes import marked
from runner.web.pages.planned_steps import plan_of
from runner.web.pages.rendering import go_to, render, url
from runner.web.pages.run_chart import chart_of
from runner.web.routing import Briefrun
from runner.workflow import Workflow

router = APIRouter()
PAGE = 50


@router.get("/workflows")
def workflows(
    request: Request,
    client: Briefrun,
    name: str = "",
    removed: bool = False,
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    everything = client.workflows(retired=removed)
    found = [one for one in everything if name.strip().casefold() in one.name.casefold()]
    may_write = request.state.visitor.may("author")
    return render(
        request,
        "workflows",
        rows=[(one, client.workflow(str(one))) for one in found[(page - 1) * PAGE : page * PAGE]],
        has_any=bool(everything),
        has_removed=removed or bool(client.workflows(retired=True)),
        has_more=len(found) > page * PAGE,
        drafts={draft.name: draft for draft in client.drafts()},
        unfinished=client.editor.unfinished() if may_write and not removed else [],
        name=name,
        removed=removed,
        page=page,
    )


@router.get("/workflows/{reference}")
def workflow(request: Request, client: Briefrun, reference: str, against: int = 0) -> Response:
    version, versions = version_meant(client, reference), client.versions(reference)
    found = client.workflow(str(version))
    current = next((one for one in versions if one.current), None)
    against = against or (
        current.version if current and current != version else version.version - 1
    )
    changes = client.diff(f"{version.name}@{against}", str(version)) if against else []
    return render(
        request,
        "workflow",
        version=version,
        versions=versions[::-1],
        current=current,
        workflow=found,
        inspection=client.editor.inspect(str(version)),
        plan=plan_of(found),
        graphs=_graphs(found),
        against=against,
        changes=[*map(marked, changes)],
        drift=_drift(client, version),
        changes_made=history_of(client, "workflow", version.name),
        chart=chart_of(request, client, version.name) if version.current else None,
        form=InputForm(found),
        missing_for_model=client.editor.missing_for_model(),
    )


@router.post("/workflows/{name}/remove")
def remove(client: Briefrun, guard: FormGuard, name: str) -> Response:
    client.remove(name, guard=guard)
    return go_to(url("workflows"), f"{name} is removed. Its versions and its runs are kept.")


def version_meant(client: Client, reference: str) -> Version:
    """A name stands for the current version or, if there is none, the latest."""
    if "@" in reference:
        return client.version(reference)
    versions = client.versions(reference)
    return next((one for one in versions if one.current), versions[-1])


def _graphs(workflow: Workflow) -> dict[str, Drawing]:
    """That of the workflow, under an empty name, and those of its blocks."""
    blocks = {step.id: workflow.block(step) for step in workflow.all_steps() if step.inner_steps}
    drawings = {name: draw_graph(one) for name, one in ({"": workflow} | blocks).items()}
    return {name: drawing for name, drawing in drawings.items() if drawing}


def _drift(client: Client, version: Version) -> str:
    try:
        client.validate(str(version))
    except InvalidWorkflowError as faults:
        return str(faults)
    return ""

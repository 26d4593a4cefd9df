"""Starting a run, afresh or from the input of another, and choosing the version that runs."""

from fastapi import APIRouter, Request, Response

from runner.common.errors import InputError
from runner.web.pages.forms import Form, FormGuard
from runner.web.pages.input_form import InputForm
from runner.web.pages.rendering import go_to, render, url
from runner.web.permissions import needs
from runner.web.routing import Briefrun

router = APIRouter()


@router.get("/runs/{id}/again")
def again(request: Request, client: Briefrun, id: str) -> Response:
    run = client.get(id).summary()
    if "/" in run.workflow:
        raise InputError(f"run {run.id} is the item of a block; start the whole run again")
    versions = client.versions(run.workflow)
    version = next((one for one in versions if one.current), versions[run.version - 1])
    form = InputForm(client.workflow(str(version)), run)
    return render(request, "again", run=run, version=version, versions=versions, form=form)


@router.post("/workflows/{reference}/run")
@needs("operator")
def start(client: Briefrun, form: Form, guard: FormGuard, reference: str) -> Response:
    """The form's own key makes a second sending of it harmless."""
    reference = str(client.version(reference))
    like = client.get(form["like"]).summary() if form.get("like") else None
    inputs = InputForm(client.workflow(reference), like)
    guard.ask(f"Start {reference}?", inputs.surprises(form))
    run = client.start(
        reference,
        inputs.read(form),
        form.get("once") or None,
        labels=like.labels if like else None,
        guard=guard,
    )
    return go_to(url("runs", run.id))


@router.post("/workflows/{reference}/approve")
def approve(client: Briefrun, guard: FormGuard, reference: str) -> Response:
    version = client.approve(reference, guard=guard)
    return go_to(url("workflows", version), f"{version} is current.")


@router.post("/workflows/{reference}/reject")
def reject(client: Briefrun, guard: FormGuard, reference: str) -> Response:
    version = client.reject(reference, guard=guard)
    return go_to(url("workflows", version), f"{version} is rejected.")

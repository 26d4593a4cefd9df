"""Starting a run, and choosing the version that new runs get."""

from fastapi import APIRouter, Response

from runner.web.pages.forms import Form
from runner.web.pages.input_form import typed_input
from runner.web.pages.rendering import go_to, url
from runner.web.permissions import needs
from runner.web.routing import Briefrun

router = APIRouter()


@router.post("/workflows/{reference}/run")
@needs("operator")
def start(client: Briefrun, form: Form, reference: str) -> Response:
    reference = str(client.version(reference))
    run = client.start(reference, typed_input(client.workflow(reference), form))
    return go_to(url("runs", run.id))


@router.post("/workflows/{reference}/approve")
def approve(client: Briefrun, reference: str) -> Response:
    version = client.approve(reference)
    return go_to(url("workflows", version), f"{version} is current.")


@router.post("/workflows/{reference}/reject")
def reject(client: Briefrun, reference: str) -> Response:
    version = client.reject(reference)
    return go_to(url("workflows", version), f"{version} is rejected.")

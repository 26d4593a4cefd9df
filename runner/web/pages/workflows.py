"""Workflows: reading, reviewing and starting them."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response

from runner.client.client import Client
from runner.common.errors import InputError, InvalidWorkflowError
from runner.web.pages.input_form import fields_of, typed_input
from runner.web.pages.rendering import Form, go_to, render, url
from runner.web.routing import Briefrun

router = APIRouter()
MOST_SHOWN = 200


@router.get("/workflows")
def workflows(request: Request, client: Briefrun) -> Response:
    drafts = {draft.name: draft for draft in client.drafts()}
    return render(request, "workflows", workflows=client.workflows(), drafts=drafts)


@router.get("/workflows/{reference}")
def workflow(request: Request, client: Briefrun, reference: str, against: int = 0) -> Response:
    if "@" not in reference:
        versions = client.versions(reference)
        reference = str(next((one for one in versions if one.current), versions[-1]))
    return _show(request, client, reference, against, {})


@router.post("/workflows/{reference}/run")
def start(request: Request, client: Briefrun, form: Form, reference: str) -> Response:
    reference = str(client.version(reference))
    try:
        run = client.start(reference, typed_input(client.workflow(reference), form))
    except InputError as error:
        return _show(request, client, reference, 0, form, error)
    return go_to(url("runs", run.id))


@router.post("/workflows/{reference}/approve")
def approve(client: Briefrun, reference: str) -> Response:
    version = client.approve(reference)
    return go_to(url("workflows", version), f"{version} is current.")


@router.post("/workflows/{reference}/reject")
def reject(client: Briefrun, reference: str) -> Response:
    version = client.reject(reference)
    return go_to(url("workflows", version), f"{version} is rejected.")


def _show(
    request: Request,
    client: Client,
    reference: str,
    against: int,
    typed: Mapping[str, str],
    error: InputError | None = None,
) -> Response:
    version, versions = client.version(reference), client.versions(reference)
    found = client.workflow(str(version))
    others = [one.version for one in versions if one.current and not version.current]
    against = against or next(iter(others), version.version - 1)
    drift = ""
    try:
        client.validate(str(version))
    except InvalidWorkflowError as faults:
        drift = str(faults)
    return render(
        request,
        "workflow",
        error.http_status if error else 200,
        version=version,
        versions=versions[::-1],
        workflow=found,
        document=found.to_document(),
        brief=client.written_brief(str(version)) or client.brief(str(version)),
        review=client.review(str(version)),
        against=against,
        changes=client.diff(f"{version.name}@{against}", str(version)) if against else [],
        drift=drift,
        fields=fields_of(found),
        typed=typed,
        error=str(error or "").replace("--input", "the input"),
        most=MOST_SHOWN,
    )

"""Workflows: reading, reviewing and starting them."""

from fastapi import APIRouter, Request, Response

from runner.client.client import Client
from runner.common.errors import InvalidWorkflowError
from runner.web.pages.input_form import InputForm
from runner.web.pages.rendering import render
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
    return _show(request, client, reference, against)


def _show(request: Request, client: Client, reference: str, against: int) -> Response:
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
        version=version,
        versions=versions[::-1],
        workflow=found,
        document=found.to_document(),
        brief=client.written_brief(str(version)) or client.brief(str(version)),
        review=client.review(str(version)),
        against=against,
        changes=client.diff(f"{version.name}@{against}", str(version)) if against else [],
        drift=drift,
        form=InputForm(found),
        most=MOST_SHOWN,
    )

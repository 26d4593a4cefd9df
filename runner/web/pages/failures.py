"""The failed runs in groups, by their cause, and retrying a group."""

from fastapi import APIRouter, Request, Response

from runner.client.client import Client
from runner.web.pages.forms import Form, FormGuard, number_in
from runner.web.pages.rendering import go_to, render
from runner.web.pages.runs import retry_words
from runner.web.permissions import needs
from runner.web.routing import Briefrun

router = APIRouter()
MOST_GROUPS = 100


@router.get("/failures")
def failures(request: Request, client: Briefrun, workflow: str = "", since: str = "") -> Response:
    groups = client.failures(workflow=workflow or None, since=since or None, limit=MOST_GROUPS + 1)
    return render(
        request,
        "failures",
        groups=groups,
        most=MOST_GROUPS,
        filters={"workflow": workflow, "since": since},
        current=current_versions(client),
    )


@router.post("/failures/{cause}/retry")
@needs("operator")
def retry_group(client: Briefrun, form: Form, guard: FormGuard, cause: str) -> Response:
    retries = client.retry_many(
        cause=cause,
        since=form.get("since") or None,
        until=form.get("until") or None,
        version=number_in(form, "version"),
        guard=guard,
    )
    return go_to(form.get("back", "/failures"), retry_words(retries))


def current_versions(client: Client) -> dict[str, int]:
    return {one.name: one.version for one in client.workflows() if one.current}

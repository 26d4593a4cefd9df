"""The overview page: what ran, what failed, and what is waiting."""

from fastapi import APIRouter, Request, Response

from runner.web.pages.failures import MOST_GROUPS, current_versions
from runner.web.pages.rendering import render
from runner.web.pages.run_chart import chart_of
from runner.web.routing import Briefrun

router = APIRouter()
MOST_LISTED = 10


@router.get("/")
def overview(request: Request, client: Briefrun) -> Response:
    return render(
        request,
        "overview",
        most=MOST_LISTED,
        groups=client.failures(limit=MOST_GROUPS + 1),
        most_groups=MOST_GROUPS,
        current=current_versions(client),
        has_workflows=bool(client.workflows()),
        latest=client.runs(limit=8),
        approvals=client.approvals(),
        drafts=client.drafts(),
        chart=chart_of(request, client, usual="24h"),
        queues=client.queues(),
        workers=client.workers(),
    )

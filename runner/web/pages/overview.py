"""The overview page: what ran, what failed, and what is waiting."""

from fastapi import APIRouter, Request, Response

from runner.web.pages.rendering import render
from runner.web.routing import Briefrun

router = APIRouter()
MOST_LISTED = 10


@router.get("/")
def overview(request: Request, client: Briefrun) -> Response:
    return render(
        request,
        "overview",
        most=MOST_LISTED,
        failed=client.runs(status="failed", limit=MOST_LISTED + 1),
        latest=client.runs(limit=5),
        approvals=client.approvals(),
        drafts=client.drafts(),
        queues=client.queues(),
        workers=client.workers(),
    )

"""The routes for health, metrics, workers, tools and the rest of the installation."""

from fastapi import Response
from fastapi.responses import PlainTextResponse

from runner.common.errors import BriefrunError, UnreachableError
from runner.operations.doctor import Check
from runner.operations.run_report import Report
from runner.operations.run_trend import Trend
from runner.operations.undelivered import UndeliveredNotice
from runner.state.run_views import View
from runner.state.worker_registry import QueueState, WorkerState
from runner.web.permissions import needs
from runner.web.routing import (
    Body,
    Briefrun,
    Cursor,
    Limit,
    Page,
    new_router,
    page_among,
    page_of,
)
from runner.workflow import ToolSpec

router = new_router("installation", prefix="")


class Prune(Body):
    older_than: str | None = None


class Pruned(View):
    pruned: int


class Migrated(View):
    migrated: bool


class Health(View):
    status: str


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
def health(client: Briefrun) -> Health:
    """Check that Redis and the database both answer."""
    try:
        client.queues()
        client.schedules.list(1)
    except BriefrunError:  # This route needs no token, and the error names the stores' addresses.
        raise UnreachableError("a store does not answer") from None
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
@needs("viewer")
def metrics(client: Briefrun) -> Response:
    return Response(client.metrics(), media_type="text/plain; version=0.0.4; charset=utf-8")


@router.get("/api/tools")
@needs("viewer")
def tools(client: Briefrun, cursor: Cursor = "", limit: Limit = 50) -> Page[ToolSpec]:
    return page_among(client.tools(), lambda one: one.name, cursor, limit)


@router.get("/api/workers")
@needs("viewer")
def workers(client: Briefrun, cursor: Cursor = "", limit: Limit = 50) -> Page[WorkerState]:
    return page_among(client.workers(), lambda one: one.id, cursor, limit)


@router.get("/api/queues")
@needs("viewer")
def queues(client: Briefrun, cursor: Cursor = "", limit: Limit = 50) -> Page[QueueState]:
    return page_among(client.queues(), lambda one: one.name, cursor, limit)


@router.get("/api/report")
@needs("viewer")
def report(client: Briefrun, since: str = "24h") -> Report:
    """Report what ran since a time, what failed and why, and what is waiting."""
    return client.report(since)


@router.get("/api/trend")
@needs("viewer")
def trend(client: Briefrun, workflow: str | None = None, period: str = "7d") -> Trend:
    """Sum up outcomes and durations for each hour of `24h`, or each day of `7d` or `30d`."""
    return client.trend(workflow, period)


@router.get("/api/undelivered")
@needs("viewer")
def undelivered(
    client: Briefrun, cursor: Cursor = "", limit: Limit = 50
) -> Page[UndeliveredNotice]:
    """List the notices whose last attempt has failed, newest first."""
    found = client.undelivered(limit=limit + 1, cursor=cursor)
    return page_of(found, limit, lambda one: one.cursor)


@router.get("/api/doctor")
@needs("viewer")
def doctor(client: Briefrun) -> list[Check]:
    return client.doctor()


@router.post("/api/migrate")
@needs("author")
def migrate(client: Briefrun) -> Migrated:
    return Migrated(migrated=client.migrate())


@router.post("/api/prune")
@needs("author")
def prune(client: Briefrun, body: Prune | None = None) -> Pruned:
    """Delete the runs that ended longer ago than the given age, or than the retention setting."""
    return Pruned(pruned=client.prune(body.older_than if body else None))

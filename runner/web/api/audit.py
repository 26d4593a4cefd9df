"""The route that reads the audit log."""

from typing import Annotated

from fastapi import Query

from runner.state.audit_entries import AuditEntry
from runner.web.routing import Briefrun, Cursor, Limit, Page, new_router, page_of

router = new_router("audit")


@router.get("/audit")
def audit(
    client: Briefrun,
    run: Annotated[str | None, Query(description="A run's id or key.")] = None,
    subject: Annotated[str | None, Query(description="`NAME`, or `KIND:NAME`.")] = None,
    who: str | None = None,
    action: Annotated[str | None, Query(description="As in `run.retry`, or `run`.")] = None,
    since: Annotated[str | None, Query(description="A time, or a duration such as `24h`.")] = None,
    cursor: Cursor = "",
    limit: Limit = 50,
) -> Page[AuditEntry]:
    """List who changed what, newest first. Any change takes a note in `Briefrun-Note`."""
    found = client.audit(
        run=run,
        subject=subject,
        who=who,
        action=action,
        since=since,
        limit=limit + 1,
        before=cursor or None,
    )
    return page_of(found, limit, lambda one: one.id)

"""The routes that send events from outside, and list them."""

from typing import Annotated, Any

from fastapi import Header, Query
from pydantic import Field

from runner.common.errors import InputError
from runner.state.run_views import InboxEvent
from runner.web.permissions import needs
from runner.web.routing import Body, Briefrun, Guarded, Limit, Page, RunId, new_router, page_of

router = new_router("inbox")


class Sending(Body):
    event: str
    key: str | int | None = Field(None, description="What it is about, such as an order.")
    data: Any = None
    id: str | int | None = Field(None, description="An event of the same name and id is ignored.")


class SendingToStep(Guarded):
    data: Any = None


@router.post("/events", status_code=202)
@needs("operator")
def send(
    client: Briefrun, body: Sending, idempotency_key: Annotated[str | None, Header()] = None
) -> InboxEvent:
    """Send an event. With an `id` or an `Idempotency-Key`, the request is safe to repeat."""
    ids = {str(one) for one in (body.id, idempotency_key) if one is not None}
    if len(ids) > 1:
        raise InputError("the id and the Idempotency-Key differ; give one of them")
    return client.send(body.event, key=body.key, data=body.data, id=next(iter(ids), None))


@router.post("/runs/{run}/steps/{step}/event", status_code=202)
@needs("operator")
def send_to(
    client: Briefrun, run: RunId, step: str, body: SendingToStep | None = None
) -> InboxEvent:
    """Send the event that a step waits for."""
    return client.send_to(run, step, **(body or SendingToStep()).arguments())


@router.get("/events")
@needs("viewer")
def inbox(
    client: Briefrun,
    event: str | None = None,
    key: str | None = None,
    cursor: Annotated[str, Query(pattern="^[0-9]{0,15}$")] = "",
    limit: Limit = 50,
) -> Page[InboxEvent]:
    """List the events that are kept, newest first, each with the steps that took it."""
    found = client.inbox(event, key=key, limit=limit + 1, before=int(cursor) if cursor else None)
    return page_of(found, limit, lambda one: str(one.number))

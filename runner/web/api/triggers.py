"""The routes for triggers and their deliveries, and the addresses of webhooks."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import Field

from runner.triggers.trigger_views import Delivery, Receipt, Trigger
from runner.web.permissions import needs
from runner.web.routing import (
    BodyGuard,
    Briefrun,
    Cursor,
    Guarded,
    Limit,
    Page,
    new_router,
    packed,
    page_of,
    unpacked,
)

router = new_router("triggers", prefix="")


class TriggerDefinition(Guarded):
    event: str | None = None
    after: str | None = None
    outcomes: str | list[str] | None = None
    webhook: str | None = Field(None, description="`standard`, `github` or `stripe`.")
    secret: str | list[str] | None = Field(None, description="A secret's name, not its value.")
    when: str | None = None
    debounce: float | str | None = None
    debounce_key: str | None = None
    debounce_limit: float | str | None = None
    workflow: str | None = None
    input: Any = None
    send: str | None = None
    key: str | int | None = None
    data: Any = None


class Retried(Guarded):
    numbers: list[int] = Field(default_factory=list, description="Without any, all that failed.")
    paused: bool = Field(False, description="Those that were skipped while it was paused.")


@router.get("/api/triggers")
@needs("viewer")
def triggers(client: Briefrun, cursor: Cursor = "", limit: Limit = 50) -> Page[Trigger]:
    found = client.triggers.list(limit + 1, unpacked(cursor))
    return page_of(found, limit, lambda one: packed(one.name))


@router.get("/api/triggers/{name}")
@needs("viewer")
def get_trigger(client: Briefrun, name: str) -> Trigger:
    return client.triggers.get(name)


@router.put("/api/triggers/{name}")
@needs("author")
def add_trigger(client: Briefrun, name: str, body: TriggerDefinition) -> Trigger:
    """Create a trigger, or replace the one of that name."""
    return client.triggers.add(name, **body.arguments())


@router.patch("/api/triggers/{name}")
@needs("author")
def edit_trigger(client: Briefrun, name: str, body: TriggerDefinition) -> Trigger:
    """Change the settings that are given, and keep the others. Null takes one away."""
    return client.triggers.edit(name, **body.arguments(only_given=True))


@router.delete("/api/triggers/{name}", status_code=204)
@needs("author")
def remove_trigger(client: Briefrun, name: str, guard: BodyGuard) -> None:
    client.triggers.remove(name, guard=guard)


@router.post("/api/triggers/{name}/pause")
@needs("operator")
def pause_trigger(client: Briefrun, name: str, guard: BodyGuard) -> Trigger:
    return client.triggers.pause(name, guard=guard)


@router.post("/api/triggers/{name}/resume")
@needs("operator")
def resume_trigger(client: Briefrun, name: str, guard: BodyGuard) -> Trigger:
    return client.triggers.resume(name, guard=guard)


@router.post("/api/triggers/{name}/retry")
@needs("operator")
def retry_deliveries(client: Briefrun, name: str, body: Retried | None = None) -> list[int]:
    """Queue deliveries that started nothing again, and return their numbers."""
    return client.triggers.retry(name, **(body or Retried()).arguments())


@router.get("/api/deliveries")
@needs("viewer")
def deliveries(
    client: Briefrun,
    trigger: str | None = None,
    outcome: str | None = None,
    cursor: Annotated[str, Query(pattern="^[0-9]{0,15}$")] = "",
    limit: Limit = 50,
) -> Page[Delivery]:
    """List what reached the triggers, newest first, with what became of each."""
    before = int(cursor) if cursor else None
    found = client.triggers.deliveries(trigger, outcome=outcome, limit=limit + 1, before=before)
    return page_of(found, limit, lambda one: str(one.number))


async def _raw_body(request: Request) -> bytes:
    return await request.body()


@router.post("/hooks/{name}", status_code=202, openapi_extra={"security": []})
def receive_webhook(
    client: Briefrun, name: str, request: Request, body: Annotated[bytes, Depends(_raw_body)]
) -> Receipt:
    """Take a webhook. It needs no token, and is refused unless its signature holds."""
    return client.triggers.receive(name, request.headers, body)

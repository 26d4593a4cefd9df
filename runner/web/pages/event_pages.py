"""The pages of events from outside and of notices that did not get out, and sending an event."""

import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from runner.common.errors import ConflictError
from runner.web.pages.forms import Form, FormGuard
from runner.web.pages.rendering import go_to, render, url
from runner.web.pages.starter_forms import json_in
from runner.web.permissions import needs
from runner.web.routing import Briefrun
from runner.workflow.values import digest_of

router = APIRouter()
PAGE = 25


@router.get("/events")
def events(
    request: Request,
    client: Briefrun,
    event: str = "",
    key: str = "",
    before: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
) -> Response:
    found = client.inbox(event.strip() or None, key=key or None, limit=PAGE + 1, before=before)
    return render(
        request,
        "events",
        events=found[:PAGE],
        filters={"event": event, "key": key},
        before=before,
        older=found[PAGE:] and found[PAGE - 1].number,
        has_undelivered=bool(client.undelivered(limit=1)),
    )


@router.get("/events/new")
@needs("operator")
def new(request: Request, event: str = "", key: str = "") -> Response:
    return render(request, "event_form", event=event, key=key, once=secrets.token_hex(10))


@router.get("/events/notices")
def notices(request: Request, client: Briefrun, cursor: str = "") -> Response:
    found = client.undelivered(limit=PAGE + 1, cursor=cursor)
    older = found[PAGE:] and found[PAGE - 1].cursor
    return render(request, "notices", notices=found[:PAGE], cursor=cursor, older=older)


@router.post("/events")
@needs("operator")
def send(client: Briefrun, form: Form) -> Response:
    event, key, id = (form.get(field, "").strip() for field in ("event", "key", "id"))
    # The same form with the same content is the same event, however often it is sent.
    once = form.get("once") or secrets.token_hex(10)
    own_id = digest_of([once, key, form.get("data", "")])[:20]
    sent = client.send(event, key=key or None, data=(data := _data(form)), id=id or own_id)
    if sent.is_repeat and (sent.key, sent.data) != (key or None, data):
        raise ConflictError(f"another {event} has the id {sent.id}, so this one was not sent")
    done = f"That {event} had been sent already." if sent.is_repeat else f"Sent {event}."
    return go_to("/events", done)


@router.post("/runs/{run}/steps/{step}/event")
@needs("operator")
def send_to_step(client: Briefrun, form: Form, guard: FormGuard, run: str, step: str) -> Response:
    sent = client.send_to(run, step, data=_data(form), guard=guard)
    return go_to(form.get("back") or url("runs", run), f"Sent {sent.event} to {step}.")


def _data(form: Form) -> Any:
    return json_in("the data", form.get("data", "").strip() or "null")

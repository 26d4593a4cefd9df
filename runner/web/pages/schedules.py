"""The pages of schedules: how their runs went, when they fire next, and their forms."""

from contextlib import suppress
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from fastapi import APIRouter, Request, Response

from runner.client.client import Client
from runner.common.errors import InputError, NotFoundError
from runner.common.guards import expecting
from runner.scheduling.schedule_views import Schedule
from runner.web.pages.audit import history_of
from runner.web.pages.forms import Form, FormGuard
from runner.web.pages.rendering import go_to, render, url
from runner.web.pages.schedule_form import ScheduleForm
from runner.web.pages.starter_forms import AlwaysAsking, duration_text, reference_in, target_of
from runner.web.permissions import needs
from runner.web.routing import Briefrun

router = APIRouter()
PAGE = 20
TICKS = 50
_SETTINGS = ("workflow", "cron", "tz", "overlap", "catchUp", "deadline", "definition")
"""The last would do. The others let a refusal say what has changed."""


@router.get("/schedules")
def schedules(request: Request, client: Briefrun, after: str = "") -> Response:
    found = client.schedules.list(PAGE + 1, after)
    rows = [(one, client.schedules.days(one.name)) for one in found[:PAGE]]
    more = found[PAGE:] and found[PAGE - 1].name
    return _render(request, "schedules", rows=rows, after=after, more=more)


@router.get("/schedules/new")
def new(
    request: Request, client: Briefrun, workflow: str | None = None, before: str = ""
) -> Response:
    """Without `workflow`, which may be empty, a schedule that is named `new` has this address."""
    if workflow is None:
        with suppress(NotFoundError):
            return schedule(request, client, "new", before)
    return _form(request, client, None, workflow or "")


@router.get("/schedules/{name}")
def schedule(request: Request, client: Briefrun, name: str, before: str = "") -> Response:
    ticks = client.schedules.ticks(name, TICKS + 1, before or None)
    return _render(
        request,
        "schedule",
        schedule=(found := client.schedules.get(name)),
        form=ScheduleForm(found),
        days=client.schedules.days(name),
        changes_made=history_of(client, "schedule", name),
        ticks=ticks[:TICKS],
        before=before,
        older=ticks[TICKS:] and ticks[TICKS - 1].at.isoformat(),
    )


@router.get("/schedules/{name}/edit")
@needs("author")
def edit(request: Request, client: Briefrun, name: str, workflow: str | None = None) -> Response:
    found = client.schedules.get(name)
    return _form(request, client, found, found.workflow if workflow is None else workflow)


@router.get("/cron")
def cron_times(request: Request, client: Briefrun, cron: str = "", tz: str = "") -> Response:
    """What a schedule's form shows while its expression is typed."""
    return render(request, "cron_times", times=_times(client, cron, tz))


@router.post("/schedules")
def create(client: Briefrun, form: Form) -> Response:
    name, reference = form.get("name", "").strip(), reference_in(form)
    given = ScheduleForm(None).changes(form) | target_of(client, reference).changes(form)
    added = client.schedules.add(name, reference, given.pop("cron", ""), replace=False, **given)
    return _show(added, f"Added {name}.", client)


@router.post("/schedules/{name}/edit")
def save(client: Briefrun, form: Form, guard: FormGuard, name: str) -> Response:
    guard.check(f"the schedule {name}", shown := client.schedules.get(name))
    reference = reference_in(form) if "workflow" in form else shown.workflow
    changes = ScheduleForm(shown).changes(form) | {"workflow": reference}
    changes |= target_of(client, reference, shown.input).changes(form)
    return _show(client.schedules.edit(name, guard=guard, **changes), f"Saved {name}.", client)


@router.post("/schedules/{name}/remove")
def remove(client: Briefrun, guard: FormGuard, name: str) -> Response:
    effect = "Its settings are deleted. Its runs are kept, and those that have begun go on."
    client.schedules.remove(name, guard=AlwaysAsking(**vars(guard), effect=effect))
    return go_to("/schedules", f"Removed {name}.")


@router.post("/schedules/{name}/pause")
@needs("operator")
def pause(client: Briefrun, form: Form, guard: FormGuard, name: str) -> Response:
    client.schedules.pause(name, guard=guard)
    return go_to(form.get("back", "/schedules"), f"Paused {name}.")


@router.post("/schedules/{name}/resume")
@needs("operator")
def resume(client: Briefrun, form: Form, guard: FormGuard, name: str) -> Response:
    client.schedules.resume(name, guard=guard)
    return go_to(form.get("back", "/schedules"), f"Resumed {name}.")


@router.post("/schedules/{name}/trigger")
@needs("operator")
def trigger(client: Briefrun, guard: FormGuard, name: str) -> Response:
    return go_to(url("runs", client.schedules.trigger(name, guard=guard).id))


def _render(request: Request, template: str, **values: Any) -> Response:
    return render(request, template, seen=_seen, duration_text=duration_text, **values)


def _seen(schedule: Schedule, *more: str) -> dict[str, Any]:
    return expecting(schedule, *_SETTINGS, *more)


def _form(request: Request, client: Client, found: Schedule | None, reference: str) -> Response:
    form = ScheduleForm(found)
    return _render(
        request,
        "schedule_form",
        schedule=found,
        form=form,
        target=target_of(client, reference, found and found.input),
        times=_times(client, form.texts["cron"], form.texts["tz"]),
        zones=_zones(),
    )


def _show(saved: Schedule, done: str, client: Client) -> Response:
    """Its page has the lasting warnings, so the message has only the others."""
    lasting = client.schedules.get(saved.name).warnings
    notes = [f"{one[0].upper()}{one[1:]}." for one in saved.warnings if one not in lasting]
    return go_to(url("schedules", saved.name), " ".join([done, *notes]))


def _times(client: Client, cron: str, tz: str) -> dict[str, Any]:
    try:
        return dict(client.schedules.explain(cron, tz.strip() or "UTC")) if cron.strip() else {}
    except InputError as error:
        return {"fault": str(error)}


@cache
def _zones() -> list[str]:
    return ["UTC", *sorted(zone for zone in available_timezones() if "/" in zone)]

"""The pages of triggers: what reached them, what became of that, and their forms."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from runner.client.client import Client
from runner.common.errors import NotFoundError
from runner.common.guards import expecting
from runner.common.masking import SECRET_PREFIX
from runner.common.settings import Settings
from runner.common.wording import counted
from runner.triggers.trigger_views import Trigger
from runner.web.pages.audit import history_of
from runner.web.pages.forms import Form, FormGuard, number_in
from runner.web.pages.rendering import go_to, render, url
from runner.web.pages.starter_forms import AlwaysAsking, duration_text, target_of
from runner.web.pages.trigger_form import TriggerForm
from runner.web.permissions import needs
from runner.web.routing import Briefrun

router = APIRouter()
PAGE = 25
_SETTINGS = ("event", "after", "outcomes", "webhook", "secret", "workflow", "send", "definition")
"""The last would do. The others let a refusal say what has changed."""

Number = Annotated[int | None, Query(ge=1, lt=2**63)]


@router.get("/triggers")
def triggers(request: Request, client: Briefrun, after: str = "") -> Response:
    found = client.triggers.list(PAGE + 1, after)
    more = found[PAGE:] and found[PAGE - 1].name
    return _render(request, "triggers", triggers=found[:PAGE], after=after, more=more)


@router.get("/triggers/new")
def new(
    request: Request,
    client: Briefrun,
    workflow: str | None = None,
    outcome: str = "",
    before: Number = None,
) -> Response:
    """Without `workflow`, which may be empty, a trigger that is named `new` has this address."""
    if workflow is None:
        with suppress(NotFoundError):
            return trigger(request, client, "new", outcome, before)
    return _form(request, client, None, workflow or "")


@router.get("/triggers/{name}")
def trigger(
    request: Request, client: Briefrun, name: str, outcome: str = "", before: Number = None
) -> Response:
    """The deliveries of a trigger outlast it."""
    rows = client.triggers.deliveries(name, outcome=outcome or None, limit=PAGE + 1, before=before)
    found = None
    with suppress(NotFoundError):
        found = client.triggers.get(name)
    return _render(
        request,
        "trigger",
        name=name,
        trigger=found,
        changes_made=history_of(client, "trigger", name),
        server=_public_address(request),
        deliveries=rows[:PAGE],
        outcome=outcome,
        before=before,
        older=rows[PAGE:] and rows[PAGE - 1].number,
    )


@router.get("/triggers/{name}/edit")
@needs("author")
def edit(request: Request, client: Briefrun, name: str, workflow: str | None = None) -> Response:
    found = client.triggers.get(name)
    return _form(request, client, found, found.workflow or "" if workflow is None else workflow)


@router.post("/triggers")
def create(client: Briefrun, form: Form) -> Response:
    name = form.get("name", "").strip()
    client.triggers.add(name, replace=False, **TriggerForm(None).changes(client, form))
    return go_to(url("triggers", name), f"Added {name}.")


@router.post("/triggers/{name}/edit")
def save(client: Briefrun, form: Form, guard: FormGuard, name: str) -> Response:
    guard.check(f"the trigger {name}", shown := client.triggers.get(name))
    client.triggers.edit(name, guard=guard, **TriggerForm(shown).changes(client, form))
    return go_to(url("triggers", name), f"Saved {name}.")


@router.post("/triggers/{name}/remove")
def remove(client: Briefrun, guard: FormGuard, name: str) -> Response:
    effect = "Its settings are deleted. Its runs are kept, and those that have begun go on."
    if path := client.triggers.get(name).path:
        effect += f" Webhooks to {path} will be refused."
    client.triggers.remove(name, guard=AlwaysAsking(**vars(guard), effect=effect))
    return go_to("/triggers", f"Removed {name}.")


@router.post("/triggers/{name}/pause")
@needs("operator")
def pause(client: Briefrun, form: Form, guard: FormGuard, name: str) -> Response:
    client.triggers.pause(name, guard=guard)
    return go_to(form.get("back", "/triggers"), f"Paused {name}.")


@router.post("/triggers/{name}/resume")
@needs("operator")
def resume(client: Briefrun, form: Form, guard: FormGuard, name: str) -> Response:
    client.triggers.resume(name, guard=guard)
    return go_to(form.get("back", "/triggers"), f"Resumed {name}.")


@router.post("/triggers/{name}/retry")
@needs("operator")
def retry(client: Briefrun, form: Form, guard: FormGuard, name: str) -> Response:
    numbers = [] if (number := number_in(form, "delivery")) is None else [number]
    queued = client.triggers.retry(name, numbers, paused="paused" in form, guard=guard)
    done = f"Queued {counted(len(queued), 'delivery', 'deliveries')} again."
    return go_to(form.get("back", url("triggers", name)), done)


def _render(request: Request, template: str, **values: Any) -> Response:
    values |= {"secret_prefix": SECRET_PREFIX, "other_warnings": _other_warnings}
    return render(request, template, seen=_seen, duration_text=duration_text, **values)


def _other_warnings(trigger: Trigger) -> list[str]:
    """Those about its secrets are shown beside the secrets."""
    return [one for one in trigger.warnings if not one.endswith((*trigger.secret_faults.values(),))]


def _seen(trigger: Trigger, *more: str) -> dict[str, Any]:
    return expecting(trigger, *_SETTINGS, *more)


def _form(request: Request, client: Client, found: Trigger | None, reference: str) -> Response:
    target = target_of(client, reference, found and found.input)
    return _render(request, "trigger_form", trigger=found, form=TriggerForm(found), target=target)


def _public_address(request: Request) -> str:
    settings: Settings = request.app.state.settings
    is_set = "public_url" in settings.model_fields_set
    return settings.public_url if is_set else str(request.base_url).rstrip("/")

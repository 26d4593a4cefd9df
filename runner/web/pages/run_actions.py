"""The forms that change one run."""

import json

from fastapi import APIRouter, Response

from runner.common.errors import InputError, StaleError
from runner.web.pages.forms import Form, FormGuard, number_in
from runner.web.pages.rendering import go_to, url
from runner.web.permissions import needs
from runner.web.routing import Briefrun

router = APIRouter()


@router.post("/runs/{id}/retry")
@needs("operator")
def retry(client: Briefrun, form: Form, guard: FormGuard, id: str) -> Response:
    from_step, version = form.get("from") or None, number_in(form, "version")
    return go_to(
        url("runs", client.get(id).retry(from_step=from_step, version=version, guard=guard).id)
    )


@router.post("/runs/{id}/cancel")
@needs("operator")
def cancel(client: Briefrun, guard: FormGuard, id: str) -> Response:
    if not (run := client.get(id)).cancel(guard=guard):
        raise StaleError(f"run {run.id} has ended since it was shown: it is {run.summary().status}")
    return go_to(url("runs", run.id))


@router.post("/runs/{id}/undo")
@needs("operator")
def undo(client: Briefrun, guard: FormGuard, id: str) -> Response:
    return go_to(url("runs", client.get(id).undo(guard=guard).id))


@router.post("/runs/{id}/steps/{step}/try-now")
@needs("operator")
def try_now(client: Briefrun, form: Form, guard: FormGuard, id: str, step: str) -> Response:
    run = client.get(id).try_now(step, guard=guard)
    return go_to(form.get("back", url("runs", run.id)), f'"{step}" is being tried now.')


@router.post("/runs/{id}/steps/{step}/skip")
@needs("operator")
def skip(client: Briefrun, form: Form, guard: FormGuard, id: str, step: str) -> Response:
    try:
        output = json.loads(form.get("output", "").strip() or "null")
    except (ValueError, RecursionError) as error:
        raise InputError(f"the output is not JSON ({error}); text goes in double quotes") from None
    run = client.get(id).skip(step, output, guard=guard)
    return go_to(url("runs", run.id), f'Skipped "{step}".')

"""The list of runs, and changing many at once."""

from fastapi import APIRouter, Request, Response

from runner.common.errors import InputError
from runner.common.wording import counted
from runner.web.pages.forms import Form
from runner.web.pages.rendering import go_to, render, url
from runner.web.permissions import needs
from runner.web.routing import Briefrun

router = APIRouter()
PAGE = 50
_TAKES = {"retry": ("failed", "cancelled"), "cancel": ("pending", "running", "waiting")}


@router.get("/runs")
def runs(
    request: Request,
    client: Briefrun,
    workflow: str = "",
    status: str = "",
    since: str = "",
    cursor: str = "",
) -> Response:
    found = client.runs(
        workflow=workflow or None,
        status=status or None,
        since=since or None,
        limit=PAGE + 1,
        cursor=cursor,
    )
    return render(
        request,
        "runs",
        runs=found[:PAGE],
        filters={"workflow": workflow, "status": status, "since": since},
        cursor=cursor,
        older=found[PAGE:] and found[PAGE - 1].cursor,
        workflows=[version.name for version in client.workflows()],
        takes=_TAKES,
    )


@router.post("/runs")
@needs("operator")
def change_many(client: Briefrun, form: Form) -> Response:
    """A run that refuses the change does not stop the others from getting it."""
    action, _, scope = form.get("action", "").partition(" ")
    workflow, status, since = (form.get(name) or None for name in ("workflow", "status", "since"))
    if action not in _TAKES or (scope and status not in _TAKES[action]):
        raise InputError("retry takes failed or cancelled runs, and cancel unfinished ones")
    ids = form.getlist("run")
    if scope:
        ids = [
            one.id for one in client.runs(workflow=workflow, status=status, since=since, limit=None)
        ]
    left = []
    for id in reversed(ids):
        try:
            if action == "retry":
                client.get(id).retry()
            elif client.get(id).summary().cleaning_up:
                left.append(f"run {id} is cleaning up after a cancel")
            elif not client.get(id).cancel():
                left.append(f"run {id} had ended")
        except InputError as error:
            left.append(str(error))
    verb = "Retrying" if action == "retry" else "Cancelled"
    words = f"{verb} {counted(len(ids) - len(left), 'run')}."
    words += f" Left {len(left)} alone; for one, {left[0]}." if left else ""
    place = url("runs", workflow=workflow, status=status, since=since)
    return go_to(place, words if ids else "No run was selected.")

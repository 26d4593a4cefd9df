"""The list of runs, with its search, and changing many at once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import APIRouter, Request, Response

from runner.client.client import Client
from runner.common.errors import InputError, NotFoundError, StaleError
from runner.common.guards import Guard, expecting
from runner.common.run_labels import read_pairs
from runner.common.wording import counted, listing
from runner.state.run_views import RunRetry, RunSummary
from runner.web.pages.forms import Form, FormGuard, guard_of
from runner.web.pages.rendering import go_to, render, url
from runner.web.permissions import needs
from runner.web.routing import Briefrun

router = APIRouter()
PAGE = 50
FILTERS = ("workflow", "status", "since", "until", "key", "label", "input", "error", "cause")
_TAKES = {"retry": ("failed", "cancelled"), "cancel": ("pending", "running", "waiting")}


@router.get("/runs")
def runs(request: Request, client: Briefrun, cursor: str = "") -> Response:
    """A filter that is wrong stays in its box, to be mended."""
    filters, found, fault = _filters(request.query_params), [], None
    try:
        found = client.runs(**_arguments(filters), limit=PAGE + 1, cursor=cursor)
    except InputError as error:
        fault = error
    return render(
        request,
        "runs",
        fault.http_status if fault else 200,
        fault=str(fault or ""),
        runs=found[:PAGE],
        filters=filters,
        cursor=cursor,
        older=found[PAGE:] and found[PAGE - 1].cursor,
        workflows=[version.name for version in client.workflows()],
        takes=_TAKES,
    )


@router.post("/runs")
@needs("operator")
def change_many(client: Briefrun, form: Form, guard: FormGuard) -> Response:
    """A run that has changed, or that refuses, does not stop the others."""
    action, is_for_all, newest = form.get("action", "").partition(" all ")
    filters = _filters(form)
    if action not in _TAKES or (is_for_all and filters["status"] not in _TAKES[action]):
        raise InputError("retry takes failed or cancelled runs, and cancel unfinished ones")
    if is_for_all:
        chosen, left = _all_from(client, filters, newest, guard, action), list[str]()
    else:
        chosen, left = _ticked(client, form)
    if action == "retry":
        ids = [run.id for run in chosen]
        words = retry_words(client.retry_many(runs=ids, guard=guard) if ids else [], left)
    else:
        if not is_for_all:
            named = f"They are {listing([f'{run.workflow} {run.id[:8]}' for run in chosen], 10)}."
            guard.ask(f"Cancel {counted(len(chosen), 'run')}?", [named, *_reversals(chosen)])
        words = _cancel(client, chosen, left)
    return go_to(url("runs", **filters), words)


def retry_words(retries: Sequence[RunRetry], left: Sequence[str] = ()) -> str:
    outcomes = Counter(one.outcome for one in retries)
    words = f"Retrying {counted(outcomes['retried'] + outcomes['queued'], 'run')}."
    words += (
        f" {outcomes['queued']:,} will go in turn with a schedule." if outcomes["queued"] else ""
    )
    refused = [
        one.reason or f"the tick of run {one.run} has been run anew"
        for one in retries
        if one.outcome in ("refused", "replaced")
    ]
    return words + _left_alone([*left, *refused])


def _filters(given: Mapping[str, str]) -> dict[str, str]:
    return {name: given.get(name, "").strip() for name in FILTERS}


def _arguments(filters: Mapping[str, str]) -> dict[str, Any]:
    given: dict[str, Any] = {name: text for name, text in filters.items() if text}
    for name, argument in (("label", "labels"), ("input", "input")):
        if name in given:
            given[argument] = read_pairs([given.pop(name)], name)
    return given


def _ticked(client: Client, form: Form) -> tuple[list[RunSummary], list[str]]:
    """The ticked runs that are as they were shown, oldest first, and what became of the others."""
    if not (ids := form.getlist("run")):
        raise InputError("no run is selected")
    chosen, left = [], []
    for id in reversed(ids):
        try:
            run = client.get(id).summary()
            guard_of(form, f"expect.{id}").check(f"run {id}", run)
            chosen.append(run)
        except (StaleError, NotFoundError) as error:
            left.append(str(error))
    if not chosen:
        raise StaleError("\n".join(left[:10]))
    return chosen, left


def _all_from(
    client: Client, filters: Mapping[str, str], newest: str, guard: Guard, action: str
) -> list[RunSummary]:
    """Those that match, from the newest that the page had. The person is told how many."""
    # A cursor names the run before the first that is wanted, and any longer id comes before.
    chosen = client.runs(**_arguments(filters), cursor=f"{newest}0", limit=None)[::-1]
    if not chosen:
        raise StaleError(f"none of the runs that were shown is {filters['status']} any longer")
    counts = Counter(run.workflow for run in chosen).most_common()
    effects = [f"{counted(count, 'run')} of {name}." for name, count in counts[:10]]
    effects += (
        [f"And those of {counted(len(counts) - 10, 'more workflow')}."] if counts[10:] else []
    )
    effects += _reversals(chosen) if action == "cancel" else []
    # Unfinished runs come and go while the person reads, so only a retry is tied to their ids.
    about = [f"{run.id} {run.resumes}" for run in chosen] if action == "retry" else [newest]
    guard.ask(f"{action.title()} all the {filters['status']} runs that match?", effects, about)
    return chosen


def _cancel(client: Client, chosen: Sequence[RunSummary], left: Sequence[str]) -> str:
    spared = []
    for run in chosen:
        as_shown = Guard(expecting(run, "resumes") | {"cleaningUp": False}, confirmed=True)
        try:
            if not client.get(run.id).cancel(guard=as_shown):
                spared.append(f"run {run.id} had ended")
        except InputError as error:
            spared.append(f"run {run.id} is cleaning up" if run.cleaning_up else str(error))
    return f"Cancelled {counted(len(chosen) - len(spared), 'run')}.{_left_alone([*left, *spared])}"


def _reversals(runs: Sequence[RunSummary]) -> list[str]:
    count = sum(run.undoable for run in runs)
    return [f"In {counted(count, 'run')}, steps that took effect are undone."] if count else []


def _left_alone(reasons: Sequence[str]) -> str:
    return f" Left {len(reasons):,} alone; for one, {reasons[0]}." if reasons else ""

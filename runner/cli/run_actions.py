"""The commands that change runs: retry, skip, cancel and undo."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from runner.cli import run_status
from runner.cli.following import detach_from, follow, interruptible, latest_cursor
from runner.cli.options import (
    Detach,
    InStatus,
    Json,
    OfWorkflow,
    RunId,
    Since,
    Tools,
    open_client,
    read_json_option,
)
from runner.cli.output import note, say, say_json, say_table
from runner.common.errors import InputError
from runner.common.wording import counted

if TYPE_CHECKING:
    from runner.client.client import Client
    from runner.runs.handle import Run
    from runner.state.run_views import RunState

app = Typer()

RunOrFilter = Annotated[
    str | None,
    Argument(metavar="[RUN]", help="Give a run's id, or leave it out and give a filter."),
]


@app.command()
def retry(
    run: RunOrFilter = None,
    from_step: Annotated[
        str | None,
        Option(
            "--from",
            metavar="STEP",
            help="Also run this step or item again, and all that depends on it.",
        ),
    ] = None,
    version: Annotated[
        int | None,
        Option(
            min=1,
            metavar="V",
            help="Move the run to this version. Steps that did not change keep their results.",
        ),
    ] = None,
    workflow: OfWorkflow = None,
    status: InStatus = None,
    since: Since = None,
    detach: Detach = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Continue a failed or cancelled run, and follow it.

    Finished steps keep their results, and do not run again. To retry many runs, leave out RUN and
    give --workflow, --status or --since. That takes failed runs, unless --status says otherwise.
    """
    _check_one_of(run, workflow, status, since)
    with open_client(tools) as client:
        if run is not None:
            found = client.get(run)
            seen = latest_cursor(found)
            found.retry(from_step=from_step, version=version)
            detach_from(found, json) if detach else follow(found, json, seen)
            return

        matching = _matching(client, workflow, [status or "failed"], since)
        retried = _each(matching, lambda one: one.retry(from_step=from_step, version=version))
        note(f"Retrying {counted(len(retried), 'run')}.")
        with interruptible("RUN"):
            states = [one.state() for one in retried] if detach else client.wait_all(retried)
    _say_runs(states, json)
    if len(retried) < len(matching):
        raise Exit(InputError.exit_status)
    raise Exit(0 if detach or all(state.status == "done" for state in states) else 1)


@app.command()
def cancel(
    run: RunOrFilter = None,
    workflow: OfWorkflow = None,
    status: InStatus = None,
    since: Since = None,
    json: Json = False,
) -> None:
    """Cancel a run.

    To cancel many runs, leave out RUN and give --workflow, --status or --since. That takes every
    unfinished run that matches.
    """
    _check_one_of(run, workflow, status, since)
    with open_client() as client:
        if run is not None:
            found = client.get(run)
            cancelled, state = found.cancel(), found.state()
            words = "is cancelled" if cancelled else f"had already ended: {state.status}"
            if cancelled and state.finished_at is None:
                words += ", and ends when its undos and its clean-up have run."
                words += " To stop the clean-up, cancel it again"
            say_json(state) if json else say(f"Run {state.id} {words}.")
            return

        statuses = [status] if status else ["pending", "running", "waiting"]
        matching = _matching(client, workflow, statuses, since)
        states = [one.state() for one in [one for one in matching if one.cancel()]]
    note(f"Cancelled {counted(len(states), 'run')}.")
    _say_runs(states, json)


@app.command()
def undo(run: RunId, detach: Detach = False, tools: Tools = None, json: Json = False) -> None:
    """Give a run up, reverse the steps that took effect, and follow that.

    It calls the `undo` of each such step, newest first. If one fails, the rest wait, and this
    command goes on from there.
    """
    with open_client(tools) as client:
        found = client.get(run)
        seen = latest_cursor(found)
        found.undo()
        detach_from(found, json) if detach else follow(found, json, seen, success="cancelled")


@app.command()
def skip(
    run: RunId,
    step: Annotated[str, Argument(metavar="STEP")],
    output: Annotated[
        str, Option(metavar="JSON|@FILE", help="Give later steps this as the step's result.")
    ] = "null",
    json: Json = False,
) -> None:
    """Count a step or an item as done, without running it.

    If the run had failed, it continues with the steps that follow.
    """
    value = read_json_option("--output", output)
    with open_client() as client:
        found = client.get(run).skip(step, value)
        note(f'Skipped "{step}". Follow the run with `briefrun wait {found.id}`.')
        detach_from(found, json)


def _check_one_of(run: str | None, *filters: str | None) -> None:
    if (run is None) != any(filters):
        raise InputError("give either a run, or a filter: --workflow, --status or --since")


def _matching(
    client: "Client", workflow: str | None, statuses: Sequence[str], since: str | None
) -> list["Run"]:
    """List the runs that match, oldest first.

    Give `statuses` in the order that a run passes through them, so that a run which moves on
    between two queries is not missed.
    """
    found = {
        summary.id: summary.created_at
        for status in statuses
        for summary in client.runs(workflow=workflow, status=status, since=since, limit=None)
    }
    return [client.get(run) for run in sorted(found, key=found.__getitem__)]


def _each(runs: list["Run"], change: Callable[["Run"], object]) -> list["Run"]:
    """Apply a change to each run. A run that refuses it is reported, and the others go ahead."""
    changed = []
    for run in runs:
        try:
            change(run)
            changed.append(run)
        except InputError as error:
            note(f"error: {run.id}: {error}")
    return changed


def _say_runs(states: list["RunState"], json: bool) -> None:
    if json:
        say_json(
            [
                state.model_dump(by_alias=True, exclude={"steps", "scratchpad", "notice"})
                for state in states
            ]
        )
    else:
        say_table(
            run_status.SUMMARY_HEADER, [*map(run_status.summary_row, states)], "No run matched."
        )
    for notice in {state.notice for state in states if state.notice}:
        note(f"note: {notice}")

"""The commands that change runs: retry, try now, skip, cancel and undo."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from runner.cli import run_status
from runner.cli.confirming import Yes, confirmed
from runner.cli.following import INTERRUPTED, detach_from, follow, latest_cursor, note_question
from runner.cli.options import (
    Detach,
    InStatus,
    Json,
    OfCause,
    OfWorkflow,
    RunId,
    Since,
    Tools,
    Until,
    open_client,
    read_json_option,
)
from runner.cli.output import has_terminal, note, one_line, say, say_json, say_table
from runner.common.errors import InputError
from runner.common.wording import counted

if TYPE_CHECKING:
    from runner.client.client import Client
    from runner.runs.handle import Run
    from runner.state.run_views import RunRetry, RunState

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
    until: Until = None,
    error: Annotated[
        str | None,
        Option(metavar="TEXT", help="Take only the runs whose error holds this, in any case."),
    ] = None,
    cause: OfCause = None,
    schedule: Annotated[
        str | None, Option(metavar="NAME", help="Take only the runs of this schedule.")
    ] = None,
    from_tick: Annotated[
        str | None, Option(metavar="TIME", help="Take only its ticks from this date or time on.")
    ] = None,
    to_tick: Annotated[
        str | None,
        Option(metavar="TIME", help="Take only its ticks up to this time, or this date's end."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the runs that match, without retrying them.")
    ] = False,
    yes: Yes = False,
    detach: Detach = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Continue a failed or cancelled run, and follow it.

    Finished steps keep their results, and do not run again. To retry many runs, leave out RUN and
    give a filter, such as --workflow or --schedule. That takes failed runs, unless --status says
    otherwise. The runs of a schedule go oldest first, under its overlap rule.
    """
    chosen: dict[str, Any] = {"workflow": workflow, "status": status, "cause": cause}
    chosen |= {"since": since, "until": until}
    chosen |= {"error": error, "schedule": schedule, "from_tick": from_tick, "to_tick": to_tick}
    _check_one_of(run, *chosen.values())
    if run is not None and dry_run:
        raise InputError("--dry-run is for a filter, and not for one run")
    # In a script, --from says by itself what is to be repeated.
    yes = yes or (from_step is not None and version is None and not has_terminal())
    how: dict[str, Any] = {"from_step": from_step, "version": version}
    with open_client(tools) as client:
        if run is not None:
            found = client.get(run)
            seen = latest_cursor(found)
            confirmed(lambda guard: found.retry(**how, guard=guard), yes)
            detach_from(found, json) if detach else follow(found, json, seen)
            return

        retries = confirmed(
            lambda guard: client.retry_many(**chosen, **how, dry_run=dry_run, guard=guard), yes
        )
        if not dry_run:
            raise Exit(_follow_retries(client, retries, detach, json))
    _say_planned(retries, json)


@app.command()
def cancel(
    run: RunOrFilter = None,
    workflow: OfWorkflow = None,
    status: InStatus = None,
    since: Since = None,
    yes: Yes = False,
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
            cancelled = confirmed(
                lambda guard: found.cancel(guard=guard), yes or not has_terminal()
            )
            state = found.state()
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
def undo(
    run: RunId,
    version: Annotated[
        int | None,
        Option(
            min=1, metavar="V", help="Use the undos of this version, in which you have fixed one."
        ),
    ] = None,
    yes: Yes = False,
    detach: Detach = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Give a run up, and reverse its steps.

    It calls the `undo` of each step that took effect, newest first, and follows that. If one fails,
    the rest wait, and this command goes on from there.
    """
    with open_client(tools) as client:
        found = client.get(run)
        seen = latest_cursor(found)
        confirmed(lambda guard: found.undo(version=version, guard=guard), yes or not has_terminal())
        detach_from(found, json) if detach else follow(found, json, seen, success="cancelled")


@app.command()
def try_now(run: RunId, step: Annotated[str, Argument(metavar="STEP")], json: Json = False) -> None:
    """End a step's back-off, so that its next attempt begins."""
    with open_client() as client:
        found = client.get(run).try_now(step)
        note(f'"{step}" is due now. Follow the run with `briefrun wait {found.id}`.')
        detach_from(found, json)


@app.command()
def skip(
    run: RunId,
    step: Annotated[str, Argument(metavar="STEP")],
    output: Annotated[
        str, Option(metavar="JSON|@FILE", help="Give later steps this as the step's result.")
    ] = "null",
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Count a step or an item as done, without running it.

    If the run had failed, it continues with the steps that follow.
    """
    value = read_json_option("--output", output)
    with open_client() as client:
        found = confirmed(lambda guard: client.get(run).skip(step, value, guard=guard), yes)
        note(f'Skipped "{step}". Follow the run with `briefrun wait {found.id}`.')
        detach_from(found, json)


def _check_one_of(run: str | None, *filters: str | None) -> None:
    is_filtered = any(filters) if run is None else any(one is not None for one in filters)
    if (run is None) != is_filtered:
        raise InputError("give either a run, or a filter such as --workflow, --status or --since")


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


def _say_planned(retries: list["RunRetry"], json: bool) -> None:
    words = {"retried": "would be retried", "queued": "would be queued"}
    rows = [
        (
            one.run,
            one.workflow,
            f"{one.scheduled_for:%Y-%m-%d %H:%M:%S %z}",
            words.get(one.outcome, one.outcome),
            one_line(one.reason or one.error or ""),
        )
        for one in retries
    ]
    header = ("RUN", "WORKFLOW", "FOR", "OUTCOME", "ERROR")
    say_json(retries) if json else say_table(header, rows, "No run matched.")


def _follow_retries(client: "Client", retries: list["RunRetry"], detach: bool, json: bool) -> int:
    """Returns the exit status."""
    taken = [one for one in retries if one.outcome in ("retried", "queued")]
    _note_left_out(retries)
    note(f"Retrying {counted(len(taken), 'run')}.")
    if detach:
        for name, count in Counter(
            one.schedule for one in taken if one.outcome == "queued"
        ).items():
            note(f"{counted(count, 'run')} of {name} queued: `briefrun schedule show {name}`")
            for warning in client.schedules.get(str(name)).warnings:
                note(f"warning: {warning}")
    else:
        try:
            taken = client.wait_for_retries(taken, on_question=note_question)
        except KeyboardInterrupt:
            note("\nInterrupted. The retries are not lost, and any worker goes on with them.")
            raise Exit(INTERRUPTED) from None
        _note_left_out(taken)
    states = [client.get(one.run).state() for one in taken if one.outcome in ("retried", "queued")]
    _say_runs(states, json)
    if any(one.outcome == "refused" for one in (*retries, *taken)):
        return InputError.exit_status
    return 0 if detach or all(state.status == "done" for state in states) else 1


def _note_left_out(retries: list["RunRetry"]) -> None:
    for one in retries:
        if one.outcome == "refused":
            note(f"error: {one.run}: {one.reason}")
        elif one.outcome == "replaced":
            note(f"note: {one.run} is left out, since its tick has been run anew")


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

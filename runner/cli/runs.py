"""The commands that start runs and read them."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from runner.cli import run_status
from runner.cli.following import detach_from, follow, interruptible, latest_cursor
from runner.cli.options import (
    Detach,
    InStatus,
    Json,
    Key,
    OfCause,
    OfWorkflow,
    Pairs,
    RunId,
    Since,
    Tools,
    Until,
    WholeInput,
    open_client,
)
from runner.cli.output import note, one_line, say, say_json, say_table
from runner.common.errors import WaitTimeoutError
from runner.common.json_output import as_json
from runner.common.run_labels import read_pairs
from runner.common.wording import counted
from runner.runs.descriptions import held_words

if TYPE_CHECKING:
    from runner.state.events import Event
    from runner.workflow.preview import PlannedCall

app = Typer()


@app.command()
def run(
    workflow: Annotated[str, Argument(metavar="NAME[@V]|FILE")],
    pairs: Pairs = None,
    input: WholeInput = None,
    key: Key = None,
    labels: Annotated[
        list[str] | None,
        Option("--label", metavar="K=V", help="Give it a label to find it by. Repeat it for more."),
    ] = None,
    priority: Annotated[
        int | None,
        Option(metavar="N", help="Let it go before runs of a lower priority, from -100 to 100."),
    ] = None,
    at: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="Begin at this time, as in 2030-01-31T02:00+01:00. With no offset, it is UTC.",
        ),
    ] = None,
    delay: Annotated[
        str | None, Option("--in", metavar="DURATION", help="Begin after this long, as in 2h.")
    ] = None,
    detach: Detach = False,
    dry_run: Annotated[
        bool,
        Option(
            "--dry-run", help="Run nothing, and show the calls with the arguments known so far."
        ),
    ] = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Start a run, and follow it until it ends.

    Give the name of a stored workflow, or a file. A file is stored as a version, but does not
    become the current one.
    """
    from runner.authoring.sources import TypedInput

    with open_client(tools) as client:
        if dry_run:
            calls = client.preview(workflow, TypedInput(pairs or [], input, is_local=True))
            say_json(calls) if json else say("\n".join(map(_planned_line, calls)))
            raise Exit(2 if any(call.error for call in calls) else 0)
        typed = TypedInput(pairs or [], input, is_local=True)
        started = client.start(
            workflow,
            typed,
            key,
            priority=priority,
            at=at,
            delay=delay,
            labels=read_pairs(labels, "--label"),
        )
        if detach:
            detach_from(started, json)
        else:
            with interruptible(started.id):
                say(f"Run {started.id}", sys.stderr if json else sys.stdout)
                if (summary := started.summary()).held_for:
                    note(held_words(summary))
                follow(started, json, print_after=None)


@app.command()
def status(
    run: RunId,
    attempts: Annotated[
        bool, Option("--attempts", help="Show each attempt's time, worker, log and error.")
    ] = False,
    json: Json = False,
) -> None:
    """Show a run and its steps."""
    with open_client() as client:
        state = client.get(run).state()
    if json:
        say_json(state)
    else:
        details = run_status.attempt_lines(state) if attempts else run_status.outcome_lines(state)
        say(
            "\n".join(
                [
                    run_status.headline(state),
                    *run_status.name_lines(state),
                    *run_status.step_table(state),
                    *details,
                ]
            )
        )
    if state.notice:
        note(f"note: {state.notice}")


@app.command()
def transcript(
    run: RunId, step: Annotated[str, Argument(metavar="STEP")], json: Json = False
) -> None:
    """Show an agent step's conversation with its model."""
    with open_client() as client:
        messages = client.get(run).transcript(step)
    if json:
        say_json(messages)
    elif messages:
        say("\n".join(run_status.transcript_lines(messages)))
    else:
        note(f'No model has worked on step "{step}".')


@app.command()
def wait(
    run: RunId,
    timeout: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="Stop waiting after this long, with exit status 4."),
    ] = None,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Follow a run until it ends."""
    with open_client(tools) as client:
        found = client.get(run)
        try:
            follow(found, json, latest_cursor(found), timeout)
        except WaitTimeoutError:
            if json:
                say_json(found.state())
            raise


@app.command()
def events(
    run: RunId,
    follow: Annotated[bool, Option("--follow", help="Keep printing until the run ends.")] = False,
    after: Annotated[
        str | None, Option(metavar="CURSOR", help="Begin after the event with this cursor.")
    ] = None,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Print a run's events.

    With --json they are printed as one list. With --json and --follow, each is a JSON object on a
    line of its own.
    """
    with open_client(tools) as client:
        found = client.get(run)
        stream = found.events(after, follow=follow)
        if json and not follow:
            say_json([event.flat() for event in stream])
            return
        with interruptible(found.id):
            for event in stream:
                say(as_json(event.flat(), indent=None) if json else _event_line(event))


@app.command()
def logs(
    run: RunId,
    step: Annotated[
        str | None, Argument(metavar="[STEP]", help="Take only the lines of this step or item.")
    ] = None,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Keep printing until the run ends.")
    ] = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Print what a run's tools have logged.

    That is what they wrote with ctx.log or with logging. With --json the lines are printed as one
    list. With --json and --follow, each is a JSON object on a line of its own.
    """
    with open_client(tools) as client:
        found, latest = client.get(run), 0
        lines = found.logs(step, follow=follow)
        if json and not follow:
            say_json([*lines])
            return
        with interruptible(found.id):
            for line in lines:
                if step is None and line.number > latest + 1:
                    note(f"… {counted(line.number - latest - 1, 'line')} left out")
                say(as_json(line, indent=None) if json else run_status.log_line(line))
                latest = line.number
    if not latest:
        note("Nothing has been logged.")


@app.command()
def runs(
    workflow: OfWorkflow = None,
    status: InStatus = None,
    since: Since = None,
    until: Until = None,
    key: Annotated[
        str | None, Option("--key", metavar="KEY", help="Take only the runs with this key.")
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option(
            "--label", metavar="K=V", help="Take only the runs with this label. Repeat it for more."
        ),
    ] = None,
    pairs: Annotated[
        list[str] | None,
        Option(
            "--input",
            "-i",
            metavar="K=V",
            help="Take only the runs with this input. Repeat it for more.",
        ),
    ] = None,
    error: Annotated[
        str | None,
        Option(metavar="TEXT", help="Take only the runs whose error holds this, in any case."),
    ] = None,
    cause: OfCause = None,
    limit: Annotated[int, Option(metavar="N", help="Show at most this many runs.")] = 20,
    json: Json = False,
) -> None:
    """List runs, newest first."""
    with open_client() as client:
        found = client.runs(
            workflow=workflow,
            status=status,
            since=since,
            until=until,
            key=key,
            labels=read_pairs(labels, "--label"),
            input=read_pairs(pairs, "--input"),
            error=error,
            cause=cause,
            limit=limit,
        )
    if json:
        say_json(found)
    else:
        say_table(*run_status.summary_table(found), "No runs found.")


def _planned_line(call: "PlannedCall") -> str:
    def shown(name: str) -> str:
        value = call.args[name]
        is_template = name in call.unknown and isinstance(value, str)
        return one_line(value if is_template else as_json(value, indent=None, ascii=False))

    items = f"{call.for_each} items" if isinstance(call.for_each, int) else call.for_each
    notes = [
        "skipped" if call.when is False else isinstance(call.when, str) and f"if {call.when}",
        items
        and (
            f"for each of {items}"
            if call.item is None
            else f"item {call.item + 1} of {call.for_each}"
        ),
        call.where and f"where {call.where}",
        "not asked" if call.unless is True else call.unless and f"unless {call.unless}",
        call.until and f"until {call.until}",
        call.always and "always",
        call.on_error == "continue" and "goes on if it fails",
        call.on_error == "undo"
        and f"undoes {'its item' if '.' in call.step else 'the run'} if it fails",
        call.on_failure and f"only if {' or '.join(call.on_failure)} fails",
        not call.recovers and "that failure stands",
        call.undo and f"undone by {call.undo}",
        call.error and f"would fail: {call.error}",
    ]
    arguments = ", ".join(f"{name}={shown(name)}" for name in call.args)
    remarks = "".join(f"; {one}" for one in notes if one)
    return f"{call.step} = {call.title}({arguments}){remarks}"


def _event_line(event: "Event") -> str:
    facts = " ".join(
        f"{name}={as_json(value, indent=None, ascii=False)}"
        for name, value in event.data.items()
        if value is not None
    )
    time = event.at.astimezone().strftime("%H:%M:%S.%f")[:-3]
    return f"{event.cursor:<6} {time} {event.type:<15} {one_line(facts)}".rstrip()

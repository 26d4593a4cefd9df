"""The `schedule` commands."""

import sys
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from runner.cli.confirming import Yes, confirmed
from runner.cli.following import detach_from, follow, interruptible, note_question
from runner.cli.options import Detach, Json, Pairs, Tools, WholeInput, open_client
from runner.cli.output import note, say, say_json, say_table, table
from runner.common.json_output import as_json
from runner.common.wording import counted

if TYPE_CHECKING:
    from runner.scheduling.schedule_views import Schedule, Tick

group = Typer(help="Run workflows at set times.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]
Urls = list[str] | None


@group.command()
def add(
    name: Name,
    workflow: Annotated[str, Argument(metavar="WORKFLOW[@V]")],
    cron: Annotated[
        str, Option(metavar="EXPR", help='Run at these times, as in "30 2 * * *" or @daily.')
    ],
    tz: Annotated[
        str | None,
        Option(metavar="ZONE", help="Use this time zone, as in Europe/Berlin.  [default: UTC]"),
    ] = None,
    pairs: Pairs = None,
    input: WholeInput = None,
    overlap: Annotated[
        str,
        Option(
            metavar="skip|queue|allow",
            help="Choose what a tick does if an earlier run is still going.",
        ),
    ] = "skip",
    catch_up: Annotated[
        str,
        Option(
            metavar="latest|all|none",
            help="Choose which of the ticks missed during downtime are run.",
        ),
    ] = "latest",
    deadline: Annotated[
        str | None,
        Option(metavar="DURATION", help="Send a notice if a run takes longer than this."),
    ] = None,
    email: Annotated[Urls, Option(metavar="ADDRESS", help="Send notices to this address.")] = None,
    slack: Annotated[
        Urls, Option(metavar="URL", help="Send notices to this Slack webhook.")
    ] = None,
    webhook: Annotated[
        Urls, Option(metavar="URL", help="Post notices to this URL as signed JSON.")
    ] = None,
    ping: Annotated[
        Urls, Option(metavar="URL", help="Call this URL after each successful run.")
    ] = None,
    yes: Yes = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Create a schedule, or replace the one with this name.

    WORKFLOW follows the current version, unless you add @V. Any live worker fires the schedule.
    """
    from runner.authoring.sources import TypedInput

    channels = {"email": email, "slack": slack, "webhook": webhook}
    notify: list[dict[str, Any]] = [
        {key: to} for key, given in channels.items() for to in given or ()
    ]
    notify += [{"on": "success", "webhook": url} for url in ping or ()]
    with open_client(tools) as client:
        add = partial(
            client.schedules.add,
            name,
            workflow,
            cron,
            tz="UTC" if tz is None else tz,
            input=TypedInput(pairs or [], input, is_local=True),
            overlap=overlap,
            catch_up=catch_up,
            deadline=deadline,
            notify=notify,
        )
        schedule = confirmed(lambda guard: add(guard=guard), yes)
    _describe(schedule, json)
    if tz is None:
        note("The zone is UTC, as no --tz was given.")


@group.command("list")
def list_schedules(json: Json = False) -> None:
    """List the schedules, with their last and next runs.

    It also shows the recent outcomes of each.
    """
    with open_client() as client:
        schedules = client.schedules.list()
    if json:
        say_json(schedules)
    else:
        header = ("SCHEDULE", "WORKFLOW", "CRON", "ZONE", "LAST", "NEXT", "RECENT, NEWEST FIRST")
        say_table(
            header, [*map(_row, schedules)], "No schedules. Add one with `briefrun schedule add`."
        )
    for warning in schedules[0].warnings if schedules else ():
        note(f"warning: {warning}")


@group.command()
def show(
    name: Name,
    limit: Annotated[int, Option(metavar="N", help="Show at most this many ticks.")] = 20,
    json: Json = False,
) -> None:
    """Show a schedule, and what became of its latest ticks."""
    with open_client() as client:
        ticks = client.schedules.ticks(name, limit)
        _describe(
            (schedule := client.schedules.get(name)).model_copy(update={"recent": ticks}), json
        )
    if not json:
        say("\n".join(["", *table(_settings(schedule)), ""]))
        say_table(("TICK", "KIND", "OUTCOME", "RUN"), [*map(_tick_row, ticks)], "No tick yet.")


@group.command("next")
def next_times(
    name: Name,
    count: Annotated[int, Option(metavar="N", help="Print this many times.")] = 5,
    after: Annotated[
        str | None, Option(metavar="TIME", help="Begin after this time, instead of now.")
    ] = None,
    json: Json = False,
) -> None:
    """Print the next times of a schedule."""
    with open_client() as client:
        times = client.schedules.next(name, count, after)
    say_json([one.isoformat() for one in times]) if json else say(
        "\n".join(map(_format_time, times))
    )


@group.command()
def pause(name: Name, yes: Yes = False, json: Json = False) -> None:
    """Stop a schedule from starting runs until it is resumed.

    The runs that it has already started continue.
    """
    with open_client() as client:
        _describe(confirmed(lambda guard: client.schedules.pause(name, guard=guard), yes), json)


@group.command()
def resume(name: Name, json: Json = False) -> None:
    """Let a paused schedule start runs again.

    The ticks that passed during the pause are not run.
    """
    with open_client() as client:
        _describe(client.schedules.resume(name), json)


@group.command()
def trigger(name: Name, detach: Detach = False, tools: Tools = None, json: Json = False) -> None:
    """Start a run of a schedule now, and follow it.

    The run gets the schedule's input and notices, even if the schedule is paused.
    """
    with open_client(tools) as client:
        run = client.schedules.trigger(name)
        if detach:
            detach_from(run, json)
            return
        with interruptible(run.id):
            say(f"Run {run.id}", sys.stderr if json else sys.stdout)
            follow(run, json, print_after=None)


@group.command()
def backfill(
    name: Name,
    start: Annotated[str, Option("--from", metavar="TIME", help="Begin at this date or time.")],
    end: Annotated[
        str, Option("--to", metavar="TIME", help="End at this time, or at the end of this date.")
    ],
    again: Annotated[
        bool, Option("--again", help="Also give a new run to each tick whose run has ended.")
    ] = False,
    concurrency: Annotated[
        int, Option(metavar="N", help="Run at most this many ticks at a time.")
    ] = 1,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the ticks without running them.")
    ] = False,
    detach: Detach = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Run the past ticks of a period.

    It takes those that have no run or, with --again, all of them.
    The oldest go first, and the command waits for all of them. Times are in the schedule's zone,
    unless they have an offset.
    """
    with open_client(tools) as client:
        ticks = client.schedules.backfill(
            name, start, end, again=again, concurrency=concurrency, dry_run=dry_run
        )
        queued = [tick for tick in ticks if tick.outcome == "queued"]
        verb = "would run" if dry_run else "queued"
        others = "still going" if again else "ran already"
        note(f"{counted(len(queued), 'tick')} {verb}; {len(ticks) - len(queued)} {others}.")
        ended = {}
        if dry_run or detach:
            for warning in client.schedules.get(name).warnings if queued and not dry_run else ():
                note(f"warning: {warning}")
        else:
            try:
                for tick in client.schedules.follow(name, queued, on_question=note_question):
                    ended[tick.at.isoformat()] = tick
                    say("  ".join(_tick_row(tick)), sys.stderr if json else sys.stdout)
            except KeyboardInterrupt:
                note("\nInterrupted. The ticks stay queued, and any worker goes on with them.")
                raise Exit(130) from None
    if json:
        say_json([ended.get(tick.at.isoformat(), tick) for tick in ticks])
    elif dry_run:
        lines = (
            f"{_format_time(one.at)}  {'would run' if one.outcome == 'queued' else one.outcome}"
            for one in ticks
        )
        say("\n".join(lines))
    raise Exit(int(any(tick.outcome != "done" for tick in ended.values())))


@group.command()
def remove(name: Name, yes: Yes = False, json: Json = False) -> None:
    """Remove a schedule.

    Its unfinished runs continue, and its past runs are kept.
    """
    with open_client() as client:
        confirmed(lambda guard: client.schedules.remove(name, guard=guard), yes)
    say_json({"removed": name}) if json else say(f"Removed {name}.")


def _describe(schedule: "Schedule", json: bool) -> None:
    if json:
        say_json(schedule)
    else:
        words = schedule.words[0].lower() + schedule.words[1:]
        say(f"{schedule.name} runs {schedule.workflow} {words}.")
        times = (f"  {_format_time(one)}" for one in schedule.next)
        say("It is paused." if schedule.paused else "\n".join(["Next:", *times]))
    for warning in schedule.warnings:
        note(f"warning: {warning}")


def _settings(schedule: "Schedule") -> list[tuple[str, str]]:
    shown = ("cron", "input", "overlap", "catch_up", "deadline")
    rows = [(name, as_json(getattr(schedule, name), None, ascii=False)) for name in shown]
    return rows + [("notify", as_json(one, None, ascii=False)) for one in schedule.notify]


def _format_time(time: datetime) -> str:
    return f"{time:%a %Y-%m-%d %H:%M:%S %Z}"


def _row(schedule: "Schedule") -> tuple[str, ...]:
    last = (
        f"{schedule.last.at:%Y-%m-%d %H:%M} {schedule.last.outcome}" if schedule.last else "never"
    )
    coming = f"{schedule.next[0]:%Y-%m-%d %H:%M}" if schedule.next else "paused"
    recent = " ".join(tick.outcome for tick in schedule.recent)
    return schedule.name, schedule.workflow, schedule.cron, schedule.tz, last, coming, recent


def _tick_row(tick: "Tick") -> tuple[str, ...]:
    outcome = f"{tick.outcome}: {tick.reason}" if tick.reason else tick.outcome
    earlier = f", like all since {_format_time(tick.since)}" if tick.since else ""
    replaced = tick.earlier_runs and f"(before: {', '.join(tick.earlier_runs)})"
    runs = " ".join(filter(None, [tick.run, replaced or None]))
    return _format_time(tick.at), tick.kind, outcome + earlier, runs

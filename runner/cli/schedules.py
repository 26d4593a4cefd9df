"""The commands on schedules."""

import sys
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from runner.cli.following import follow, interruptible, leave
from runner.cli.options import Detach, Json, Pairs, Tools, WholeInput, open_client
from runner.cli.output import note, say, say_json, say_table, table
from runner.common.json_output import as_json
from runner.common.wording import counted
from runner.runs.descriptions import decide_command

if TYPE_CHECKING:
    from runner.scheduling.schedule_views import Schedule, Tick
    from runner.state.run_views import PendingApproval

group = Typer(help="Run workflows at set times.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]
Urls = list[str] | None


@group.command()
def add(
    name: Name,
    workflow: Annotated[str, Argument(metavar="WORKFLOW[@V]")],
    cron: Annotated[str, Option(metavar="EXPR", help='As in "30 2 * * *", or @daily.')],
    tz: Annotated[
        str | None, Option(metavar="ZONE", help="As in Europe/Berlin.  [default: UTC]")
    ] = None,
    pairs: Pairs = None,
    input: WholeInput = None,
    overlap: Annotated[
        str, Option(metavar="skip|queue|allow", help="If a run is still going.")
    ] = "skip",
    catch_up: Annotated[str, Option(metavar="latest|all|none", help="After downtime.")] = "latest",
    deadline: Annotated[
        str | None, Option(metavar="DURATION", help="Notify if a run takes longer.")
    ] = None,
    email: Annotated[Urls, Option(metavar="ADDRESS", help="Send notices there.")] = None,
    slack: Annotated[Urls, Option(metavar="URL", help="Send notices to Slack.")] = None,
    webhook: Annotated[Urls, Option(metavar="URL", help="Send notices as signed JSON.")] = None,
    ping: Annotated[Urls, Option(metavar="URL", help="Call this after each success.")] = None,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Create a schedule, or replace the one of this name."""
    from runner.authoring.sources import TypedInput

    channels = {"email": email, "slack": slack, "webhook": webhook}
    notify: list[dict[str, Any]] = [
        {key: to} for key, given in channels.items() for to in given or ()
    ]
    notify += [{"on": "success", "webhook": url} for url in ping or ()]
    with open_client(tools) as client:
        schedule = client.schedules.add(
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
    _describe(schedule, json)
    if tz is None:
        note("The zone is UTC, as no --tz was given.")


@group.command("list")
def list_schedules(json: Json = False) -> None:
    """List the schedules, with their next runs and recent outcomes."""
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
    limit: Annotated[int, Option(metavar="N", help="The most ticks to show.")] = 20,
    json: Json = False,
) -> None:
    """Show a schedule, and what became of each of its latest ticks."""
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
    count: Annotated[int, Option(metavar="N", help="How many.")] = 5,
    after: Annotated[str | None, Option(metavar="TIME", help="Instead of now.")] = None,
    json: Json = False,
) -> None:
    """Print the next times of a schedule."""
    with open_client() as client:
        times = client.schedules.next(name, count, after)
    say_json([one.isoformat() for one in times]) if json else say("\n".join(map(_spelt, times)))


@group.command()
def pause(name: Name, json: Json = False) -> None:
    """Fire no tick until it is resumed. Its runs go on."""
    with open_client() as client:
        _describe(client.schedules.pause(name), json)


@group.command()
def resume(name: Name, json: Json = False) -> None:
    """Go on from now. Nothing fires for the pause."""
    with open_client() as client:
        _describe(client.schedules.resume(name), json)


@group.command()
def trigger(name: Name, detach: Detach = False, tools: Tools = None, json: Json = False) -> None:
    """Start a run now, as a tick would, and follow it."""
    with open_client(tools) as client:
        run = client.schedules.trigger(name)
        if detach:
            leave(run, json)
            return
        with interruptible(run.id):
            say(f"Run {run.id}", sys.stderr if json else sys.stdout)
            follow(run, json, news_after=None)


@group.command()
def backfill(
    name: Name,
    start: Annotated[str, Option("--from", metavar="TIME", help="A date or time, in its zone.")],
    end: Annotated[str, Option("--to", metavar="TIME", help="Included; a date, to its end.")],
    concurrency: Annotated[int, Option(metavar="N", help="The most runs at a time.")] = 1,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the ticks.")] = False,
    detach: Detach = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Run a span's past ticks that have no run. The oldest go first, and it waits for all."""
    with open_client(tools) as client:
        ticks = client.schedules.backfill(
            name, start, end, concurrency=concurrency, dry_run=dry_run
        )
        queued = [tick for tick in ticks if tick.outcome == "queued"]
        verb = "would run" if dry_run else "queued"
        note(f"{counted(len(queued), 'tick')} {verb}; {len(ticks) - len(queued)} ran already.")
        ended = {}
        if dry_run or detach:
            for warning in client.schedules.get(name).warnings if queued and not dry_run else ():
                note(f"warning: {warning}")
        else:
            try:
                for tick in client.schedules.follow(name, queued, on_question=_tell_of_question):
                    ended[tick.at.isoformat()] = tick
                    say("  ".join(_tick_row(tick)), sys.stderr if json else sys.stdout)
            except KeyboardInterrupt:
                note("\nInterrupted. The ticks stay queued, and any worker goes on with them.")
                raise Exit(130) from None
    if json:
        say_json([ended.get(tick.at.isoformat(), tick) for tick in ticks])
    elif dry_run:
        lines = (
            f"{_spelt(one.at)}  {'would run' if one.outcome == 'queued' else one.outcome}"
            for one in ticks
        )
        say("\n".join(lines))
    raise Exit(int(any(tick.outcome != "done" for tick in ended.values())))


@group.command()
def remove(name: Name, json: Json = False) -> None:
    """Remove a schedule. Its runs go on, and stay on record."""
    with open_client() as client:
        client.schedules.remove(name)
    say_json({"removed": name}) if json else say(f"Removed {name}.")


def _tell_of_question(asked: "PendingApproval") -> None:
    note(f"{asked.question}\n  {decide_command(asked.run, asked.step, asked.attempt)}")


def _describe(schedule: "Schedule", json: bool) -> None:
    if json:
        say_json(schedule)
    else:
        words = schedule.words[0].lower() + schedule.words[1:]
        say(f"{schedule.name} runs {schedule.workflow} {words}.")
        times = (f"  {_spelt(one)}" for one in schedule.next)
        say("It is paused." if schedule.paused else "\n".join(["Next:", *times]))
    for warning in schedule.warnings:
        note(f"warning: {warning}")


def _settings(schedule: "Schedule") -> list[tuple[str, str]]:
    told = ("cron", "input", "overlap", "catch_up", "deadline")
    rows = [(name, as_json(getattr(schedule, name), None, ascii=False)) for name in told]
    return rows + [("notify", as_json(one, None, ascii=False)) for one in schedule.notify]


def _spelt(time: datetime) -> str:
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
    earlier = f", like all since {_spelt(tick.since)}" if tick.since else ""
    return _spelt(tick.at), tick.kind, outcome + earlier, tick.run or ""

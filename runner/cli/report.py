"""The `report` command: what ran, what failed and what is waiting."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from runner.cli.options import Json, open_client
from runner.cli.output import one_line, say, say_json, table, when
from runner.common.wording import counted
from runner.runs.descriptions import decide_command, took

if TYPE_CHECKING:
    from runner.operations.run_report import Report

app = Typer()

_MOST_SHOWN = 3


@app.command()
def report(
    since: Annotated[
        str, Option(metavar="WHEN", help="Cover the time since then, as in 24h or 2030-01-31.")
    ] = "24h",
    json: Json = False,
) -> None:
    """Show what ran, what failed and why, and what is waiting.

    Failures are grouped by their cause, and come with the commands that retry them.
    """
    with open_client() as client:
        found = client.report(since)
    if json:
        say_json(found)
        return
    sections = [f"{title}\n  " + "\n  ".join(lines) for title, lines in _sections(found) if lines]
    say("\n\n".join(sections) or f"Nothing has run since {when(found.since)}, and nothing waits.")


def _sections(found: "Report") -> Iterator[tuple[str, list[str]]]:
    counts = [
        ", ".join(f"{n} {status}" for status, n in sorted(one.statuses.items()))
        for one in found.ran
    ]
    ran = [
        (one.workflow, one.schedule or "by hand", count)
        for one, count in zip(found.ran, counts, strict=True)
    ]
    yield f"Ran since {when(found.since)}", table(ran)
    failures = []
    for one in found.failures:
        failures.append(f"{counted(one.count, 'run')} of {one.workflow}: {one_line(one.error)}")
        failures += [f"  briefrun retry {run}" for run in one.runs[:_MOST_SHOWN]]
        failures += [f"  and {one.count - _MOST_SHOWN} more"] if one.count > _MOST_SHOWN else []
    yield "Failed", failures
    not_started = []
    for failed in found.not_started:
        deliveries = counted(failed.count, "delivery", "deliveries")
        not_started.append(f"{deliveries} to {failed.trigger}: {one_line(failed.error or '')}")
        not_started.append(f"  briefrun trigger retry {failed.trigger}")
    yield "Triggers that could not start a run", not_started
    yield (
        "Went on past a failure",
        [
            f"{counted(one.count, 'run')} of {one.workflow}, as {one.runs[0]}: "
            f"{one_line(one.error)}"
            for one in found.tolerated
        ],
    )
    asking = [
        line
        for one in found.approvals
        for line in (
            f"{one.workflow}, since {when(one.since)}: {one_line(one.question)}",
            f"  {decide_command(one.run, one.step, one.attempt)}",
        )
    ]
    yield "Waiting for a person", asking
    asked = {one.run for one in found.approvals}
    going = (run for run in found.unfinished if run.id not in asked)
    yield (
        "Not finished",
        table((run.id, run.workflow, run.status, f"for {took(run)}") for run in going),
    )
    yield (
        "Skipped",
        table(
            (one.schedule, counted(one.count, "tick") + " or more" * one.or_more, one.reason)
            for one in found.skipped
        ),
    )
    yield (
        "Overdue: is a worker alive?",
        table((one.schedule, f"since {when(one.since)}") for one in found.overdue),
    )
    stuck = (
        (one.count, f"to {one.target}", one.state, one.error or "") for one in found.undelivered
    )
    yield "Notices not delivered", table(stuck)

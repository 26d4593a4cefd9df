"""The commands that write a backup, and bring one back."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from runner.cli.options import Json, open_client
from runner.cli.output import note, say, say_json, when
from runner.common.wording import counted

if TYPE_CHECKING:
    from runner.operations.backup_restore import Restored

app = Typer()

MOST_NAMED = 10

File = Annotated[Path, Argument(metavar="FILE", readable=False)]


@app.command()
def backup(
    file: File,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace FILE if it exists.")] = False,
    json: Json = False,
) -> None:
    """Write the whole installation to one file.

    The file holds the workflows, the schedules, the conversations and all runs, finished or not. It
    is safe to do this while workers run. With PostgreSQL, use pg_dump instead.
    """
    with open_client() as client:
        written = client.backup(file, overwrite=overwrite)
    if json:
        say_json(written)
    else:
        say(f"Wrote {file}.")


@app.command()
def restore(
    file: File,
    replace: Annotated[
        bool,
        Option("--replace", help="Replace what is here, and keep its database beside the new one."),
    ] = False,
    json: Json = False,
) -> None:
    """Bring back the installation that a backup holds.

    Stop the workers and the dashboard first. All that happened after the backup is forgotten, so
    calls, keys and ticks from that time can run again. With PostgreSQL, use pg_restore instead.
    """
    with open_client() as client:
        restored = client.restore(file, replace=replace)
    if json:
        say_json(restored)
    else:
        say(f"Restored {file}" + (f", taken {when(at)}." if (at := restored.taken_at) else "."))
        if restored.replaced:
            say(f"The database that was here is now {restored.replaced}.")
    note("\n".join(_what_may_repeat(restored)))


def _what_may_repeat(restored: "Restored") -> Iterator[str]:
    yield "All that happened after the backup is forgotten. Before you start a worker:"
    if runs := restored.unfinished_runs:
        yield f"- {counted(len(runs), 'run')} will go on from the backup: {_some(runs)}"
        yield "  Calls made since then will be made again, even those of at_most_once tools."
        yield "  Use `briefrun skip` or `briefrun cancel` on what must not be repeated."
    if schedules := restored.due_schedules:
        yield f"- {counted(len(schedules), 'schedule')} may repeat a tick: {_some(schedules)}"
        yield "  Use `briefrun schedule pause` and then `resume` to pass over the ticks until now."
    yield "- A key that was first used after the backup will start a new run."


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more

"""The `apply` command, which makes the stored workflows and schedules match a folder."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from runner.cli.options import Json, Tools, open_client
from runner.cli.output import note, say, say_json

app = Typer()


@app.command()
def apply(
    folder: Annotated[Path, Argument(metavar="DIR")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the changes without making them.")
    ] = False,
    prune: Annotated[
        bool, Option("--prune", help="Remove the schedules that are no longer in schedules.yaml.")
    ] = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Store the workflows and schedules in a folder.

    It reads every brief, JSON and YAML workflow under DIR, and the file schedules.yaml. If any of
    them has a fault, nothing is stored.
    """
    with open_client(tools) as client:
        applied = client.apply(folder, dry_run=dry_run, prune=prune)
        scheduled = [
            one.name for one in applied if one.kind == "schedule" and one.outcome != "removed"
        ]
        warnings = client.schedules.get(scheduled[0]).warnings if scheduled and not dry_run else []
    if json:
        say_json(applied)
    for one in () if json else applied:
        name = f"{one.name}@{one.version}" if one.version else one.name
        hint = "; it has left the file, and --prune removes it" if one.outcome == "kept" else ""
        say("\n  ".join([f"{one.kind} {name}: {one.outcome}{hint}", *map(str, one.changes)]))
    for warning in dict.fromkeys([*warnings, *(text for one in applied for text in one.warnings)]):
        note(f"warning: {warning}")
    if dry_run:
        note("This was a dry run: nothing was stored.")

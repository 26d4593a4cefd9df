"""The `apply` command, which makes the stored workflows, schedules and triggers match a folder."""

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
        bool,
        Option("--prune", help="Remove the schedules and triggers that have left their files."),
    ] = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Store the workflows, schedules and triggers in a folder.

    It reads every brief, JSON and YAML workflow under DIR, and the files schedules.yaml and
    triggers.yaml. If any of them has a fault, nothing is stored.
    """
    with open_client(tools) as client:
        applied = client.apply(folder, dry_run=dry_run, prune=prune)
        stored = {one.kind: one.name for one in applied if one.outcome != "removed" and not dry_run}
        warnings = client.schedules.get(stored["schedule"]).warnings if "schedule" in stored else []
        warnings += client.triggers.get(stored["trigger"]).warnings if "trigger" in stored else []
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

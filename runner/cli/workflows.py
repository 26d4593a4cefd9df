"""The `workflow` commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from runner.cli.confirming import Yes, confirmed
from runner.cli.options import Json, Reference, Tools, open_client
from runner.cli.output import note, say, say_json, say_table, when
from runner.cli.review_output import note_findings, say_replays, say_schedule, say_side_by_side
from runner.common.errors import NotFoundError
from runner.common.wording import counted

if TYPE_CHECKING:
    from runner.client.client import Client
    from runner.records.version_view import Version

group = Typer(help="Store, read and compare the versions of workflows.", no_args_is_help=True)

File = Annotated[
    Path, Argument(metavar="FILE", help="Give a brief, or a workflow in JSON or YAML.")
]
Numbered = Annotated[str, Argument(metavar="NAME@V")]


@group.command()
def add(file: File, yes: Yes = False, tools: Tools = None, json: Json = False) -> None:
    """Store a file as the current version of its workflow.

    It calls no model, so every step of a brief must carry its call.
    """
    with open_client(tools) as client:
        _say_current(client, confirmed(lambda guard: client.add(file, guard=guard), yes), json)


@group.command()
def validate(
    file: Annotated[str, Argument(metavar="FILE|NAME[@V]")], tools: Tools = None, json: Json = False
) -> None:
    """Check a file or a stored version, without storing anything.

    For a file, it lists all the faults. For a stored version, it lists the places where the version
    no longer fits its tools.
    """
    with open_client(tools) as client:
        workflow = client.validate(Path(file) if Path(file).is_file() else file)
    if json:
        say_json({"valid": True, "name": workflow.name, "steps": len(workflow.steps)})
    else:
        say(f"{file} is valid: {workflow.name}, {counted(len(workflow.steps), 'step')}.")


@group.command("list")
def list_workflows(
    retired: Annotated[bool, Option("--retired", help="List those that were removed.")] = False,
    json: Json = False,
) -> None:
    """List the workflows, each with its current version."""
    with open_client() as client:
        found = client.workflows(retired=retired)
    if retired and not (found or json):
        note("No workflow has been removed.")
    else:
        _say_versions(found, json)


@group.command()
def versions(name: Annotated[str, Argument(metavar="NAME")], json: Json = False) -> None:
    """List the versions of a workflow."""
    with open_client() as client:
        _say_versions(client.versions(name), json)


@group.command()
def show(reference: Reference, json: Json = False) -> None:
    """Print a version as a brief."""
    with open_client() as client:
        version = client.version(reference)
        brief = client.brief(str(version))
        if json:
            document = client.workflow(str(version)).to_document()
            say_json({**version.model_dump(by_alias=True), "brief": brief, "document": document})
        else:
            say(brief.rstrip("\n"))


@group.command()
def review(reference: Reference, json: Json = False) -> None:
    """Print a version beside the brief that it was compiled from.

    Each step is shown next to the sentences that it carries out, and any findings follow.
    """
    with open_client() as client:
        version = client.version(reference)
        found, workflow = client.review(str(version)), client.workflow(str(version))
    if found is None:
        raise NotFoundError(
            f"{version} has no review. `briefrun workflow show {version}` prints it"
        )
    if json:
        say_json(found)
    else:
        say_side_by_side(found, workflow)
        say_replays(found, sys.stdout)
        say_schedule(workflow, sys.stdout, is_current=version.current)
        for warning in found.warnings:
            note(f"warning: {warning}")
        note_findings(found)


@group.command()
def export(reference: Reference, json: Json = False) -> None:
    """Print a version as a workflow document, in JSON."""
    with open_client() as client:
        say_json(client.workflow(reference).to_document())


@group.command()
def diff(
    old: Annotated[str, Argument(metavar="NAME@A")],
    new: Annotated[str, Argument(metavar="NAME@B")],
    json: Json = False,
) -> None:
    """Show what changed between two versions, step by step."""
    with open_client() as client:
        changes = client.diff(old, new)
    if json:
        say_json(changes)
    else:
        say("\n".join(map(str, changes)) or "No changes.")


@group.command()
def approve(reference: Numbered, yes: Yes = False, json: Json = False) -> None:
    """Make a version the current one.

    To roll back, approve an older version.
    """
    with open_client() as client:
        name = reference.partition("@")[0]
        was = [one for one in client.workflows() if one.current and one.name == name]
        version = confirmed(lambda guard: client.approve(reference, guard=guard), yes)
        _say_current(client, version, json)
        if (
            was
            and client.workflow(str(was[0])).schedule
            and not client.workflow(str(version)).schedule
        ):
            note(f"It states no schedule, so the one that {was[0]} stated has ended.")


@group.command()
def reject(reference: Numbered, yes: Yes = False, json: Json = False) -> None:
    """Stop a version from being used for new runs."""
    with open_client() as client:
        version = confirmed(lambda guard: client.reject(reference, guard=guard), yes)
        current = [other for other in client.versions(version.name) if other.current]
    if json:
        say_json(version)
    else:
        say(f"{version} is rejected.")
    note(f"{current[0]} is current." if current else f"{version.name} has no current version.")


@group.command()
def remove(name: Annotated[str, Argument(metavar="NAME")], json: Json = False) -> None:
    """Retire a workflow, so that it starts no more runs.

    It is no longer listed. Its versions and its runs stay, and runs in progress finish. This is
    refused while a schedule, a trigger or another workflow uses the workflow.
    """
    with open_client() as client:
        version = client.remove(name)
    if json:
        say_json(version)
    else:
        say(f"{version.name} is retired. Its versions and its runs are kept.")
        note(f"`briefrun workflow approve {version}` brings it back.")


def _say_current(client: "Client", version: "Version", json: bool) -> None:
    if json:
        say_json(version)
    else:
        say(f"{version} is current. Run it with `briefrun run {version.name}`.")
        say_schedule(client.workflow(str(version)), sys.stdout, is_current=True)


def _standing(version: "Version") -> str:
    return "current" if version.current else "retired" if version.retired else version.status


def _say_versions(found: list["Version"], json: bool) -> None:
    if json:
        say_json(found)
        return
    rows = [(v.name, v.version, _standing(v), v.origin, when(v.created_at)) for v in found]
    header = ("WORKFLOW", "VERSION", "STATUS", "FROM", "ADDED")
    say_table(header, rows, "No workflows yet. Add one with `briefrun compile BRIEF`.")

"""The commands that set up and inspect an installation: its tools, workers and stores."""

import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from runner.cli.options import Json, Tools, open_client
from runner.cli.output import note, say, say_json, say_table
from runner.common.errors import BriefrunError, InputError, UnreachableError
from runner.common.extras import require_extra
from runner.common.wording import counted

if TYPE_CHECKING:
    from runner.workflow import ToolSpec

app = Typer()

STARTER = Path(__file__).parent / "starter"
STARTER_FILES = ("brief.md", "tools.py")


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="[FOLDER]")] = Path(), json: Json = False
) -> None:
    """Write a starter brief.md and tools.py.

    They run as they are. If either file exists with other content, nothing is written.
    """
    files = {folder / name: (STARTER / name).read_bytes() for name in STARTER_FILES}
    try:
        if taken := [str(f) for f, text in files.items() if f.exists() and f.read_bytes() != text]:
            raise InputError(
                f"{' and '.join(taken)} would be overwritten, so nothing was written; "
                "give a new folder, as in `briefrun init starter`"
            )
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            file.write_bytes(text)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    if json:
        say_json({"files": [str(file) for file in files]})
    else:
        there = "" if folder == Path() else f"In {folder}, try"
        say(f"Wrote {' and '.join(map(str, files))}. {there or 'Try'}:\n  briefrun run brief.md")


@app.command()
def workers(
    here: Annotated[
        bool, Option("--here", help="List only this host's workers, and fail if there is none.")
    ] = False,
    json: Json = False,
) -> None:
    """List the live workers, with their load, queues and tools."""
    with open_client() as client:
        live = [one for one in client.workers() if not here or one.host == socket.gethostname()]
    if here and not live:
        raise BriefrunError("no worker is alive on this host")
    if json:
        say_json(live)
        return
    rows = [
        (
            one.id,
            one.pid,
            "draining" if one.draining else "temporary" if one.temporary else "ready",
            f"{one.busy}/{one.slots}",
            ",".join(one.queues),
            ", ".join(one.tools),
        )
        for one in live
    ]
    header = ("WORKER", "PID", "STATE", "LOAD", "QUEUES", "TOOLS")
    say_table(header, rows, "No worker is alive. Start one with `briefrun worker`.")
    from runner.state.worker_registry import describe_changed

    for one in live:
        if one.changed_files:
            note(f"note: {describe_changed(one.changed_files, one.id, is_leaving=one.draining)}")


@app.command()
def tools(tools: Tools = None, json: Json = False) -> None:
    """List the tools that a workflow can call.

    It lists the tools that are loaded here or advertised by live workers, and then the built-in
    ones.
    """
    with open_client(tools) as client:
        specs = client.tools()
    if json:
        say_json(specs)
    else:
        for header, built_in in (("TOOL", False), ("BUILT-IN TOOL", True)):
            listed = [spec for spec in specs if spec.is_built_in == built_in]
            rows = [(_signature(spec), spec.description.partition("\n")[0]) for spec in listed]
            hint = "You have no tools. Write them in tools.py, or name their file with --tools."
            if built_in and not rows:
                break
            if built_in:
                say("")
            say_table((header, "DESCRIPTION"), rows, hint)


@app.command()
def mcp(tools: Tools = None) -> None:
    """Serve MCP on stdio, for a coding assistant.

    The assistant can store drafts, and can start the workflows that a person has approved.
    """
    require_extra("mcp", "this command")
    from runner.mcp_server.assistant_tools import make_server

    make_server(lambda: open_client(tools)).run()


@app.command()
def doctor(tools: Tools = None, json: Json = False) -> None:
    """Check the stores, the tools and the workers.

    For each problem that it finds, it says how to fix it.
    """
    with open_client(tools) as client:
        checks = client.doctor()
    if json:
        say_json(checks)
    else:
        for check in checks:
            say(f"{check.status:<12} {check.name:<12} {check.detail}")
            if check.remedy:
                say(f"{'':<25} To fix it, {check.remedy}.")
    found = {check.status for check in checks}
    raise Exit(UnreachableError.exit_status if "unreachable" in found else int("failed" in found))


@app.command()
def migrate(json: Json = False) -> None:
    """Create the database's tables, or bring them up to date.

    Any other command does the same the first time that it uses the database.
    """
    with open_client() as client:
        changed = client.migrate()
    if json:
        say_json({"migrated": changed})
    else:
        say("The database is now up to date." if changed else "The database was up to date.")


@app.command()
def prune(
    older_than: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="Delete runs older than this, as in 30d. The default is BRIEFRUN_RETENTION.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Delete the runs that ended long ago.

    Workflows and their versions are kept.
    """
    with open_client() as client:
        pruned = client.prune(older_than)
    if json:
        say_json({"pruned": pruned})
    else:
        say(f"Pruned {counted(pruned, 'run')}.")


def _signature(spec: "ToolSpec") -> str:
    required = spec.parameters.get("required", [])
    names = [name + "?" * (name not in required) for name in spec.parameters.get("properties", {})]
    return f"{spec.name}({', '.join(names)})"

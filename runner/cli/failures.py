"""The `failures` command."""

from typing import Annotated

from typer import Option, Typer

from runner.cli.options import Json, Since, open_client
from runner.cli.output import note, say_json, say_table, when

app = Typer()


@app.command()
def failures(
    workflow: Annotated[
        str | None, Option(metavar="NAME", help="Take only the runs of this workflow.")
    ] = None,
    since: Since = None,
    limit: Annotated[int, Option(metavar="N", help="Show at most this many groups.")] = 20,
    json: Json = False,
) -> None:
    """List the failed runs in groups, by their cause."""
    with open_client() as client:
        groups = client.failures(workflow=workflow, since=since, limit=limit)
    if json:
        say_json(groups)
        return
    rows = [(g.cause, f"{g.count:,}", g.workflow, when(g.last_at), g.error) for g in groups]
    say_table(("CAUSE", "RUNS", "WORKFLOW", "LATEST", "ERROR"), rows, "No run stands failed.")
    if groups:
        note(f"Retry a group with `briefrun retry --cause {groups[0].cause}`.")

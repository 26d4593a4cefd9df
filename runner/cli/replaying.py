"""The `replay` command."""

from typing import Annotated

from typer import Option, Typer

from runner.cli.options import Json, RunId, open_client
from runner.cli.output import say, say_json
from runner.common.wording import counted

app = Typer()


@app.command()
def replay(
    run: RunId,
    version: Annotated[
        int | None,
        Option(metavar="V", min=1, help="Replay this version, instead of the current one."),
    ] = None,
    json: Json = False,
) -> None:
    """Show what another version would have done in a past run.

    The version runs against that run's input and recorded results. No tool and no model is called,
    and nothing is stored.
    """
    from runner.runs.replay_views import ASSUMPTION

    with open_client() as client:
        found = client.replay(run, version)
    if json:
        return say_json(found)
    changed = counted(found.changed, "call") if found.changed else "no call"
    say(
        f"In run {found.run} of {found.workflow}@{found.past_version}, version {found.version} "
        f"would have changed {changed}, and kept {found.same}."
    )
    for line in found.lines():
        say(f"  {line}")
    if found.unknown or any(change.kind != "removed" for change in found.changes):
        say(ASSUMPTION)
    return None

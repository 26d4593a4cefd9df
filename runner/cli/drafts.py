"""The commands that make a version with a model's help, and the review that follows each."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from runner.cli import report
from runner.cli.following import watch
from runner.cli.options import Json, Pairs, RunId, Tools, open_client
from runner.cli.output import confirm, note, one_line, say, say_json
from runner.errors import InputError
from runner.showing import counted

if TYPE_CHECKING:
    from runner.client import Client
    from runner.drafts import Proposal

app = Typer()

Approve = Annotated[bool, Option("--approve", help="Approve the draft without being asked.")]


@app.command()
def compile(
    brief: Annotated[Path, Argument(metavar="BRIEF")],
    approve: Approve = False,
    fresh: Annotated[bool, Option("--fresh", help="Ask the model anew about every step.")] = False,
    rehearse: Annotated[
        bool, Option("--rehearse", help="Really work it once on the -i values, and freeze that.")
    ] = False,
    pairs: Pairs = None,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Compile a brief. One with prose needs a model, and gives a draft to review."""
    if pairs and not rehearse:
        raise InputError("-i gives the sample input of --rehearse; compiling alone needs none")
    with open_client(tools) as client:
        if rehearse:
            proposal = client.freeze(_rehearse(client, brief, pairs or []), on_question=_asking)
        else:
            proposal = client.compile(brief, fresh=fresh, on_question=_asking)
        _review(client, proposal, approve, json)


@app.command()
def freeze(
    run: RunId,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The workflow's name.")
    ] = None,
    approve: Approve = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Draft tool steps from what a model did in a successful run."""
    with open_client(tools) as client:
        _review(client, client.freeze(run, name=name, on_question=_asking), approve, json)


@app.command()
def repair(
    target: Annotated[str, Argument(metavar="RUN|NAME[@V]")],
    approve: Approve = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Have a model mend a version. It may have failed a run, or no longer fit its tools."""
    with open_client(tools) as client:
        proposal = client.repair(target, on_question=_asking)
        _review(client, proposal, approve, json)
        if target.partition("@")[0] != proposal.version.name:
            finishing = f"briefrun retry {target} --version {proposal.version.version}"
            note(f"With that version approved, `{finishing}` finishes the run.")


def _asking(about: str) -> None:
    note(f"Asking the model for {one_line(about, 120)}")


def _rehearse(client: "Client", brief: Path, pairs: list[str]) -> str:
    from runner.intake import TypedInput

    note("A rehearsal really runs your tools on the sample input, with all their side effects.")
    if confirm("Go ahead?") is False:
        raise Exit(1)
    run = client.rehearse(brief, TypedInput(pairs, None))
    note(f"Run {run.id}")
    state = watch(run, sys.stderr, news_after=None)
    if state.status != "done":
        note("\n".join([report.headline(state), *report.outcome_lines(state)]))
        note(
            f"Nothing was frozen. After `briefrun retry {run.id}`, use `briefrun freeze {run.id}`."
        )
        raise Exit(1)
    return run.id


def _review(client: "Client", proposal: "Proposal", approve: bool, json: bool) -> None:
    version, stream = proposal.version, sys.stderr if json else sys.stdout
    if not json:
        say(client.brief(str(version)))
    if proposal.changes:
        say("\n".join(["Changes:", *map(str, proposal.changes), ""]), stream)
    for warning in proposal.warnings:
        note(f"warning: {warning}")
    if version.origin not in ("file", "brief"):
        replay = (
            ""
            if any(step.needs_model for step in proposal.workflow.steps)
            else " A run makes none."
        )
        note(f"This took {counted(proposal.model_calls, 'model call')}.{replay}")
    may_ask = version.status == "draft" and not json
    if not version.current and (approve or (may_ask and confirm(f"Approve {version}?"))):
        version = client.approve(str(version))
    if json:
        facts = proposal.model_dump(by_alias=True, include={"warnings", "changes", "model_calls"})
        say_json(version.model_dump(by_alias=True) | facts)
    elif version.current:
        say(f"{version} is current. Run it with `briefrun run {version.name}`.")
    elif version.status == "draft":
        say(
            f"{version} is a draft. Try it with `briefrun run {version}`, and make it "
            f"current with `briefrun workflow approve {version}`."
        )
    else:
        say(
            f"This is {version}, which was {version.status} before. "
            f"`briefrun workflow approve {version}` makes it current."
        )

"""The commands that have a model write a draft, and then show it for review."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from runner.cli import run_status
from runner.cli.confirming import Yes, confirmed
from runner.cli.following import watch
from runner.cli.options import Json, Pairs, Reference, RunId, Tools, open_client
from runner.cli.output import confirm, has_terminal, inquire, note, one_line, say, say_json
from runner.cli.review_output import note_findings, say_replays, say_schedule, say_side_by_side
from runner.common.errors import InputError, OpenQuestionsError
from runner.common.wording import counted

if TYPE_CHECKING:
    from runner.authoring.drafting import Proposal
    from runner.client.client import Client
    from runner.records.version_view import Version

app = Typer()

Approve = Annotated[bool, Option("--approve", help="Approve the draft without being asked.")]


@app.command()
def compile(
    brief: Annotated[Path, Argument(metavar="BRIEF")],
    approve: Approve = False,
    yes: Yes = False,
    fresh: Annotated[
        bool, Option("--fresh", help="Do not build on the workflow's earlier versions.")
    ] = False,
    rehearse: Annotated[
        bool,
        Option(
            "--rehearse",
            help="Have the model carry out the brief once on the -i values, "
            "really running the tools, and freeze that run.",
        ),
    ] = False,
    pairs: Pairs = None,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Compile a brief into a workflow, and store it.

    If every step carries its call, no model is needed, and the workflow becomes the current
    version. A brief with prose is sent to the model, and is stored as a draft for you to review.
    Either way, the workflow is printed.
    """
    if pairs and not rehearse:
        raise InputError("-i gives the sample input of --rehearse; compiling alone needs none")
    with open_client(tools) as client:
        if rehearse:
            proposal = client.freeze(
                _rehearse(client, brief, pairs or []), on_question=_note_request
            )
        else:
            propose = partial(client.compile, brief, fresh=fresh)
            proposal = confirmed(
                lambda guard: _propose_with_answers(partial(propose, guard=guard), json), yes
            )
        _review(client, proposal, approve, yes, json)


@app.command()
def revise(
    reference: Reference,
    wish: Annotated[
        str, Argument(metavar="CHANGE", help="Say in your own words what should change.")
    ],
    approve: Approve = False,
    yes: Yes = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Have the model change a workflow as you describe.

    The result is stored as a draft for you to review.
    """
    with open_client(tools) as client:
        proposal = _propose_with_answers(partial(client.revise, reference, wish), json)
        _review(client, proposal, approve, yes, json)


@app.command()
def freeze(
    run: RunId,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Give the new workflow this name.")
    ] = None,
    approve: Approve = False,
    yes: Yes = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Turn what a model did in a successful run into tool steps.

    The result is stored as a draft for you to review. No tool runs.
    """
    with open_client(tools) as client:
        _review(
            client, client.freeze(run, name=name, on_question=_note_request), approve, yes, json
        )


@app.command()
def repair(
    target: Annotated[str, Argument(metavar="RUN|NAME[@V]")],
    approve: Approve = False,
    yes: Yes = False,
    tools: Tools = None,
    json: Json = False,
) -> None:
    """Have the model fix a workflow that has stopped working.

    Give a failed run, or a version that no longer fits its tools. The result is stored as a draft
    for you to review.
    """
    with open_client(tools) as client:
        proposal = _propose_with_answers(partial(client.repair, target), json)
        _review(client, proposal, approve, yes, json)
        if target.partition("@")[0] != proposal.version.name:
            finishing = f"briefrun retry {target} --version {proposal.version.version}"
            note(f"With that version approved, `{finishing}` finishes the run.")


def _note_request(about: str) -> None:
    note(f"Asking the model for {one_line(about, 120)}")


def _propose_with_answers(propose: Callable[..., "Proposal"], json: bool) -> "Proposal":
    """Call `propose` until it has no more questions, asking each one on the terminal."""
    answers, calls = dict[str, str](), 0
    while True:
        try:
            proposal = propose(answers=answers, on_question=_note_request)
            return proposal.model_copy(update={"model_calls": calls + proposal.model_calls})
        except OpenQuestionsError as error:
            calls += error.model_calls
            if json:
                say_json({"questions": error.questions, "modelCalls": calls})
            if json or not has_terminal():
                raise
            for question in error.questions:
                if not (answer := inquire(question)):
                    raise
                answers[question] = answer


def _rehearse(client: "Client", brief: Path, pairs: list[str]) -> str:
    from runner.authoring.sources import TypedInput

    note("A rehearsal really runs your tools on the sample input, with all their side effects.")
    if confirm("Go ahead?") is False:
        raise Exit(1)
    run = client.rehearse(brief, TypedInput(pairs, None))
    note(f"Run {run.id}")
    state = watch(run, sys.stderr, print_after=None)
    if state.status != "done":
        note("\n".join([run_status.headline(state), *run_status.outcome_lines(state)]))
        note(
            f"Nothing was frozen. After `briefrun retry {run.id}`, use `briefrun freeze {run.id}`."
        )
        raise Exit(1)
    return run.id


def _review(client: "Client", proposal: "Proposal", approve: bool, yes: bool, json: bool) -> None:
    version, stream = proposal.version, sys.stderr if json else sys.stdout
    if not json and proposal.review.sentences:
        say_side_by_side(proposal.review, proposal.workflow)
    elif not json:
        say(client.brief(str(version)))
    if proposal.changes:
        say("\n".join(["Changes:", *map(str, proposal.changes), ""]), stream)
    say_replays(proposal.review, stream)
    say_schedule(proposal.workflow, stream, is_current=version.current)
    for warning in proposal.warnings:
        note(f"warning: {warning}")
    note_findings(proposal.review)
    if version.origin not in ("file", "brief"):
        replay = (
            ""
            if any(step.needs_model for step in proposal.workflow.all_steps())
            else " A run makes none."
        )
        note(f"This took {counted(proposal.model_calls, 'model call')}.{replay}")
    is_withheld = approve and bool(proposal.findings)
    question = f"Approve {version}{' despite the findings' if proposal.findings else ''}?"
    may_ask = version.status == "draft" and not (json or approve)
    if not (version.current or is_withheld) and (approve or (may_ask and confirm(question))):
        version = confirmed(lambda guard: client.approve(str(proposal.version), guard=guard), yes)
    if json:
        facts = proposal.model_dump(by_alias=True, exclude={"version", "workflow", "review"})
        say_json(version.model_dump(by_alias=True) | facts | dict(proposal.review))
    else:
        _say_status(version)
    if is_withheld:
        raise InputError(
            "--approve passes no version with a finding. Reword the brief, or use `briefrun "
            f"revise`. If the findings are mistaken, use `briefrun workflow approve {version}`"
        )


def _say_status(version: "Version") -> None:
    if version.current:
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

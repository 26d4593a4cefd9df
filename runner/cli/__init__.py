"""The `briefrun` command. It imports the client only once a command runs, so help is quick."""

import io
import os
import sys
from typing import Annotated

import typer

from runner.cli import (
    apply,
    audit,
    backups,
    drafts,
    failures,
    installation,
    long_running,
    replaying,
    report,
    run_actions,
    runs,
    schedules,
    sending,
    step_output,
    tasks,
    tokens,
    triggers,
    workflows,
)
from runner.cli.noting import NotingGroup
from runner.cli.options import Tools
from runner.cli.output import note
from runner.common.errors import BriefrunError, InvalidWorkflowError
from runner.common.processes import collect_garbage_less_often

app = typer.Typer(
    help="Write a job as a brief, compile it once, and run it durably. Start with `init`.",
    cls=NotingGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (
    drafts,
    runs,
    failures,
    step_output,
    run_actions,
    replaying,
    sending,
    tasks,
    apply,
    report,
    audit,
    long_running,
    installation,
    backups,
):
    app.add_typer(commands.app)
app.add_typer(workflows.group, name="workflow")
app.add_typer(schedules.group, name="schedule")
app.add_typer(triggers.group, name="trigger")
app.add_typer(tokens.group, name="token")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"briefrun {version('briefrun')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    tools: Tools = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    if tools:
        os.environ["BRIEFRUN_TOOLS"] = tools


def main() -> None:
    collect_garbage_less_often(250_000)  # A short command ends before it has made so many objects.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="briefrun")
    except BriefrunError as error:
        # A fault gets no prefix, because editors expect its file and line to come first.
        note(str(error) if isinstance(error, InvalidWorkflowError) else f"error: {error}")
        sys.exit(error.exit_status)

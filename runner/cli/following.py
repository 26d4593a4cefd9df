"""Showing a run's progress until it ends, or detaching from it."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, NoReturn, TextIO

from typer import Exit

from runner.cli import run_status
from runner.cli.output import confirm, note, say, say_json
from runner.common.errors import ConflictError, ForbiddenError
from runner.runs.descriptions import decide_command

if TYPE_CHECKING:
    from runner.runs.handle import Run
    from runner.state.events import Event
    from runner.state.run_views import PendingApproval, RunState

INTERRUPTED = 130


@contextmanager
def interruptible(run: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note(
            f"\nInterrupted. Run {run} is not lost:\n"
            f"  briefrun wait {run}     resumes it\n"
            f"  briefrun cancel {run}   cancels it"
        )
        raise Exit(INTERRUPTED) from None


def note_question(asked: "PendingApproval") -> None:
    note(f"{asked.question}\n  {decide_command(asked.run, asked.step, asked.attempt)}")


def latest_cursor(run: "Run") -> str | None:
    return [None, *(event.cursor for event in run.events())][-1]


def watch(
    run: "Run", stream: TextIO | None, print_after: str | None, timeout: float | None = None
) -> "RunState":
    """Show a run's progress on a stream until the run ends.

    Where the stream is not a terminal, it prints a line for each change after the cursor
    `print_after`.
    """
    from rich.console import Console
    from rich.live import Live

    from runner.cli.checklist import MOST_ITEMS, Checklist

    checklist, is_live = Checklist(), stream is not None and stream.isatty()

    def display() -> AbstractContextManager[object]:
        return (
            Live(checklist, console=Console(file=stream), refresh_per_second=10)
            if is_live
            else nullcontext()
        )

    with interruptible(run.id), ExitStack() as shown:
        shown.enter_context(display())
        for position, event in enumerate(run.events(follow=True, timeout=timeout)):
            if is_live and not position:  # By now, all that the tools say later will be heard.
                checklist.catch_up(run.state(most_items=MOST_ITEMS))
            line = checklist.update(event)
            if line and stream and not is_live and print_after is None:
                say(line, stream)
            if event.cursor == print_after:
                print_after = None
            if event.type == "approval_requested" and _is_open(run, event):
                shown.close()
                _ask_for_approval(run, event, may_prompt=timeout is None)
                shown.enter_context(display())
        return run.wait()


def follow(
    run: "Run",
    json: bool,
    print_after: str | None,
    timeout: float | None = None,
    *,
    answer_only: bool = False,
    quiet: bool = False,
    success: str = "done",
) -> NoReturn:
    """Watch a run, print its outcome, and exit with the matching status.

    With `answer_only`, the run's output goes to stdout and everything else to stderr.
    """
    progress_stream = sys.stderr if json or answer_only else sys.stdout
    state = watch(run, None if quiet else progress_stream, print_after, timeout)
    done = state.status == success
    if json:
        say_json(state)
    elif answer_only and done:
        if not quiet:
            note(run_status.headline(state))
        say(str(state.output))
    else:
        say(
            "\n".join([run_status.headline(state), *run_status.outcome_lines(state)]),
            progress_stream,
        )
    raise Exit(0 if done else 1)


def _is_open(run: "Run", request: "Event") -> bool:
    if child := request.data.get("run"):
        return any(
            step.question
            for step in run.child(child).state().steps
            if step.id == request.data["id"]
        )
    return not any(
        later.type == "todo_updated" and later.data["id"] == request.data["id"]
        for later in run.events(request.cursor)
    )


def _ask_for_approval(run: "Run", request: "Event", may_prompt: bool) -> None:
    step, attempt = request.data["id"], request.data["attempt"]
    run = run.child(request.data["run"]) if "run" in request.data else run
    note(request.data["question"])
    if may_prompt and (approved := confirm("Approve?", at_end=None)) is not None:
        try:
            run.decide(step, approved, attempt=attempt)
        except ConflictError:
            note("That question has been answered or withdrawn meanwhile.")
        except ForbiddenError as error:
            note(f"That does not count: {error}. Waiting for their answer.")
        return
    note(f"Waiting for `{decide_command(run.id, step, attempt, '--approve')}` or `--refuse`.")


def detach_from(run: "Run", json: bool) -> None:
    """Print a run's id or state without waiting, and warn if no worker can run it."""
    state = run.state()
    if json:
        say_json(state)
    else:
        say(run.id)
    if state.notice:
        note(f"note: {state.notice}")

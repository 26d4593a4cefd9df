"""Staying with a run until it ends, or leaving it to go on alone."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from typer import Exit

from runner.cli import report
from runner.cli.output import note, say, say_json

if TYPE_CHECKING:
    from runner.engine.run import Run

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


def latest_cursor(run: "Run") -> str | None:
    return [None, *(event.cursor for event in run.events())][-1]


def follow(run: "Run", json: bool, news_after: str | None, timeout: float | None = None) -> None:
    """Show a run's progress, then its outcome. Plain lines begin past the cursor `news_after`."""
    from rich.console import Console
    from rich.live import Live

    from runner.cli.checklist import Checklist

    stream, checklist = sys.stderr if json else sys.stdout, Checklist()
    with interruptible(run.id):
        events = run.events(follow=True, timeout=timeout)
        if stream.isatty():
            with Live(checklist, console=Console(file=stream), refresh_per_second=10):
                for event in events:
                    checklist.update(event)
        else:
            for event in events:
                if (line := checklist.update(event)) and news_after is None:
                    say(line, stream)
                if event.cursor == news_after:
                    news_after = None
        state = run.wait()
    if json:
        say_json(state)
    else:
        say("\n".join([report.headline(state), *report.outcome_lines(state)]))
    raise Exit(0 if state.status == "done" else 1)


def leave(run: "Run", json: bool) -> None:
    """Print a run's id or its state, and warn if nothing is there to work on it."""
    state = run.state()
    if json:
        say_json(state)
    else:
        say(run.id)
    if state.notice:
        note(f"note: {state.notice}")

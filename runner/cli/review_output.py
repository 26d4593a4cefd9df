"""Showing a version beside the brief that it carries out."""

import shutil
import sys
from itertools import zip_longest
from typing import TYPE_CHECKING, TextIO

from runner.cli.output import note, plain, say, when

if TYPE_CHECKING:
    from runner.compiler.review import Review
    from runner.workflow import Workflow

_BRIEF_WIDTH = 48
_CALLS_SHOWN = 3


def say_side_by_side(review: "Review", workflow: "Workflow") -> None:
    """Print the brief beside the steps. If the output is piped, the steps are not wrapped."""
    from rich.cells import set_cell_size

    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else 100_000
    width = max(min(_BRIEF_WIDTH, columns // 3), 12)
    for brief, plan in [("BRIEF", "PLAN"), *review.rows(workflow)]:
        sides = _wrapped(brief, width), _wrapped(plan, max(columns - width - 3, 20))
        for left, right in zip_longest(*sides, fillvalue=""):
            say(f"{set_cell_size(left, width)} | {right}".rstrip())
    say()


def say_schedule(workflow: "Workflow", stream: TextIO, *, is_current: bool) -> None:
    if workflow.schedule:
        lead = "It is scheduled" if is_current else "Approval schedules it"
        say(f"{lead}: {workflow.schedule.in_words()}.", stream)


def say_replays(review: "Review", stream: TextIO) -> None:
    if not (found := review.replays):
        return
    say(found.summary, stream)
    for replay in (one for one in found.replays if not one.is_same):
        say(f"  Run {replay.run}, {when(replay.scheduled_for)}:", stream)
        say("\n".join(f"    {line}" for line in replay.lines(_CALLS_SHOWN)), stream)
    for reason in found.left_out:
        say(f"  {reason}", stream)


def note_findings(review: "Review") -> None:
    for finding in review.findings:
        note(f"finding: {finding}")


def _wrapped(text: str, width: int) -> list[str]:
    from rich.console import Console
    from rich.text import Text

    return [line.plain.rstrip() for line in Text(plain(text)).wrap(Console(), width)]

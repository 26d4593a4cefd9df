"""A run's times and counts in words, the same on the command line and on the web."""

from datetime import UTC, datetime
from itertools import takewhile
from typing import TYPE_CHECKING, cast

from runner.common.wording import counted, format_duration

if TYPE_CHECKING:
    from runner.state.run_views import RunSummary, StepState, WorkState


def decide_command(
    run: str, step: str, attempt: int | None, answer: str = "--approve|--refuse"
) -> str:
    question = "" if attempt is None else f" --attempt {attempt}"
    return f"briefrun decide {run} {step}{question} {answer}"


def undo_advice(run: str, undo: str) -> str:
    return (
        f"`briefrun undo {run}` tries the undo again. If you have reversed that step yourself, "
        f"`briefrun skip {run} {undo}` goes on with the rest."
    )


def held_words(run: "RunSummary") -> str:
    if run.held_for == "start" and run.starts_at:
        return f"It begins at {run.starts_at.astimezone():%Y-%m-%d %H:%M:%S %Z}."
    return "It waits for its turn, as its workflow's concurrency is used up."


def event_words(work: "WorkState") -> str:
    return f"{work.waits_for.event} with the key {work.waits_for.key}" if work.waits_for else ""


def tally(done: int, failed: int, total: int, skipped: int = 0) -> str:
    words = f"{done:,} of {total:,} {'item' if total == 1 else 'items'} done"
    others = [f"{n:,} {what}" for n, what in ((failed, "failed"), (skipped, "skipped")) if n]
    return ", ".join([words, *others])


def progress_words(done: float, total: float | None = None) -> str:
    amounts = (f"{round(one, 2):,}" for one in (done, total) if one is not None)
    return " of ".join(amounts) + (f" ({min(int(100 * done / total), 100)}%)" if total else "")


def how_far(work: "WorkState") -> str:
    """Its round, and the progress of its tool unless that is done."""
    progress = work.progress if work.status != "done" and not work.wake_at else None
    parts = [
        work.round
        and (counted(work.round, "round") if work.status == "done" else f"round {work.round:,}"),
        progress and progress_words(progress.done, progress.total),
    ]
    return ", ".join(part for part in parts if part)


def setbacks(retries: int, crashes: int) -> str:
    parts = [(retries, "retry", "retries"), (crashes, "crash", "crashes")]
    return ", ".join(counted(*part) for part in parts if part[0])


def took(run: "RunSummary") -> str:
    return format_duration(
        ((run.finished_at or datetime.now(UTC)) - run.created_at).total_seconds()
    )


def time_taken(work: "WorkState") -> str:
    """How long a step or an item took at its latest attempt, or in all its rounds."""
    if not work.attempts:
        return ""
    if getattr(work, "items", None):
        return _time_of_items(cast("StepState", work))
    last = first = work.attempts[-1]
    if work.first_round_at:
        ended = None if work.status == "in_progress" or work.next_attempt_at else last.finished_at
        return format_duration(((ended or datetime.now(UTC)) - work.first_round_at).total_seconds())
    if work.child:  # Its own attempts only begin and end the wait.
        first = next((one for one in reversed(work.attempts) if one.outcome == "waiting"), last)
    elif last.outcome == "waiting":
        return ""
    elif getattr(work, "tool", None):  # It may have sent a Celery task, and waited for that.
        for first_wait in takewhile(lambda one: one.outcome == "waiting", work.attempts[-2::-1]):
            first = first_wait
    ended = None if work.status == "in_progress" else last.finished_at
    return format_duration(((ended or datetime.now(UTC)) - first.started_at).total_seconds())


def _time_of_items(step: "StepState") -> str:
    """A step with items lasts as long as they do. Its own attempts only start and gather them."""
    is_whole = step.items and len(step.subtasks) == step.items.total
    if not (is_whole or step.status in ("done", "in_progress")):
        return ""
    began = [one.started_at for one in step.attempts if one.outcome == "waiting"][-1]
    works = cast("list[WorkState]", [step, *step.subtasks])
    ends = (one.finished_at for work in works for one in work.attempts[-1:])
    ended = datetime.now(UTC) if step.status == "in_progress" else max(filter(None, ends))
    return format_duration((ended - began).total_seconds())

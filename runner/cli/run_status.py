"""Formatting a run's state as text."""

from collections.abc import Sequence
from datetime import UTC, datetime
from textwrap import indent
from typing import TYPE_CHECKING, cast

from runner.cli.output import one_line, table, when
from runner.cli.step_output import output_lines
from runner.common.wording import counted, format_duration
from runner.runs.descriptions import (
    decide_command,
    event_words,
    held_words,
    how_far,
    setbacks,
    tally,
    time_taken,
    took,
    undo_advice,
)

if TYPE_CHECKING:
    from runner.llm import Message
    from runner.state.run_views import (
        ItemState,
        LogLine,
        RunState,
        RunSummary,
        StepState,
        UndoState,
        WorkState,
    )

MOST_ITEMS = 10


def headline(run: "RunSummary") -> str:
    link = "after" if run.finished_at else "for"
    line = f"Run {run.id} of {run.workflow}@{run.version}: {run.status} {link} {took(run)}"
    if run.schedule:
        line += (
            f", for the tick of {run.schedule} at {run.scheduled_for.isoformat(timespec='seconds')}"
        )
    tokens = counted(run.input_tokens + run.output_tokens, "token")
    return (
        f"{line} ({counted(run.model_calls, 'model call')}, {tokens})" if run.model_calls else line
    )


def name_lines(run: "RunSummary") -> list[str]:
    """What it can be found by. The headline has already told of a tick, whose key is ours."""
    names = {"Key": not run.schedule and run.key, "Labels": _labels(run)}
    return [f"{title}: {text}" for title, text in names.items() if text]


def step_table(run: "RunState") -> list[str]:
    rows = []
    for step in run.steps:
        counts = _counts(step)
        if step.items:
            so_far = tally(step.items.done, step.items.failed, step.items.total, step.items.skipped)
            counts = ", ".join(filter(None, [so_far, counts]))
        if step.answer and step.answer.by:
            counts = f"{'approved' if step.answer.approved else 'refused'} by {step.answer.by}"
        rows.append((step.id, _status(step), time_taken(step), counts, step.content))
        if not step.items:
            rows += [(s.id, s.status, "", setbacks(s.retries, 0), s.content) for s in step.subtasks]
        for item in _notable_items(step):
            counts = _counts(item)
            rows.append((item.id, _status(item), time_taken(item), counts, item.content))
            rows += [
                (
                    one.id,
                    _status(one),
                    time_taken(one),
                    _counts(one),
                    one.content,
                )
                for one in _steps_within(item)
                if item.status != "done"
            ]
    return ["  " + line for line in table(rows)]


def attempt_lines(run: "RunState") -> list[str]:
    lines = []
    works = _works(run)
    tried: list[WorkState | UndoState] = [*works, *(one.undo for one in works if one.undo)]
    for step in tried:
        for attempt in step.attempts:
            seconds = (attempt.finished_at or datetime.now(UTC)) - attempt.started_at
            lines.append(
                f"{step.id}, attempt {attempt.attempt}: {attempt.outcome or 'in progress'}, "
                f"{when(attempt.started_at)}, {format_duration(seconds.total_seconds())}, "
                f"on {attempt.worker}"
            )
            lines += [indent(line, "  log: ") for line in attempt.log]
            if attempt.error:
                lines.append(indent((attempt.traceback or attempt.error).rstrip(), "  "))
    return lines


def log_line(line: "LogLine") -> str:
    which = [line.round and f"round {line.round}", line.attempt > 1 and f"attempt {line.attempt}"]
    source = ", ".join([line.step, *(part for part in which if part)])
    level = "" if line.level == "info" else f"{line.level.upper()} "
    text = line.text.rstrip().replace("\n", "\n    ")
    return f"{when(line.at)} {source}: {level}{text}"


def transcript_lines(messages: "list[Message]") -> list[str]:
    lines = []
    for message in messages:
        calls = [f"{call.name}({call.arguments})" for call in message.tool_calls]
        said = "\n".join(filter(None, [message.content, *calls]))
        if message.kind == "heading":
            lines.append(f"--- {said}")
            continue
        lines += [f"{message.role}{' (error)' * message.is_error}:", indent(said, "  ")]
    return lines


def outcome_lines(run: "RunState") -> list[str]:
    """Give the output of a run that is done, or else what went wrong and what to do next."""
    if run.status == "done":
        return output_lines(run.id, run.shown_output)
    works, lines = _works(run), [held_words(run)] if run.held_for else []
    lines += [
        f"{question}\nAnswer with `{decide_command(run.id, step.id, len(step.attempts))}`."
        for step in works
        if (question := getattr(step, "question", None))
    ]
    troubled = [step for step in run.steps if step.error and step.status == "failed"]
    for step in troubled[:10]:
        lines.append(f'Step "{step.id}" failed: {step.error}')
        failed = (item.traceback for item in _items(step) if item.status == "failed")
        if traceback := step.traceback or next(failed, None):
            lines.append(indent(traceback.rstrip(), "  "))
    for step in run.steps:
        if step.reason == "refused":
            remark = step.output["note"]
            by = f" by {step.answer.by}" if step.answer and step.answer.by else ""
            lines.append(f'Step "{step.id}" was refused{by}' + (f": {remark}" if remark else "."))
        elif step.reason == "expired":
            lines.append(f'Step "{step.id}" got no answer in time, which counts as a refusal.')
    if stuck := [
        one for one in works if one.undo and one.undo.status == "failed" and run.finished_at
    ]:
        lines.append(f"The run is only partly undone, since {run.error}")
        return [*lines, undo_advice(run.id, f"{stuck[-1].id}.undo")]
    if run.error and not troubled:
        lines.append(run.error)
    if run.undone and run.finished_at:
        lines.append(f"Its steps were undone. `briefrun retry {run.id}` does them again.")
    elif run.finished_at:
        lines.append(f"Go on from there with `briefrun retry {run.id}`.")
    return lines


def summary_row(run: "RunSummary") -> tuple[str, ...]:
    name, error = f"{run.workflow}@{run.version}", one_line(run.error or "", 60)
    return run.id, name, run.status, when(run.created_at), took(run), error


SUMMARY_HEADER = ("RUN", "WORKFLOW", "STATUS", "CREATED", "TIME", "ERROR")


def summary_table(runs: "Sequence[RunSummary]") -> tuple[Sequence[str], list[Sequence[str]]]:
    """The header and the rows. Labels get a column only if some run has any."""
    if not any(run.labels for run in runs):
        return SUMMARY_HEADER, [*map(summary_row, runs)]
    rows = zip(map(summary_row, runs), runs, strict=True)
    return (*SUMMARY_HEADER[:-1], "LABELS", "ERROR"), [
        (*row[:-1], one_line(_labels(run), 60), row[-1]) for row, run in rows
    ]


def _labels(run: "RunSummary") -> str:
    return ", ".join(f"{name}={value}" for name, value in run.labels.items())


def _works(run: "RunState") -> "list[WorkState]":
    """The steps, the items that are shown, and the steps within those."""
    works: list[WorkState] = []
    for step in run.steps:
        works.append(step)
        works += (one for item in _notable_items(step) for one in (item, *_steps_within(item)))
    return works


def _steps_within(item: "ItemState") -> "list[StepState]":
    return cast("list[StepState]", [one for one in item.subtasks if hasattr(one, "attempts")])


def _items(step: "StepState") -> "Sequence[ItemState]":
    return cast("Sequence[ItemState]", step.subtasks) if step.items else ()


def _notable_items(step: "StepState") -> "Sequence[ItemState]":
    """Choose the items to show: all of a short list, or else those that most need attention."""
    if len(items := _items(step)) <= MOST_ITEMS:
        return items
    failed = [item for item in items if "failed" in (item.status, item.undo and item.undo.status)]
    running = [item for item in items if item.status == "in_progress"]
    others = (item for item in items if item.status not in ("failed", "in_progress"))
    return [*failed, *running, *(one for one in others if one.retries or one.crashes)][:MOST_ITEMS]


def _counts(work: "WorkState") -> str:
    so_far = "" if work.wake_at else how_far(work)  # While it waits, its status has its rounds.
    return ", ".join(filter(None, [so_far, setbacks(work.retries, work.crashes)]))


def _status(step: "WorkState") -> str:
    if undo := step.undo:
        return {"done": "undone", "failed": "undo failed"}.get(undo.status, "being undone")
    if step.waits_for:
        return f"waiting for {event_words(step)}"
    if step.next_attempt_at:
        return f"failed, next attempt at {step.next_attempt_at.astimezone():%H:%M:%S}"
    if step.wake_at:
        rounds = f" after {counted(step.rounds, 'round')}" if step.rounds else ""
        return f"waiting until {when(step.wake_at)}{rounds}"
    if step.child and step.reason == "waiting":
        return f"waiting for run {step.child}"
    if step.reason in (None, "cancelled"):
        return step.status
    return "skipped" if step.reason == "skipped" else f"{step.status} ({step.reason})"

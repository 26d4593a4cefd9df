"""A run's state in words."""

from datetime import UTC, datetime
from textwrap import indent
from typing import TYPE_CHECKING

from runner.cli.output import as_json, counted, lasting, one_line, setbacks, table, when

if TYPE_CHECKING:
    from runner.llm import Message
    from runner.state.views import RunState, RunSummary, StepState


def took(run: "RunSummary") -> str:
    return lasting(((run.finished_at or datetime.now(UTC)) - run.created_at).total_seconds())


def headline(run: "RunSummary") -> str:
    link = "after" if run.finished_at else "for"
    line = f"Run {run.id} of {run.workflow}@{run.version}: {run.status} {link} {took(run)}"
    tokens = counted(run.input_tokens + run.output_tokens, "token")
    return (
        f"{line} ({counted(run.model_calls, 'model call')}, {tokens})" if run.model_calls else line
    )


def step_table(run: "RunState") -> list[str]:
    rows = []
    for step in run.steps:
        counts = setbacks(step.retries, step.crashes)
        rows.append((step.id, _status(step), _time(step), counts, step.content))
        rows += [(s.id, s.status, "", setbacks(s.retries, 0), s.content) for s in step.subtasks]
    return ["  " + line for line in table(rows)]


def attempt_lines(run: "RunState") -> list[str]:
    lines = []
    for step in run.steps:
        for attempt in step.attempts:
            seconds = (attempt.finished_at or datetime.now(UTC)) - attempt.started_at
            lines.append(
                f"{step.id}, attempt {attempt.attempt}: {attempt.outcome or 'in progress'}, "
                f"{when(attempt.started_at)}, {lasting(seconds.total_seconds())}, "
                f"on {attempt.worker}"
            )
            lines += [indent(line, "  log: ") for line in attempt.log]
            if attempt.error:
                lines.append(indent((attempt.traceback or attempt.error).rstrip(), "  "))
    return lines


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
    """The output of a done run; or what went wrong, and what to do next."""
    if run.status == "done":
        return [run.output if isinstance(run.output, str) else as_json(run.output, ascii=False)]
    lines = [
        f"{step.question}\nAnswer with `briefrun decide {run.id} {step.id} --approve|--refuse`."
        for step in run.steps
        if step.question
    ]
    troubled = [step for step in run.steps if step.error and step.status == "failed"]
    for step in troubled[:10]:
        lines.append(f'Step "{step.id}" failed: {step.error}')
        if step.traceback:
            lines.append(indent(step.traceback.rstrip(), "  "))
    if run.error and not troubled:
        lines.append(run.error)
    if run.finished_at:
        lines.append(f"Go on from there with `briefrun retry {run.id}`.")
    return lines


def summary_row(run: "RunSummary") -> tuple[str, ...]:
    name, error = f"{run.workflow}@{run.version}", one_line(run.error or "", 60)
    return run.id, name, run.status, when(run.created_at), took(run), error


SUMMARY_HEADER = ("RUN", "WORKFLOW", "STATUS", "CREATED", "TIME", "ERROR")


def _status(step: "StepState") -> str:
    if step.next_attempt_at:
        return f"failed, next attempt at {step.next_attempt_at.astimezone():%H:%M:%S}"
    if step.reason in (None, "cancelled"):
        return step.status
    return "skipped" if step.reason == "skipped" else f"{step.status} ({step.reason})"


def _time(step: "StepState") -> str:
    if not step.attempts:
        return ""
    last = step.attempts[-1]
    return lasting(((last.finished_at or datetime.now(UTC)) - last.started_at).total_seconds())

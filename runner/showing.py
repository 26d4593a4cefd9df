"""Data as JSON and numbers in words, the same on the command line and on the web."""

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from runner.state.views import RunSummary, StepState, WorkState


def as_json(data: Any, indent: int | None = 2, *, ascii: bool = True) -> str:
    return json.dumps(data, indent=indent, ensure_ascii=ascii, default=_jsonable)


def _jsonable(value: Any) -> Any:
    # Not pydantic's own JSON, which refuses the lone surrogates that an output may hold.
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if hasattr(value, "to_document"):
        return value.to_document()
    fields = type(value).model_fields
    return {field.alias or name: getattr(value, name) for name, field in fields.items()}


def lasting(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes}m{seconds:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def decide_command(
    run: str, step: str, attempt: int | None, answer: str = "--approve|--refuse"
) -> str:
    question = "" if attempt is None else f" --attempt {attempt}"
    return f"briefrun decide {run} {step}{question} {answer}"


def tally(done: int, failed: int, total: int, skipped: int = 0) -> str:
    words = f"{done:,} of {total:,} {'item' if total == 1 else 'items'} done"
    others = [f"{n:,} {what}" for n, what in ((failed, "failed"), (skipped, "skipped")) if n]
    return ", ".join([words, *others])


def setbacks(retries: int, crashes: int) -> str:
    parts = [(retries, "retry", "retries"), (crashes, "crash", "crashes")]
    return ", ".join(counted(*part) for part in parts if part[0])


def took(run: "RunSummary") -> str:
    return lasting(((run.finished_at or datetime.now(UTC)) - run.created_at).total_seconds())


def time_taken(work: "WorkState") -> str:
    """How long a step or an item took at its latest attempt, if that can be said."""
    if not work.attempts:
        return ""
    if getattr(work, "items", None):
        return _time_of_items(cast("StepState", work))
    last = first = work.attempts[-1]
    if work.child:  # Its own attempts only begin and end the wait.
        first = next((one for one in reversed(work.attempts) if one.outcome == "waiting"), last)
    elif last.outcome == "waiting":
        return ""
    ended = None if work.status == "in_progress" else last.finished_at
    return lasting(((ended or datetime.now(UTC)) - first.started_at).total_seconds())


def _time_of_items(step: "StepState") -> str:
    """A step with items takes as long as they do: its own attempts only begin and end that."""
    is_whole = step.items and len(step.subtasks) == step.items.total
    if not (is_whole or step.status in ("done", "in_progress")):
        return ""
    began = [one.started_at for one in step.attempts if one.outcome == "waiting"][-1]
    works = cast("list[WorkState]", [step, *step.subtasks])
    ends = (one.finished_at for work in works for one in work.attempts[-1:])
    ended = datetime.now(UTC) if step.status == "in_progress" else max(filter(None, ends))
    return lasting((ended - began).total_seconds())

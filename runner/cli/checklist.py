"""A run's progress, built up from its events: a live checklist, or a plain line for each change."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from runner.cli.output import one_line
from runner.common.wording import counted, format_duration
from runner.runs.descriptions import progress_words, setbacks, tally

if TYPE_CHECKING:
    from runner.state.events import Event
    from runner.state.run_views import RunState

MOST_ITEMS = 5
"""How many items the live checklist shows beneath a `forEach` step."""
QUIET_FOR = timedelta(seconds=2)
"""The least time between two plain lines about what one tool is doing."""

_MARKS = {
    "pending": ("·", "dim"),
    "in_progress": ("▶", "cyan"),
    "waiting": ("…", "yellow"),
    "done": ("✓", "green"),
    "skipped": ("-", "dim"),
    "failed": ("✗", "red"),
    "retrying": ("↻", "yellow"),
    "cancelled": ("⊘", "dim"),
    "undone": ("↶", "yellow"),
    "refused": ("⊘", "red"),
    "expired": ("⊘", "red"),
}
_FINISHED = ("done", "skipped")
_REASONS_SHOWN = ("skipped", "waiting", "refused", "expired")


class Counts(NamedTuple):
    """How many items of a `forEach` step have ended, and how."""

    done: int
    failed: int
    total: int
    skipped: int

    @property
    def tenths(self) -> int:
        return 10 * (self.done + self.failed) // self.total


@dataclass
class Row:
    id: str
    content: str
    state: str = "pending"
    setbacks: str = ""
    error: str = ""
    began: datetime | None = None
    ended: datetime | None = None
    next_attempt: datetime | None = None
    counts: Counts | None = None
    awaits: str = ""
    rounds: int = 0
    """How many rounds of its `repeat` have ended."""
    progress: str = ""
    logged: str = ""
    told_at: datetime | None = None

    @property
    def round(self) -> str:
        if not self.rounds:
            return ""
        if self.state in ("done", "waiting"):
            return f"after {counted(self.rounds, 'round')}"
        return f"round {self.rounds + 1:,}" if self.state in ("in_progress", "retrying") else ""

    def hear(self, progress: dict[str, Any] | None, line: str | None) -> None:
        self.progress = progress_words(**progress) if progress else self.progress
        self.logged = one_line(line) if line else self.logged

    def time(self, now: datetime) -> str:
        return (
            format_duration(((self.ended or now) - self.began).total_seconds())
            if self.began
            else ""
        )

    def remarks(self, now: datetime) -> str:
        wait = self.next_attempt and format_duration((self.next_attempt - now).total_seconds())
        so_far = tally(*self.counts) if self.counts and not self.error else ""
        awaits = self.awaits if self.state == "waiting" else ""
        parts = (
            so_far,
            self.round,
            self.progress,
            awaits,
            self.setbacks,
            wait and f"next attempt in {wait}",
            self.error,
            self.logged,
        )
        return "; ".join(part for part in parts if part)


class Checklist:
    def __init__(self) -> None:
        self._steps: dict[str, Row] = {}
        self._subtasks: dict[str, dict[str, Row]] = {}
        self._done = 0
        self._fanned_out: dict[str, Row] = {}
        self._planned_percentage = 0
        self._model_activity = ""
        self._missed: dict[tuple[str, datetime], tuple[dict[str, Any] | None, str | None]] = {}

    def catch_up(self, run: "RunState") -> None:
        """Note what the running tools have said so far, since those events are not stored."""
        for work in (one for step in run.steps for one in (step, *step.subtasks)):
            for last in getattr(work, "attempts", [])[-1:]:
                if last.outcome is None:
                    said = last.progress and dict(last.progress), last.log[-1] if last.log else None
                    self._missed[work.id, last.started_at] = said

    @property
    def percentage(self) -> int:
        begun = [s.counts for s in list(self._fanned_out.values()) if s.state not in _FINISHED]
        hundredths = 100 * self._done + sum(99 * one.done // one.total for one in begun if one)
        return max(hundredths // max(len(self._steps), 1), self._planned_percentage)

    def update(self, event: "Event") -> str | None:
        """Apply an event, and return a line that describes it if it is worth printing."""
        data = event.data
        match event.type:
            case "todos_added":
                self._steps, self._subtasks, self._done = _new_rows(data["todos"]), {}, 0
                self._fanned_out = {}
            case "subtasks_added" if "total" in data:
                step = self._fanned_out[data["parent"]] = self._steps[data["parent"]]
                step.counts = Counts(*(data[name] for name in Counts._fields))
                self._subtasks[step.id] = _new_rows(data["todos"])
                return self._progress_line(step, tally(*step.counts))
            case "subtasks_added" if data["parent"] in self._fanned_out:
                self._subtasks[data["parent"]].update(_new_rows(data["todos"]))
            case "progress" if data.get("parent") in self._fanned_out:
                return self._count(data)
            case "subtasks_added" if _step_of(data["parent"]) not in self._fanned_out:
                added = _new_rows(data["todos"])
                self._subtasks.setdefault(_step_of(data["parent"]), {}).update(added)
                return "\n".join(
                    self._progress_line(i, f"planned: {i.content}") for i in added.values()
                )
            case "todos_cleared" if "parent" in data:
                self._subtasks.pop(data["parent"], None)
                self._planned_percentage = 0
                if cleared := self._fanned_out.pop(data["parent"], None):
                    cleared.counts = None
            case "progress" if "parent" in data and "failed" not in data:
                self._planned_percentage = min(data["percentage"], 99)
            case "text_delta" | "reasoning_delta":
                self._model_activity = (self._model_activity + data["text"])[-500:]
            case "tool_start" if "call" in data:
                self._model_activity = f"calling {data['tool']}… "
                if caller := self._steps.get(data["id"]):
                    return self._progress_line(caller, f"calls {one_line(data['tool'])}")
            case "tool_update":
                return self._update_tool(event)
            case "todo_updated":
                return self._update_todo(event)
            case "event_awaited" if "parent" not in data:
                row = self._steps[data["id"]]
                row.awaits = f"for {one_line(data['event'])} with the key {one_line(data['key'])}"
                return self._progress_line(row, f"waits {row.awaits}")
            case "undo_updated" if data["status"] in ("done", "failed") and not _found_nothing(
                data
            ):
                return self._update_undo(data)
        return None

    def _count(self, data: dict[str, Any]) -> str | None:
        step = self._fanned_out[data["parent"]]
        before, step.counts = step.counts, Counts(*(data[name] for name in Counts._fields))
        reached_next_tenth = before and before.tenths < step.counts.tenths < 10
        return self._progress_line(step, tally(*step.counts)) if reached_next_tenth else None

    def _update_tool(self, event: "Event") -> str | None:
        """A step within a block is shown in the row of its item."""
        data = event.data
        step, *below = data["id"].split(".")
        item = self._subtasks.get(step, {}).get(f"{step}.{below[0]}") if below else None
        row = item or (None if below else self._steps.get(step))
        if not (row and row.state in ("in_progress", "waiting")):
            return None
        row.hear(data["progress"], data["line"])
        if item or (row.told_at and event.at - row.told_at < QUIET_FOR):
            return None
        row.told_at = event.at
        return self._progress_line(row, "; ".join(filter(None, [row.progress, row.logged])))

    def _update_todo(self, event: "Event") -> str | None:
        todo, self._model_activity = event.data, ""
        if "parent" in todo:
            if not (item := self._subtasks.get(_step_of(todo["id"]), {}).get(todo["id"])):
                return None  # The todos that a model makes within an item are not shown.
            item.content = one_line(todo.get("content", item.content))
        else:
            item = self._steps[todo["id"]]
            self._done += (todo["status"] == "done") - (item.state in _FINISHED)
        state = todo["reason"] if todo["reason"] in _REASONS_SHOWN else todo["status"]
        goes_on = state in ("waiting", "in_progress") or todo["reason"] == "woken"
        if item.counts and item.state == "in_progress" and goes_on:
            # A `forEach` step waits for its items and then gathers their results. Show all of
            # that as one stretch of work.
            return None
        item.rounds, item.progress, item.logged = todo.get("rounds", 0), "", ""
        if state == "in_progress":
            item.began, item.ended = (item.rounds and item.began) or event.at, None
            item.hear(*self._missed.get((item.id, event.at), (None, None)))
        elif item.state in ("in_progress", "waiting") and not (item.rounds and state == "waiting"):
            item.ended = event.at
        item.next_attempt = todo["nextAttemptAt"]
        item.state = "retrying" if item.next_attempt else state
        item.setbacks = setbacks(todo["retries"], todo["crashes"])
        item.error = one_line(todo["error"] or "")
        is_quiet = todo.get("parent") in self._fanned_out and not item.error
        if item.state == "retrying" and todo["reason"] == "retry":  # It has not failed again.
            return self._progress_line(item, "queued again")
        return None if is_quiet else self._line(item, event.at)

    def _update_undo(self, undo: dict[str, Any]) -> str:
        rows = self._steps | self._subtasks.get(_step_of(undo["id"]), {})
        row = rows.get(undo["id"]) or Row(undo["id"], "")
        self._done -= row.id in self._steps and row.state in _FINISHED
        row.state, row.error = (
            "undone" if undo["status"] == "done" else "failed",
            one_line(undo["error"] or ""),
        )
        return self._progress_line(row, f"undo failed ({row.error})" if row.error else "undone")

    def _beneath(self, step: Row) -> list[Row]:
        subtasks = list(self._subtasks.get(step.id, {}).values())
        if not step.counts:
            return subtasks
        running = [
            one for one in subtasks if one.state == "in_progress" or one.logged or one.progress
        ]
        return [*(one for one in subtasks if one.error), *running][:MOST_ITEMS]

    def _progress_line(self, item: Row, words: str) -> str:
        return f"[{self.percentage:3}%] {item.id}: {words}"

    def _line(self, item: Row, now: datetime) -> str:
        words = {
            "in_progress": "started",
            "done": f"done in {item.time(now)}" if item.began else "done",
            "retrying": "failed",
        }.get(item.state, item.state)
        remarks = item.remarks(now)
        return self._progress_line(item, f"{words} ({remarks})" if remarks else words)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        now, steps = datetime.now(UTC), list(self._steps.values())
        items = [one for s in steps for one in (s, *self._beneath(s))]
        grid = Table.grid(padding=(0, 1))
        for _ in range(4):
            grid.add_column(no_wrap=True)
        shown = _window(items, max(console.height - 5, 3))
        for item in shown:
            mark, style = _MARKS[item.state]
            room = max(options.max_width - len(item.id) - 24, 10)
            remarks = item.remarks(now)
            text = Text(one_line(item.content, room // 2) if remarks else item.content)
            text.append(f"  {remarks}" if remarks else "", "red" if style == "red" else "yellow")
            text.truncate(room, overflow="ellipsis")
            grid.add_row(Text(f"  {mark}", style), Text(item.id, "bold"), item.time(now), text)
        yield grid
        if self._model_activity:
            latest = one_line(self._model_activity, 500)[-(options.max_width - 4) :]
            yield Text(f"  {latest}", "dim italic")
        hidden = f", {len(items) - len(shown)} not shown" if len(shown) < len(items) else ""
        yield Text(f"  {self.percentage}% ({self._done} of {len(steps)} steps{hidden})", "dim")


def _found_nothing(undo: dict[str, Any]) -> bool:
    return bool(undo["reason"] == "skipped")


def _new_rows(todos: list[dict[str, Any]]) -> dict[str, Row]:
    return {
        t["id"]: Row(t["id"], one_line(t["content"]), t.get("status", "pending")) for t in todos
    }


def _step_of(subtask: str) -> str:
    return subtask.partition(".")[0]


def _window(items: list[Row], room: int) -> list[Row]:
    """Choose as many rows as fit, around the first one that is not done."""
    first = next((n for n, item in enumerate(items) if item.state not in _FINISHED), len(items))
    start = max(0, min(first - 2, len(items) - room))
    return items[start : start + room]

"""A run's progress, built up from its events: a live checklist, or a plain line for each change."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from runner.cli.output import one_line
from runner.common.wording import format_duration
from runner.runs.descriptions import setbacks, tally

if TYPE_CHECKING:
    from runner.state.events import Event

MOST_ITEMS = 5
"""The items of a `forEach` step that the live checklist shows beneath it."""

_MARKS = {
    "pending": ("·", "dim"),
    "in_progress": ("▶", "cyan"),
    "waiting": ("…", "yellow"),
    "done": ("✓", "green"),
    "skipped": ("-", "dim"),
    "failed": ("✗", "red"),
    "retrying": ("↻", "yellow"),
    "cancelled": ("⊘", "dim"),
    "refused": ("⊘", "red"),
    "expired": ("⊘", "red"),
}
_FINISHED = ("done", "skipped")
_REASONS_SHOWN = ("skipped", "waiting", "refused", "expired")


class Counts(NamedTuple):
    """How far the items of a `forEach` step are."""

    done: int
    failed: int
    total: int
    skipped: int

    @property
    def tenths(self) -> int:
        return 10 * (self.done + self.failed) // self.total


@dataclass
class Item:
    id: str
    content: str
    state: str = "pending"
    setbacks: str = ""
    error: str = ""
    began: datetime | None = None
    ended: datetime | None = None
    next_attempt: datetime | None = None
    counts: Counts | None = None

    def time(self, now: datetime) -> str:
        return (
            format_duration(((self.ended or now) - self.began).total_seconds())
            if self.began
            else ""
        )

    def remarks(self, now: datetime) -> str:
        wait = self.next_attempt and format_duration((self.next_attempt - now).total_seconds())
        so_far = tally(*self.counts) if self.counts and not self.error else ""
        parts = (so_far, self.setbacks, wait and f"next attempt in {wait}", self.error)
        return "; ".join(part for part in parts if part)


class Checklist:
    def __init__(self) -> None:
        self._items: dict[str, Item] = {}
        self._subtasks: dict[str, dict[str, Item]] = {}
        self._done = 0
        self._fanned_out: dict[str, Item] = {}
        self._planned_percentage = 0
        self._saying = ""

    @property
    def percentage(self) -> int:
        begun = [s.counts for s in list(self._fanned_out.values()) if s.state not in _FINISHED]
        hundredths = 100 * self._done + sum(99 * one.done // one.total for one in begun if one)
        return max(hundredths // max(len(self._items), 1), self._planned_percentage)

    def update(self, event: "Event") -> str | None:
        """Take in an event. Returns the line that tells of it, if it is worth one."""
        data = event.data
        match event.type:
            case "todos_added":
                self._items, self._subtasks, self._done = _new_items(data["todos"]), {}, 0
                self._fanned_out = {}
            case "subtasks_added" if "total" in data:
                step = self._fanned_out[data["parent"]] = self._items[data["parent"]]
                step.counts = Counts(*(data[name] for name in Counts._fields))
                self._subtasks[step.id] = _new_items(data["todos"])
                return self._told(step, tally(*step.counts))
            case "subtasks_added" if data["parent"] in self._fanned_out:
                self._subtasks[data["parent"]].update(_new_items(data["todos"]))
            case "progress" if data.get("parent") in self._fanned_out:
                return self._count(data)
            case "subtasks_added" if _step_of(data["parent"]) not in self._fanned_out:
                added = _new_items(data["todos"])
                self._subtasks.setdefault(_step_of(data["parent"]), {}).update(added)
                return "\n".join(self._told(i, f"planned: {i.content}") for i in added.values())
            case "todos_cleared" if "parent" in data:
                self._subtasks.pop(data["parent"], None)
                self._planned_percentage = 0
                if cleared := self._fanned_out.pop(data["parent"], None):
                    cleared.counts = None
            case "progress" if "parent" in data and "failed" not in data:
                self._planned_percentage = min(data["percentage"], 99)
            case "text_delta" | "reasoning_delta":
                self._saying = (self._saying + data["text"])[-500:]
            case "tool_start" if "call" in data:
                self._saying = f"calling {data['tool']}… "
                if caller := self._items.get(data["id"]):
                    return self._told(caller, f"calls {one_line(data['tool'])}")
            case "todo_updated":
                return self._move(event)
        return None

    def _count(self, data: dict[str, Any]) -> str | None:
        step = self._fanned_out[data["parent"]]
        before, step.counts = step.counts, Counts(*(data[name] for name in Counts._fields))
        is_news = before and before.tenths < step.counts.tenths < 10
        return self._told(step, tally(*step.counts)) if is_news else None

    def _move(self, event: "Event") -> str | None:
        todo, self._saying = event.data, ""
        if "parent" in todo:
            if not (item := self._subtasks.get(_step_of(todo["id"]), {}).get(todo["id"])):
                return None  # A model's own todo, beneath an item.
            item.content = one_line(todo.get("content", item.content))
        else:
            item = self._items[todo["id"]]
            self._done += (todo["status"] == "done") - (item.state in _FINISHED)
        state = todo["reason"] if todo["reason"] in _REASONS_SHOWN else todo["status"]
        goes_on = state in ("waiting", "in_progress") or todo["reason"] == "woken"
        if item.counts and item.state == "in_progress" and goes_on:
            return None  # To wait for its items, and to gather their results, is one piece of work.
        if state == "in_progress":
            item.began, item.ended = event.at, None
        elif item.state in ("in_progress", "waiting"):
            item.ended = event.at
        item.next_attempt = todo["nextAttemptAt"]
        item.state = "retrying" if item.next_attempt else state
        item.setbacks = setbacks(todo["retries"], todo["crashes"])
        item.error = one_line(todo["error"] or "")
        is_quiet = todo.get("parent") in self._fanned_out and not item.error
        return None if is_quiet else self._line(item, event.at)

    def _beneath(self, step: Item) -> list[Item]:
        subtasks = list(self._subtasks.get(step.id, {}).values())
        if not step.counts:
            return subtasks
        running = [one for one in subtasks if one.state == "in_progress"]
        return [*(one for one in subtasks if one.error), *running][:MOST_ITEMS]

    def _told(self, item: Item, words: str) -> str:
        return f"[{self.percentage:3}%] {item.id}: {words}"

    def _line(self, item: Item, now: datetime) -> str:
        words = {
            "in_progress": "started",
            "done": f"done in {item.time(now)}" if item.began else "done",
            "retrying": "failed",
        }.get(item.state, item.state)
        remarks = item.remarks(now)
        return self._told(item, f"{words} ({remarks})" if remarks else words)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        now, steps = datetime.now(UTC), list(self._items.values())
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
        if self._saying:
            yield Text("  " + one_line(self._saying, 500)[-(options.max_width - 4) :], "dim italic")
        hidden = f", {len(items) - len(shown)} not shown" if len(shown) < len(items) else ""
        yield Text(f"  {self.percentage}% ({self._done} of {len(steps)} steps{hidden})", "dim")


def _new_items(todos: list[dict[str, Any]]) -> dict[str, Item]:
    return {
        t["id"]: Item(t["id"], one_line(t["content"]), t.get("status", "pending")) for t in todos
    }


def _step_of(subtask: str) -> str:
    return subtask.partition(".")[0]


def _window(items: list[Item], room: int) -> list[Item]:
    """As many steps as fit, around the first that is not done."""
    first = next((n for n, item in enumerate(items) if item.state not in _FINISHED), len(items))
    start = max(0, min(first - 2, len(items) - room))
    return items[start : start + room]

"""A run's progress, built up from its events: a live checklist, or a plain line for each change."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from runner.cli.output import lasting, one_line, setbacks

if TYPE_CHECKING:
    from runner.state.events import Event

_MARKS = {
    "pending": ("·", "dim"),
    "in_progress": ("▶", "cyan"),
    "done": ("✓", "green"),
    "skipped": ("-", "dim"),
    "failed": ("✗", "red"),
    "retrying": ("↻", "yellow"),
    "cancelled": ("⊘", "dim"),
}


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

    def time(self, now: datetime) -> str:
        return lasting(((self.ended or now) - self.began).total_seconds()) if self.began else ""

    def remarks(self, now: datetime) -> str:
        wait = self.next_attempt and lasting((self.next_attempt - now).total_seconds())
        parts = (self.setbacks, wait and f"next attempt in {wait}", self.error)
        return "; ".join(part for part in parts if part)


class Checklist:
    def __init__(self) -> None:
        self._items: dict[str, Item] = {}
        self._done = 0

    @property
    def percentage(self) -> int:
        return 100 * self._done // max(len(self._items), 1)

    def update(self, event: "Event") -> str | None:
        """Take in an event. Returns the line that tells of it, if it moved a step."""
        if event.type == "todos_added":
            todos = event.data["todos"]
            self._items = {t["id"]: Item(t["id"], one_line(t["content"])) for t in todos}
            self._done = 0
        if event.type != "todo_updated":
            return None
        item, todo = self._items[event.data["id"]], event.data
        self._done += (todo["status"] == "done") - (item.state in ("done", "skipped"))
        if todo["status"] == "in_progress":
            item.began, item.ended = event.at, None
        elif item.state == "in_progress":
            item.ended = event.at
        item.next_attempt = todo["nextAttemptAt"]
        item.state = "skipped" if todo["reason"] == "skipped" else todo["status"]
        item.state = "retrying" if item.next_attempt else item.state
        item.setbacks = setbacks(todo["retries"], todo["crashes"])
        item.error = one_line(todo["error"] or "")
        return self._line(item, event.at)

    def _line(self, item: Item, now: datetime) -> str:
        words = {
            "in_progress": "started",
            "done": f"done in {item.time(now)}" if item.began else "done",
            "retrying": "failed",
        }.get(item.state, item.state)
        remarks = item.remarks(now)
        return f"[{self.percentage:3}%] {item.id}: {words}" + (f" ({remarks})" if remarks else "")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        now, items = datetime.now(UTC), list(self._items.values())
        grid = Table.grid(padding=(0, 1))
        for _ in range(4):
            grid.add_column(no_wrap=True)
        shown = _window(items, max(console.height - 4, 3))
        for item in shown:
            mark, style = _MARKS[item.state]
            room = max(options.max_width - len(item.id) - 24, 10)
            remarks = item.remarks(now)
            text = Text(one_line(item.content, room // 2) if remarks else item.content)
            text.append(f"  {remarks}" if remarks else "", "red" if style == "red" else "yellow")
            text.truncate(room, overflow="ellipsis")
            grid.add_row(Text(f"  {mark}", style), Text(item.id, "bold"), item.time(now), text)
        yield grid
        hidden = f", {len(items) - len(shown)} not shown" if len(shown) < len(items) else ""
        yield Text(f"  {self.percentage}% ({self._done} of {len(items)} steps{hidden})", "dim")


def _window(items: list[Item], room: int) -> list[Item]:
    """As many steps as fit, around the first that is not done."""
    finished = ("done", "skipped")
    first = next((n for n, item in enumerate(items) if item.state not in finished), len(items))
    start = max(0, min(first - 2, len(items) - room))
    return items[start : start + room]

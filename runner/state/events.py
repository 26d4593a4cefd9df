"""Events, read from a run's journal. One entry, written by one transition, may yield several."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from runner.common.errors import InputError
from runner.state.items import item_label
from runner.state.plan import OUTPUT
from runner.state.run_views import SubtaskState, View, describe_failure, moment
from runner.workflow import Workflow
from runner.workflow.step import UNDO

Entry = dict[str, Any]
NewEvent = Iterator[tuple[str, dict[str, Any]]]


class Event(View):
    cursor: str
    """Pass it as `after` to go on from here."""
    type: str
    at: datetime
    data: dict[str, Any]
    """The details, which depend on the type. Their keys are camelCase."""
    todos: Sequence[SubtaskState] | None = None
    """For a listener: the steps and their subtasks, as they stood after this event."""

    def flat(self) -> dict[str, Any]:
        """The event as it is printed and sent."""
        return {"cursor": self.cursor, "type": self.type, "at": self.at, **self.data}


class Cursor(NamedTuple):
    entry: int = 0
    event: int = 0

    def __str__(self) -> str:
        return f"{self.entry}-{self.event}"

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        if match := re.fullmatch(r"([0-9]{1,15})-([0-9]{1,3})", text):
            return cls(int(match[1]), int(match[2]))
        raise InputError(f'"{text}" is not the cursor of an event, such as 4-1')


def read_events(
    entries: Sequence[str], after: Cursor, workflow_at: Callable[[int], Workflow]
) -> Iterator[Event]:
    """The events past `after`, given the journal from `after.entry` on."""
    for position, text in enumerate(entries, after.entry):
        entry = json.loads(text)
        for number, (kind, data) in enumerate(_events_of(entry, workflow_at), 1):
            if (cursor := Cursor(position, number)) > after:
                yield Event(cursor=str(cursor), type=kind, at=moment(entry["at"]), data=data)


def live_event(message: str) -> tuple[Cursor, Event]:
    """Decode an event from `publish_event.lua`. The cursor orders it among stored events."""
    entries, at, text = message.split(" ", 2)
    place, (kind, data) = Cursor(int(entries), 0), json.loads(text)
    return place, Event(cursor=str(place), type=kind, at=moment(int(at)), data=data)


def in_order(
    stored: list[Event], live: list[tuple[Cursor, Event]], read: Cursor
) -> Iterator[Event]:
    """Merge stored and live events. Those that follow an unread entry are left in `live`."""
    for event in stored:
        while live and live[0][0] < Cursor.parse(event.cursor):
            yield live.pop(0)[1]
        yield event
    while live and live[0][0].entry <= read.entry + bool(read.event):
        yield live.pop(0)[1]


def _events_of(entry: Entry, workflow_at: Callable[[int], Workflow]) -> NewEvent:
    match entry["kind"]:
        case "planned":
            workflow = workflow_at(entry["version"])
            if entry.get("again"):
                yield "todos_cleared", {}
            yield "plan_created", {"workflow": workflow.name, "version": entry["version"]}
            todos = [{"id": step.id, "content": step.content} for step in workflow.steps]
            yield "todos_added", {"todos": todos}
        case "started" | "resumed":
            yield "run_started", {"resumed": entry["kind"] == "resumed"}
        case "todo" if entry["step"] != OUTPUT:
            yield from _todo_events(entry)
        case "undo":
            about = {name: entry.get(name) for name in ("status", "reason", "error")}
            yield "undo_updated", {"id": entry["step"].removesuffix(UNDO), **about}
        case "items":
            yield from _item_events(entry)
        case "items_counted":
            counts = _item_counts(entry)
            percentage = 100 * (entry["done"] + entry["failed"]) // entry["total"]
            about = {"step": entry["item"], "parent": entry["step"]}
            yield "progress", {"percentage": percentage, **about, **counts}
        case "child_asks":
            asked = {"run": entry["asker"], "question": entry["question"], "expiresAt": None}
            yield (
                "approval_requested",
                {"id": entry["step"], "attempt": entry.get("attempt"), **asked},
            )
        case "noted":
            yield from entry["events"]
        case "decided":
            decision = {"approved": entry["approved"], "note": entry.get("note")}
            decision["by"] = entry.get("by")
            expired = entry.get("expired", False)
            yield "approval_decided", {"id": entry["step"], **decision, "expired": expired}
        case "done":
            seconds = (entry["at"] - entry["createdAt"]) / 1000
            yield "todos_completed", {}
            spent = {
                name: entry.get(name, 0) for name in ("modelCalls", "inputTokens", "outputTokens")
            }
            metrics = {"steps": entry["total"], "seconds": seconds, **spent}
            yield "run_completed", {"metrics": metrics}
        case "failed":
            yield "run_failed", {"error": describe_failure(entry.get("step"), entry.get("error"))}
        case "cancelled":
            yield "run_cancelled", {}


def _item_counts(entry: Entry) -> dict[str, int]:
    tolerated, skipped = entry.get("tolerated", 0), entry.get("skipped", 0)
    done, failed = entry["done"] - tolerated - skipped, entry.get("failed", 0) + tolerated
    return {"done": done, "failed": failed, "skipped": skipped, "total": entry["total"]}


def _item_events(entry: Entry) -> NewEvent:
    if entry.get("again"):
        yield "todos_cleared", {"parent": entry["step"]}
    todos = [
        {
            "id": one["id"],
            "content": item_label(one.get("item")),
            "status": one.get("status", "pending"),
        }
        for one in entry["shown"]
    ]
    counts = _item_counts(entry) if "total" in entry else {}
    yield "subtasks_added", {"parent": entry["step"], "todos": todos, **counts}


def _todo_events(entry: Entry) -> NewEvent:
    step = entry["step"]
    about = {"id": step, "parent": entry["parent"]} if "parent" in entry else {"id": step}
    call = {**about, **{name: entry.get(name) for name in ("tool", "attempt", "worker")}}
    if "tool" in entry and "outcome" in entry:
        yield "tool_end", {**call, "outcome": entry["outcome"], "error": entry.get("error")}
    todo = {name: entry.get(name) for name in ("status", "reason")}
    todo |= {name: entry.get(name, 0) for name in ("retries", "crashes")}
    todo["error"] = entry.get("error")
    times = {name: moment(entry.get(name)) for name in ("nextAttemptAt", "wakeAt")}
    todo |= {"rounds": entry["rounds"]} if "rounds" in entry else {}
    yield "todo_updated", {**about, **todo, **times, "child": entry.get("child")}
    if "topic" in entry:
        event, key = json.loads(entry["topic"])
        awaited = {"event": event, "key": key, "expiresAt": moment(entry.get("expiresAt"))}
        yield "event_awaited", {**about, **awaited}
    elif "question" in entry:
        asked = {"id": step, "question": entry["question"], "attempt": entry.get("attempt")}
        yield "approval_requested", {**asked, "expiresAt": moment(entry.get("expiresAt"))}
    elif "tool" in entry and "outcome" not in entry:
        yield "tool_start", call
    elif entry["status"] == "done" and "parent" not in entry:
        done, total = entry["done"], entry["total"]
        yield (
            "progress",
            {"percentage": 100 * done // total, "step": step, "done": done, "total": total},
        )

"""Working out what `retry` does to the todos of a run that has ended."""

import json
from dataclasses import dataclass, field
from typing import Any

from runner.state.items import split_item_id
from runner.state.plan import OUTPUT, Plan
from runner.state.snapshot import Snapshot, Todo
from runner.workflow import Workflow


@dataclass
class Reopening:
    todos: dict[str, Todo] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    discarded: list[str] = field(default_factory=list)
    """Steps whose results are thrown away."""
    done: int = 0
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """The events about its subtasks."""
    last: str | None = None
    """`run.lastSuccess`, if the new version reads it and the run has none stored yet."""
    pins: dict[str, int] = field(default_factory=dict)

    def follow_ups(self) -> list[str]:
        """What `settle.lua` needs in order to store each todo."""
        changed, discarded = set(self.changed), set(self.discarded)
        return [
            json.dumps(
                {"kind": "replace", "step": step, "todo": json.loads(todo.to_json())}
                | {"isNews": step in changed, "discards": step in discarded}
            )
            for step, todo in self.todos.items()
        ]


def reopen(snapshot: Snapshot, old: Plan, new: Plan, from_step: str | None) -> Reopening:
    """Give every unfinished step fresh budgets, and discard the results that no longer hold."""
    skipped = {
        n.id for n in new.nodes.values() if n.gates and snapshot.todo(n.id).reason == "skipped"
    }
    first, index = split_item_id(from_step or "")
    # When one item runs again, its step keeps the other results and gathers the list again.
    regathered = {first} if index is not None else set()
    stale = _outdated(old, new, skipped) | (_downstream(new, first) - regathered) | {OUTPUT}
    # A clean-up that ran ahead of its needs must run again after them.
    stale |= {node.id for node in new.nodes.values() if snapshot.todo(node.id).forced}
    reopening = Reopening()
    passed: set[str] = set()
    for node in new.nodes.values():
        todo = reopening.todos[node.id] = snapshot.todo(node.id)
        if subtasks := snapshot.subtasks(node.id, todo):
            if node.id in stale:
                reopening.events.append(("todos_cleared", {"parent": node.id}))
            elif new.id != old.id:
                reopening.events.append(("subtasks_added", {"parent": node.id, "todos": subtasks}))
        if todo.items and node.id in stale:
            todo.items = None
            reopening.events.append(("todos_cleared", {"parent": node.id}))
        if from_step and node.id in regathered:
            _discard_item(snapshot, reopening, todo, from_step)
        todo.unmet = todo.is_given_up = todo.follows_refusal = None
        todo.met = sum(need in passed for need in node.needs)
        reached = todo.met == len(node.needs)
        counts_as_done = todo.status == "done" or todo.tolerated
        if counts_as_done and node.id not in stale and node.id not in regathered:
            reopening.done += 1
            if reached:
                passed.add(node.id)
            if new.id != old.id:  # A new version clears the list that event followers keep.
                reopening.changed.append(node.id)
            continue

        if todo.status != "pending":
            reopening.changed.append(node.id)
        if node.id in stale:
            reopening.discarded.append(node.id)
            _discard_result(todo)
        elif node.id in regathered or todo.reason in ("refused", "expired"):
            reopening.discarded.append(node.id)
        if node.id == from_step:
            todo.attempts_cleared = len(todo.attempts)
        _reset_budgets(todo, reached)
    return reopening


def _discard_item(snapshot: Snapshot, reopening: Reopening, parent: Todo, id: str) -> None:
    """The other items are not touched. Each is reset when the cursor reaches it."""
    item = reopening.todos[id] = snapshot.todo(id)
    if item.status == "done" or item.tolerated:
        if parent.items and parent.items.edition == item.edition:
            parent.items.done -= 1
            parent.items.tolerated -= bool(item.tolerated and parent.items.tolerated)
            parent.items.skipped -= bool(item.reason == "skipped" and parent.items.skipped)
            parent.items.bytes -= len(snapshot.fields[f"output:{id}"])
        item.status, item.reason = "pending", "retry"
    _discard_result(item)
    item.attempts_cleared = len(item.attempts)
    reopening.discarded.append(id)


def _discard_result(todo: Todo) -> None:
    todo.generation += 1
    todo.child = todo.children = todo.rounds = todo.tolerated = todo.forced = None


def _reset_budgets(todo: Todo, reached: bool) -> None:
    # A failed step stays failed until it is claimed, so that the claim counts a retry.
    if not (todo.status == "failed" and reached):
        todo.status, todo.error = "pending", None
    todo.reason = "retry" if todo.attempts else None
    todo.wait = None
    if todo.rounds:
        todo.rounds.forgiven = todo.rounds.done
    todo.attempts_forgiven, todo.crashes_forgiven = len(todo.attempts), todo.crashes


def _downstream(plan: Plan, first: str) -> set[str]:
    found = {first} if first else set()
    for node in plan.nodes.values():
        if not found.isdisjoint(node.needs):
            found.add(node.id)
    return found


def _outdated(old: Plan, new: Plan, skipped: set[str]) -> set[str]:
    """The steps whose call differs in the new version, and those that read such a step."""
    reading_all = {
        s.id for s in new.workflow.steps if s.worked_by_model or s.waits_for == "approval"
    }
    before, after = _calls(old.workflow), _calls(new.workflow)
    found = {step for step, call in after.items() if before.get(step) != call}
    behind: set[str] = set()
    for node in new.nodes.values():
        if not (found.isdisjoint(node.needs) and behind.isdisjoint(node.needs)):
            behind.add(node.id)
        # An agent step has no templates: it is shown the results of all that came before it.
        # An approval also covers all earlier steps, and decides again the steps that it skipped.
        reads = node.reads + node.gates if node.id in skipped else node.reads
        if not found.isdisjoint(reads) or (node.id in reading_all and node.id in behind):
            found.add(node.id)
    return found


def _calls(workflow: Workflow) -> dict[str, str]:
    """What decides each step's result. As text, because in Python 1, 1.0 and True are equal."""
    return {one.id: json.dumps(one.identity(workflow), sort_keys=True) for one in workflow.steps}

"""Working out what `retry` does to the todos of a run that has ended."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from runner.state.items import item_id
from runner.state.plan import Plan
from runner.state.redoing import what_to_redo
from runner.state.snapshot import Revisit, Snapshot, Todo


@dataclass
class Reopening:
    todos: dict[str, Todo] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    discarded: list[str] = field(default_factory=list)
    """Steps whose results are thrown away."""
    effects: list[str] = field(default_factory=list)
    """The steps and items to put on the run's stack of effects, oldest first."""
    done: int = 0
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """The events about its subtasks."""
    last: str | None = None
    """`run.lastSuccess`, if the new version reads it and the run has none stored yet."""
    pins: dict[str, int] = field(default_factory=dict)

    def follow_ups(self) -> list[str]:
        """What `settle.lua` needs in order to store each todo."""
        changed, discarded = set(self.changed), set(self.discarded)
        replacements = [
            json.dumps(
                {"kind": "replace", "step": step, "todo": json.loads(todo.to_json())}
                | {"isNews": step in changed, "discards": step in discarded}
            )
            for step, todo in self.todos.items()
        ]
        return replacements + [json.dumps({"kind": "effect", "step": id}) for id in self.effects]


def reopen(
    snapshot: Snapshot, old: Plan, new: Plan, from_step: str | None, input: str
) -> Reopening:
    """Give every unfinished step fresh budgets, and discard the results that no longer hold."""
    stale, again = what_to_redo(snapshot, old, new, from_step, input)
    # When only some of its items run again, a step keeps the other results and gathers them again.
    regathered = again.keys() - stale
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
        for id, revisit in again[node.id].items() if node.id in regathered else ():
            if id == node.id:
                _revisit(todo, revisit)
            else:
                _discard_item(snapshot, reopening, todo, id, revisit)
        if node.id in regathered:
            todo.tolerated = todo.is_recovered = None
        is_new_occasion = todo.is_undone or (todo.failure and todo.status == "done")
        if node.id == from_step or (is_new_occasion and node.id in stale):
            todo.attempts_cleared = len(todo.attempts)
        todo.unmet = todo.is_given_up = todo.follows_refusal = None
        todo.met = sum(need in passed for need in node.needs)
        reached = todo.met == len(node.needs)
        if todo.counts_as_done and node.id not in stale and node.id not in regathered:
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
        _reset_budgets(todo, reached)
    if any(step.undo and not old.steps.get(name, step).undo for name, step in new.steps.items()):
        reopening.effects = [*_kept_effects(snapshot, new, reopening)]
    return reopening


def _kept_effects(snapshot: Snapshot, plan: Plan, reopening: Reopening) -> Iterator[str]:
    """All of them in the order of the steps, since a new version gives an undo to some more."""
    for step in (plan.steps[name] for name in plan.nodes if name in plan.steps):
        items = reopening.todos[step.id].items
        ids = [item_id(step.id, index) for index in range(items.total if items else 0)]
        for id in ids if step.has_items else [step.id]:
            todo = reopening.todos.get(id) or snapshot.todo(id)
            if todo.effect or (step.undo and todo.attempts):
                yield id


def _revisit(todo: Todo, revisit: Revisit | None) -> None:
    todo.revisit, todo.is_undone, todo.tolerated, todo.is_recovered = revisit, None, None, None


def _discard_item(
    snapshot: Snapshot, reopening: Reopening, parent: Todo, id: str, revisit: Revisit | None
) -> None:
    """The other items are not touched. Each is reset when the cursor reaches it."""
    item = reopening.todos[id] = snapshot.todo(id)
    if item.counts_as_done:
        if parent.items and parent.items.edition == item.edition:
            parent.items.done -= 1
            parent.items.tolerated -= bool(item.tolerated and parent.items.tolerated)
            parent.items.skipped -= bool(item.reason == "skipped" and parent.items.skipped)
            parent.items.bytes -= len(snapshot.fields[f"output:{id}"])
        item.status, item.reason = "pending", "retry"
    _revisit(item, revisit) if revisit else _discard_result(item)
    item.attempts_cleared = len(item.attempts)
    reopening.discarded.append(id)


def _discard_result(todo: Todo) -> None:
    todo.generation += 1
    todo.child = todo.children = todo.rounds = todo.tolerated = todo.forced = None
    todo.effect = todo.is_undone = todo.is_recovered = todo.revisit = todo.failure = None


def _reset_budgets(todo: Todo, reached: bool) -> None:
    # A failed step stays failed until it is claimed, so that the claim counts a retry.
    if not (todo.status == "failed" and reached):
        todo.status, todo.error = "pending", None
    todo.reason = "retry" if todo.attempts else None
    todo.wait = None
    if todo.rounds:
        todo.rounds.forgiven = todo.rounds.done
    todo.attempts_forgiven, todo.crashes_forgiven = len(todo.attempts), todo.crashes

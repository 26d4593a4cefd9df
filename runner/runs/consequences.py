"""Counting the finished work that a retry repeats, a skip discards, or an undo reverses."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from runner.common.wording import counted, quoted
from runner.state.items import split_item_id
from runner.state.plan import Plan
from runner.state.redoing import Parts, what_to_redo
from runner.state.snapshot import Snapshot, Todo

MOST_NAMED = 10

Repeats = Counter[tuple[str, bool]]
"""By step, and by whether it is its items that are counted."""
InChild = Callable[[str, str | None], Repeats]
"""Gives the repeats of a child run that is retried along, perhaps from one of its steps."""


def repeats_of(
    snapshot: Snapshot, old: Plan, new: Plan, from_step: str | None, input: str, in_child: InChild
) -> Repeats:
    """Undone steps, clean-ups and handlers of failures are left out: any retry repeats those."""
    stale, parts = what_to_redo(snapshot, old, new, from_step, input)
    found = Repeats()
    for step in new.workflow.steps:
        todo = snapshot.todo(step.id)
        if todo.is_undone or todo.forced or todo.failure or (step.always and not from_step):
            continue
        if step.id in stale and not todo.items:
            found[step.id, False] = _has_result(todo)
        elif step.id in stale:
            found[step.id, True] = 0 if snapshot.header.has_undone and step.undo else _results(todo)
        else:
            found += _finished_parts(snapshot, parts.get(step.id, {}), in_child)
    return +found


def repeat_words(repeats: Repeats, runs: int = 1) -> list[str]:
    """`repeats` is the sum over so many runs."""
    lines = [
        f"Step {quoted(step)} runs again for {counted(count, 'finished item')}."
        if are_items
        else f"Step {quoted(step)} runs again{f' in {_runs(count)}' if runs > 1 else ''}."
        for (step, are_items), count in repeats.items()
    ]
    if not lines:
        return []
    steps = counted(len(lines), "finished step")
    where = f"In {_runs(runs)}, this" if runs > 1 else "This"
    more = [f"And {len(lines) - MOST_NAMED:,} more."] if lines[MOST_NAMED:] else []
    return [f"{where} repeats {steps}, side effects included.", *lines[:MOST_NAMED], *more]


def skip_words(step: str, todo: Todo, child: Snapshot | None) -> Iterator[str]:
    """`child` is the run of its sub-workflow, or of its block."""
    if todo.counts_as_done:
        return
    if todo.items and (results := todo.items.done - todo.items.tolerated):
        yield (
            f"{results:,} of the {counted(todo.items.total, 'item')} of step {quoted(step)} have a "
            "result. Skipping the whole step discards those, and later steps see only the output "
            "that you give."
        )
        if (first := todo.items.first_failed) is not None:
            yield f"To keep them, skip just the items that failed, such as {step}.{first}."
    elif todo.rounds and todo.rounds.done:
        rounds = counted(todo.rounds.done, "round")
        yield f"Step {quoted(step)} has finished {rounds}. Skipping it discards what they gave."
    elif child and (finished := sum(map(_has_result, _own_todos(child)))):
        yield (
            f"The run of step {quoted(step)} has {counted(finished, 'result')} of steps and items. "
            "Skipping it discards those, and reverses nothing."
        )


def undo_words(snapshot: Snapshot) -> Iterator[str]:
    entries = (pair for pair in snapshot.fields.items() if pair[0].startswith("effect:"))
    ids = (id for name, id in entries if name == f"effect:{snapshot.todo(id).effect}")
    counts = Counter((step, index is not None) for step, index in map(split_item_id, ids))
    if counts:
        yield f"This reverses what {counted(len(counts), 'step')} did."
    for (step, are_items), count in islice(counts.items(), MOST_NAMED):
        items = f" for {counted(count, 'item')}" if are_items else ""
        yield f"Step {quoted(step)} is undone{items}."


def _own_todos(run: Snapshot) -> Iterator[Todo]:
    return (run.todo(name.removeprefix("todo:")) for name in run.fields if name.startswith("todo:"))


def _runs(count: int) -> str:
    return counted(count, "run")


def _has_result(todo: Todo) -> bool:
    return todo.status == "done" and todo.reason != "skipped" and not todo.is_undone


def _results(todo: Todo) -> int:
    return todo.items.done - todo.items.tolerated - todo.items.skipped if todo.items else 0


def _finished_parts(snapshot: Snapshot, parts: Parts, in_child: InChild) -> Repeats:
    found = Repeats()
    for id, revisit in parts.items():
        (step, index), todo = split_item_id(id), snapshot.todo(id)
        if revisit and todo.child:
            for (inner, are_items), count in in_child(todo.child, revisit.from_step).items():
                found[f"{step}.{inner}", are_items or index is not None] += count
        elif index is not None:
            found[step, True] += _has_result(todo)
    return found

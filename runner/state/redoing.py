"""Working out which finished steps and items a `retry` does again."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from runner.common.references import by_content
from runner.state.items import item_id, split_item_id
from runner.state.plan import OUTPUT, Plan
from runner.state.snapshot import Revisit, Snapshot
from runner.workflow import Step, Workflow
from runner.workflow.graph import references_in
from runner.workflow.names import split_path

Parts = dict[str, Revisit | None]
"""A step's items, or the step itself, by id. One with a `Revisit` keeps its child run, which works
out for itself what to do again. Any other begins anew."""


class Redo(NamedTuple):
    stale: set[str]
    """The steps whose results are discarded whole."""
    parts: dict[str, Parts]
    """The steps of which only parts are done again, unless they are stale too."""


def what_to_redo(
    snapshot: Snapshot, old: Plan, new: Plan, from_step: str | None, input: str
) -> Redo:
    revisit = Revisit(since=snapshot.header.finished_at or 0)
    stale, parts = set(_changed(snapshot, old, new, input)), defaultdict[str, Parts](dict)
    for step, id in _undone(snapshot, new):
        if id == step.id and step.undo:
            stale.add(id)
        else:
            parts[step.id][id] = None if step.undo else revisit
    named, within = split_path(from_step or "")
    first, index = split_item_id(named)
    if is_part := bool(index is not None or within):
        parts[first][named] = revisit.model_copy(update={"from_step": within}) if within else None
    stale |= downstream(new, first) - ({first} if is_part else set())

    redo, blocks = Redo(stale, parts), [one for one in new.workflow.steps if one.inner_steps]
    for block in blocks:
        if _has_other_calls(old, new, block) or _sees_a_change(
            block.own_templates, snapshot, input
        ):
            _revisit_items(snapshot, block, redo, revisit)
    _add_readers(snapshot, new, redo, revisit)
    while _add_handled_failures(snapshot, new, redo):
        _add_readers(snapshot, new, redo, revisit)
    # The items of these move to the new version too, although their results will be the same.
    for block in (one for one in blocks if one != old.steps.get(one.id)):
        _revisit_items(snapshot, block, redo, revisit)
    # A clean-up that ran ahead of its needs must run again after them.
    stale |= {OUTPUT, *(name for name in new.nodes if snapshot.todo(name).forced)}
    return redo


def differs_only_in_undos(old: Workflow, new: Workflow) -> bool:
    def without_undos(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [one | {"undo": None, "steps": without_undos(one.get("steps", []))} for one in steps]

    before, after = (without_undos(one.to_document()["steps"]) for one in (old, new))
    return (
        json.dumps(before, sort_keys=True) == json.dumps(after, sort_keys=True)
        and old.has_output == new.has_output
    )


def downstream(plan: Plan, first: str) -> set[str]:
    found = {first} if first else set()
    for node in plan.nodes.values():
        if not found.isdisjoint(node.needs):
            found.add(node.id)
    return found


def _changed(snapshot: Snapshot, old: Plan, new: Plan, input: str) -> Iterator[str]:
    """The steps whose call differs in the new version, or whose templates now see other values."""
    before, after = _calls(old.workflow), _calls(new.workflow)
    for step in new.workflow.steps:
        own = _choosing(step) if step.inner_steps else step.templates | {"undo": None}
        if before.get(step.id) != after[step.id] or _sees_a_change(own, snapshot, input):
            yield step.id


def _sees_a_change(templates: object, snapshot: Snapshot, input: str) -> bool:
    """Only the input of a block's item can change in this way. It holds the names around it."""
    if not snapshot.header.place or input == snapshot.fields["input"]:
        return False
    inputs = [json.loads(by_content(one)) for one in (snapshot.fields["input"], input)]
    for name, key in references_in(templates):
        values = (one.get(name) for one in inputs)
        parts = (one.get(key) if key and isinstance(one, dict) else one for one in values)
        if len({json.dumps(part) for part in parts}) > 1:
            return True
    return False


def _undone(snapshot: Snapshot, plan: Plan) -> Iterator[tuple[Step, str]]:
    """Each step or item that was undone, with its step."""
    for name, text in snapshot.fields.items() if snapshot.header.has_undone else ():
        if name.startswith("todo:") and '"isUndone"' in text:
            step = plan.steps.get(split_item_id(id := name.removeprefix("todo:"))[0])
            if step and snapshot.todo(id).is_undone:
                yield step, id


def _revisit_items(snapshot: Snapshot, block: Step, redo: Redo, revisit: Revisit) -> None:
    items = snapshot.todo(block.id).items
    for index in range(items.total if items else 0):
        redo.parts[block.id].setdefault(item_id(block.id, index), revisit)


def _add_handled_failures(snapshot: Snapshot, plan: Plan, redo: Redo) -> bool:
    """A failure and its handler are kept together, or are both tried again. True if it adds any."""
    anew, has_added = redo.stale | redo.parts.keys(), False
    for name in (step.id for step in plan.workflow.steps if step.on_failure):
        if (failure := snapshot.todo(name).failure) is None:
            continue
        is_kept = all(
            id not in anew and snapshot.todo(id).counts_as_done for id in (name, failure.step)
        )
        if not (is_kept or (name in redo.stale and failure.step in anew)):
            redo.stale.add(name)
            redo.parts.setdefault(failure.step, {})
            has_added = True
    return has_added


def _add_readers(snapshot: Snapshot, new: Plan, redo: Redo, revisit: Revisit) -> None:
    """Add the steps that read a result which will be another. A block revisits its items."""
    anew, behind = redo.stale | redo.parts.keys(), set[str]()
    for step in (new.steps[name] for name in new.nodes if name != OUTPUT):
        node, todo = new.nodes[step.id], snapshot.todo(step.id)
        if not (anew.isdisjoint(node.needs) and behind.isdisjoint(node.needs)):
            behind.add(step.id)
        # An agent step has no templates: it is shown the results of all that came before it.
        # An approval also covers all earlier steps, and decides again the steps that it skipped.
        reads_all = step.worked_by_model or step.waits_for == "approval"
        reads_all |= step.always and snapshot.header.has_undone  # It tidies up after them again.
        deciding = {*(step.on_failure or ()), *(node.gates if todo.reason == "skipped" else ())}
        chosen_by = (
            key if name == "steps" else name for name, key in references_in(_choosing(step))
        )
        reads = chosen_by if step.inner_steps else node.reads
        if not anew.isdisjoint([*reads, *deciding]) or (reads_all and step.id in behind):
            redo.stale.add(step.id)
        elif not anew.isdisjoint(node.reads):
            _revisit_items(snapshot, step, redo, revisit)
        if step.id in redo.stale or step.id in redo.parts:
            anew.add(step.id)


def _choosing(step: Step) -> list[str | None]:
    """The templates that decide whether it runs, and for which items."""
    return [step.when, step.for_each, step.where]


def _has_other_calls(old: Plan, new: Plan, step: Step) -> bool:
    def calls(workflow: Workflow, block: Step) -> list[object]:
        inner = workflow.block(block)
        return [_calls(inner), *(calls(inner, one) for one in inner.steps if one.inner_steps)]

    return step.id in old.steps and calls(old.workflow, old.steps[step.id]) != calls(
        new.workflow, step
    )


def _calls(workflow: Workflow) -> dict[str, str]:
    """What decides each step's result. As text, because in Python 1, 1.0 and True are equal."""
    return {one.id: json.dumps(one.identity(workflow), sort_keys=True) for one in workflow.steps}

"""Showing the steps of a block's items, which are in child runs, within the run of the block."""

from contextlib import suppress
from itertools import islice

from runner.common.errors import NotFoundError
from runner.runs.history import History
from runner.state.run_views import ItemState, RunState, StepState
from runner.state.snapshot import Snapshot

MOST_OPENED = 20
"""How many items of a block have their steps shown with the run. Each takes a read of its own."""

_NOTABLE_FIRST = ("failed", "in_progress", "cancelled", "done", "pending")


def with_block_steps(history: History, snapshot: Snapshot, most_items: int | None) -> RunState:
    state = history.state(snapshot, most_items)
    blocks = {step.id for step in history.workflow(snapshot.header).steps if step.inner_steps}
    if not blocks:
        return state
    steps = [_with_items_opened(history, one) if one.id in blocks else one for one in state.steps]
    return state.model_copy(update={"steps": steps})


def _with_items_opened(history: History, block: StepState) -> StepState:
    items = [item for item in block.subtasks if isinstance(item, ItemState)]
    ranked = sorted(items, key=lambda item: _NOTABLE_FIRST.index(item.status))
    opened = {item.id: with_steps_of_item(history, item) for item in islice(ranked, MOST_OPENED)}
    return block.model_copy(update={"subtasks": [opened.get(item.id, item) for item in items]})


def with_steps_of_item(history: History, item: ItemState) -> ItemState:
    """Any item but that of a block is returned as it is."""
    with suppress(NotFoundError):  # Its run has been pruned.
        if item.child and (child := history.snapshot(item.child)).header.place:
            steps = history.state(child, most_items=0).steps
            named = [step.model_copy(update={"id": f"{item.id}.{step.id}"}) for step in steps]
            return item.model_copy(update={"subtasks": named})
    return item

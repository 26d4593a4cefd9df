"""Reading the state and the arguments of one step or item of a run."""

import json
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import Any, get_args

from runner.common.errors import InputError, NotFoundError, suggest
from runner.common.file_values import replace_within
from runner.common.masking import MASK, Secrets, mask_marks
from runner.common.references import LargeValue, decode, has_large_values
from runner.state.finished_calls import FinishedCalls
from runner.state.items import split_item_id
from runner.state.plan import Plan
from runner.state.run_views import ItemState, StepState, time_of
from runner.state.snapshot import Snapshot, TodoStatus
from runner.state.view_builder import ItemReader, step_state
from runner.workflow import Graph, Step, TemplateError, Workflow, make_scope
from runner.workflow.arguments import render_arguments
from runner.workflow.graph import references_in


def check_step(workflow: Workflow, step: str) -> Step:
    """Returns the step with this id. For the id of an item, it returns the item's step."""
    parent, _ = split_item_id(step)
    for known in workflow.steps:
        if known.id == (parent if known.has_items else step):
            return known
    steps = [known.id for known in workflow.steps]
    hint = suggest(step, steps) or f" Its steps: {', '.join(steps[:20])}"
    raise NotFoundError(f'workflow "{workflow.name}" has no step "{step}".{hint}')


def check_item(snapshot: Snapshot, id: str) -> None:
    step, index = split_item_id(id)
    items = snapshot.todo(step).items
    if index is not None and not (items and index < items.total):
        known = f"its items are {step}.0 to {step}.{items.total - 1}" if items else "it has none"
        raise NotFoundError(
            f'step "{step}" of run {snapshot.header.id} has no item "{id}"; {known}'
        )


def state_of(
    snapshot: Snapshot, workflow: Workflow, id: str, status: str | None, start: int, limit: int
) -> StepState | ItemState:
    step, (_, index) = check_step(workflow, id), split_item_id(id)
    check_item(snapshot, id)
    if status is not None and status not in (statuses := get_args(TodoStatus)):
        raise InputError(f'"{status}" is not the status of an item: {", ".join(statuses)}')
    if min(start, limit) < 0:
        raise InputError("the start and the limit of a page of items cannot be negative")
    items = ItemReader(snapshot, step.id)
    if index is not None:
        return items.state(index)
    return step_state(snapshot, step, items, islice(items.having(status, start), limit))


def _outputs_seen_by(
    step: Step, snapshot: Snapshot, workflow: Workflow, names: Collection[str]
) -> dict[str, Any]:
    outputs = {name: snapshot.output(name) for name in names}
    if not step.always:
        return outputs

    def read(*fields: str) -> list[str | None]:
        return [*map(snapshot.fields.get, fields)]

    header = snapshot.header
    time = time_of(header.scheduled_for, header.created_at)
    finished = FinishedCalls(Plan(workflow), header.id, time, read, Secrets()).outputs(names)
    return outputs | {name: decode(mask_marks(text)) for name, text in finished.items()}


def _has_large_value(value: Any) -> bool:
    without = replace_within(value, lambda one: None if isinstance(one, LargeValue) else one)
    return without is not value


def arguments_of(snapshot: Snapshot, workflow: Workflow, id: str) -> dict[str, Any]:
    """A step's arguments, rendered again from the stored data, with secrets masked."""
    step, header, todo = check_step(workflow, id), snapshot.header, snapshot.todo(id)
    check_item(snapshot, id)
    reads = {name: snapshot.todo(name) for name in Graph(workflow).reads[step.id]}
    to_come = {name for name, one in reads.items() if not (one.status == "done" or one.tolerated)}
    scope = dict(
        make_scope(
            workflow,
            input=snapshot.input,
            outputs=_outputs_seen_by(step, snapshot, workflow, reads),
            run_id=header.id,
            scheduled_for=time_of(header.scheduled_for, header.created_at),
            last_success=snapshot.value("last"),
            secret=lambda _: MASK,
        )
    )
    if failure := snapshot.todo(step.id).failure:
        scope |= failure.as_names()
    unknown = set() if todo.forced or todo.failure or id != step.id else to_come
    if id != step.id:
        scope["item"] = snapshot.value(f"item:{id}")
    elif step.for_each:
        unknown |= {"item", "previous"}
    if step.repeat:
        is_over = todo.status == "done" or todo.reason == "round_limit"
        before = todo.rounds.done - is_over if todo.rounds else 0
        if before and f"round:{id}:{before}" not in snapshot.fields:  # Only the last round is kept.
            unknown.add("previous")
        scope["previous"] = snapshot.value(f"round:{id}:{before}")
    if any(map(has_large_values, snapshot.fields.values())):
        unknown |= {name for name in scope.keys() - {"steps"} if _has_large_value(scope[name])}
        unknown |= {name for name, value in scope["steps"].items() if _has_large_value(value)}

    def rendered(argument: str, template: Any) -> Any:
        names = {key if name == "steps" else name for name, key in references_in(template)}
        with suppress(TemplateError):  # The attempt has the same error, and shows it.
            value = render_arguments(step, scope, {argument: template})[argument]
            # A value computed from the mask, such as its length, is not what the tool got.
            if not names & unknown and ("secrets" not in names or MASK in json.dumps(value)):
                return value
        return template

    return {name: rendered(name, template) for name, template in step.arguments.items()}

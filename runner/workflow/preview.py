"""The calls that a run would make, as far as its input decides them."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from runner.workflow.arguments import render_arguments
from runner.workflow.document import Workflow
from runner.workflow.for_each import items_of
from runner.workflow.graph import Graph, references_in
from runner.workflow.scope import make_scope
from runner.workflow.step import Step
from runner.workflow.templates import Scope, TemplateError, holds

_MOST_ITEMS_SHOWN = 5


class PlannedCall(BaseModel):
    """What is not known before the run stays a template, and so does every secret."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, frozen=True, defer_build=True
    )

    step: str
    kind: str
    title: str
    """What the step calls, as people are shown it."""
    tool: str | None
    """The tool that it calls, or the workflow that it runs."""
    args: dict[str, Any]
    unknown: list[str]
    """The arguments that are still templates."""
    when: bool | str | None
    for_each: int | str | None
    """How many items there are. Each of the first few has a call of its own."""
    item: int | None = None
    where: str | None = None
    """Its condition for each item, if it is not yet known which items meet it."""
    unless: bool | str | None = None
    until: str | None = None
    always: bool = False
    on_error: str = "fail"
    on_failure: list[str] = []
    """It runs only if one of these steps fails."""
    recovers: bool = True
    undo: str | None = None
    """The tool that reverses it."""
    error: str | None = None


def preview(workflow: Workflow, input: Any) -> list[PlannedCall]:
    now = datetime.now(UTC)
    scope = make_scope(workflow, input=input, outputs={}, run_id="", scheduled_for=now)
    return _calls_of_all(workflow, scope)


def _calls_of_all(workflow: Workflow, scope: Scope) -> list[PlannedCall]:
    steps, calls = {step.id: step for step in workflow.steps}, []
    for step in map(steps.__getitem__, Graph(workflow).order):
        for call, its_scope in _calls(step, scope):
            calls.append(call)
            if step.inner_steps and call.when is not False and call.for_each != 0:
                place = step.id if call.item is None else f"{step.id}.{call.item}"
                inner = _calls_of_all(workflow.block(step), its_scope)
                calls += (one.model_copy(update={"step": f"{place}.{one.step}"}) for one in inner)
    return calls


def _calls(step: Step, scope: Scope) -> list[tuple[PlannedCall, Scope]]:
    """Each call with the names that it sees."""
    args = step.arguments
    call = PlannedCall(
        step=step.id,
        kind=step.kind,
        title=step.title,
        tool=step.tool or step.sub_workflow,
        args=args,
        unknown=_unknown(args, {}),
        when=step.when,
        for_each=step.for_each,
        where=step.where,
        unless=step.waived_if,
        until=step.repeat.until if step.repeat else None,
        always=step.always,
        on_error=step.on_error,
        on_failure=list(step.on_failure or ()),
        recovers=step.recovers,
        undo=step.undo and step.undo.tool,
    )
    own = {k: v for k, v in scope.items() if k != "item"} if step.for_each else scope
    try:
        if step.when and _is_known(step.when, scope):
            call = call.model_copy(update={"when": holds(step.when, scope)})
        if call.when is False:
            return [(call, own)]
        scopes = [own]
        if step.waived_if and _is_known(step.waived_if, scope):
            call = call.model_copy(update={"unless": holds(step.waived_if, scope)})
        if (
            step.for_each
            and _is_known(step.for_each, scope)
            and _is_known(step.where, {**scope, "item": None})
        ):
            items = items_of(step, scope)
            call = call.model_copy(update={"for_each": len(items), "where": None})
            scopes = [{**scope, "item": item} for item in items[:_MOST_ITEMS_SHOWN]] or scopes
        return [
            (_filled(step, call, one).model_copy(update={"item": None if one is own else n}), one)
            for n, one in enumerate(scopes)
        ]
    except TemplateError as error:
        return [(call.model_copy(update={"error": str(error)}), own)]


def _filled(step: Step, call: PlannedCall, scope: Scope) -> PlannedCall:
    unknown = _unknown(call.args, scope)
    known = {name: one for name, one in call.args.items() if name not in unknown}
    args = call.args | render_arguments(step, scope, known)
    return call.model_copy(update={"args": args, "unknown": unknown})


def _unknown(args: dict[str, Any], scope: Scope) -> list[str]:
    return [name for name, value in args.items() if not _is_known(value, scope)]


def _is_known(value: Any, scope: Scope) -> bool:
    return all(
        name in scope
        and name not in ("steps", "secrets")
        and (name != "run" or key in ("scheduledFor", "date"))
        for name, key in references_in(value)
    )

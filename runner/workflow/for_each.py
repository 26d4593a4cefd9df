"""Working out the items of a step with `forEach`."""

from typing import Any

from runner.common.wording import describe, shorten
from runner.workflow.step import Step
from runner.workflow.templates import Scope, TemplateError, render, render_each


def items_of(step: Step, scope: Scope) -> list[Any]:
    """The items of its list for which its `where` holds."""
    listed = _list(step, scope)
    return render_each("{{ item }}", listed, step.where, scope) if step.where else listed


def map_items(template: Any, step: Step, scope: Scope) -> list[Any]:
    """A template's value for each item for which the step's `where` holds."""
    return render_each(template, _list(step, scope), step.where, scope)


def _list(step: Step, scope: Scope) -> list[Any]:
    if isinstance(value := render(step.for_each, scope), list):
        return value
    hint = ""
    if value is None:
        hint = ". A skipped step gives null; to have no items then, add `or []`"
    elif isinstance(value, dict):
        hint = ". Name the key that holds the list, or add `| items` for its pairs"
    what = f"forEach {shorten(str(step.for_each), 80)}"
    raise TemplateError(f"{what} must give a list, not {describe(value)}{hint}")

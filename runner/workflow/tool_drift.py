"""Where a stored version no longer fits the tools as they are today."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from runner.common.errors import Fault, InvalidWorkflowError
from runner.common.settings import Limits
from runner.common.wording import Place, quoted
from runner.workflow.document import Workflow
from runner.workflow.static_types import parameters_of, type_of_template, types_of_names
from runner.workflow.step import Step
from runner.workflow.templates import TemplateError, templates_in
from runner.workflow.toolspec import ToolSpec
from runner.workflow.validation import validate
from runner.workflow.value_types import ValueType


def drift(workflow: Workflow, tools: Mapping[str, ToolSpec], limits: Limits) -> list[Fault]:
    """The faults that changed tools cause. A change that every call still fits is not one."""
    try:
        validate(workflow.to_document(), tools, limits)
    except InvalidWorkflowError as error:
        return [fault for fault in error.faults if {"tool", "toolNames", "args"} & {*fault.path}]
    return list(type_faults(workflow, tools))


def type_faults(
    workflow: Workflow, tools: Mapping[str, ToolSpec], around: Mapping[str, ValueType] | None = None
) -> Iterator[Fault]:
    """The templates that cannot work, given the types that the tools declare."""
    names = types_of_names(workflow, tools, around)
    for index, step in enumerate(workflow.steps):
        for field, message in step_type_faults(step, names, tools):
            yield Fault(f"step {quoted(step.id)}: {message}", ("steps", index, field))
        if step.inner_steps:
            with suppress(TemplateError):  # Its `forEach` has just been reported.
                item = type_of_template(str(step.for_each), names).at(0)
                inner = type_faults(workflow.block(step), tools, names | {"item": item})
                yield from (within_block(fault, step, index) for fault in inner)
    for _, template in templates_in(workflow.output):
        try:
            type_of_template(template, names)
        except TemplateError as error:
            yield Fault(f"output: {template}: {error}", ("output",))


def within_block(fault: Fault, block: Step, index: int) -> Fault:
    """A fault of a block's steps, as one of the workflow in which the block has this index."""
    return Fault(f"step {quoted(block.id)}: {fault.message}", ("steps", index, *fault.path))


def step_type_faults(
    step: Step, names: dict[str, ValueType], tools: Mapping[str, ToolSpec]
) -> Iterator[tuple[str, str]]:
    """Yield the field and the message of each type error in one step."""
    calls = {("args",): step.tool, ("undo", "args"): step.undo and step.undo.tool}
    wanted: dict[Place, ValueType] = {
        (*place, name): kind
        for place, tool in calls.items()
        if tool in tools
        for name, kind in parameters_of(tools[str(tool)]).items()
    }
    names = names | dict.fromkeys(step.failure_names, ValueType.of("string"))
    item, output = names.get("item", ValueType()), step.output_type(tools)
    for place, template in templates_in(step.templates):
        try:
            found = type_of_template(template, names | {"item": item, "output": output})
        except TemplateError as error:
            yield str(place[0]), f"{template}: {error}"
            continue
        if place == ("forEach",):
            item = found.at(0)
            if found.cannot_be(ValueType.of("array")):
                yield "forEach", f"forEach needs a list, and {template} is {found}"
        elif found.cannot_be(need := wanted.get(place, ValueType())):
            subject = f"{'undo: ' if place[0] == 'undo' else ''}argument {quoted(str(place[-1]))}"
            yield str(place[0]), f"{subject} must be {need}, and {template} is {found}"

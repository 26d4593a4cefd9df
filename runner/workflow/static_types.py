"""Inferring the types of a workflow's results and templates, before it runs."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from jinja2 import nodes

from runner.workflow.document import Workflow
from runner.workflow.step import Step
from runner.workflow.templates import TemplateError, parse
from runner.workflow.templates.syntax import is_template
from runner.workflow.toolspec import ToolSpec
from runner.workflow.value_types import ValueType, either

_GIVES = {
    "integer": ("length", "count", "int", "wordcount", "days_until"),
    "number": ("float", "sum", "round", "abs"),
    "string": (
        *("string", "tojson", "lower", "upper", "capitalize", "title", "trim", "replace"),
        *(
            "truncate",
            "urlencode",
            "sql_name",
            "join",
            "field",
            "add_days",
            "strftime",
            "format_number",
        ),
    ),
    "array": ("map", "zip", "enumerate", "flatten"),
}
_KEEPS_ITEMS = ("sort", "unique", "select", "reject", "selectattr", "rejectattr")


def parameters_of(spec: ToolSpec) -> Mapping[str, ValueType]:
    return ValueType.of_schema(spec.parameters).fields


def result_type(step: Step, tools: Mapping[str, ToolSpec]) -> ValueType:
    found = step.output_type(tools)
    if step.repeat and step.repeat.collect:
        found = ValueType.list_of(found if step.repeat.collect is True else ValueType())
    return found if step.for_each is None else ValueType.list_of(found)


def types_of_names(
    workflow: Workflow, tools: Mapping[str, ToolSpec], around: Mapping[str, ValueType] | None = None
) -> dict[str, ValueType]:
    """`around` has the names that a block sees from outside."""
    inputs = {name: ValueType.of_schema(schema) for name, schema in (workflow.inputs or {}).items()}
    results = {step.id: result_type(step, tools) for step in workflow.steps}
    whole = ValueType() if workflow.inputs is None else ValueType(frozenset({"object"}), inputs)
    names = {
        **inputs,
        "input": whole,
        **(around or {}),
        **results,
        "steps": ValueType(fields=results),
    }
    for step in workflow.steps:
        with suppress(TemplateError):  # It is reported where the template is checked.
            work_out = partial(_of_block, workflow) if step.inner_steps else _worked_out
            names[step.id] = results[step.id] = work_out(step, names, tools) or results[step.id]
    return names


def _of_block(
    workflow: Workflow, step: Step, names: Mapping[str, ValueType], tools: Mapping[str, ToolSpec]
) -> ValueType | None:
    """Each item gives the result of the block's last step."""
    item = type_of_template(str(step.for_each), names).at(0)
    inner = types_of_names(workflow.block(step), tools, {**names, "item": item})
    return ValueType.list_of(inner[step.inner_steps[-1].id])


def _worked_out(
    step: Step, names: Mapping[str, ValueType], tools: Mapping[str, ToolSpec]
) -> ValueType | None:
    """The type of a step's result, if one of its own templates gives that result."""
    source = step.repeat.collect if step.repeat else step.result_template
    if not (isinstance(source, str) and is_template(source)):
        return None
    item = {"item": type_of_template(step.for_each, names).at(0)} if step.for_each else {}
    found = type_of_template(source, {**names, **item, "output": step.output_type(tools)})
    found = ValueType.list_of(found.at(0)) if step.repeat else found
    return found if step.for_each is None else ValueType.list_of(found)


def type_of_template(template: str, names: Mapping[str, ValueType]) -> ValueType:
    """The type of a template's value. Raises if it reads a field that cannot be there."""
    parsed = parse(template)
    if parsed.expression is not None:
        return _of_node(parsed.expression, names)
    for node in parsed.body:
        if isinstance(node, nodes.Output):  # Within a tag, a name may be local or guarded.
            _of_node(node, names)
    return ValueType.of("string")


def _of_node(node: nodes.Node | None, names: Mapping[str, ValueType]) -> ValueType:
    match node:
        case nodes.Name():
            return names.get(node.name, ValueType())
        case nodes.Const():
            return ValueType.of_value(node.value)
        case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key) | int(key))):
            return _of_node(node.node, names).at(key)
        case None | nodes.CondExpr() | nodes.Filter(name="default") | nodes.Test(name="defined"):
            return ValueType()  # These are how a template allows for a missing field.
        case nodes.Test(name="undefined"):
            return ValueType.of("boolean")
        case nodes.And() | nodes.Or() if any(node.find_all(nodes.Test)):
            return ValueType()
        case nodes.Filter():
            return _of_filter(node, _of_node(node.node, names))
    parts = [_of_node(child, names) for child in node.iter_child_nodes()]
    if isinstance(node, nodes.List | nodes.Tuple):
        return ValueType.of("array")
    if isinstance(node, nodes.Compare | nodes.Not | nodes.Test):
        return ValueType.of("boolean")
    return either(parts) if isinstance(node, nodes.And | nodes.Or) else ValueType()


def _of_filter(node: nodes.Filter, given: ValueType) -> ValueType:
    for name, filters in _GIVES.items():
        if node.name in filters:
            return ValueType.of(name)
    if node.name in _KEEPS_ITEMS:
        return ValueType.list_of(given.at(0))
    if node.name == "groupby":
        group = {"grouper": ValueType(), "list": ValueType.list_of(given.at(0))}
        return ValueType.list_of(ValueType(frozenset({"object"}), group, is_closed=True))
    return given.at(0) if node.name in ("first", "last") else ValueType()

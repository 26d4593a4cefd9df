"""What is known of a value before a run: its type and fields, and so those of a template."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from jinja2 import nodes

from runner.common.wording import TYPE_WORDS, choices, quoted
from runner.workflow.document import Step, Workflow
from runner.workflow.schemas import type_of
from runner.workflow.templates import TemplateError, parse
from runner.workflow.templates.syntax import is_template
from runner.workflow.toolspec import ToolSpec

_DEEPEST = 5
_CONTAINERS = frozenset({"array", "object"})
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


@dataclass(frozen=True)
class ValueType:
    """With no types, nothing is known."""

    types: frozenset[str] = frozenset()
    fields: Mapping[str, "ValueType"] = field(default_factory=dict)
    is_closed: bool = False
    """It has no other fields."""
    item: "ValueType | None" = None
    options: tuple[Any, ...] = ()
    description: str = ""

    @classmethod
    def of(cls, *types: str) -> Self:
        return cls(frozenset(types))

    @classmethod
    def list_of(cls, item: "ValueType") -> Self:
        return cls(frozenset({"array"}), item=item)

    @classmethod
    def of_value(cls, value: Any, depth: int = 0) -> "ValueType":
        if isinstance(value, dict) and depth < _DEEPEST:
            fields = {key: cls.of_value(item, depth + 1) for key, item in value.items()}
            return ValueType(frozenset({"object"}), fields, is_closed=True)
        if isinstance(value, list) and value and depth < _DEEPEST:
            return cls.list_of(cls.of_value(value[0], depth + 1))
        return ValueType() if value is None else cls.of(type_of(value))

    @classmethod
    def of_schema(cls, schema: Any, root: Any = None, depth: int = 0) -> "ValueType":
        if not isinstance(schema, dict) or depth > 2 * _DEEPEST:
            return ValueType()
        root = schema if root is None else root

        def inner(part: Any) -> ValueType:
            return cls.of_schema(part, root, depth + 1)

        if target := _referred_to(schema, root):
            kind = inner(target)
        elif alternatives := schema.get("anyOf") or schema.get("oneOf"):
            kind = _either([inner(one) for one in alternatives])
        else:
            options = tuple(schema.get("enum") or ([schema["const"]] if "const" in schema else ()))
            types = schema.get("type") or list(map(type_of, options))
            kind = ValueType(
                frozenset([types] if isinstance(types, str) else types),
                {name: inner(part) for name, part in schema.get("properties", {}).items()},
                schema.get("additionalProperties") is False and "patternProperties" not in schema,
                inner(schema["items"]) if "items" in schema else None,
                options,
            )
        about = f"{schema.get('description', '')} {schema.get('format', '')}"
        return replace(kind, description=" ".join(about.split()) or kind.description)

    @property
    def main(self) -> str | None:
        """Its one type, leaving null aside."""
        types = self.types - {"null"}
        return next(iter(types)) if len(types) == 1 else None

    def at(self, key: str | int) -> "ValueType":
        if isinstance(key, int):
            return self.item or ValueType()
        if self.types and "object" not in self.types:
            raise TemplateError(f"it is {self}, and has no field {quoted(key)}")
        if self.is_closed and key not in self.fields:
            raise TemplateError(f"no field {quoted(key)}.{choices(key, self.fields, 'Fields')}")
        return self.fields.get(key, ValueType())

    def cannot_be(self, wanted: "ValueType") -> bool:
        """Whether no conversion can help: a list for a number, say, but not text for one."""
        mine, theirs = (
            {name if name in _CONTAINERS else "plain" for name in kind.types - {"null"}}
            for kind in (self, wanted)
        )
        if mine == theirs == {"array"} and self.item and wanted.item:
            return self.item.cannot_be(wanted.item)
        return bool(mine and theirs) and mine.isdisjoint(theirs)

    def __str__(self) -> str:
        return " or ".join(TYPE_WORDS.get(name, name) for name in sorted(self.types)) or "anything"


def _referred_to(schema: dict[str, Any], root: dict[str, Any]) -> Any:
    match str(schema.get("$ref", "")).split("/"):
        case ["#", holder, name]:
            return root.get(holder, {}).get(name)
    return None


def _either(kinds: list[ValueType]) -> ValueType:
    if not all(kind.types for kind in kinds):
        return ValueType()
    types = frozenset().union(*(kind.types for kind in kinds))
    solid = [kind for kind in kinds if kind.types != {"null"}]
    return replace(solid[0] if len(solid) == 1 else ValueType(), types=types)


def parameters_of(spec: ToolSpec) -> Mapping[str, ValueType]:
    return ValueType.of_schema(spec.parameters).fields


def result_type(step: Step, tools: Mapping[str, ToolSpec]) -> ValueType:
    if step.approval is not None:
        return ValueType.of_value({"approved": True, "note": ""})
    kind = output_type(step, tools)
    if step.repeat and step.repeat.collect:
        kind = ValueType.list_of(kind if step.repeat.collect is True else ValueType())
    return kind if step.for_each is None else ValueType.list_of(kind)


def output_type(step: Step, tools: Mapping[str, ToolSpec]) -> ValueType:
    """What one call gives, for one item and in one round."""
    if step.is_agent:
        return ValueType.of_schema(step.output_schema or {"type": "string"})
    return ValueType.of_schema(spec.returns if (spec := tools.get(step.tool or "")) else {})


def types_of_names(workflow: Workflow, tools: Mapping[str, ToolSpec]) -> dict[str, ValueType]:
    inputs = {name: ValueType.of_schema(schema) for name, schema in (workflow.inputs or {}).items()}
    results = {step.id: result_type(step, tools) for step in workflow.steps}
    whole = ValueType() if workflow.inputs is None else ValueType(frozenset({"object"}), inputs)
    names = {**inputs, **results, "input": whole, "steps": ValueType(fields=results)}
    for step in workflow.steps:
        with suppress(TemplateError):  # It is reported where the template is checked.
            names[step.id] = results[step.id] = _worked_out(step, names, tools) or results[step.id]
    return names


def _worked_out(
    step: Step, names: Mapping[str, ValueType], tools: Mapping[str, ToolSpec]
) -> ValueType | None:
    """The result of a step that one of its own templates gives."""
    source = step.repeat.collect if step.repeat else step.value
    if not (isinstance(source, str) and is_template(source)):
        return None
    item = type_of_template(step.for_each, names).at(0) if step.for_each else ValueType()
    kind = type_of_template(source, {**names, "item": item, "output": output_type(step, tools)})
    kind = ValueType.list_of(kind.at(0)) if step.repeat else kind
    return kind if step.for_each is None else ValueType.list_of(kind)


def type_of_template(template: str, names: Mapping[str, ValueType]) -> ValueType:
    """What a template gives. `TemplateError` if it reads a field that cannot be there."""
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
    return _either(parts) if isinstance(node, nodes.And | nodes.Or) else ValueType()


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

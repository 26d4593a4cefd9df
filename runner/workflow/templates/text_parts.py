"""A text that a template puts together, as its pieces: what its author wrote, and values."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from jinja2 import nodes


class Piece(NamedTuple):
    text: str
    node: nodes.Node
    """What gave it."""

    @property
    def is_written(self) -> bool:
        return is_written(self.node)


def is_written(node: nodes.Node) -> bool:
    return isinstance(node, nodes.TemplateData | nodes.Const)


def ends_in(node: nodes.Node, filter: str) -> bool:
    return isinstance(node, nodes.Filter) and node.name == filter


def joined_parts(node: nodes.Node | None) -> list[nodes.Node] | None:
    """The operands of `a ~ b` and of `[a, b] | join("/")`, in the order of their texts."""
    match node:
        case nodes.Concat():
            return list(node.nodes)
        case nodes.Filter(name="join", node=nodes.List(items=items), args=[] | [_], kwargs=[]):
            parts: list[nodes.Node] = [part for item in items for part in (*node.args, item)]
            return parts[len(node.args) :]
    return None


def readings(body: list[Any]) -> Iterator[tuple[nodes.Node, bool]]:
    """Every piece that a template could give, with whether it could stand beside another."""
    parts = [part for node in body for part in _parts(node)]
    solid = [
        one for one in parts if not (isinstance(one, nodes.TemplateData) and one.data.isspace())
    ]
    for part in solid:
        alternatives, repeats = _alternatives(part)
        for alternative in alternatives:
            for node, is_beside in readings(alternative):
                yield node, is_beside or repeats or len(solid) > 1
        if not alternatives:
            yield part, len(solid) > 1


def _parts(node: nodes.Node) -> list[nodes.Node]:
    operands = joined_parts(node)
    if isinstance(node, nodes.Output):
        operands = list(node.nodes)
    elif isinstance(node, nodes.Add):
        operands = [node.left, node.right]
    return [node] if operands is None else [part for one in operands for part in _parts(one)]


def _alternatives(node: nodes.Node) -> tuple[list[list[Any]], bool]:
    match node:
        case nodes.If():
            return [node.body, *([one] for one in node.elif_), node.else_], False
        case nodes.For():
            return [node.body, node.else_], True
        case nodes.CondExpr():
            return [[one] for one in (node.expr1, node.expr2) if one], False
        case nodes.Or() | nodes.And():
            return [[node.left], [node.right]], False
        case nodes.Filter(name="default"):
            return [[one] for one in (node.node, *node.args[:1])], False
        case nodes.Filter(name="replace", args=[_, new, *_]) if not is_written(new):
            return [[node.node, new]], False
        case nodes.Filter(name="trim" | "string" | "lower" | "upper" | "replace"):
            return [[node.node]], False
    return [], False

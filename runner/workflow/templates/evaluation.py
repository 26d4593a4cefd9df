"""Evaluating a template."""

import operator
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from jinja2 import nodes

from runner.common.wording import describe, nearest, quoted, shorten
from runner.workflow.templates.data import (
    BUDGET_FOR_AN_ITEM,
    DATA_SIZE,
    OPERATION_COST,
    Budget,
    DataError,
    MissingError,
    TemplateError,
    as_text,
    is_number,
    items,
    look_up,
    number,
    text,
    too_large_number,
)
from runner.workflow.templates.filters import apply_filter, apply_test, unpacked
from runner.workflow.templates.syntax import is_template, loop_names, parse
from runner.workflow.values import INTEGER_BOUND

Scope: TypeAlias = dict[str, Any]
"""The names that templates can use, with their plain JSON values."""

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
_TEST_FOR = {"lteq": "le", "gteq": "ge", "notin": "in"}


def render(value: Any, scope: Scope) -> Any:
    """Copy a JSON value with its templates evaluated. Their results are not rendered again."""
    return Interpreter(scope).render(value)


def holds(condition: str, scope: Scope) -> bool:
    """Evaluate a condition, which must give true or false."""
    return Interpreter(scope).holds(condition)


def render_each(value: Any, listed: list[Any], where: str | None, scope: Scope) -> list[Any]:
    """Render a value for each `item` for which `where` holds, all from one budget."""
    budget, results = Budget(scope.get(DATA_SIZE, 0)), []
    for index, item in enumerate(listed):
        budget.grant(BUDGET_FOR_AN_ITEM)
        interpreter = Interpreter({**scope, "item": item}, budget)
        try:
            if where is None or interpreter.holds(where):
                results.append(interpreter.render(value))
        except TemplateError as error:
            raise _within(f"item {index}", error) from None
    return results


def _within(place: str, error: TemplateError) -> TemplateError:
    return (DataError if isinstance(error, DataError) else TemplateError)(f"{place}: {error}")


class Interpreter:
    def __init__(self, scope: Scope, budget: Budget | None = None) -> None:
        self._names = ChainMap(scope)
        self._budget = budget or Budget(scope.get(DATA_SIZE, 0))

    def holds(self, condition: str) -> bool:
        if not isinstance(result := self.render(condition), bool):
            raise TemplateError(
                f"{shorten(condition)}: a condition must give true or false, "
                f"not {describe(result)}. Compare it with something, as in count > 0."
            )
        return result

    def render(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.render(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.render(item) for item in value]
        if not (isinstance(value, str) and is_template(value)):
            return value
        template = parse(value)
        try:
            if template.expression is not None:
                return self._value(template.expression)
            return self._concatenate(map(self._paid_value, self._output(template.body)))
        except TemplateError as error:
            raise _within(shorten(value, 80), error) from None

    # The next three methods are where texts are made. `pieces.py` overrides them.

    def _written(self, text: str) -> str:
        return text

    def _concatenate(self, values: Iterable[Any]) -> str:
        return "".join(map(as_text, values))

    def _apply(self, name: str, value: Any, /, *args: Any, **kwargs: Any) -> Any:
        return apply_filter(self._budget, name, value, *args, **kwargs)

    def _output(self, body: Iterable[nodes.Node]) -> Iterator[nodes.Node]:
        """The nodes to output. Evaluate each before taking the next, as loops change the names."""
        for node in body:
            match node:
                case nodes.Output():
                    yield from node.nodes
                case nodes.If():
                    taken = (one.body for one in [node, *node.elif_] if self._value(one.test))
                    yield from self._output(next(taken, node.else_))
                case nodes.For():
                    yield from self._loop(node)

    def _loop(self, node: nodes.For) -> Iterator[nodes.Node]:
        names = loop_names(node)
        rounds = []
        outer = self._names
        for item in items(self._value(node.iter)):
            self._budget.spend(2 * OPERATION_COST + len(names))
            values = unpacked(item) if isinstance(node.target, nodes.Tuple) else [item]
            if len(values) != len(names):
                raise TemplateError(f"the loop names {len(names)} values, but got {len(values)}")
            self._names = outer.new_child(dict(zip(names, values, strict=True)))
            if node.test is None or self._value(node.test):
                rounds.append(self._names.maps[0])
            self._names = outer
        for index, local in enumerate(rounds):
            loop = {
                "index": index + 1,
                "index0": index,
                "first": index == 0,
                "last": index == len(rounds) - 1,
                "length": len(rounds),
            }
            self._names = outer.new_child({**local, "loop": loop})
            yield from self._output(node.body)
        self._names = outer
        if not rounds:
            yield from self._output(node.else_)

    def _paid_value(self, node: nodes.Node) -> Any:
        """Evaluate a node, and charge the budget for copying or reading its whole value."""
        value = self._value(node)
        self._budget.spend_on(value)
        return value

    def _value(self, node: nodes.Node | None) -> Any:
        self._budget.spend(OPERATION_COST)
        match node:
            case nodes.Name(name=name):
                return self._name(name)
            case nodes.Getattr():
                return look_up(self._value(node.node), node.attr)
            case nodes.Const():
                return self._written(node.value) if isinstance(node.value, str) else node.value
            case nodes.TemplateData():
                return self._written(node.data)
            case nodes.Getitem(arg=nodes.Slice() as part):
                return self._slice(self._value(node.node), part)
            case nodes.Getitem():
                container, key = self._value(node.node), self._paid_value(node.arg)
                return look_up(container, key, is_computed=not isinstance(node.arg, nodes.Const))
            case nodes.Filter():
                return self._filter(node)
            case nodes.Test():
                return self._test(node)
            case nodes.Compare():
                return self._compare(node)
            case nodes.And():
                return self._value(node.left) and self._value(node.right)
            case nodes.Or():
                return self._value(node.left) or self._value(node.right)
            case nodes.Not():
                return not self._value(node.node)
            case nodes.CondExpr():
                chosen = node.expr1 if self._value(node.test) else node.expr2
                return self._written("") if chosen is None else self._value(chosen)
            case nodes.Concat():
                return self._concatenate(map(self._paid_value, node.nodes))
            case nodes.BinExpr():
                left, right = self._paid_value(node.left), self._paid_value(node.right)
                return self._calculate(left, node.operator, right)
            case nodes.UnaryExpr():
                value = number(self._value(node.node))
                return -value if node.operator == "-" else value
            case nodes.List() | nodes.Tuple():
                return [self._paid_value(item) for item in node.items]
            case nodes.Dict():
                pairs = node.items
                return {text(self._paid_value(p.key)): self._paid_value(p.value) for p in pairs}
        raise TemplateError("a slice such as [1:3] must stand alone in its brackets")

    def _name(self, name: str) -> Any:
        for names in self._names.maps:
            if name in names:
                return names[name]
        if name == "null":
            return None
        raise MissingError(f"no name {quoted(name)}.{nearest(name, self._names)}")

    def _slice(self, value: Any, part: nodes.Slice) -> Any:
        bounds: list[Any] = [one and self._value(one) for one in (part.start, part.stop, part.step)]
        if not isinstance(value, str | list):
            raise TemplateError(f"only text and lists can be sliced, not {describe(value)}")
        try:
            result = value[slice(*bounds)]
        except (TypeError, ValueError):
            raise TemplateError("a slice takes whole numbers, and its step is not 0") from None
        self._budget.spend_on(result)
        return result

    def _arguments(self, node: nodes.Filter | nodes.Test) -> tuple[list[Any], dict[str, Any]]:
        keywords = {str(pair.key): self._value(pair.value) for pair in node.kwargs}
        return [self._value(argument) for argument in node.args], keywords

    def _filter(self, node: nodes.Filter) -> Any:
        args, kwargs = self._arguments(node)
        try:
            value = self._value(node.node)
        except MissingError:
            if node.name != "default":
                raise
            return args[0] if args else kwargs.get("default_value", "")
        return self._apply(node.name, value, *args, **kwargs)

    def _test(self, node: nodes.Test) -> bool:
        args, kwargs = self._arguments(node)
        try:
            value = self._value(node.node)
        except MissingError:
            if node.name not in ("defined", "undefined"):
                raise
            return node.name == "undefined"
        return apply_test(self._budget, node.name, value, *args, **kwargs)

    def _compare(self, node: nodes.Compare) -> bool:
        left = self._value(node.expr)
        for operand in node.ops:
            right = self._value(operand.expr)
            passed = apply_test(self._budget, _TEST_FOR.get(operand.op, operand.op), left, right)
            if passed == (operand.op == "notin"):
                return False
            left = right
        return True

    def _calculate(self, left: Any, symbol: str, right: Any) -> Any:
        if symbol == "+" and isinstance(left, str) and isinstance(right, str):
            return self._concatenate([left, right])
        if symbol == "+" and isinstance(left, list) and isinstance(right, list):
            return left + right
        if not (is_number(left) and is_number(right)):
            hint = "; ~ joins anything as text" if symbol == "+" else ""
            raise TemplateError(
                f"cannot work out {describe(left)} {symbol} {describe(right)}{hint}"
            )
        try:
            if symbol == "**" and isinstance(left, int) and abs(left) > 1 and right > 0:
                bits = int((left.bit_length() - 1) * right)
                if bits > INTEGER_BOUND.bit_length():
                    raise too_large_number()
                self._budget.spend(bits)
            result = _ARITHMETIC[symbol](left, right)
        except ZeroDivisionError:
            raise DataError("division by zero") from None
        except OverflowError:
            raise too_large_number() from None
        if isinstance(result, complex):
            raise TemplateError("a negative number has no such power")
        return number(result)

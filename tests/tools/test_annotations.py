"""Annotations that name what is not there when their function is defined."""

import sys
from datetime import date
from decimal import Decimal
from pathlib import Path
from textwrap import dedent

import pytest

from runner.common.errors import InputError, PermanentError
from runner.tools import ToolContext, load_tools

CTX = ToolContext(run_id="r", step_id="s", attempt=1, idempotency_key="k")
HEAD = """\
from __future__ import annotations
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NotRequired, TypedDict, TypeVar
from pydantic import BaseModel
from runner import Tool, tool
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(empty_site, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("shop_models", None)


def loaded(code):
    Path("tools.py").write_text(HEAD + dedent(code))
    [tool] = load_tools(None)
    return tool


def test_classes_may_be_defined_further_down():
    total = loaded("""
        class Order(BaseModel):
            lines: list[Line]
        @tool
        def total(order: Order, extra: Line) -> Line:
            return Line(cents=sum(line.cents for line in [*order.lines, extra]))
        class Line(BaseModel):
            cents: int
    """)
    assert total.call({"order": {"lines": [{"cents": "2"}]}, "extra": {"cents": 3}}, CTX).cents == 5
    assert total.spec.returns["properties"] == {"cents": {"type": "integer"}}


def test_only_the_needed_imports_under_type_checking_are_made():
    Path("shop_models.py").write_text(
        f"{HEAD}if TYPE_CHECKING:\n    import decimal\n"
        "class Price(BaseModel):\n    amount: decimal.Decimal\n"
    )
    book = loaded("""
        if TYPE_CHECKING:
            import shop_absent
            from datetime import date as Day, absent
            from runner import ToolContext
            from shop_models import Price
        @tool
        def book(day: Day, prices: list[Price], ctx: ToolContext) -> shop_absent.Receipt:
            return day, prices[0].amount, ctx
    """)
    result = book.call({"day": "2030-01-02", "prices": [{"amount": "1.50"}]}, CTX)
    assert result == (date(2030, 1, 2), Decimal("1.50"), CTX)


def test_the_standard_typed_dict_works_wherever_it_stands():
    read = loaded("""
        T = TypeVar("T")
        class Node(TypedDict, Generic[T]):
            value: T
            children: NotRequired[list[Node[T]]]
        class Options(TypedDict, total=False):
            depth: int
        @dataclass
        class Query:
            options: Options
        @tool
        def read(tree: Node[int] | None, queries: tuple[Query, ...] = ()) -> Options:
            return tree, [query.options for query in queries]
    """)
    tree = {"value": "1", "children": [{"value": "2"}]}
    queries = [{"options": {}}, {"options": {"depth": "3"}}]
    assert read.call({"tree": tree, "queries": queries}, CTX) == (
        {"value": 1, "children": [{"value": 2}]},
        [{}, {"depth": 3}],
    )
    assert (list(read.spec.returns["properties"]), read.spec.returns.get("required")) == (
        ["depth"],
        None,
    )
    with pytest.raises(PermanentError, match='"tree" at value: is missing'):
        read.call({"tree": {}}, CTX)


def test_a_tool_with_a_schema_needs_no_annotation_but_that_of_its_context():
    find = loaded("""
        if TYPE_CHECKING:
            from runner import ToolContext
        def run(where: Absent, context: ToolContext):
            return where, context
        find = Tool.from_schema("find", {"type": "object"}, run)
    """)
    assert find.call({"where": 1}, CTX) == (1, CTX)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("pass", "name 'Order' is not defined"),
        ("class Order(BaseModel): line: Line", 'its type names "Line", which is not defined'),
        ("class Order(TypedDict): line: Line", 'its type names "Line", which is not defined'),
        ("if TYPE_CHECKING: from shop_absent import Order", '"Order" cannot be imported: No mod'),
        ("class Order: ...", "its type cannot be made from JSON"),
    ],
)
def test_a_type_that_cannot_be_had_is_named_with_its_parameter(code, cause):
    with pytest.raises(InputError) as caught:
        loaded(f"{code}\n@tool\ndef ship(n: int, order: Order): ...\n")
    place = 'tools.py:7: cannot load the tools: tool "ship": parameter "order": '
    assert str(caught.value).startswith(place + cause)
    assert "Arguments" not in str(caught.value)

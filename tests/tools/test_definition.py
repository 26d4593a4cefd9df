import asyncio
import functools
import inspect
import re
import threading
from datetime import date
from typing import Annotated

import pydantic
import pytest

from runner.common.errors import InputError, NotFoundError, PermanentError
from runner.tools import Tool, ToolContext, ToolRegistry, tool
from runner.workflow import ToolSpec

CTX = ToolContext(run_id="r", step_id="s", attempt=1, idempotency_key="k")


def made(function):
    return ToolRegistry().register(function)


@tool(name="text.repeat", category="text", at_most_once=True)
def repeat(text: str, ctx: ToolContext, times: Annotated[int, pydantic.Field(ge=1)] = 2) -> str:
    """Repeat some text.

    Args:
        text: What to repeat.
    """
    return text * times + ctx.step_id


def test_the_spec_comes_from_the_annotations_and_the_docstring():
    spec = made(repeat).spec
    assert (spec.name, spec.description) == ("text.repeat", "Repeat some text.")
    assert (spec.category, spec.at_most_once, spec.isolated) == ("text", True, False)
    assert spec.parameters == {
        "type": "object",
        "properties": {
            "text": {"type": "string", "description": "What to repeat."},
            "times": {"type": "integer", "minimum": 1, "default": 2},
        },
        "required": ["text"],
        "additionalProperties": False,
    }
    assert ToolSpec.model_validate_json(spec.model_dump_json()) == spec


def test_the_function_stays_callable_as_it_was():
    assert repeat("a", CTX, 3) == "aaas"
    assert repeat.__name__ == "repeat"
    assert made(repeat).call({"text": "a"}, CTX) == "aas"


def test_an_async_tool_gives_its_coroutine():
    @tool
    async def double(n: int):
        return 2 * n

    assert inspect.iscoroutinefunction(double)
    assert asyncio.run(made(double).call({"n": "4"}, CTX)) == 8


def test_arguments_are_converted_whatever_they_are_called():
    class Author(pydantic.BaseModel):
        name: str

    marker = object()

    def publish(_day: date, /, json: Author, model_config=marker, *, ctx=None, **more: int):
        return _day, json, model_config, ctx, more

    result = made(publish).call({"_day": "2030-01-02", "json": {"name": "A"}, "from": "1"}, CTX)
    assert result == (date(2030, 1, 2), Author(name="A"), marker, CTX, {"from": 1})


def test_bad_arguments_are_permanent_and_all_named():
    with pytest.raises(PermanentError) as caught:
        made(repeat).call({"txet": "a", "times": 0}, CTX)
    for part in ('"text": is missing', '"times": must be greater', 'Did you mean "text"?'):
        assert part in str(caught.value)


def test_a_tool_can_be_made_from_a_schema():
    def search(ctx: ToolContext, **args):
        return ctx.run_id, args

    schema = {"type": "object", "properties": {"from": {"type": "string"}}}
    flights = Tool.from_schema("flights.search", schema, search, isolated=True)
    assert flights.call({"from": "Oslo"}, CTX) == ("r", {"from": "Oslo"})
    with pytest.raises(PermanentError, match='argument "from": must be text, not 1'):
        flights.call({"from": 1}, CTX)
    with pytest.raises(InputError, match="not valid JSON Schema"):
        Tool.from_schema("bad", {"properties": 1}, search)


def test_a_decorator_above_the_mark_is_not_bypassed():
    @functools.wraps(repeat)
    def shouted(*args, **kwargs):
        return repeat(*args, **kwargs).upper()

    assert made(shouted).call({"text": "a"}, CTX) == "AAS"


def yields():
    yield 1


def takes_an_event(event: threading.Event):
    return event


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (repeat, {"rate": "5/fortnight"}, 'text such as "10/s"'),
        (repeat, {"isolate": True}, 'Did you mean "isolated"?'),
        (repeat, {"name": "sleep"}, "reserved"),
        (repeat, {"name": "a b"}, "may hold only"),
        (lambda *values: 0, {"name": "many"}, "*values cannot be filled"),
        (yields, {}, "not yield"),
        (takes_an_event, {}, "cannot be made from JSON"),
        ("slug", {}, 'write name="slug"'),
    ],
)
def test_what_cannot_be_a_tool_is_refused_when_it_is_defined(function, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        tool(function, **options)


def test_a_registry_refuses_unknown_and_repeated_names():
    registry = ToolRegistry([repeat, tool(name="again")(repeat)])
    assert [one.name for one in registry] == list(registry.specs()) == ["text.repeat", "again"]
    assert len(registry) == 2 and "again" in registry
    with pytest.raises(NotFoundError, match=r'mean "again"\? Registered: again, text\.repeat'):
        registry.resolve(["again", "agian"])
    with pytest.raises(InputError, match="two tools are named"):
        registry.register(repeat)


def test_the_context_logs_and_tells_of_a_cancel():
    lines = []
    ctx = ToolContext(run_id="r", step_id="s", attempt=1, idempotency_key="k", on_log=lines.append)
    ctx.log("hello")
    assert lines == ["hello"] and not ctx.cancelled
    ctx.stop.set()
    assert ctx.cancelled

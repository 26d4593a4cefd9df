import re

import pytest

from runner.common.errors import InputError
from runner.common.settings import Limits
from runner.workflow import Workflow, check_input, input_from_text


def taking(inputs):
    return Workflow(name="job", inputs=inputs, steps=[{"id": "a", "tool": "echo"}])


POST = taking({"title": {"type": "string"}, "n": {"type": "integer", "default": 10}})


def given(workflow, *pairs, whole=None):
    return check_input(workflow, input_from_text(workflow, pairs, whole, Limits()), Limits())


def test_defaults_are_filled_in_and_pairs_win_over_the_whole():
    assert given(POST, "title=a=b") == {"title": "a=b", "n": 10}
    assert given(POST, "n=2", whole='{"title": "x", "n": 1}') == {"title": "x", "n": 2}


def test_every_fault_of_an_input_is_listed():
    with pytest.raises(InputError) as caught:
        given(POST, "titel=x", "n=many")
    assert str(caught.value).splitlines() == [
        'input "title" is missing',
        'input "n": must be an integer, not the text "many"',
        'no input "titel". Did you mean "title"? Inputs: title, n.',
    ]


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({}, "5", "5"),
        ({"type": "integer"}, "-5", -5),
        ({"type": "number"}, "2.5", 2.5),
        ({"type": "boolean"}, "No", False),
        ({"type": "boolean"}, "1", True),
        ({"type": "array"}, "[1, 2]", [1, 2]),
        ({"type": ["integer", "null"]}, "null", None),
        ({"enum": [1, 2]}, "2", 2),
        ({"$ref": "#/$defs/n", "$defs": {"n": {"type": "integer"}}}, "2", 2),
    ],
)
def test_a_pair_is_converted_by_its_declared_type(schema, text, value):
    assert repr(given(taking({"x": schema}), f"x={text}")) == repr({"x": value})


@pytest.mark.parametrize(
    ("schema", "text", "message"),
    [
        ({"type": "integer"}, "1.5", "must be an integer, not 1.5"),
        ({"type": "number"}, "nan", "must be a number"),
        ({"type": "number"}, "1,5", "must be a number"),
        ({"type": "integer", "minimum": 1}, "0", "less than the minimum"),
        ({"type": "string", "format": "date"}, "01/02/2030", "is not a 'date'"),
        ({"type": "array", "items": {"type": "string"}}, "[1]", "at [0]: must be text"),
        ({"$ref": "other.json"}, "1", "none is fetched"),
        ({"$ref": "#"}, "1", "refers to itself"),
    ],
)
def test_a_mistyped_pair_is_refused(schema, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        given(taking({"x": schema}), f"x={text}")


@pytest.mark.parametrize(
    ("pairs", "whole", "message"),
    [
        (["title"], None, "write it as NAME=VALUE"),
        (["title=a", "title=b"], None, "given twice"),
        ([], '{"title": "a", "title": "b"}', "given twice"),
        ([], "{title: a}", "not valid JSON"),
        ([], "[1]", "must be an object"),
        ([], "[" * 100_000, "BRIEFRUN_MAX_NESTING"),
    ],
    ids=range(6),
)
def test_malformed_options_are_refused(pairs, whole, message):
    with pytest.raises(InputError, match=message):
        given(POST, *pairs, whole=whole)


def test_without_declared_inputs_anything_goes_but_broken_json():
    free = taking(None)
    assert given(free) is None
    assert given(free, whole="Just text") == "Just text"
    assert given(free, whole="[1]") == [1]
    assert given(free, "n=5") == {"n": "5"}
    with pytest.raises(InputError, match="not valid JSON"):
        given(free, whole='{"a": 1,}')


def test_a_checked_input_passes_the_check_again():
    optional = taking({"note": {"type": "string", "default": None}})
    assert check_input(optional, check_input(optional, None, Limits()), Limits()) == {"note": None}

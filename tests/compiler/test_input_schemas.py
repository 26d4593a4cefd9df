"""An input with a `schema` sub-item keeps its type, and so its checks."""

import pytest

from runner.common.errors import InputError
from runner.common.settings import Limits
from runner.workflow.inputs import check_input, input_from_text

BRIEF = "# Job\n## Steps\n1. `slugify()`\n## Inputs\n"


@pytest.mark.parametrize(
    ("item", "schema"),
    [
        (
            "x (default 2)\n  - schema: {minimum: 1}",
            {"type": "integer", "default": 2, "minimum": 1},
        ),
        ("x\n  - schema: {default: 2}", {"type": "integer", "default": 2}),
        ("x\n  - schema: {minimum: 1}", {"type": "number", "minimum": 1}),
        ("x\n  - schema: {maxItems: 1}", {"type": "array", "maxItems": 1}),
        ("x\n  - schema: {maxLength: 1}", {"type": "string", "maxLength": 1}),
        ("x (default 2)\n  - schema: {type: number}", {"type": "number", "default": 2}),
        ("x (default 2)\n  - schema: {enum: [2, all]}", {"default": 2, "enum": [2, "all"]}),
        ("x (any)\n  - schema: {minimum: 1}", {"minimum": 1}),
    ],
)
def test_the_type_comes_from_the_schema_the_default_or_the_checks(compiled, item, schema):
    assert compiled(f"{BRIEF}- {item}").workflow.inputs == {"x": schema}


def test_an_input_with_a_default_and_a_schema_is_converted_and_checked(compiled):
    item = "- n (default 10)\n  - schema: {minimum: 1, maximum: 100}"
    workflow = compiled(BRIEF + item).workflow

    def given(text):
        value = input_from_text(workflow, [f"n={text}"], None, Limits())
        return check_input(workflow, value, Limits())

    assert given("5") == {"n": 5}
    for text in ("101", "abc"):
        with pytest.raises(InputError, match=f'input "n": .*{text}'):
            given(text)

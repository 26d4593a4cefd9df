"""A template reaches only the data that it is given, and does a bounded amount of work."""

import json
import os
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2.defaults import DEFAULT_FILTERS, DEFAULT_NAMESPACE

from runner.workflow import TemplateError, render
from runner.workflow.templates import data
from runner.workflow.templates.filters import FILTERS
from tests.support.confinement import cpu_limit, reaching_out

SCOPE = {"n": 3, "word": "a b\n" * 50, "page": {"k": None}, "rows": [{"k": 1}, {"k": [2]}] * 20}
VALUES = st.sampled_from([*SCOPE, "''", "1.5", "true", "[]", "{}"])
ATTRIBUTES = st.sampled_from(
    sorted(
        {name for kind in (dict, list, str, int, float, type, type(render)) for name in dir(kind)}
    )
)
LOOK_UPS = [
    "{value}.{name}",
    "{value}['{name}']",
    "{value}.{name}()",
    "{value} | attr('{name}')",
    "[{value}] | map(attribute='{name}') | first",
    "[{value}] | join(attribute='{name}')",
    "[{value}, {value}] | sort(attribute='{name}')",
    "'{{0.{name}}}'.format({value})",
]


@settings(max_examples=200)
@given(st.sampled_from(LOOK_UPS), VALUES, ATTRIBUTES)
def test_no_attribute_of_a_python_object_can_be_looked_up(look_up, value, name):
    with pytest.raises(TemplateError):
        render("{{ " + look_up.format(value=value, name=name) + " }}", SCOPE)


def test_jinjas_own_globals_filters_and_tags_are_not_there():
    names = [*DEFAULT_NAMESPACE, "self", "loop", "env", "os", "open", "__builtins__", "PATH"]
    templates = [f"{{{{ {name} }}}}" for name in names]
    templates += [f"{{{{ word | {name} }}}}" for name in DEFAULT_FILTERS.keys() - FILTERS.keys()]
    tags = ("include 'a'", "extends 'a'", "import 'a' as a", "from 'a' import b")
    for template in [*templates, *(f"{{% {tag} %}}" for tag in tags)]:
        with pytest.raises(TemplateError):
            render(template, SCOPE)


PIECES = st.sampled_from(
    [*SCOPE, *(f"| {name}" for name in FILTERS), *"()[]{}.,:~+*%'", "'$CANARY'", "'%s'", "'.env'"]
)
TEXTS = st.one_of(
    st.builds("{{{{ {} {} }}}}".format, VALUES, st.lists(PIECES, max_size=3).map(" ".join)),
    st.lists(st.sampled_from(["{{", "}}", "{%", "%}", "{#", "if n"]) | st.text(max_size=3)).map(
        "".join
    ),
)


@settings(max_examples=200)
@given(TEXTS)
def test_no_text_reaches_a_file_a_module_or_the_environment(template):
    def outcome():
        try:
            return json.dumps(render(template, SCOPE))
        except TemplateError as error:
            return str(error)

    with patch.dict(os.environ, CANARY="in-the-environment"):
        first = outcome()  # It may load a module of ours.
        with reaching_out() as events:
            assert outcome() == first
    assert events == []
    assert "in-the-environment" not in first and " at 0x" not in first


GROWTH = [
    "({0} ~ word)",
    "({0} | string | replace('', word))",
    "({0} | string | replace('a', word))",
    "({0} | string | list)",
    "({0} | list | join(word))",
    "({0} | tojson)",
    "([{0}] * 9999)",
    "({0} * 99999999)",
    "({0} ** 9999)",
    "({0} | list | map('string') | map('replace', '', word) | list)",
    *(f"({{0}} | {name}(999999999))" for name in FILTERS),
]
SMALL_BUDGET = 100_000


@settings(max_examples=150)
@given(
    st.sampled_from(["word", "rows", "n"]),
    st.lists(st.sampled_from(GROWTH[:10]) | st.sampled_from(GROWTH), min_size=1, max_size=6),
    st.integers(0, 6),
)
def test_memory_and_time_are_bounded_by_the_budget(expression, growth, loops):
    for wrapping in growth:
        expression = wrapping.format(expression)
    template = "{% for r in rows %}" * loops + f"{{{{ {expression} }}}}" + "{% endfor %}" * loops
    tracemalloc.start()
    try:
        with patch.object(data, "BUDGET", SMALL_BUDGET), cpu_limit(5):
            assert len(json.dumps(render(template, SCOPE))) < 10 * SMALL_BUDGET
    except TemplateError as error:
        assert str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 30 * SMALL_BUDGET

import json
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.workflow import TemplateError, Workflow, holds, make_scope, render
from runner.workflow.templates.filters import FILTERS, TESTS

SCOPE = {
    "n": 3,
    "word": "Hello World",
    "page": {"items": [1, 2], "first name": "Ada", "next": None},
    "rows": [{"id": 2, "tag": "b"}, {"id": 1, "tag": "A"}, {"id": 3}],
    "sly": "{{ n }}",
    "post": "Title: A: B\r\nBy: Ada\n\nBody:\nOne.\n\nNote: two.\n",
}


@pytest.mark.parametrize(
    ("template", "result"),
    [
        ("{{ n }}", 3),
        (" {{ n }}", " 3"),
        ("{{ page.items }}", [1, 2]),
        ("{{ page['first name'] }}", "Ada"),
        ("{{ sly }} {{ sly }}", "{{ n }} {{ n }}"),
        ("{{ page.items }} {{ true }} {{ page.next }}", "[1, 2] true null"),
        ("{{ page.next == null and 1 < n <= 3 and 5 not in page.items }}", True),
        ("{{ page.a.b | default('none') }}", "none"),
        ("{{ page.a is defined }}", False),
        ("{{ 'big' if n > 5 else word[:5] ~ -n }}", "Hello-3"),
        ("{{ {word: (n ** 2 // 2, page.items + [0])} }}", {"Hello World": [4, [1, 2, 0]]}),
        ("{{ rows | sort(attribute='id') | map(attribute='id') | join('-') }}", "1-2-3"),
        ("{{ rows | selectattr('tag', 'defined') | map(attribute='tag') | min }}", "A"),
        ("{{ rows | map(attribute='tag', default='b') | unique | map('upper') }}", ["B", "A"]),
        ("{{ rows | rejectattr('id', '>', 1) | length }}", 1),
        ("{{ rows | sum(attribute='id') }}", 6),
        ("{{ [1, 2, 3] | select('odd') | reverse | batch(1) }}", [[3], [1]]),
        ("{{ word | lower | replace('o', '0') | split | last }}", "w0rld"),
        ("{{ word | truncate(9) }} {{ word | urlencode }}", "Hello... Hello%20World"),
        ("{{ ['7' | int, 'x' | int(0), 2.567 | round(1)] }}", [7, 0, 2.6]),
        ("{% for r in rows if r.id > 1 %}{{ loop.index }}:{{ r.id }} {% endfor %}", "1:2 2:3 "),
        ("{% for k, v in rows[2] | items %}{{ k }}={{ v }}{% endfor %}", "id=3"),
        ("{% if n > 5 %}a{% elif n > 2 %}b{% else %}c{% endif %}", "b"),
        ("{{ [post | field('title'), post | field('By')] }}", ["A: B", "Ada"]),
        ("{{ post | field('Body') }}", "One.\n\nNote: two."),
        ("{{ post | field('Body', until='Note') }}", "One."),
        ("{{ '2028-03-01' | add_days(-1) | strftime('%d.%m.%Y') }}", "29.02.2028"),
        ("{{ '2030-12-31T02:30:00+01:00' | add_days(1) }}", "2031-01-01T02:30:00+01:00"),
        ("{% raw %}{{ n }}{% endraw %}", "{{ n }}"),
        ("a\r\n{{ n }}\r\nb\n${#list} {# kept #}\n", "a\r\n3\r\nb\n${#list} {# kept #}\n"),
        ({"a": ["{{ n }}", 1, None]}, {"a": [3, 1, None]}),
    ],
)
def test_a_template_gives_its_value(template, result):
    assert json.dumps(render(template, SCOPE)) == json.dumps(result)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ post | field('Tags') }}", 'no line of the text begins with "Tags:"'),
        ("{{ word | add_days(1) }}", "expected a date"),
        ("{{ '2030-01-01' | strftime('%999999d') }}", '"strftime" has no %9'),
        ("{{ wrod }}", 'no name "wrod". Did you mean "word"?'),
        ("{{ page.item }}", 'no key "item". Did you mean "items"?'),
        ("{{ page.next.id }}", 'no key "id" in null'),
        ("{{ rows[7] }}", "no item 7 in a list of length 3"),
        ("{{ word > n }}", "cannot compare the text"),
        ("{{ word | int }}", '"int" cannot be applied to the text'),
        ("{{ n / 0 }}", "division by zero"),
        ("{{ word | uper }}", 'no filter "uper". Did you mean "upper"?'),
        ("{{ word | replace }}", "missing a required argument"),
        ("{{ word.__class__ }}", 'no key "__class__"'),
        ("{{ rows | map(attribute='keys') }}", 'no key "keys"'),
        ("{{ word.upper() }}", "cannot call functions"),
        ("{% include 'other.txt' %}", "the only {% … %} tags"),
        ("{{ word * 1000000000 }}", "cannot work out"),
        ("{{ 9 ** 999999999 }}", "too large"),
        ("{{ word" + " | replace('l', 'llllllllll')" * 12 + " }}", "too much work"),
        ("{% for r in rows %}" * 30 + "{{ word | wordcount }}" + "{% endfor %}" * 30, "too much"),
        ("{{ " + "(" * 500 + "n" + ")" * 500 + " }}", "too deep"),
        ("{{ n" + " + n" * 500 + " }}", "operations at most"),
    ],
    ids=lambda text: text[:30],
)
def test_a_template_that_cannot_be_worked_out_says_why(template, message):
    with pytest.raises(TemplateError, match=re.escape(message)):
        render(template, SCOPE)


def test_a_condition_must_give_a_boolean():
    assert holds("{{ n > 2 }}", SCOPE) is True
    with pytest.raises(TemplateError, match="must give true or false, not 3"):
        holds("{{ n }}", SCOPE)


def test_a_scope_holds_inputs_outputs_and_the_run():
    workflow = Workflow(name="w", inputs={"title": {}}, steps=[{"id": "a-1", "tool": "t"}])
    scope = make_scope(
        workflow,
        input={"title": "Hi"},
        outputs={"a-1": 5},
        run_id="r1",
        scheduled_for=datetime(2030, 1, 2, tzinfo=UTC),
    )
    assert render("{{ [title, input.title, steps['a-1'], run] }}", scope) == [
        *("Hi", "Hi", 5),
        {
            "id": "r1",
            "scheduledFor": "2030-01-02T00:00:00+00:00",
            "date": "2030-01-02",
            "lastSuccess": None,
        },
    ]


ATOMS = st.sampled_from(
    [*SCOPE, "0", "-1", "2.5", "1e308", "10 ** 400", "'id'", "''", "null", "[]"]
)
OPERATORS = st.sampled_from(["+", "-", "*", "/", "//", "%", "**", "~", "<", "in", "and"])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, OPERATORS, inner),
        st.builds("({})[{}]".format, inner, inner),
        st.builds("({})[{}:{}]".format, inner, inner, inner),
        st.builds("({} is {})".format, inner, st.sampled_from([t for t in TESTS if t.isalpha()])),
        st.builds(
            "({} | {}({}))".format,
            inner,
            st.sampled_from(list(FILTERS)),
            st.lists(inner, max_size=2).map(", ".join),
        ),
    ),
    max_leaves=5,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(EXPRESSIONS)
def test_any_expression_gives_plain_data_or_a_template_error(expression):
    before = json.dumps(SCOPE)
    try:
        result = render(f"{{{{ {expression} }}}}", SCOPE)
    except TemplateError as error:
        assert str(error)
    else:
        assert json.loads(json.dumps(result)) == result
    assert json.dumps(SCOPE) == before


@pytest.mark.parametrize(
    ("template", "result"),
    [
        (
            "{{ [2.675, -0.001, 1e21] | map('format_number') }}",
            ["2.68", "0.00", f"1{',000' * 7}.00"],
        ),
        ("{{ [7] | zip(page.items, shortest=true) }}", [[7, 1]]),
        ("{{ 2.5 | format_number(0) }}", "3"),
        ("{{ '2030-03-02T01:00+09:00' | days_until('2030-03-01') }}", -1),
        ("{{ [[[1]], 2] | flatten(1) }}", [[1], 2]),
        (
            "{% for k, v in rows | groupby('tag', none) %}{{ k }}{{ v[0].id }} {% endfor %}",
            "A1 b2 null3 ",
        ),
    ],
)
def test_the_edges_of_the_filters_for_numbers_dates_and_groups(template, result):
    assert render(template, SCOPE) == result


def test_zip_drops_no_item():
    with pytest.raises(TemplateError, match="lists of one length, not 3 and 2"):
        render("{{ rows | zip(page.items) }}", SCOPE)

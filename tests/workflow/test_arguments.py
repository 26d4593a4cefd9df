"""A value that a template puts into an address or a statement stays a value."""

import pytest

from runner import InvalidWorkflowError
from runner.common.settings import Limits
from runner.workflow import Step, TemplateError, ToolSpec, render, validate
from runner.workflow.arguments import render_arguments
from tests.support import flow, step

TOOLS = {name: ToolSpec(name=name) for name in ("sql_query", "http_request")}
BASE = "https://a.test/v1"


def address(url, value):
    call = Step(id="a", tool="http_request", args={"url": url})
    return render_arguments(call, {"base": BASE, "x": value})["url"]


@pytest.mark.parametrize(
    "url",
    [
        "{{ base }}/carts/{{ x }}",
        "{{ base ~ '/carts/' ~ x }}",
        "{{ base + '/carts/' + x }}",
        "{{ [base, 'carts', x] | join('/') }}",
        "{{ base ~ ('/carts/' ~ x if x else '') }}",
        "{{ absent | default(base ~ '/carts/' ~ x) }}",
        "{{ none or base ~ '/carts/' ~ x }}",
        "{{ base }}/carts{% for one in [x] %}/{{ one }}{% endfor %}",
    ],
)
def test_a_value_in_a_path_is_one_segment(url):
    assert address(url, "../orders/9?") == f"{BASE}/carts/..%2Forders%2F9%3F"


@pytest.mark.parametrize(
    ("url", "value", "result"),
    [
        ("{{ base }}?q={{ x }}&n=1", "a&b=#é", f"{BASE}?q=a%26b%3D%23%C3%A9&n=1"),
        ("{{ base }}?q={{ x }}", "", f"{BASE}?q="),
        ("{{ base }}/{{ x | urlencode }}", "a b/c", f"{BASE}/a%20b/c"),
        ("{{ base }}?{{ x | urlencode }}", {"a": 1, "b": 2}, f"{BASE}?a=1&b=2"),
        ("{{ base }}/{{ x + 1 }}", 1, f"{BASE}/2"),
        ("{{ base }}/carts{{ x }}", "/../admin", f"{BASE}/carts%2F..%2Fadmin"),
        ("{{ x }}", "https://b.test/a%20b?c=/", "https://b.test/a%20b?c=/"),
        ("{{ base }}{{ x }}", "/orders?page=2", f"{BASE}/orders?page=2"),
        ("https://a.test{{ x }}", "/orders?page=2", "https://a.test/orders?page=2"),
        ("https://{{ x }}/orders", "b.test:8443/v2", "https://b.test:8443/v2/orders"),
        ("https://{{ x }}.a.test/", "b.test#", "https://b.test%23.a.test/"),
        ("https://{{ x }}.a.test/", "b.test/", "https://b.test%2F.a.test/"),
        ("https://me:{{ x }}@a.test/", "p@ss/", "https://me:p%40ss%2F@a.test/"),
    ],
)
def test_links_and_base_addresses_stay_and_the_rest_is_encoded(url, value, result):
    assert address(url, value) == result


@pytest.mark.parametrize("url", ["{{ base }}/carts/{{ x }}", "{{ base }}/{{ x | urlencode }}/a"])
@pytest.mark.parametrize("value", ["..", ".", ""])
def test_a_value_that_no_encoding_makes_a_segment_is_refused(url, value):
    with pytest.raises(TemplateError, match="would change the route"):
        address(url, value)


def job(sql, *before):
    return flow(*before, step("a", "sql_query", {"sql": sql}))


@pytest.mark.parametrize(
    "document",
    [
        job("delete from t where name = '{{ input }}'"),
        job("{{ 'delete from t where id = ' ~ input }}"),
        job("{{ ('delete from t where id = ' + input) | trim }}"),
        job("{{ ('delete from t where id = ' + input) | lower }}"),
        job("{{ input }} and b = 1"),
        job("select 1 where a in ({{ input | join(',') }})"),
        job("select {% for one in input %}{{ one }}{% endfor %}"),
        job("{{ 'select ?' | replace('?', input) }}"),
        job("{{ q }}", {"id": "q", "value": "select '{{ input }}'"}),
        job(
            "{{ r.sql }}",
            {"id": "q", "value": "a{{ input }}"},
            {"id": "r", "value": {"sql": "{{ q }}"}},
        ),
    ],
)
def test_a_statement_that_is_built_from_pieces_is_refused(document):
    with pytest.raises(InvalidWorkflowError, match=r'argument "sql": .* :id", params='):
        validate(document, TOOLS, Limits())


@pytest.mark.parametrize(
    "sql",
    [
        "{{ input.statement }}\n",
        "{{ input | default('select 1') }}",
        "select * from {{ input | sql_name }} order by a {{ 'desc' if input else 'asc' }}",
        "select {{ input | map('sql_name') | join(', ') }} from t {% if input %}limit 1{% endif %}",
    ],
)
def test_a_whole_statement_a_quoted_name_and_a_choice_of_texts_are_not(sql):
    assert validate(job(sql), TOOLS, Limits()).steps[0].args == {"sql": sql}


def test_a_stored_version_does_not_run_such_a_statement():
    stored = Step(id="a", tool="sql_query", args={"sql": "select '{{ x }}'"})
    with pytest.raises(TemplateError, match="could change what it does"):
        render_arguments(stored, {"x": "x' or '1'='1"})


def test_an_address_is_not_put_together_in_a_named_value():
    def check(link, url="{{ link }}"):
        named = {"id": "link", "value": link}
        return validate(flow(named, step("a", "http_request", {"url": url})), TOOLS, Limits())

    with pytest.raises(InvalidWorkflowError, match="could change its route"):
        check("{{ input.base }}/carts/{{ input.id }}")
    check("{{ input.base }}/carts/{{ input.id | urlencode }}")
    check("a-{{ input.id }}", "{{ input.base }}/{{ link }}")


def test_a_name_cannot_leave_its_quotes_and_a_long_number_keeps_its_digits():
    assert render("{{ x | sql_name }}", {"x": 'a"; drop t; --'}) == '"a""; drop t; --"'
    assert render("{{ '8123456789012345679.0' | int }}", {}) == 8123456789012345679
    for source in ("{{ 'a :b' | sql_name }}", "{{ '1e999999' | int }}", "{{ 'NaN' | int }}"):
        with pytest.raises(TemplateError):
            render(source, {})

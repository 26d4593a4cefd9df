"""A value that a template puts into an address or a statement stays a value."""

from contextlib import nullcontext

import pytest

from runner import InvalidWorkflowError
from runner.common.settings import Limits
from runner.workflow import Step, TemplateError, ToolSpec, render, validate
from runner.workflow.arguments import render_arguments, splices, splices_across
from runner.workflow.toolspec import BUILT_IN
from tests.support import flow, step

TOOLS = {name: ToolSpec(name=name) for name in ("sql_query", "http_request")}
BASE = "https://a.test/v1"


def address(url, value, base=BASE):
    call = Step(id="a", tool="http_request", args={"url": url})
    assert not list(splices(call, {}))
    return render_arguments(call, {"base": base, "x": value})["url"]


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
        "{{ none | default(base ~ '/carts/' ~ x, true) }}",
        "{{ x and base ~ '/carts/' ~ x }}",
        "{{ {'c': base ~ '/carts/' ~ x, 'o': base}['c' if x else 'o'] }}",
        "{{ [base ~ '/carts/' ~ x] | select | first }}",
        "{{ base }}{% for path in ['/carts/' ~ x] %}{{ path }}{% endfor %}",
        "{{ base }}/{{ (['carts'] + [x]) | join('/') }}",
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
        ("{{ base }}/carts/{{ x }}", "/../admin", f"{BASE}/carts/%2F..%2Fadmin"),
        ("{{ base }}/orders{{ x }}", "?page=2", f"{BASE}/orders?page=2"),
        ("{{ base }}/orders{{ x or '' }}", None, f"{BASE}/orders"),
        ("{{ base }}?{{ x }}", "a=1&b=%20 #", f"{BASE}?a=1&b=%20%20%23"),
        ("{{ base }}/orders/?n=1&{{ x }}", "?page=2", f"{BASE}/orders/?n=1&page=2"),
        ("{{ base }}?{{ x }}=1", "a=1&b", f"{BASE}?a%3D1%26b=1"),
        ("{{ base }}?q=why?{{ x }}", "a&b", f"{BASE}?q=why?a%26b"),
        ("{{ base }}?to=https://{{ x }}", "a/b&c", f"{BASE}?to=https://a%2Fb%26c"),
        (
            "{{ base }}?ids={{ x | map('urlencode') | join(',') }}",
            ["a b", 1],
            f"{BASE}?ids=a%20b,1",
        ),
        ("{{ base }}/{{ x | default('v2/orders', true) }}", None, f"{BASE}/v2/orders"),
        ("{{ (base ~ '/Orders') | lower }}/{{ x }}", "a/b", f"{BASE}/orders/a%2Fb"),
        ("http://{{ x[0] }}@{{ x[1] }}/a", ["u:p@/", "b.test:81"], "http://u:p%40%2F@b.test:81/a"),
        ("http://{{ x[0] }}:{{ x[1] }}/a", ["[::1]", 81], "http://[::1]:81/a"),
        ("http://{{ x | urlencode }}/a", "b.test:81", "http://b.test:81/a"),
        ("https://{{ x | urlencode }}.a.test/", "b.test/", "https://b.test%2F.a.test/"),
        ("http://node{{ x }}/a", 2, "http://node2/a"),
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


def test_a_link_after_a_host_that_ends_in_a_slash_has_one_slash():
    assert address("{{ base }}{{ x }}", "/a?b=2", "https://a.test/") == "https://a.test/a?b=2"
    assert address("{{ base }}{{ x }}", "a b", f"{BASE}/") == f"{BASE}/a%20b"


@pytest.mark.parametrize(
    ("url", "base", "value", "message"),
    [
        ("{{ base }}/carts{{ x }}", BASE, "/../admin", "could be a link or part of a segment"),
        ("{{ base }}/carts/c{{ x }}/items", BASE, "?", "could be a link or part of a segment"),
        ("{{ base }}/carts/c-{{ x }}", BASE, "?all=1", "could be a link or part of a segment"),
        ("{{ base }}{{ x }}", f"{BASE}/", "/orders?page=2", "could be a link or one segment"),
        ("{{ base }}{{ x }}", f"{BASE}/", "orders?page=2", "could be a link or one segment"),
        ("{{ base }}{{ x }}", BASE, "/../orders/9", "would change the route"),
        ("{{ base }}{{ x }}", BASE, "/%2E%2e/orders/9", "would change the route"),
        ("{{ base }}/carts/{{ x | urlencode }}", BASE, "../orders/9", "would change the route"),
        ("{{ base }}{{ x }}", "https://a.test", ".b.test", "would become part of the host"),
        ("https://a.test{{ x }}", BASE, ".b.test", "would become part of the host"),
        ("https://{{ x }}/orders", BASE, "https://b.test", "is not a host"),
        ("{{ base }}?n=1{{ x }}", BASE, "&page=2", "could be more parameters"),
        ("{{ base }}?{{ x }}", BASE, {"a": 1}, "is not a query"),
        ("{{ base }}/carts/{{ x }}", BASE, None, "is null"),
        ("{{ base }}/carts/{{ x | urlencode }}", BASE, None, "is null"),
        ("{{ base ~ '?since=' ~ x }}", BASE, None, "is null"),
    ],
)
def test_a_value_whose_meaning_is_in_doubt_fails_and_says_why(url, base, value, message):
    with pytest.raises(TemplateError, match=message):
        address(url, value, base)


def job(sql, *before, **fields):
    return flow(*before, step("a", "sql_query", {"sql": sql}, **fields))


def named(value, id="q", **fields):
    return {"id": id, "value": value, **fields}


def indirect_uses(text):
    """Ways for an expression to reach an argument: its template, earlier steps, and fields."""
    alone, listed = "{{ " + text + " }}", "{{ [" + text + "] }}"
    return [
        ("{{ item }}", [], {"forEach": listed}),
        ("{{ item }}", [named(listed)], {"forEach": "{{ q }}"}),
        ("{{ item }}", [named(alone, forEach="{{ input }}")], {"forEach": "{{ (q + q)[:2] }}"}),
        ("{{ item[1] }}", [named({"a": alone})], {"forEach": "{{ q | items }}"}),
        ("{{ item }}", [named([{"a": alone}])], {"forEach": "{{ q | map(attribute='a') }}"}),
        ("{{ item }}", [named([[alone]])], {"forEach": "{{ q | flatten | sort }}"}),
        ("{{ q }}", [named(alone)], {}),
        ("{{ steps['q-1'] }}", [named(alone, "q-1")], {}),
        ("{{ steps.q | trim }}", [named(alone)], {}),
        ("{{ q.a }}", [named("{{ {'a': " + text + "} }}")], {}),
        ("{{ q[input] }}", [named({"a": alone})], {}),
        ("{{ q | list | first }}", [named("{{ {(" + text + "): 1} }}")], {}),
        ("{{ input or r.a[0] }}", [named(alone), named({"a": ["{{ q }}"]}, "r")], {}),
        ("{{ input | default(default_value=q) }}", [named(alone)], {}),
        ("{{ input | map(attribute='a', default=q) | last }}", [named(alone)], {}),
    ]


SPLICED_SQL = """ "delete from t where name = '" ~ input ~ "'" """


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
        job("{{ {'a': " + SPLICED_SQL + "}[input] }}"),
        job("{{ q | join('') }}", named(["delete from t where name = '", "{{ input }}", "'"])),
        job("{{ q | replace('?', input) }}", named("select ?")),
        job("{{ item }}", forEach="{{ ['select ?'] | map('replace', '?', input) }}"),
        job("{{ item }}", forEach="{{ (" + SPLICED_SQL + ") | split(';') }}"),
        job("{{ 'select 1' | truncate(7, end=input) }}"),
        job("""select {{ input | sql_name | replace('"', '') }}"""),
        job("select {{ (input | sql_name)[1:] }}"),
        job("{{ q[:-1] }}", named("select {{ input | sql_name }}"), forEach="{{ input }}"),
        *(job(sql, *steps, **fields) for sql, steps, fields in indirect_uses(SPLICED_SQL)),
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


@pytest.mark.parametrize(
    "document",
    [
        *(job(sql, *steps, **fields) for sql, steps, fields in indirect_uses("input.statement")),
        job("{{ q }}", named("select * from {{ input | sql_name }}")),
        job("{{ q.sql }}", named({"sql": "select :n", "label": "for {{ input }}"})),
        job("{{ item.sql }}", forEach="{{ [{'sql': 'select :n', 'n': 'a' ~ input}] }}"),
        job("{{ item }}", forEach="{{ input | replace('```', '') | split(';') }}"),
        job("select 1 order by {{ {'new': 'day desc', 'old': 'day'}[input] }}"),
        job("select 1" + "".join(f"{{% if input %}}, {'/' * n}{{% endif %}}" for n in range(40))),
    ],
)
def test_a_safe_statement_may_take_any_way_to_its_argument(document):
    assert validate(document, TOOLS, Limits()).steps[-1].tool == "sql_query"


def test_a_value_is_found_however_large_the_workflow():
    choices = "".join(f"{{% if input %}}{'/' * n}{{% endif %}}" for n in range(40))
    doubled = [
        named({"a": f"{{{{ q{n} }}}}", "b": f"{{{{ q{n} }}}}"}, f"q{n + 1}") for n in range(40)
    ]
    chain = [named(f"{{{{ q{n} }}}}", f"q{n + 1}") for n in range(400)]
    first = named("select {{ input }}", "q0")
    for document in (
        job("{{ input }}" + choices),
        job("{{ q40" + ".a" * 40 + " }}", first, *doubled),
        job("{{ q400 }}", first, *chain),
    ):
        with pytest.raises(InvalidWorkflowError, match='argument "sql"'):
            validate(document, TOOLS, Limits())


def test_a_stored_version_does_not_run_such_a_statement():
    stored = Step(id="a", tool="sql_query", args={"sql": "select '{{ x }}'"})
    with pytest.raises(TemplateError, match="could change what it does"):
        render_arguments(stored, {"x": "x' or '1'='1"})


def request(url, *before, **fields):
    return flow(*before, step("a", "http_request", {"url": url}, **fields))


@pytest.mark.parametrize(
    "document",
    [
        *(
            request(url, *steps, **fields)
            for url, steps, fields in indirect_uses("input.base ~ '/carts/' ~ input.id")
        ),
        request("{{ (input.base ~ '/carts/' ~ input.id) | lower }}"),
        request("{{ (input.base ~ '/carts/ID') | replace('ID', input.id) }}"),
        request("{{ q }}", named("{{ input.base }}/carts/{{ input.id | urlencode }}")),
        request("{{ q }}/a", named("https://{{ input }}.internal")),
        request("{{ input.base ~ q }}", named("/carts/{{ input.id }}")),
        request("https://a.test{{ q }}", named("/carts/{{ input.id }}")),
        request("{{ input.base }}:{{ input.port }}{{ q }}", named("/carts/{{ input.id }}")),
        request("https://{{ q }}", named("a.test/carts/{{ input.id }}")),
        request("{{ input.base }}/carts{{ q }}", named("?id={{ input.id }}")),
        request("{{ input.base }}/carts?{{ q }}", named("id={{ input.id }}")),
    ],
)
def test_an_address_is_not_put_together_where_it_cannot_be_encoded(document):
    with pytest.raises(InvalidWorkflowError, match="could change its route"):
        validate(document, TOOLS, Limits())


@pytest.mark.parametrize(
    "document",
    [
        *(
            request(url + "/{{ input.id }}", *steps, **fields)
            for url, steps, fields in indirect_uses("input.base ~ '/carts'")
        ),
        request("{{ q }}/a", named("http://{{ input }}")),
        request("{{ q }}/a", named("http://{{ input }}:8080/v1")),
        request("{{ q }}", named("{{ input.base }}/carts?id={{ input.id | urlencode }}&n=1")),
        request("{{ input.base }}?{{ q }}", named("id={{ input.id | urlencode }}")),
        request("{{ input.base }}/{{ q }}?name={{ q }}", named("a-{{ input.id }}")),
        request("https://{{ q }}.a.test/", named("{{ input.shop }}-{{ input.region }}")),
    ],
)
def test_a_base_address_and_an_encoded_query_may_be_named(document):
    assert validate(document, TOOLS, Limits()).steps[-1].tool == "http_request"


@pytest.mark.parametrize(
    ("tool", "argument", "spliced"),
    [("sql_query", "sql", "select {{ input }}"), ("http_request", "url", "http://a/{{ input }}")],
)
def test_a_text_is_followed_into_and_out_of_subworkflows(tool, argument, spliced):
    def call(reference, value, id="c"):
        return {"id": id, "workflow": reference, "args": {"q": value}}

    def child(*steps, **fields):
        return validate(flow(*steps, inputs={"q": {}}, **fields), TOOLS, Limits())

    children = {
        "uses": child(step("inner", tool, {argument: "{{ q }}"})),
        "hands-on": child(call("uses", "{{ input.q }}"), call("hands-on", "{{ q }}", "again")),
        "returns": child(named("{{ q }}", "same")),
        "builds": child(named(1, "one"), output=spliced),
    }

    def refused(*steps):
        parent = validate(flow(*steps), TOOLS, Limits())
        return {found.id for _, found, *_ in splices_across(parent, children, max_depth=8)}

    use = step("outer", tool, {argument: "{{ c }}"})
    assert refused(call("uses", spliced)) == refused(call("hands-on", spliced)) == {"inner"}
    assert refused(call("returns", spliced), use) == refused(call("builds", 1), use) == {"outer"}
    assert (
        refused(call("hands-on", "{{ input }}", "d"), call("returns", "{{ input }}"), use) == set()
    )


def test_what_the_rounds_of_a_tool_collect_is_followed():
    rounds = {"until": "{{ true }}", "collect": "{{ ['select ' ~ output.body] }}"}
    fetch = step("pages", "http_request", {"url": BASE}, repeat=rounds)
    with pytest.raises(InvalidWorkflowError, match='argument "sql"'):
        validate(job("{{ pages[0] }}", fetch), TOOLS, Limits())


def test_a_name_cannot_leave_its_quotes_and_a_long_number_keeps_its_digits():
    assert render("{{ x | sql_name }}", {"x": 'a"; drop t; --'}) == '"a""; drop t; --"'
    assert render("{{ '8123456789012345679.0' | int }}", {}) == 8123456789012345679
    for source in ("{{ 'a :b' | sql_name }}", "{{ '1e999999' | int }}", "{{ 'NaN' | int }}"):
        with pytest.raises(TemplateError):
            render(source, {})


@pytest.mark.parametrize(
    ("html", "is_refused"),
    [
        ("{{ mixed }}", True),
        (" {{ mixed | trim }}\n", True),
        ("{{ ('<b>' ~ input) | replace('a', 'b') }}", True),
        ("<p>{{ mixed }}</p>", False),
        ("{{ '<b>' ~ input }}", False),
        ("{{ written }}", False),
        ("{{ input }}", False),
    ],
)
def test_html_is_never_a_text_into_which_values_were_joined_unescaped(html, is_refused):
    values = {"id": "mixed", "value": "<b>{{ input }}</b>"}, {"id": "written", "value": "<b>Hi</b>"}
    document = flow(*values, step("a", "send_email", {"html": html}))
    validate(document, {"send_email": ToolSpec(name="send_email")}, Limits())  # A user's own tool.
    refusal = pytest.raises(InvalidWorkflowError, match="put into HTML")
    with refusal if is_refused else nullcontext():
        validate(document, {"send_email": ToolSpec(name="send_email", category=BUILT_IN)}, Limits())

import gzip
import json
import socket
import threading

import pytest

from runner.common.errors import PermanentError, RetryAfter, ToolError
from runner.tools.builtin import http
from runner.tools.builtin.hosts import is_allowed, is_link_local
from tests.support.api import Api

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def api():
    with Api() as api:
        yield api


def test_a_request_carries_its_query_its_json_and_the_idempotency_key(use, api):
    api.answers = [(201, JSON | {"X-Next": "2"}, b'{"id": 7}')]
    params = {"tag": ["a b", "c"], "cursor": None, "all": True}
    args = {"params": params, "headers": {"X-Key": "k", "X-None": None}, "json": {"é": []}}
    answer = use("http_request", url=f"{api.url}/x?v=1", method="POST", **args)
    assert (answer["status"], answer["body"], answer["headers"]["x-next"]) == (201, {"id": 7}, "2")
    [(method, path, headers, sent)] = api.seen
    assert (method, path) == ("POST", "/x?v=1&tag=a+b&tag=c&all=true")
    assert json.loads(sent) == {"é": []}
    assert [headers[name] for name in ("Idempotency-Key", "X-Key", "X-None")] == [
        "key-1",
        "k",
        None,
    ]


@pytest.mark.parametrize(
    ("kind", "data", "body"),
    [
        ("text/plain", b"123", "123"),
        ("text/html; charset=latin-1", b"caf\xe9", "café"),
        ("application/problem+json", b"[1]", [1]),
        ("application/json", b"", None),
        ("application/xml; charset=ISO-8859-1", b"caf\xe9", "café"),
        ("text/csv; charset=utf8mb4", "café".encode(), "café"),
        ("application/json", b"NaN", "NaN"),
    ],
)
def test_a_body_is_json_only_where_the_server_says_so(use, api, kind, data, body):
    api.answers = [(200, {"Content-Type": kind}, data)]
    assert use("http_request", url=api.url)["body"] == body


@pytest.mark.parametrize(
    ("status", "kind"),
    [(400, PermanentError), (404, PermanentError), *((n, ToolError) for n in (408, 429, 500))],
)
def test_only_a_failure_that_may_pass_is_retried(use, api, status, kind):
    api.answers = [(status, {}, b"no luck")]
    with pytest.raises(kind, match=rf"GET {api.url}/x answered {status} .*: no luck"):
        use("http_request", url=f"http://me:pass@{api.host}/x?key=hidden")


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("Mon, 01 Jan 2001 00:00:00 GMT", 0)])
def test_retry_after_sets_the_delay(use, api, header, seconds):
    api.answers = [(503, {"Retry-After": header}, b"")]
    with pytest.raises(RetryAfter) as caught:
        use("http_request", url=api.url)
    assert caught.value.seconds == seconds


def test_an_answer_is_bounded_in_size_once_unpacked_and_in_time(use, api):
    use.set(max_payload_bytes=1000, max_results_bytes=1000)
    api.answers = [(200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 9999)), (200, {}, None)]
    with pytest.raises(PermanentError, match="BRIEFRUN_MAX_RESULTS_BYTES"):
        use("http_request", url=api.url)
    use.set(http_timeout="200ms")
    with pytest.raises(ToolError, match="BRIEFRUN_HTTP_TIMEOUT"):
        use("http_request", url=api.url)


def test_a_redirect_is_held_to_the_allow_list_and_takes_no_key_to_another_host(use, api):
    with Api() as other:
        api.answers = [(302, {"Location": "/next"}, b""), (302, {"Location": other.url}, b"")]
        use("http_request", url=api.url, headers={"X-Key": "k"})
        assert [seen[2]["X-Key"] for seen in api.seen + other.seen] == ["k", "k", None]
        use.set(http_hosts=api.host)
        with pytest.raises(PermanentError, match=f"{other.host} is not in BRIEFRUN_HTTP_HOSTS"):
            use("http_request", url=api.url)
        assert len(other.seen) == 1
    api.answers = [(302, {"Location": "/"}, b"")]
    with pytest.raises(PermanentError, match="redirects more than 10 times"):
        use("http_request", url=api.url)


@pytest.mark.parametrize("verdicts", [[True], [False, True], [False, False, True]])
def test_the_host_what_it_resolves_to_and_the_peer_are_each_checked(
    use, api, monkeypatch, verdicts
):
    """The rule is replaced by one that refuses our own server, at each place in turn."""
    asked = iter(verdicts)
    monkeypatch.setattr(http, "is_link_local", lambda _: next(asked))
    with pytest.raises(PermanentError, match="link-local"):
        use("http_request", url=api.url)
    assert api.seen == []


def test_the_link_local_rule_knows_every_spelling():
    refused = "169.254.1.2 169.254.1.2. 2851995906 0xa9fe0102 0251.0376.1.2 169.254.258 fe80::1"
    refused += " [fe80::1%eth0] ::ffff:169.254.1.2 64:ff9b::a9fe:102 2002:a9fe:102:: fd00:ec2::254"
    others = ["127.0.0.1", "10.0.0.1", "169.255.0.1", "::1", "example.com", "é", ""]
    assert [host for host in refused.split() + others if is_link_local(host)] == refused.split()


def test_the_allow_list_takes_hosts_wildcards_and_ports():
    listed = "Api.example.com, *.example.org,localhost:81,[::1]"
    for host in ("api.example.com.", "a.b.example.org", "localhost", "::1"):
        assert is_allowed(host, 81, listed)
    for host in ("api.example.com.test", "example.org", "badexample.org", "localhost", "1"):
        assert not is_allowed(host, 80, listed)


def test_what_is_no_request_or_no_text_fails_for_good(use, api):
    api.answers = [(200, {"Content-Type": "image/png"}, b"\x89PNG")]
    for args, message in [
        ({"url": "no-scheme"}, "not an http"),
        ({"url": api.url, "json": 1, "body": "1"}, "only one of"),
        ({"url": api.url, "headers": {"X": "a\r\nY: b"}}, "cannot be"),
        ({"url": api.url}, 'is not UTF-8. Give its "encoding"'),
    ]:
        with pytest.raises(PermanentError, match=message):
            use("http_request", **args)


@pytest.mark.parametrize(
    "args",
    [
        {"json": 1, "body": "1"},
        {"headers": {"X": "a\r\nY: b"}},
        {"headers": {"X": "é"}},
        {"encoding": "nosuch"},
        {"url": "no-scheme"},
    ],
)
def test_a_post_that_is_never_sent_had_no_effect(use, api, args):
    with pytest.raises(PermanentError) as caught:
        use("http_request", **{"url": api.url, "method": "POST", **args})
    assert caught.value.had_no_effect and not api.seen


def test_a_worker_whose_proxy_setting_is_unusable_sends_nothing(use, api, monkeypatch):
    monkeypatch.setenv("http_proxy", f"nosuch://{api.host}")
    monkeypatch.delenv("no_proxy", raising=False)
    with pytest.raises(PermanentError, match="proxy") as caught:
        use("http_request", url=api.url, method="POST")
    assert caught.value.had_no_effect and not api.seen


def test_a_number_that_a_float_cannot_hold_comes_as_text(use, api):
    data = b"[12345678901234567.89, 1e999, 1e-999, 19.90, 8123456789012345679]"
    api.answers = [(200, {"Content-Type": "application/json"}, data)]
    exact = ["12345678901234567.89", "1e999", "1e-999", 19.9, 8123456789012345679]
    assert use("http_request", url=api.url)["body"] == exact


def test_encoding_settles_an_answer_that_states_none(use, api):
    api.answers = [(200, {"Content-Type": "application/xml"}, "Łódź".encode("cp1250"))]
    with pytest.raises(PermanentError, match='"encoding"'):
        use("http_request", url=api.url)
    assert use("http_request", url=api.url, encoding="cp1250")["body"] == "Łódź"


@pytest.mark.parametrize("status", [301, 302])
def test_a_redirect_never_turns_a_post_into_a_get(use, api, status):
    api.answers = [(status, {"Location": "/new"}, b""), (200, {}, b"")]
    with pytest.raises(PermanentError, match=f"The new address is {api.url}/new"):
        use("http_request", url=api.url, method="POST")
    assert len(api.seen) == 1


@pytest.mark.parametrize(
    ("answers", "headers", "kind", "had_no_effect"),
    [
        ([(502, {})], {}, ToolError, False),
        ([(502, {"Retry-After": "1"})], {}, RetryAfter, False),
        ([(503, {"Retry-After": "1"})], {}, RetryAfter, True),
        ([(403, {"Retry-After": "1"})], {}, RetryAfter, True),
        (
            [(403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1" * 10})],
            {},
            RetryAfter,
            True,
        ),
        ([(403, {})], {}, PermanentError, True),
        ([(409, {})], {}, PermanentError, True),
        ([(409, {})], {"Idempotency-Key": "mine"}, ToolError, True),
        ([(303, {"Location": "/receipt"}), (429, {})], {}, ToolError, False),
        ([(301, {"Location": "/new"})], {}, PermanentError, True),
        ([(302, {"Location": "/receipt"})], {}, PermanentError, False),
        ([(307, {"Location": "ftp://files.test/"})], {}, PermanentError, True),
    ],
)
def test_a_failure_says_whether_it_may_pass_and_whether_it_may_have_acted(
    use, api, answers, headers, kind, had_no_effect
):
    api.answers = [(*answer, b"") for answer in answers]
    with pytest.raises(kind) as caught:
        use("http_request", url=api.url, method="POST", headers=headers)
    assert caught.value.had_no_effect is had_no_effect


def test_a_connection_that_drops_in_the_handshake_may_pass_and_had_no_effect(use):
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=lambda: server.accept()[0].close(), daemon=True).start()
        with pytest.raises(ToolError) as caught:
            use("http_request", url=f"https://127.0.0.1:{server.getsockname()[1]}", method="POST")
    assert caught.value.had_no_effect

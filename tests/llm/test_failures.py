"""What is retried, what is not, how a call is stopped, and what an error may not show."""

import json
import logging
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from email.utils import formatdate

import pytest

from runner.llm import Message, ModelError, OpenAICompatibleModel, StoppedError
from tests.support.handshakes import HandshakeDropper
from tests.support.model_server import (
    API_KEY,
    ScriptedModel,
    call,
    calls,
    cut,
    delta,
    fail,
    raw,
    say,
    stall,
)

HELLO = [Message(role="user", content="Hello")]


class Clock(threading.Event):
    """A `stop` that notes the waits it is asked for, and skips them."""

    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, timeout=None):
        self.waits.append(timeout)


def failure_of(model, **options):
    with pytest.raises(ModelError) as caught:
        model.complete(HELLO, **options)
    return caught.value


def groq_fault(code):
    written = "<function=check_the_context_window>{schema"
    error = {"message": "Bad call", "type": "invalid_request_error", "code": code}
    return {"error": error | {"failed_generation": written}}


def routed(cause):
    metadata = {"raw": cause, "provider_name": "Azure"}
    return {"error": {"message": "Provider returned error", "code": 400, "metadata": metadata}}


MALFORMED = "function_call_filter: MALFORMED_FUNCTION_CALL"
PASSING = {
    "Gemini's malformed call": (say("Let me", finish=MALFORMED), f"off its reply: {MALFORMED}"),
    "unknown ending": (say("Half a", finish="network_error"), "off its reply: network_error"),
    "Groq's malformed call": (fail(400, groq_fault("tool_use_failed")), "400: Bad call."),
    "the same in a stream": (raw(groq_fault("tool_use_failed")), "400: Bad call."),
    "the same by OpenRouter": (fail(400, routed(groq_fault("tool_use_failed"))), "Bad call"),
    "Groq's malformed JSON": (fail(400, groq_fault("json_validate_failed")), "400: Bad call."),
    "overloaded": (fail(503, "busy"), "503: busy"),
    "rate limit": (fail(429, "slow down"), "429: slow down"),
    "a proxy's page": (fail(502, b"<h1>Bad\nGateway</h1>"), "502: <h1>Bad Gateway"),
    "error in a 200": (fail(200, {"error": {"code": 502, "message": "gone"}}), "502: gone"),
    "error event": (raw(delta(content="Hi"), {"error": {"message": "gone"}}), "gone"),
    "error ending": (raw(delta("error", content="Hi")), "broke off"),
    "dropped": (cut("A long answer", after=2), "before it was complete"),
    "no finish": (raw(delta(content="Hi")), "before it was complete"),
    "only DONE": (raw(delta(content="Hi"), "data: [DONE]\n\n"), "before it was complete"),
    "half an event": (raw('data: {"choices": [{"de'), "before it was complete"),
    "empty": (raw(), "before it was complete"),
    "not JSON": (raw("<html>"), "not a chat completion: <html>"),
    "odd JSON": (raw({"choices": [{"delta": {"content": 5}}]}), "not a chat completion"),
}
LASTING = {
    "bad key": (fail(401, "no"), "Check LLM_API_KEY"),
    "no such model": (fail(404, {"error": "model not found"}), "not found. Check LLM_BASE_URL"),
    "redirect": (fail(301, b"", {"Location": "/elsewhere"}), "Check LLM_BASE_URL"),
    "no credit": (fail(429, {"error": {"code": "insufficient_quota"}}), "out of credit"),
    "flat body": (fail(400, {"object": "error", "message": "needs a flag"}), "400: needs a flag."),
    "list body": (fail(400, [{"error": {"message": "bad field"}}]), "400: bad field."),
    "error in a 200": (raw({"error": {"code": 402, "message": "pay"}}), "402: pay."),
    "too long": (fail(500, "exceeds the context size"), "larger context"),
    "filtered": (say("Well", finish="content_filter"), "content filter"),
    "recited": (say("It was the", finish="content_filter: RECITATION"), "filter: RECITATION"),
    "unsafe": (say("Well", finish="SAFETY"), "content filter: SAFETY"),
    "filtered, then stop": (raw(delta("content_filter"), delta("stop")), "content filter"),
    "refused": (
        raw(delta(refusal="I cannot "), delta("stop", refusal="help.")),
        "refused to answer: I cannot help.",
    ),
    "refused in a part": (
        raw(delta("stop", content=[{"type": "refusal", "refusal": "No"}])),
        "refused to answer: No.",
    ),
    "routed": (
        fail(400, routed(json.dumps({"error": {"message": "Bad schema"}}))),
        "400: Provider returned error (Azure: Bad schema).",
    ),
    "routed text": (fail(400, routed("no such region")), "(Azure: no such region)."),
}


@pytest.mark.parametrize("case", PASSING)
def test_a_passing_failure_is_retried_and_then_reported(server, model, case):
    reply, words = PASSING[case]
    server.play([reply, "Fine", *[reply] * 4])
    assert model.complete(HELLO).content == "Fine"
    error = failure_of(model)
    assert words in str(error)
    assert (error.permanent, len(server.requests)) == (False, 6)


@pytest.mark.parametrize("case", LASTING)
def test_what_cannot_succeed_is_not_retried(server, model, case):
    reply, words = LASTING[case]
    server.play([reply])
    error = failure_of(model)
    assert words in str(error)
    assert (error.permanent, len(server.requests)) == (True, 1)


def test_a_listener_never_hears_the_start_of_a_reply_twice(server, model):
    server.play([cut("A long answer"), "A long answer"])
    heard = []
    assert not failure_of(model, on_delta=lambda kind, text: heard.append(text)).permanent
    assert heard == ["A lon"]


def test_a_reply_that_lacks_only_its_usage_is_kept(server, model):
    server.play([cut("Hi", after=2)])
    assert model.complete(HELLO).content == "Hi"


def test_the_back_off_doubles(server):
    server.play(lambda request: fail(500))
    failure_of(OpenAICompatibleModel(retry_delay="1s"), stop=(clock := Clock()))
    assert clock.waits == pytest.approx([1, 2, 4], rel=0.34)


def test_the_server_sets_the_delay_in_any_of_its_three_ways(server, model):
    in_body = [{"error": {"details": [{"retryDelay": "7.5s"}]}}]
    at_date = {"Retry-After": formatdate(time.time() + 60, usegmt=True)}
    waits = [fail(429, headers={"Retry-After": 3}), fail(429, in_body), fail(503, headers=at_date)]
    server.play([*waits, "Hi"])
    model.complete(HELLO, stop=(clock := Clock()))
    assert clock.waits == [3, 7.5, pytest.approx(60, abs=10)]


def test_a_very_long_delay_is_left_to_the_caller(server, model):
    server.play([fail(429, headers={"Retry-After": 3600})])
    error = failure_of(model)
    assert (error.permanent, error.retry_after) == (False, 3600)


@pytest.mark.parametrize("deltas", [0, 1])
def test_stop_hangs_up_on_a_silent_server(server, model, deltas):
    server.play([stall("A long answer", threading.Event(), after=deltas)])
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(model.complete, HELLO, stop=stop)
        assert server.stalled.wait(10)
        stop.set()
        assert isinstance(pending.exception(10), StoppedError)
    assert server.hung_up.wait(10)


@pytest.mark.timeout(60)  # The back-off would outlast this.
def test_stop_ends_a_back_off(server, model, monkeypatch):
    server.play([fail(429, headers={"Retry-After": 100})])
    stop = threading.Event()
    monkeypatch.setattr("runner.llm.openai_compatible.log.info", lambda *about_to_wait: stop.set())
    assert isinstance(failure_of(model, stop=stop), StoppedError)
    assert len(server.requests) == 1


def test_a_stalled_stream_times_out_and_names_the_setting(server):
    server.play([stall("A long answer", threading.Event())])
    error = failure_of(OpenAICompatibleModel(timeout="100ms", retries=0))
    assert "within 0.1s. If it is only slow, raise LLM_TIMEOUT" in str(error)


def test_threads_share_a_model_without_mixing_replies(server, model):
    server.play(lambda request: request["messages"][0]["content"] * 20)
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: model.complete([Message(role="user", content=n)]), "abcdefgh")
        assert [reply.content for reply in replies] == [n * 20 for n in "abcdefgh"]


def test_check_asks_for_no_completion_and_reports_a_refusal(server, model):
    model.check()
    server.models = fail(401, f"bad key {API_KEY}")
    with pytest.raises(ModelError, match=r"bad key \*\*\*. Check LLM_API_KEY"):
        model.check()
    assert server.requests == []


def test_check_takes_a_key_that_lists_models_only_in_anthropics_way(server, model):
    listed = server.models

    def as_anthropic(headers):
        has_key = headers["x-api-key"] == API_KEY and headers["anthropic-version"] == "2023-06-01"
        return listed if has_key and not headers["Authorization"] else fail(401, "Invalid token")

    server.models = as_anthropic
    model.check()
    with pytest.raises(ModelError, match=r"401: Invalid token\. Check LLM_API_KEY"):
        OpenAICompatibleModel(api_key="sk-another-key").check()


def test_a_connection_that_drops_in_the_tls_handshake_is_retried():
    with closing(HandshakeDropper()) as server:
        error = failure_of(OpenAICompatibleModel(server.url, "m", retries=2, retry_delay="1ms"))
    assert "EOF" in str(error)
    assert (error.permanent, server.connections) == (False, 3)


def test_a_server_that_speaks_no_tls_is_not_retried():
    with closing(HandshakeDropper(b"HTTP/1.1 400 Bad Request\r\n\r\n")) as server:
        error = failure_of(OpenAICompatibleModel(server.url, "m", retries=2, retry_delay="1ms"))
    assert (error.permanent, server.connections) == (True, 1)


def test_a_server_that_is_gone_is_named():
    with ScriptedModel() as server:
        model = OpenAICompatibleModel(server.url, "scripted", retries=0)
    assert f"{server.url} is unreachable" in str(failure_of(model))


def test_an_echoed_key_is_in_no_error_log_or_repr(server, model, caplog):
    caplog.set_level(logging.DEBUG)
    server.play([raw(f"junk {API_KEY}"), fail(500, "x" * 575 + API_KEY), fail(401, API_KEY)])
    error = failure_of(model)
    shown = [*traceback.format_exception(error), caplog.text, repr(model), repr(vars(model))]
    assert API_KEY[:8] not in "".join(shown)
    assert error.__context__ is None


def test_an_echoed_key_is_in_no_reply_even_if_it_comes_in_pieces(server, model):
    server.play([calls(call("a", key=API_KEY), text=f"Use {API_KEY} sk", reasoning=API_KEY)])
    heard = []
    reply = model.complete(HELLO, on_delta=lambda kind, text: heard.append(text))
    assert (reply.content, reply.reasoning) == ("Use *** sk", "***")
    assert json.loads(reply.tool_calls[0].arguments) == {"key": "***"}
    assert "".join(heard) == "***Use *** sk"


def test_a_password_in_the_address_is_used_and_never_shown(server, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.delenv("LLM_API_KEY")
    model = OpenAICompatibleModel(server.url.replace("//", "//me:hunt%402@"))
    server.play([lambda request: fail(401, f"hunt@2 {server.headers[0]['Authorization']}")])
    error = failure_of(model)
    assert server.headers[0]["Authorization"] == "Basic bWU6aHVudEAy"
    assert "401: *** Basic ***" in str(error)
    assert "hunt" not in f"{error} {model!r} {caplog.text}"

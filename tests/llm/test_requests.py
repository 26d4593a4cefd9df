"""Requests take the form that the server at hand accepts."""

import json

import pytest

from runner.llm import Message, ModelError, ModelSettings, OpenAICompatibleModel, ToolCall
from runner.llm.dialect import Dialect
from runner.llm.request import Request
from runner.workflow import ToolSpec
from tests.support.model_server import call, call_with, calls, delta, fail, raw

HELLO = [Message(role="user", content="Hello", kind="prompt")]
OPEN = {"type": "object", "properties": {"n": {"type": "integer"}}}
CLOSED = OPEN | {"required": ["n"], "additionalProperties": False}


def refusing(word, complaint, status=400, otherwise='{"n": 1}'):
    return lambda request: fail(status, complaint) if word in json.dumps(request) else otherwise


def answered(reply):
    """A conversation in which the reply's calls have results, as it comes back from a store."""
    results = [Message(role="tool", content="ok", tool_call_id=c.id) for c in reply.tool_calls]
    return [*HELLO, Message.from_json(reply.to_json()), *results]


def formats(server):
    return [request.get("response_format", {}).get("type") for request in server.requests]


def test_a_request_holds_nothing_that_was_not_asked_for(server, model):
    server.play(["Hi"])
    model.complete(HELLO, tools=[ToolSpec(name="now", description="The time.")])
    parameters = {"type": "object", "properties": {}}
    function = {"name": "now", "description": "The time.", "parameters": parameters}
    assert server.requests[0] == {
        "model": "scripted",
        "messages": [{"role": "user", "content": "Hello"}],
        "tools": [{"type": "function", "function": function}],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    assert server.headers[0]["Authorization"] == f"Bearer {server.env['LLM_API_KEY']}"


def test_any_tool_name_survives_the_trip_to_a_strict_server(server, model):
    names = ["a.b", "a_b", "web.search", "größe", "grüße", "x" * 100, "x" * 101]
    tools = [ToolSpec(name=name) for name in names]
    server.play([lambda r: calls(*(call(t["function"]["name"]) for t in r["tools"])), "Done"])
    reply = model.complete(HELLO, tools=tools)
    assert [one.name for one in reply.tool_calls] == names
    assert model.complete(answered(reply), tools=tools).content == "Done"


@pytest.mark.parametrize("arguments", ["", '{"n":', "[1]"])
def test_arguments_that_would_break_the_server_are_not_sent_back(server, model, arguments):
    server.play([call_with("a", arguments), "Done"])
    reply = model.complete(HELLO)
    model.complete(answered(reply))
    assert reply.tool_calls[0].arguments == (arguments or "{}")
    assert server.requests[1]["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_roles_alternate_and_text_is_valid_unicode_on_the_wire(server, model):
    reply = Message(role="assistant", tool_calls=[ToolCall(id="1", name="a")])
    server.play(["Done"])
    model.complete([*answered(reply), *HELLO, Message(role="user", content="\udc80")])
    sent = server.requests[0]["messages"]
    assert [one["role"] for one in sent] == ["user", "assistant", "tool", "assistant", "user"]
    assert sent[-1]["content"] == "Hello\n\n\ufffd"


def test_reasoning_content_goes_back_on_a_tool_turn(server, model):
    server.play([calls(call("a"), reasoning="Hm."), "Done"])
    model.complete(answered(model.complete(HELLO)))
    assert server.requests[1]["messages"][1]["reasoning_content"] == "Hm."


def test_reasoning_content_is_supplied_where_a_server_insists(server, model):
    complaint = "The `reasoning_content` in the thinking mode must be passed back to the API."
    server.play([call("a"), fail(400, complaint), "Done"])
    model.complete(answered(model.complete(HELLO)))
    assert server.requests[2]["messages"][1]["reasoning_content"] == ""


def test_reasoning_content_is_left_out_once_a_server_has_refused_it(server, model):
    server.play([calls(call("a"), reasoning="A value is missing.")])
    conversation = answered(model.complete(HELLO))
    fault = {
        "type": "extra_forbidden",
        "loc": ["reasoning_content"],
        "input": "A value is missing.",
    }
    server.play(refusing("reasoning_content", {"detail": [fault]}, 422, "Done"))
    assert [model.complete(conversation).content for _ in range(2)] == ["Done", "Done"]
    assert len(server.requests) == 4


@pytest.mark.parametrize("index", [{}, {"index": 0}, {"index": 1}])
def test_signatures_and_reasoning_details_go_back_whole(server, model, index):
    signature = {"google": {"thought_signature": "c2ln"}}
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "xyz"}
    stream = raw(
        delta(reasoning_details=[text | {"text": "One "}]),
        delta(reasoning_details=[text | {"text": "two", "signature": "s"}, sealed]),
        delta(tool_calls=[{"index": 0, "id": "", "function": {"name": "a", "arguments": "{}"}}]),
        delta("stop", tool_calls=[index | {"extra_content": signature}]),
    )
    server.play([stream, "Done"])
    model.complete(answered(model.complete(HELLO)))
    _, sent, result = server.requests[1]["messages"]
    assert sent["reasoning_details"] == [text | {"text": "One two", "signature": "s"}, sealed]
    [made] = sent["tool_calls"]
    assert made["extra_content"] == signature
    assert made["id"] == result["tool_call_id"] != ""


def test_refused_options_are_renamed_or_dropped_without_spending_retries(server):
    server.play(
        [
            fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
            fail(400, "Unsupported value: 'temperature' does not support 0 with this model."),
            fail(400, "Unknown parameter: 'chat_template_kwargs'."),
            fail(422, "stream_options: Extra inputs are not permitted"),
            "Hi",
        ]
    )
    model = OpenAICompatibleModel(max_tokens=9, temperature=0, reasoning=True, retries=0)
    assert model.complete(HELLO).content == "Hi"
    kept = {"model", "messages", "stream", "max_completion_tokens", "reasoning_effort"}
    assert server.requests[-1].keys() == kept


def test_a_server_that_blames_everything_cannot_keep_the_client_asking(server):
    everything = "max_completion_tokens temperature stream_options reasoning_content missing schema"
    server.play(lambda request: fail(400, everything))
    with pytest.raises(ModelError, match="answered 400"):
        OpenAICompatibleModel(max_tokens=9, temperature=1).complete(HELLO, schema=OPEN)
    assert len(server.requests) == 7


@pytest.mark.parametrize(("setting", "effort"), [("on", "medium"), ("off", "none")])
def test_a_setting_turns_reasoning_on_or_off(server, monkeypatch, setting, effort):
    monkeypatch.setenv("LLM_REASONING", setting)
    server.play(["Hi"])
    OpenAICompatibleModel().complete(HELLO)
    assert server.requests[0]["reasoning_effort"] == effort
    assert server.requests[0]["chat_template_kwargs"] == {"enable_thinking": setting == "on"}


def test_two_hosts_get_fields_of_their_own():
    request = Request(ModelSettings.load(reasoning="off"), HELLO, schema=OPEN)
    routed = request.body(Dialect(host="openrouter.ai"))
    assert routed["provider"] == {"require_parameters": True}
    assert routed["reasoning"] == {"enabled": False}
    assert request.body(Dialect(host="api.deepseek.com"))["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (CLOSED, True),
        (OPEN, False),
        (CLOSED | {"required": []}, False),
        (CLOSED | {"properties": {"n": {"type": "array", "items": OPEN}}}, False),
    ],
)
def test_strict_mode_is_asked_for_only_where_the_schema_allows_it(server, model, schema, strict):
    server.play(['Here:\n```json\n{"n": 1}\n```'])
    assert model.complete(HELLO, schema=schema).content == '{"n": 1}'
    described = server.requests[0]["response_format"]["json_schema"]
    assert (described["strict"], described["schema"]) == (strict, schema)


def test_a_refused_schema_falls_back_to_json_mode_and_stays_there(server, model):
    server.play(refusing("json_schema", "This response_format type is unavailable now"))
    assert [model.complete(HELLO, schema=OPEN).content for _ in range(2)] == ['{"n": 1}'] * 2
    assert formats(server) == ["json_schema", "json_object", "json_object"]
    assert '"n":{"type":"integer"}' in server.requests[1]["messages"][0]["content"]


def test_with_no_json_mode_either_the_schema_is_asked_for_in_words(server, model):
    server.play(refusing("response_format", "response_format is not supported"))
    assert model.complete(HELLO, schema=OPEN).content == '{"n": 1}'
    assert formats(server) == ["json_schema", "json_object", None]


def test_one_bad_schema_does_not_cost_the_next_its_enforcement(server, model):
    server.play(refusing('"required"', "Invalid schema for response_format 'answer'"))
    model.complete(HELLO, schema={"type": "object", "required": ["n"]})
    model.complete(HELLO, schema=OPEN)
    assert formats(server) == ["json_schema", "json_object", "json_schema"]


def test_an_ignored_schema_is_asked_for_again_in_words_and_both_calls_count(server, model):
    server.play(lambda request: "It is one." if "response_format" in request else '{"n": 1}')
    reply = model.complete(HELLO, schema=OPEN)
    assert (reply.content, reply.usage.total_tokens) == ('{"n": 1}', 30)


def test_a_tools_patterns_are_sent_as_words(server, model):
    fields = {"pattern": {"anyOf": [{"pattern": r"\d"}], "default": {"pattern": "kept"}}}
    server.play(["ok"])
    model.complete(HELLO, tools=[ToolSpec(name="find", parameters={"properties": fields})])
    assert server.requests[0]["tools"][0]["function"]["parameters"]["properties"] == {
        "pattern": {"anyOf": [{"description": r"Matches /\d/."}], "default": {"pattern": "kept"}}
    }


@pytest.mark.parametrize(("reasoning", "effort"), [(None, None), (True, "medium")])
def test_reasoning_is_off_only_with_tools_where_a_server_refuses_both(server, reasoning, effort):
    complaint = (
        "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/"
        "completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'."
    )
    server.play(
        lambda r: (
            fail(400, complaint) if "tools" in r and r.get("reasoning_effort") != "none" else "Hi"
        )
    )
    model, tools = OpenAICompatibleModel(reasoning=reasoning, retries=0), [ToolSpec(name="now")]
    assert [model.complete(HELLO, tools=some).content for some in (tools, [], tools)] == ["Hi"] * 3
    sent = [request.get("reasoning_effort") for request in server.requests]
    assert sent == [effort, "none", effort, "none"]


INT, TEXT = {"type": "integer"}, {"type": "string"}


@pytest.mark.parametrize(
    ("array", "changed"),
    [
        ({}, {"items": {}}),
        ({"type": ["array", "null"], "items": True}, {"items": {}}),
        ({"prefixItems": [INT, INT], "maxItems": 2}, {"items": INT}),
        ({"prefixItems": [INT, TEXT], "maxItems": 2}, {"items": {"anyOf": [INT, TEXT]}}),
        ({"prefixItems": [INT], "items": False}, {"items": INT, "maxItems": 1}),
        ({"items": [INT, TEXT]}, {"prefixItems": [INT, TEXT], "items": {}}),
        ({"items": {"type": "array"}}, {"items": {"type": "array", "items": {}}}),
    ],
)
def test_every_array_of_a_tool_is_sent_with_a_schema_for_its_items(server, model, array, changed):
    array = {"type": "array"} | array
    server.play(["ok"])
    model.complete(HELLO, tools=[ToolSpec(name="find", parameters={"properties": {"at": array}})])
    sent = server.requests[0]["tools"][0]["function"]["parameters"]
    assert sent["properties"] == {"at": array | changed}

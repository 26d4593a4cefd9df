"""Replies are read in every form that servers are known to give them."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.llm import Message, ModelError, ToolCall, Usage
from runner.llm.inline_reasoning import ThinkingSplitter
from tests.support.model_server import call, calls, delta, raw, say

HELLO = [Message(role="user", content="Hello")]
RECORDINGS = Path(__file__).with_name("llama_cpp")


def piece(name=None, arguments=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def test_a_stream_reaches_the_listener_in_pieces_and_the_caller_whole(server, model):
    server.play([say("A long enough answer.", reasoning="Let me see.", usage=(7, 3))])
    heard = []
    reply = model.complete(HELLO, on_delta=lambda *delta: heard.append(delta))
    assert (reply.content, reply.reasoning) == ("A long enough answer.", "Let me see.")
    assert reply.usage == Usage(input_tokens=7, output_tokens=3)
    assert [text for kind, text in heard if kind == "reasoning"] == ["Let m", "e see", "."]
    assert "".join(text for kind, text in heard if kind == "text") == reply.content


def test_an_error_of_the_listener_is_not_blamed_on_the_server(server, model):
    server.play(["Hi"])
    with pytest.raises(KeyError):
        model.complete(HELLO, on_delta=lambda kind, text: {}[kind])


TWO_CALLS = {
    "no index": [piece("a", '{"n"', id="x"), piece(None, ":1}"), piece("b", "{}", id="y")],
    "always index 0": [piece("a", '{"n":1}', id="x", index=0), piece("b", "{}", id="y", index=0)],
    "empty ids": [piece("a", '{"n":1}', id=""), piece("b", "{}", id="")],
    "one id for all": [piece("a", '{"n":1}', id="x", index=0), piece("b", "{}", id="x", index=1)],
    "objects": [piece("a", {"n": 1}, id="x", index=0), piece("b", {}, id="y", index=1)],
    "no arguments": [piece("a", '{"n":1}', id="x", index=0), piece("b", "", id="y", index=1)],
    "names repeated": [
        piece("a", '{"n"', index=0),
        piece("a", ":1}", index=0),
        piece("b", index=1),
    ],
    "interleaved": [
        piece("a", '{"n"', id="x", index=0),
        piece("b", "{", id="y", index=1),
        piece(None, ":1}", index=0),
        piece(None, "}", index=1),
    ],
}


@pytest.mark.parametrize("form", TWO_CALLS)
def test_parallel_calls_are_told_apart_however_they_are_marked(server, model, form):
    server.play([raw(*TWO_CALLS[form], delta("stop"))])
    a, b = model.complete(HELLO).tool_calls
    assert (a.name, json.loads(a.arguments), b.name, b.arguments) == ("a", {"n": 1}, "b", "{}")
    assert len({"", a.id, b.id}) == 3


def test_two_calls_of_one_tool_stay_two_without_index_or_id(server, model):
    server.play([raw(piece("a", '{"n":1}'), piece("a", '{"n":2}'), delta("stop"))])
    assert [one.arguments for one in model.complete(HELLO).tool_calls] == ['{"n":1}', '{"n":2}']


def test_an_id_from_earlier_in_the_conversation_is_not_used_again(server, model):
    server.play([raw(piece("a", "{}", id="same"), delta("tool_calls"))] * 2)
    first = model.complete(HELLO)
    second = model.complete([*HELLO, first, Message(role="tool", tool_call_id="same")])
    assert re.fullmatch("[a-z0-9]{9}", second.tool_calls[0].id)


@pytest.mark.parametrize(
    "thought",
    [
        delta(reasoning="Hm."),
        delta(reasoning_content="Hm.", reasoning="Hm."),
        delta(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]),
        delta(content="<think>Hm.</think>\n\n"),
    ],
)
def test_reasoning_is_found_wherever_it_is_put(server, model, thought):
    server.play([raw(thought, delta("stop", content="Yes"))])
    reply = model.complete(HELLO)
    assert (reply.reasoning, reply.content) == ("Hm.", "Yes")


@pytest.mark.parametrize(
    ("text", "answer", "reasoning"),
    [
        ("<thinking>a < b</thinking> Yes", "Yes", "a < b"),
        ("First. <planning>plan</planning>Then.", "First. Then.", "plan"),
        ("<think>one</think><planning>two</planning>Yes <b", "Yes <b", "one\ntwo"),
        ("<think>never ends", "", "never ends"),
        ("opened in the prompt</think>Yes", "Yes", "opened in the prompt"),
        ("The <think> tag is odd.", "The <think> tag is odd.", ""),
        ("Write `<think>x</think>`.", "Write `<think>x</think>`.", ""),
        ('{"tag": "<think>x</think>"}', '{"tag": "<think>x</think>"}', ""),
    ],
)
def test_inline_reasoning_is_split_off_wherever_the_pieces_end(text, answer, reasoning):
    for size in range(1, len(text) + 1):
        splitter = ThinkingSplitter(lambda kind, text: None)
        for start in range(0, len(text), size):
            splitter.feed(text[start : start + size])
        assert splitter.finish() == (answer, reasoning)


def test_inline_reasoning_is_never_streamed_as_text(server, model):
    server.play(["<planning>First this.</planning>Done."])
    heard = {"text": "", "reasoning": ""}
    model.complete(HELLO, on_delta=lambda kind, text: heard.update({kind: heard[kind] + text}))
    assert heard == {"text": "Done.", "reasoning": "First this."}


def test_comments_and_odd_line_ends_do_not_disturb_a_stream(server, model):
    event = json.dumps(delta("stop", content="é\u2028😀"), ensure_ascii=False)
    stream = f": working\r\n\r\nevent: chunk\r\ndata:{event}\r\n\r\n: bye\r\n".encode()
    server.play([raw(*(bytes([byte]) for byte in stream))])
    assert model.complete(HELLO).content == "é\u2028😀"


def test_a_character_may_come_in_two_halves(server, model):
    server.play([raw(delta(content="\ud83d"), delta("stop", content="\ude00"))])
    assert model.complete(HELLO).content == "😀"


def test_a_whole_body_after_blank_lines_is_read_too(server, model):
    body = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
    server.play([raw("\n", "\n", json.dumps(body, indent=2))])
    assert model.complete(HELLO).content == "Hi"


def test_tokens_are_estimated_if_the_server_counts_none(server, model):
    server.play([say("x" * 400, usage=None)])
    usage = model.complete([Message(role="user", content="y" * 4000)]).usage
    assert usage.output_tokens == 100
    assert 1000 < usage.input_tokens < 1100


def test_a_reply_that_hit_the_token_limit_says_so(server, model):
    server.play([say("Once upon a", finish="length"), calls(call("a"))])
    assert [model.complete(HELLO).truncated for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("ending", "truncated"),
    [("model_length", True), ("MAX_TOKENS", True), ("eos", False), ("end_turn", False)],
)
def test_other_providers_words_for_an_ending_are_understood(server, model, ending, truncated):
    server.play([say("Once upon a", finish=ending)])
    assert model.complete(HELLO).truncated == truncated


def test_thinking_that_is_only_in_the_total_counts_as_written(server, model):
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 105}
    server.play([raw(delta("stop", content="Hi") | {"usage": usage})])
    assert model.complete(HELLO).usage == Usage(input_tokens=9, output_tokens=96)


def test_an_answer_to_a_prompt_that_ollama_cut_is_not_taken(server, model):
    counted = {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": 2050}}
    server.play(lambda request: raw(delta("stop", content="Hi") | counted))
    padded = Message(role="user", content=f"word{' ' * 50}" * 1000)
    assert model.complete([padded]).content == "Hi"
    with pytest.raises(ModelError, match=r"read only 2050 tokens.*OLLAMA_CONTEXT_LENGTH") as caught:
        model.complete([Message(role="user", content="word " * 5000)])
    assert caught.value.permanent


def test_a_prompt_that_the_server_seems_to_have_cut_is_logged(server, model, caplog):
    long = [Message(role="user", content="word " * 20_000)]
    server.play([say("Hi", usage=(20_000, 1)), say("Hi", usage=(4096, 1))])
    model.complete(long)
    assert not caplog.text
    model.complete(long)
    assert "read only 4096 tokens" in caplog.text


@given(st.text(st.sampled_from('a\0é😀"\\\n\udc80')))
def test_a_message_is_stored_exactly_in_ascii(text):
    made = ToolCall(id="1", name=text, arguments=text, echo={"x": {"y": text}})
    message = Message(
        role="assistant", content=text, reasoning=text, tool_calls=[made], usage=Usage(), kind=text
    )
    assert message.to_json().isascii()
    assert Message.from_json(message.to_json()) == message


def recorded(number):
    [file] = RECORDINGS.glob(f"{number}-*.txt")
    head, _, body = file.read_text().partition("\n\n")
    return raw(body, status=int(head.split()[1]))


@pytest.mark.parametrize("number", [1, 2])
def test_recorded_tool_calls_of_llama_cpp_are_read(server, model, number):
    server.play([recorded(number)])
    reply = model.complete(HELLO)
    [made] = reply.tool_calls
    assert (made.name, json.loads(made.arguments)) == ("slugify", {"title": "Hello, Agents"})
    assert reply.usage == Usage(input_tokens=195, output_tokens=32)


def test_recorded_structured_output_of_llama_cpp_is_read(server, model):
    server.play([recorded(3)])
    reply = model.complete(HELLO, schema={"type": "object"})
    assert json.loads(reply.content)["steps"][0]["tool"] == "save_draft"


def test_a_recorded_context_overflow_is_not_retried(server, model):
    server.play([recorded(4)])
    with pytest.raises(ModelError, match=r"5031 tokens.*larger context") as caught:
        model.complete(HELLO)
    assert caught.value.permanent
    assert len(server.requests) == 1

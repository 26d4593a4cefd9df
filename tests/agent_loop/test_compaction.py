"""A transcript that outgrows the model's context is summarized, and the loop goes on."""

import json
import re

import pytest

from runner import ModelError, SessionMemoryStore, run_agent
from runner.agent_loop import AgentError
from runner.agent_loop.transcript import SUMMARY
from tests.support import told
from tests.support.model_server import call, calls, fail
from tests.support.small_context import TASK, SmallContext


@pytest.fixture
def pages():
    read = []

    def page(n: int, size: int = 1000) -> str:
        read.append(n)
        return f"<page {n}> " + "word " * (size // 5)

    page.read = read
    return page


def summaries(messages):
    return [one for one in messages if one.kind == SUMMARY]


def test_a_long_job_ends_with_each_call_made_once_and_every_message_kept(server, model, pages):
    server.play(script := SmallContext(pages=20, size=6000))
    result = run_agent(model, [pages], "Be brief.", TASK)
    assert (result.text, result.turns, pages.read) == ("read 20", 21, [*range(1, 21)])
    assert len(summaries(result.messages)) >= 4
    assert sum(one.role == "tool" for one in result.messages) == 20
    assert result.usage.input_tokens == 10 * (21 + len(summaries(result.messages)))
    assert all(TASK in told(request) for request in script.accepted)
    assert server.requests[-1]["messages"][-1]["content"].startswith("<page 20>")


def test_a_resumed_session_starts_from_its_summary(server, model, pages):
    script, memory = SmallContext(pages=8, size=6000), SessionMemoryStore()
    server.play(lambda r: fail(401) if summaries(memory.load("default")) else script(r))
    with pytest.raises(ModelError, match="401"):
        run_agent(model, [pages], prompt=TASK, memory=memory)
    server.play(script)
    refusals = script.refusals
    with pytest.raises(AgentError):
        run_agent(model, [pages], memory=memory, max_turns=len(pages.read) + 1)
    assert script.refusals == refusals
    assert run_agent(model, [pages], memory=memory).text == "read 8"
    assert pages.read == [*range(1, 9)]


def test_one_turn_that_is_far_too_large_is_summarized_from_the_ends_of_its_results(
    server, model, pages
):
    script = SmallContext(pages=10, size=6000)
    at_once = calls(*(call("page", n=n, size=15_000) for n in range(1, 11)))
    server.play(lambda request: script(request) if server.requests[1:] else at_once)
    assert run_agent(model, [pages], prompt=TASK).text == "read 10"
    assert sorted(pages.read) == [*range(1, 11)]


def test_a_new_prompt_stays_word_for_word_beside_the_first(server, model, pages):
    memory = SessionMemoryStore()
    server.play(SmallContext(pages=3, size=6000))
    run_agent(model, [pages], prompt=TASK, memory=memory)
    server.play(SmallContext(pages=20, size=6000))
    run_agent(model, [pages], prompt="Now read on to page 20.", memory=memory)
    opening = server.requests[-1]["messages"][0]["content"]
    assert re.match(f"{TASK}\n\nNow read on to page 20.\n\n", opening)


@pytest.mark.parametrize("size", [100, 1200])
def test_a_context_with_no_room_for_the_task_fails_for_good(server, model, pages, size):
    server.play(SmallContext(pages=5, size=size))
    with pytest.raises(ModelError, match="larger context") as caught:
        run_agent(model, [pages], prompt=TASK + " Take care." * 90)
    assert caught.value.permanent
    assert len(server.requests) < 10


def test_summaries_count_towards_the_limit_on_tokens(server, model, pages):
    server.play(script := SmallContext(pages=20, size=6000))
    with pytest.raises(AgentError, match="it used 150"):
        run_agent(model, [pages], prompt=TASK, max_tokens=150)
    assert len(script.accepted) == 10 > len(pages.read)


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 8192 tokens.",
        "the request exceeds the available context size",
        "prompt is too long: 210000 tokens > 200000 maximum",
        "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
    ],
)
def test_each_servers_way_of_refusing_leads_to_a_summary(server, model, pages, words):
    server.play([call("page", n=1), fail(400, words), "My notes.", "Done."])
    assert run_agent(model, [pages], prompt=TASK).text == "Done."
    assert "My notes." in json.dumps(server.requests[-1])

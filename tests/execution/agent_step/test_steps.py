"""Agent steps on real workers, with a scripted model."""

import os
import re
import shutil
import signal
import threading

import pytest

from runner import InputError
from tests.support import flow, last_told, offered, statuses, step, told, until
from tests.support.model_server import API_KEY, call, calls, cut, fail, say, stall
from tests.support.site import ROOT

SAMPLE = ROOT / "tests/support/posts/agent-steps.json"
NOW = {"limit": 1, "delay": 0}


def agent(id="think", content="Think it over.", **fields):
    return {"id": id, "content": content, **fields}


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


@pytest.mark.slow
def test_the_sample_workflow_replays_unchanged_with_one_save(site, model):
    shutil.copy(ROOT / "runner/cli/starter/tools.py", "tools.py")

    def follow_the_instructions(request):
        prompt = request["messages"][1]["content"]
        own = re.search(r'Do only step "(.*)"', prompt)[1]
        title, body = re.search(r"Title: (.*)\n\nBody: (.*)", prompt).groups()
        slug = re.search(r"- step-2: (.*)|$", prompt)[1]
        work = {
            "step-1": call("word_count", text=body),
            "step-2": call("slugify", title=title),
            "step-3": call("save_draft", slug=slug, body=body),
        }
        begin, end = (call("todo_update", id=own, status=s) for s in ("in_progress", "done"))
        done = results(request)
        return [begin, work[own], end][len(done)] if len(done) < 3 else say(done[1])

    model.play(follow_the_instructions)
    site.cli("workflow", "add", SAMPLE)
    run = site.json("run", "file-post", "--input", "Title: My Post\n\nBody: One two three.")
    assert [one["output"] for one in run["steps"]] == ["3", "my-post", "drafts/my-post.md"]
    assert (site.folder / "drafts/my-post.md").read_text() == "One two three."
    assert (run["modelCalls"], run["inputTokens"], run["outputTokens"]) == (12, 120, 60)
    assert [one["modelCalls"] for one in run["steps"]] == [4, 4, 4]
    started = [
        e.data["tool"] for e in site.client.get(run["id"]).events() if e.type == "tool_start"
    ]
    assert started.count("save_draft") == 1


def test_the_model_is_shown_steps_of_every_kind_that_have_no_content(site, model):
    model.play(["Fine."])
    others = {"id": "pause", "sleep": 0.01}, {"id": "n", "value": 1}, step("call", "echo")
    assert site.start(flow(*others, agent())).wait(60).output == "Fine."
    prompt = model.requests[0]["messages"][1]["content"]
    assert all(title in prompt for title in ("sleep", "value", "echo"))


@pytest.mark.slow
def test_a_kill_between_two_calls_and_one_in_mid_stream_repeat_nothing_recorded(site, model):
    never = threading.Event()
    both = calls(call("echo", value="quick"), call("gate", name="g"))
    model.play([both, stall(say("the whole answer"), never), say("the whole answer")])
    worker = site.worker()
    run = site.start(flow(agent(), toolNames=["echo", "gate"]))
    site.began("think", 2)
    until(lambda: [message for message in run.transcript("think") if message.role == "tool"])
    os.kill(worker.state.pid, signal.SIGKILL)

    second = site.began("think", 3)
    assert len(model.requests) == 1
    site.open("g")
    assert model.stalled.wait(60)
    os.kill(second["pid"], signal.SIGKILL)

    state = run.wait(60)
    assert (state.output, state.steps[0].crashes, state.model_calls) == ("the whole answer", 2, 2)
    assert len(model.requests) == 3 and model.requests[1] == model.requests[2]
    assert results(model.requests[2]) == ["quick", "2"]
    keys = [entry["key"] for entry in site.ledger()]
    assert len(keys) == 3 and len(set(keys)) == 2, "only the unfinished call repeats, with its key"


@pytest.mark.slow
def test_the_model_is_briefed_and_may_touch_only_its_own_step(site, model):
    model.play(
        [
            calls(
                call("write_scratchpad", content="remember 42"),
                call("todo_append", id="one.a", content="A part."),
                call("todo_update", id="one.a", status="done"),
                call("todo_update", id="one", status="done"),
                call("todo_update", id="two", status="done"),
                call("todo_append", id="three", content="More."),
                call("add_one", n=1),
            ),
            call("todo_list", includeCompleted=True),
            "first result",
            "second result",
        ]
    )
    steps = [step("big", "echo", {"value": "x" * 50_000}), agent("one"), agent("two", toolNames=[])]
    workflow = flow(*steps, goal="The goal.", instructions="Be kind.", toolNames=["echo"])
    run = site.start(workflow, {"colour": "blue"})
    heard = []
    state = run.wait(60, on_event=heard.append)

    first, second, third, fourth = model.requests
    assert "echo" in offered(first) - offered(fourth) and "add_one" not in offered(first)
    for words in ("Be kind.", "The goal.", '"colour": "blue"', "- big: xxx", 'only step "one"'):
        assert words in told(first)
    assert len(told(first)) < 10_000
    *_, other_step, new_step, other_tool = results(second)
    assert "not your step" in other_step and "only subtasks" in new_step and "no tool" in other_tool
    assert re.search(r"big.*one.*one\.a.*two", last_told(third), re.DOTALL)
    assert "remember 42" in told(fourth) and "- one: first result" in told(fourth)

    assert [one.output for one in state.steps[1:]] == ["first result", "second result"]
    assert [(sub.id, sub.status) for sub in state.steps[1].subtasks] == [("one.a", "done")]
    assert (state.scratchpad, site.calls()) == ("remember 42", ["big"])
    [added] = [event for event in heard if event.type == "subtasks_added"]
    assert added.data["parent"] == "one"
    assert [(todo.id, todo.status) for todo in added.todos] == [
        *(("big", "done"), ("one", "in_progress"), ("one.a", "pending"), ("two", "pending"))
    ]


@pytest.mark.slow
def test_a_model_that_wanders_loops_overspends_or_returns_junk_is_stopped(site, model):
    site.worker()
    wander = iter(range(100))
    for fields, script, reason, requests in [
        ({"maxTurns": 3}, lambda _: call("echo", value=next(wander)), "max_turns", 3),
        ({"maxTokens": 20}, lambda _: call("echo", value=next(wander)), "max_tokens", 2),
        ({}, lambda _: call("echo", value="again"), "repeating", 4),
        ({"outputSchema": {"type": "integer"}}, lambda _: f"junk {next(wander)}x", "bad_output", 3),
        ({}, [call("fail_step", reason="no such file")], "declared", 1),
        ({}, [call("todo_update", id="think", status="failed"), "no such file"], "declared", 2),
    ]:
        model.requests.clear()
        model.play(script)
        run = site.start(flow(agent(**fields), step("next", "echo"), toolNames=["echo"]))
        state = run.wait(60)
        assert statuses(state) == {"think": "failed", "next": "pending"}
        assert (state.steps[0].reason, len(model.requests)) == (reason, requests)

        model.play(["7"])
        assert run.retry().wait(60).status == "done"
        assert state.steps[0].error in last_told(model.requests[-1])


@pytest.mark.slow
def test_an_early_claim_of_success_is_caught_and_the_reason_fed_back(site, model):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    checks = {"outputSchema": schema, "doneWhen": "{{ output.n > least }}", "judge": "It is even."}
    model.play(
        [
            say({"n": "many"}),
            say({"n": 1}),
            say({"n": 7}),
            say({"reason": "seven is odd", "met": False}),
            say({"n": 8}),
            say({"reason": "eight is even", "met": True}),
        ]
    )
    think = agent(**checks, retry={"delay": 0})
    state = site.start(flow(step("least", "echo", {"value": 5}), think)).wait(60)
    assert (state.output, state.steps[1].retries, state.model_calls) == ({"n": 8}, 2, 6)
    assert "whole number" in last_told(model.requests[1]) or "integer" in last_told(
        model.requests[1]
    )
    assert "output.n > least" in last_told(model.requests[2])
    assert "It is even." in told(model.requests[3]) and not offered(model.requests[3])
    assert "seven is odd" in last_told(model.requests[4])


@pytest.mark.slow
def test_a_typed_step_that_asks_for_no_tools_has_its_schema_enforced_by_the_server(site, model):
    model.play([say([1]), say([2])])
    typed = {"outputSchema": {"type": "array"}}
    assert site.start(flow(agent("a", **typed), agent("b", toolNames=[], **typed))).wait(
        60
    ).output == [2]
    assert [("tools" in one, "response_format" in one) for one in model.requests] == [
        *((True, False), (False, True))
    ]


def test_a_tool_step_is_held_to_its_condition_and_its_judge(site, model):
    site.open("g")
    model.play([say({"reason": "too low", "met": False}), say({"reason": "", "met": True})])
    checks = {"doneWhen": "{{ output > 1 }}", "judge": "It is high.", "retry": {"delay": 0}}
    [state] = site.start(flow(step("count", "gate", {"name": "g"}, **checks))).wait(60).steps
    assert (state.output, state.model_calls) == (3, 2)
    assert "is false for the output 1" in state.attempts[0].error
    assert "too low" in state.attempts[1].error


@pytest.mark.slow
def test_a_failing_server_costs_a_retry_but_no_work_and_the_key_is_shown_nowhere(site, model):
    os.environ["LLM_RETRIES"] = "0"
    site.set(archive_after=0)
    worker = site.worker()
    leak = f"bad key {API_KEY}"
    model.play(
        [call("echo", value=1), fail(503, leak), cut(say("half an answer")), fail(401, leak)]
    )
    run = site.start(flow(agent(retry={"delay": 0}), toolNames=["echo"]))
    [failed] = run.wait(60).steps
    assert (failed.reason, failed.retries) == ("permanent", 2) and "LLM_API_KEY" in failed.error
    until(lambda: not site.stores.todos.header(run.id), "the archive")

    model.play(["done"])
    assert run.retry().wait(60).output == "done"
    assert site.calls() == ["think"] and results(model.requests[-1]) == ["1"]
    model.play([calls(call("tell_the_key"), call("tell_the_key", by_raising=True)), "done"])
    site.start(flow(step("k", "tell_the_key"), agent(), toolNames=["tell_the_key"])).wait(60)
    assert results(model.requests[-1]) == ["key: ***", "Error: ValueError: key: ***"]
    assert model.headers[-1]["Authorization"] == f"Bearer {API_KEY}"
    files = [file for file in site.folder.rglob("*") if file.is_file()]
    assert worker.log in files and any(file.suffix == ".aof" for file in files)
    assert [file for file in files if API_KEY.encode() in file.read_bytes()] == []


@pytest.mark.slow
def test_an_at_most_once_call_of_an_agent_is_not_repeated_unless_asked(site, model):
    worker = site.worker()
    pay = call("gate_once", name="g")
    model.play([pay])
    run = site.start(flow(step("first", "echo"), agent(), toolNames=["gate_once", "raises_once"]))
    site.began("think")
    os.kill(worker.state.pid, signal.SIGKILL)
    assert run.wait(60).steps[1].reason == "at_most_once"
    site.open("g")

    model.play([pay, "gave up"])
    assert run.retry(from_step="first").wait(60).status == "done"
    assert "may not be repeated" in last_told(model.requests[-1])
    assert site.calls(step="think") == ["think"]

    model.play([pay, "paid"])
    assert run.retry(from_step="think").wait(60).output == "paid"
    assert site.calls(step="think") == ["think"] * 2


@pytest.mark.slow
def test_an_at_most_once_call_is_the_same_however_it_is_spelled(site, model):
    spellings = [{"n": 7}, {"n": "7"}, {"n": 7.0}, {"n": 7, "seconds": 0}, {"n": 8}]
    model.play([calls(*(call("add_once", **args) for args in spellings)), "done"])
    site.start(flow(agent(), toolNames=["add_once"])).wait(60)
    assert len(site.ledger()) == 2


@pytest.mark.slow
def test_subtasks_and_an_unreadable_answer_carry_over_to_a_new_version(site, model):
    checks = {"outputSchema": {"type": "object"}, "doneWhen": "{{ output.n > 0 }}"}
    model.play([call("todo_append", id="think.a", content="A part."), say({"x": 1})])
    run = site.start(flow(agent(**checks, retry=0)))
    assert "cannot be checked" in run.wait(60).error
    site.client.add(flow(agent(**checks, retry=1)))
    model.play([call("todo_update", id="think.a", status="done"), say({"n": 1})])
    assert "think.a: done" in site.cli("retry", run.id, "--version", 2).stdout
    heard = []
    assert run.wait(60, on_event=heard.append).output == {"n": 1}
    assert [todo.status for todo in heard[-1].todos] == ["done", "done"]


@pytest.mark.slow
def test_retry_after_and_isolation_hold_for_an_agents_tools(site, model):
    both = calls(call("raises_once", kind="later"), call("isolated_flaky", failures=0))
    model.play([both, "done"])
    [state] = site.start(flow(agent(), toolNames=["raises_once", "isolated_flaky"])).wait(60).steps
    assert (state.retries, state.model_calls, state.attempts[0].log) == (0, 2, ["try 1"])
    assert results(model.requests[1]) == ["now", "worked"]
    assert len({entry["pid"] for entry in site.ledger()}) == 2


@pytest.mark.slow
def test_a_cancel_or_a_timeout_hangs_up_on_the_model(site, model):
    site.worker()
    model.play(lambda _: stall(say("never finished"), threading.Event()))
    run = site.start(flow(agent()))
    assert model.stalled.wait(60)
    run.cancel()
    assert model.hung_up.wait(60)
    assert [message.role for message in run.transcript("think")] == ["user"]

    model.hung_up.clear()
    assert "timed out" in site.start(flow(agent(timeout=1, retry=0))).wait(60).error
    assert model.hung_up.wait(60)


def test_retry_on_a_new_version_reruns_an_agent_step_that_saw_a_changed_result(site, model):
    def version(value):
        early, late = agent("early", needs=[]), agent("late", needs=["b"])
        return flow(step("a", "echo", {"value": value}), step("b", "echo"), early, late)

    model.play(lambda request: "saw two" if "- a: 2" in told(request) else "did not")
    run = site.start(version(1))
    run.wait(60)
    site.client.add(version(2))
    state = run.retry(version=2).wait(60)
    assert [len(one.attempts) for one in state.steps] == [2, 1, 1, 2]
    assert state.output == "saw two"


@pytest.mark.slow
def test_with_no_model_a_start_is_refused_unless_a_live_worker_has_one(site):
    from tests.support.model_server import ScriptedModel

    file = site.write("job.json", flow(agent()))
    assert "set LLM_BASE_URL and LLM_MODEL" in site.cli("run", file, status=2).stderr
    site.client.add(flow(step("a", "echo", judge="It is good."), name="judged"))
    with pytest.raises(InputError, match='step "a" of judged needs a model'):
        site.client.start("judged")
    assert site.client.runs() == [] and len(site.client.workflows()) == 1
    assert {check.name: check.status for check in site.client.doctor()}["model"] == "failed"

    with ScriptedModel(["hello"]) as server:
        assert site.worker(env=server.env).state.model == "scripted"
        assert site.client.start(file).wait(60).output == "hello"
        os.environ.update(server.env)
        assert {check.status for check in site.client.doctor()} == {"ok"}
    assert site.client.doctor()[-1].status == "failed"

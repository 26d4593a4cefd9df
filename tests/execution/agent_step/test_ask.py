"""One-off tasks and conversations."""

import os
import pty
import signal
import subprocess
import threading

import pytest

from runner import ConflictError, InputError
from tests.support import last_told, offered, told, until
from tests.support.model_server import call, calls, say, stall

pytestmark = pytest.mark.slow
TRIVIAL = say({"todos": []})


def plan(*todos):
    return say({"todos": [todo if isinstance(todo, dict) else {"content": todo} for todo in todos]})


def finish(id):
    return call("todo_update", id=id, status="done")


def verdict(met, reason=""):
    return say({"reason": reason, "met": met})


def test_direct_answers_at_once_and_plan_skips_the_plan_of_a_trivial_task(site, model):
    site.worker()
    model.play([call("add_one", n=1), "two"])
    asked = site.cli("ask", "What is {{ 1 }} + 1?", "--mode", "direct", "--system", "Be terse.")
    assert asked.stdout == "two\n" and "answer: calls add_one" in asked.stderr
    assert told(model.requests[0]) == "Be terse.\nWhat is {{ 1 }} + 1?"
    assert not any("todo" in name for name in offered(model.requests[0]))

    model.play([TRIVIAL, "hello"])
    run = site.client.ask("Say hello.")
    state = run.wait(60)
    assert (state.output, state.steps[0].subtasks, state.model_calls) == ("hello", [], 2)
    assert [e.data["planned"] for e in run.events() if e.type == "plan_decision"] == [False]


def test_a_planned_task_cannot_finish_while_a_todo_is_open_or_unmet(site, model):
    gate = threading.Event()
    model.play(
        [
            plan("Fetch.", {"content": "Add.", "doneWhen": "add_one was called"}),
            stall(say("All done!", reasoning="Let me see."), gate, after=0),
            calls(finish("1"), finish("2"), call("todo_update", id="2", doneWhen=" ")),
            "All done now!",
            verdict(False, "there is no such call"),
            calls(
                call("todo_update", id="2", status="in_progress"), call("add_one", n=1), finish("2")
            ),
            "It is 2.",
            verdict(True),
        ]
    )
    heard = []

    def listen(event):
        heard.append(event)
        gate.set()

    state = site.client.ask("Fetch and add.").wait(60, on_event=listen)
    assert (state.output, state.model_calls) == ("It is 2.", 8)
    assert [(s.id, s.status, s.retries) for s in state.steps[0].subtasks] == [
        *(("answer.1", "done", 0), ("answer.2", "done", 1))
    ]
    assert "still open: 1, 2" in last_told(model.requests[2])
    assert "there is no such call" in last_told(model.requests[5])
    assert 'add_one({"n": 1}) gave 2' in told(model.requests[7])
    assert all("Todos:" in last_told(model.requests[n]) for n in (1, 2, 3, 5, 6))

    types = [event.type for event in heard]
    assert set(types) == {
        *("plan_created", "plan_decision", "run_started", "todos_added", "subtasks_added"),
        *("todo_updated", "progress", "todos_completed", "tool_start", "tool_end"),
        *("run_completed", "text_delta", "reasoning_delta"),
    }
    assert (
        types.index("subtasks_added") < types.index("reasoning_delta") < types.index("tool_start")
    )
    text = "".join(event.data["text"] for event in heard if event.type == "text_delta")
    assert text == "All done!All done now!It is 2."
    half = next(event for event in heard if event.type == "progress")
    assert half.data["percentage"] == 50
    assert [todo.status for todo in half.todos] == ["in_progress", "done", "pending"]
    assert heard[-1].data["metrics"]["modelCalls"] == 8


def test_a_plan_is_bounded_and_may_be_cleared(site, model):
    extra = call("todo_append", id="x", content="More.")
    model.play([plan("a", "b", "c"), plan("a", "b"), extra, call("todo_clear"), "never mind"])
    heard = []
    run = site.client.ask("Go.", max_steps=2, planning_prompt="Plan well.", progress=False)
    assert run.wait(60, on_event=heard.append).steps[0].subtasks == []
    assert "Plan well." in told(model.requests[0]) and "may hold 2" in told(model.requests[3])
    [cleared] = [event for event in heard if event.type == "todos_cleared"]
    assert [todo.id for todo in cleared.todos] == ["answer"]


def test_plan_direct_works_in_one_pass_with_the_plan_as_advice(site, model):
    model.play([plan("Open both."), calls(call("gate", name="a"), call("gate", name="b")), "open"])
    site.worker()
    run = site.client.ask("Open the gates.", "plan-direct", allow_tools=["gate"])
    site.began("answer", 2)
    site.open("a")
    site.open("b")
    assert run.wait(60).output == "open"
    assert "1. Open both." in told(model.requests[1])
    assert offered(model.requests[1]) == {"gate", "fail_step"}


def test_a_plan_waits_for_approval_through_a_restart_and_holds_no_slot(site, model):
    model.play([plan("Delete it."), "at once", plan("Delete more.")])
    worker = site.worker("--concurrency", 1)
    run = site.client.ask("Clean up.", require_approval=True)
    until(lambda: run.state().status == "waiting")
    assert (run.state().steps[0].status, run.state().steps[0].reason) == ("in_progress", "waiting")
    assert site.client.ask("Meanwhile.", "direct").wait(60).output == "at once"
    refused = site.client.ask("Clean more.", require_approval=True)
    until(lambda: len(site.client.approvals()) == 2)
    worker.kill()
    os.kill(site.embedded_server(), signal.SIGKILL)

    first, second = site.json("approvals")
    assert (first["run"], second["run"]) == (run.id, refused.id) and "Delete it." in first[
        "question"
    ]
    assert refused.decide("answer", False, "too risky").state().status == "cancelled"
    with pytest.raises(ConflictError, match="not waiting"):
        refused.decide("answer", True)
    site.cli("decide", run.id, "answer", "--approve", "--note", "keep the logs")
    model.play([finish("1"), "deleted"])
    site.worker()
    state = run.wait(60)
    assert (state.output, state.model_calls, state.steps[0].retries) == ("deleted", 3, 0)
    assert "keep the logs" in told(model.requests[-1])

    refused.retry()
    until(lambda: refused.state().status == "waiting", "the question to be put again")
    assert len(model.requests) == 5


def test_on_a_terminal_ask_puts_the_question_itself(site, model):
    model.play([plan("Do it."), finish("1"), "did it"])
    ours, theirs = pty.openpty()
    child = site.spawn("briefrun", "ask", "Go.", "--require-approval", stdin=theirs, stderr=theirs)
    screen = b""
    while b"Approve? [y/n]" not in screen:
        screen += os.read(ours, 4096)
    os.write(ours, b"y\n")
    os.set_blocking(theirs, False)
    assert child.communicate(timeout=60)[0] == "did it\n" and b"1. Do it." in screen
    os.close(ours)
    os.close(theirs)


def delegating(request):
    task, said = request["messages"][-1]["content"], told(request)
    if "response_format" in request:
        return plan("Gather.")
    if task.startswith("Part"):
        return call("fail_step", reason="no data") if "bad" in task else call("gate", name="g")
    if "Part" in said and "delegate" not in offered(request):
        return f"result of {request['messages'][0]['content']}"
    if request["messages"][-1]["role"] == "user":
        return calls(*(call("delegate", task=f"Part {n}") for n in ("a", "b", "bad")), finish("1"))
    return " | ".join(m["content"] for m in request["messages"][-4:-1])


def test_delegated_subtasks_finish_on_one_slot_and_their_results_come_back_in_order(site, model):
    model.play(delegating)
    site.set(archive_after=0)
    site.worker("--concurrency", 1)
    run = site.client.ask("Gather the parts.")
    site.began("answer")
    assert (run.state().status, run.state().steps[0].reason) == ("waiting", "waiting")
    site.open("g")
    state = run.wait(60)
    a, b, bad = state.output.split(" | ")
    assert (a, b) == ("result of Part a", "result of Part b") and "no data" in bad
    assert state.model_calls == len(model.requests) == 8
    assert [child.parent for child in site.client.runs()].count(run.id) == 3
    until(lambda: all("worker" in key for key in site.stray_keys()), "the runs to leave Redis")


def test_a_cancel_reaches_the_delegated_runs_and_a_retry_goes_on(site, model):
    model.play(delegating)
    site.worker()
    run = site.client.ask("Gather the parts.")
    site.began("answer", 2)
    until(lambda: site.client.runs(status="failed"))
    run.cancel()
    assert sorted(one.status for one in site.client.runs()) == [*["cancelled"] * 3, "failed"]
    site.open("g")
    state = run.retry().wait(60)
    assert state.output.startswith("result of Part a | result of Part b")
    assert state.model_calls == len(model.requests) == 8 and len(site.client.runs()) == 4


def test_delegating_is_no_way_to_repeat_an_at_most_once_call(site, model):
    hand_over = call("delegate", task="Pay.")
    model.play([plan("Pay."), hand_over, call("gate_once", name="g")])
    worker = site.worker()
    run = site.client.ask("Pay once.")
    site.began("answer")
    os.kill(worker.state.pid, signal.SIGKILL)
    assert run.wait(60).steps[0].reason == "at_most_once"

    site.open("g")
    pay = call("gate_once", name="g")
    model.play([plan("Pay."), pay, hand_over, pay, "refused", finish("1"), "paid"])
    heard = []
    assert run.retry(from_step="answer").wait(60, on_event=heard.append).output == "paid"
    assert len(site.ledger()) == 2 and "may not be repeated" in last_told(model.requests[-3])
    assert [len(e.todos) for e in heard if e.type == "todos_cleared"] == [1]


def test_a_planner_that_returns_junk_is_named_and_can_be_read(site, model):
    model.play(["First", "I would", "think."])
    run = site.client.ask("Go.")
    assert "no plan could be made" in run.wait(60).error
    assert "I would" in site.cli("transcript", run.id, "answer").stdout


def test_tools_are_chosen_by_name_or_category_and_options_are_saved_as_a_mode(site, model):
    site.write(
        "tools.py",
        "from runner import tool\n"
        "@tool(category='files')\ndef read(): ...\n"
        "@tool(category='files')\ndef erase(): ...\n"
        "@tool\ndef count(): ...\n",
    )
    site.worker()
    model.play(lambda _: "ok")
    options = "--mode direct --allow-tools files,count --block-tools erase --no-progress"
    site.cli("ask", "--save-mode", "safe", *options.split())
    asked = site.cli("ask", "Look.", "--mode", "safe")
    assert (asked.stdout, asked.stderr) == ("ok\n", "")
    site.client.ask("Look.", "safe", block_tools=["files"]).wait(60)
    site.client.ask("Look.", "safe", no_tools=True).wait(60)
    assert [offered(request) - {"fail_step"} for request in model.requests] == [
        *({"read", "count"}, {"count"}, set())
    ]
    assert site.json("modes")[-1]["blockTools"] == ["erase"]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["  "], {}, "the task is empty"),
        (["Go.", "plna"], {}, 'Did you mean "plan"'),
        (["Go."], {"block_tools": ["ecoh"]}, 'Did you mean "echo"'),
        (["Go."], {"max_step": 3}, "max_step"),
        (["Go."], {"max_turns": 0}, "at least 1"),
        (["Go.", "direct"], {"require_approval": True}, "none to approve"),
    ],
)
def test_a_bad_task_or_option_starts_nothing(site, model, arguments, options, message):
    with pytest.raises(InputError, match=message):
        site.client.ask(*arguments, **options)
    assert site.client.workflows() == []


def test_a_conversation_and_its_plan_outlive_the_command_even_in_mid_answer(site, model):
    def chat(lines):
        child = site.spawn("briefrun", "chat", "trip", stdin=subprocess.PIPE)
        child.stdin.write(lines)
        child.stdin.flush()
        return child

    site.worker()
    gate = threading.Event()
    notes = call("write_scratchpad", content="window seat")
    model.play([plan("Book."), calls(finish("1"), notes), stall(say("Booked for Oslo."), gate)])
    first = chat("Book my trip.\n")
    assert model.stalled.wait(60)
    with pytest.raises(ConflictError, match="still on run"):
        site.client.chat("trip").send("And?")
    first.kill()

    model.play([TRIVIAL, "To Oslo."])
    gate.set()
    out, _ = chat("Where to?\n/plan\n").communicate(timeout=60)
    assert "To Oslo.\n" in out and "Book." in out and "1 done" in out
    assert told(model.requests[-1]) == "Book my trip.\nBooked for Oslo.\nWhere to?"
    assert site.client.get(site.client.runs()[0].id).state().scratchpad == "window seat"
    assert site.client.runs()[0].model_calls == 2

    conversation = site.client.chat("trip")
    assert len(conversation.messages()) == 4 and site.client.chat("other").messages() == []
    model.play([plan("Delete all.")])
    risky = site.client.chat("trip", require_approval=True).send("Tidy up.")
    until(site.client.approvals)
    risky.decide("answer", False)
    assert [item.content for item in conversation.plan()] == ["Book."]
    model.play(lambda _: stall(TRIVIAL, threading.Event()))
    conversation.send("How many?").skip("answer", 42)
    assert [said["content"] for said in conversation.messages()[5::2]] == ["(no answer)", "42"]
    conversation.clear()
    assert (conversation.messages(), conversation.plan()) == ([], [])

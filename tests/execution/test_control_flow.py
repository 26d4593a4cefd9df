"""`forEach`, approvals and secrets, on real workers.

Starting a worker is most of a test's time, so each test takes one through several cases.
"""

import getpass
import io
import json
import os
import re

import pytest
from rich.console import Console

from runner import ConflictError, NotFoundError
from runner.cli import run_status
from runner.cli.checklist import Checklist
from tests.support import flow, statuses, step, told, until
from tests.support.model_server import ScriptedModel, call

SECRET = 's3cr3t/"é"-' + "0123456789" * 8


def each(tool, args, id="s", **fields):
    return step(id, tool, args, **{"forEach": "{{ input }}", **fields})


def echo(id, value=None, **fields):
    return step(id, "echo", {"value": value}, **fields)


def approval(question="Go?", **fields):
    return {"id": "ok", "approval": question, **fields}


def asked(run):
    return until(lambda: next((s for s in run.state().steps if s.question), None), "the question")


def followed(run):
    """The plain lines, and the live checklist as it is left."""
    checklist, screen = Checklist(), io.StringIO()
    lines = [line for event in run.events() if (line := checklist.update(event))]
    Console(file=screen, width=120, height=200).print(checklist)
    return lines, screen.getvalue().splitlines()


@pytest.fixture
def site(shared_site):
    return shared_site


@pytest.mark.slow
def test_items_run_in_their_own_right_and_their_results_come_in_order(site):
    site.set(max_items=120, archive_after=0)
    site.worker()
    copy = flow(each("echo", {"value": "{{ item }}"}))
    odd = ["{{ 1 }}", "a\0\n\ud800é", 10**30, [], {}, None]
    assert site.start(copy, odd).wait(60).output == odd
    assert site.start(copy, []).wait(60).output == []
    for input, words in [({"a": 1}, "must give a list, not an object"), ([0] * 121, "MAX_ITEMS")]:
        [failed] = site.start(copy, input).wait(60).steps
        assert (failed.reason, failed.retries) == ("permanent", 0) and words in failed.error
    assert site.start(flow(each("echo", {}, when=False)), 5).wait(60).steps[0].reason == "skipped"

    shared = each("take_last", {"values": "{{ first }}"}, doneWhen="{{ output == item }}", retry=0)
    assert site.start(flow(echo("first", [1, 2]), shared), [2, 2, 2]).wait(60).output == [2, 2, 2]

    flaky = each("flaky", {"failures": "{{ item }}"}, retry={"limit": 1, "delay": 0})
    run = site.start(flow(flaky, echo("after", "{{ s | length }}")), [0, 1, 3, 0])
    state = run.wait(60)
    assert state.error == 'step "s": 1 of 4 items failed; "s.2": ConnectionError: failure 2'
    assert [item.retries for item in state.steps[0].subtasks] == [0, 1, 1, 0]
    until(lambda: not site.stores.todos.header(run.id), "the archive")
    heard = []
    assert run.retry().wait(60, on_event=heard.append).output == 4
    assert [(todo.id, todo.status) for todo in heard[-1].todos] == [
        (id, "done") for id in ("s", "s.0", "s.1", "s.2", "s.3", "after")
    ]
    assert sorted(site.calls(run=run.id)) == ["after", "s.0", "s.1", "s.1", *["s.2"] * 4, "s.3"]
    assert len({entry["key"] for entry in site.ledger(run=run.id)}) == 5

    run.retry(from_step="s.0").wait(60)
    assert site.calls(run=run.id)[9:] == ["s.0", "after"]
    run.retry(from_step="s").wait(60)
    assert sorted(site.calls(run=run.id)[11:]) == ["after", "s.0", "s.1", "s.2", "s.3"]
    assert len({entry["key"] for entry in site.ledger(run=run.id)}) == 12
    assert followed(run)[0][-1].startswith("[100%] after: done")

    site.open("good")
    once = site.start(flow(each("fails_once_until", {"name": "{{ item }}"})), ["good", "x", "y"])
    once.wait(60)
    site.open("x")
    refusal = once.retry().wait(60).error
    assert f"retry {once.id} --from s.1`" in refusal and len(site.calls(run=once.id)) == 3
    with pytest.raises(NotFoundError, match=r"its items are s\.0 to s\.2"):
        once.skip("s.3")
    once.retry(from_step="s.1").wait(60)
    assert once.skip("s.2", "by hand").wait(60).output == ["mended", "mended", "by hand"]

    long = site.start(flow({**flaky, "retry": 0}), [0] * 100 + [1] + [0] * 19)
    state, (lines, screen) = long.wait(60), followed(long)
    assert len(state.steps[0].subtasks) == 120 and len(lines) < 15 and len(screen) == 3
    assert "s.100: failed (ConnectionError: failure 1)" in "\n".join(lines)
    row, item = run_status.step_table(state)
    assert "119 of 120 items done, 1 failed" in row and item.split()[:2] == ["s.100", "failed"]
    assert "Traceback" in "\n".join(run_status.outcome_lines(state))


@pytest.mark.slow
def test_items_and_a_question_outlive_their_worker_and_a_cancel_stops_items(site):
    first = site.worker("--concurrency", 3)
    question = site.start(flow(approval("Pay {{ input }}?"), echo("pay", "{{ ok }}")), "{{ 5 }}")
    asked(question)
    site.open("a")
    gates = flow(each("gate", {"name": "{{ item }}"}, concurrency=2))
    run = site.start(gates, ["a", "b", "b", "a"])
    site.began("s.1"), site.began("s.2")
    assert [i.status for i in run.state().steps[0].subtasks] == [
        *("done", "in_progress", "in_progress", "pending")
    ]
    first.kill()
    site.stores.claims.retire(first.state.id)  # The other workers would, after a few seconds.
    [waiting] = site.client.approvals()
    assert (waiting.step, waiting.question, waiting.expires_at) == ("ok", "Pay {{ 5 }}?", None)
    question.decide("ok", True, "fine")

    site.open("b")
    site.worker("--concurrency", 1)
    assert run.wait(60).output == [1, 2, 2, 1]
    assert len({entry["key"] for entry in site.ledger(step="s.1")}) == 1
    assert question.wait(60).output == {"approved": True, "note": "fine"}

    run = site.start(gates, ["c", "c", "c"])
    until(lambda: site.calls(run=run.id), "the first item")
    run.cancel()
    assert {item.status for item in run.state().steps[0].subtasks} == {"cancelled"}
    site.open("c")
    assert run.retry().wait(60).output == [2, 1, 1]


@pytest.mark.slow
def test_only_a_yes_lets_the_steps_behind_an_approval_run(site):
    worker = site.worker("--concurrency", 2)
    other = step("other", "gate", {"name": "g"}, needs=[])
    run = site.start(flow(approval(), echo("pay"), echo("tell"), other, output="{{ ok }}"))
    asked(run), site.began("other")
    state = run.decide("ok", False, "too much").state()
    assert state.status == "running" and state.steps[0].reason == "refused"
    assert state.steps[0].output == {"approved": False, "note": "too much"}
    site.open("g")
    state = run.wait(60)
    assert state.status == "cancelled" and site.calls() == ["other"]
    assert statuses(state) == {"other": "done"} | dict.fromkeys(["ok", "pay", "tell"], "cancelled")
    refusal = f'Step "ok" was refused by {getpass.getuser()}: too much'
    assert refusal in run_status.outcome_lines(state)
    assert asked(run.retry()).output is None
    assert run.decide("ok", True).wait(60).output == {"approved": True, "note": None}
    assert site.calls() == ["other", "pay", "tell"] and "ok: refused" in "".join(followed(run)[0])

    small = echo("small", "paid", needs=["ok"], when="{{ ok is null }}")
    state = site.start(flow(approval(when=False), echo("pay"), echo("tell"), small)).wait(60)
    assert [one.reason for one in state.steps] == ["skipped", "skipped", "skipped", None]
    for output, reason in [(None, "skipped"), ({"approved": True}, None)]:
        run = site.start(flow(approval(), echo("pay")))
        asked(run)
        assert run.skip("ok", output).wait(60).steps[1].reason == reason

    run = site.start(flow(approval(timeout="10ms"), echo("pay")))
    state = run.wait(60)
    assert (state.status, state.steps[0].reason) == ("cancelled", "expired")
    assert not site.calls(run=run.id) and not site.client.approvals()

    late = site.start(flow(approval(timeout="1h"), echo("pay")))
    assert asked(late).expires_at
    worker.kill()
    redis, hash = site.stores.server.redis, site.stores.server.run_key("run", late.id)
    overdue = json.loads(redis.hget(hash, "todo:ok"))
    overdue["wait"]["due"] = 1
    redis.hset(hash, "todo:ok", json.dumps(overdue))
    with pytest.raises(ConflictError, match="has timed out"):
        late.decide("ok", True)
    assert late.state().status == "cancelled"


@pytest.mark.slow
def test_a_secret_reaches_its_tool_and_shows_nowhere_and_agents_work_on_items(site):
    def answer(request):
        item = re.search(r"\(number \d of 2\):\n(.*)", told(request))[1]
        item = item.replace("***", "MASK")  # An answer may not pass the mask itself on.
        done = sum(message["role"] == "tool" for message in request["messages"])
        own = re.search(r'Do only step "(.*)"', told(request))[1]
        return f"saw {item}" if done else call("todo_append", id=f"{own}.1", content="Look.")

    site.set(secret_token=SECRET)
    with ScriptedModel(answer) as model:
        os.environ.update(model.env)
        worker = site.worker()
        token = {"token": "{{ secrets.TOKEN }}"}
        run = site.start(
            flow(
                step("use", "use_secret", token),
                {"id": "think", "content": "Read it.", "forEach": "{{ ['a', use.header] }}"},
                step("raise", "isolated_secret", {**token, "by_raising": True}, retry=0, needs=[]),
                echo("cut", "{{ secrets.TOKEN | int }}", needs=[]),
                echo("lacks", "{{ secrets.OTHER }}", needs=[]),
                echo("optional", "{{ secrets.OTHER | default('none') }}", needs=[]),
            )
        )
        use, think, raised, cut, lacks, optional = run.wait(60).steps
        assert site.start(
            flow({"id": "t", "content": "Go.", "forEach": "{{ input }}"}), [SECRET, 1]
        ).wait(60).output == ["saw MASK", "saw 1"]

    assert {entry["token"] for entry in site.ledger() if "token" in entry} == {SECRET}
    assert use.output == {"header": "Bearer ***", "***": 1}
    assert (think.output, think.model_calls) == (["saw a", "saw Bearer MASK"], 4)
    assert [one.id for one in think.subtasks[1].subtasks] == ["think.1.1"]
    assert run.transcript("think.1")[-1].content == "saw Bearer MASK" and followed(run)
    assert raised.error == "ValueError: '***' was rejected" and "***…" in cut.error
    assert lacks.reason == "permanent" and "set BRIEFRUN_SECRET_OTHER" in lacks.error
    assert optional.output == "none"
    log = worker.log.read_text()
    assert log.count("warned ***") == log.count("printed ***") == 2
    snapshot, journal = site.stores.todos.snapshot(run.id), [*run.events()]
    for place in (log, snapshot or run.state(), journal, model.requests):
        assert "s3cr3t" not in str(place)

    site.write(".env", "BRIEFRUN_SECRET_OTHER=first-value")
    again = step("use", "use_secret", {"token": "{{ secrets.OTHER }}", "by_raising": True}, retry=0)
    run = site.start(flow(again))
    run.wait(60)
    site.write(".env", "BRIEFRUN_SECRET_OTHER=second-value")
    assert "second" not in run.retry().wait(60).error
    old, new = site.ledger(run=run.id)
    assert (old["token"], new["token"], old["key"]) == ("first-value", "second-value", new["key"])

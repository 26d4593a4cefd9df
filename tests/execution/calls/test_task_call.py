"""Tasks that are sent to a real Celery worker, which has a Redis of its own."""

import json
import os
from datetime import datetime

import pytest

from tests.support import flow, last_told, step, until
from tests.support.model_server import ScriptedModel, call
from tests.support.servers import RedisServer
from tests.support.site import Site, is_running

pytestmark = pytest.mark.slow

SHOP = """
import json, os, time
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from celery import Celery, shared_task
from runner import PermanentError

app = Celery("shop", broker="{url}", backend="{url}")

def begin(request, name):
    shown = request.get("kwargsrepr")
    entry = dict(what="begin", step=name, id=request.id, pid=os.getpid(), shown=shown)
    with open("ledger.jsonl", "a") as ledger:
        print(json.dumps(entry), file=ledger)

@shared_task(bind=True)
def gate(self, name: str, token: str = ""):
    begin(self.request, name)
    while not Path(name + ".open").exists():
        time.sleep(0.01)
    return name

@app.task(bind=True)
def flaky(self, name: str, final: bool = False):
    begin(self.request, name)
    if not Path(name + ".open").exists():
        Path(name + ".open").touch()
        raise (PermanentError if final else KeyError)("no stock")
    return name

@app.task(ignore_result=True)
def silent():
    return "heard"

@app.task
def kinds(day: date, path: Path, unset=object()):
    return [type(day).__name__, path]
"""
TOOLS = """
import shop
from runner import File, celery_tool, tool

gate = celery_tool(shop.gate, remote=True)
once = celery_tool(shop.gate, remote=True, name="once", at_most_once=True)
killable = celery_tool(shop.gate, remote=True, name="killable", terminate=True)
unserved = celery_tool(shop.gate, remote=True, name="unserved", send_options={"queue": "idle"})
flaky = celery_tool("shop.flaky", app=shop.app)
kinds = celery_tool(shop.kinds, remote=True)
silent = celery_tool("shop.silent", app=shop.app)

@tool
def make_file():
    return File(b"content", "a.txt")

here = celery_tool(shop.gate, name="here")
apart = celery_tool(shop.gate, name="apart", isolated=True)
"""
TOKEN = "tok-0123456789abcdef"


@pytest.fixture(scope="module")
def shop(tmp_path_factory, redis_url):
    with Site(tmp_path_factory.mktemp("shop"), tools=None) as site, ScriptedModel() as site.model:
        site.set(redis_url=redis_url, redis_prefix=f"test-{os.urandom(6).hex()}", secret_key=TOKEN)
        os.environ.update(site.model.env)
        site.broker = RedisServer(site.folder / "broker")
        site.write("shop.py", SHOP.format(url=site.broker.url))
        site.write("tools.py", TOOLS)
        with (site.folder / "celery.log").open("w") as log:
            options = ("--concurrency=4", "--without-mingle", "--without-gossip")
            site.spawn("celery", "-A", "shop", "worker", *options, stdout=log, stderr=log)
        site.ours = site.worker("--concurrency", 1)
        yield site
        site.broker.kill()


def start(shop, tool, name, **fields):
    return shop.start(flow(step("a", tool, {"name": name}, **{"retry": 0} | fields), name=name))


def looked(run, times):
    seen = set()

    def has_looked():
        seen.update(attempt.started_at for attempt in run.state().steps[0].attempts)
        return len(seen) >= times

    until(has_looked, "the step to look for its result")


def starts(run):
    return sum(event.type == "tool_start" for event in run.events())


def outcomes(state):
    return [attempt.outcome for attempt in state.steps[0].attempts]


def celery_status(shop, id):
    return json.loads(shop.broker.redis.get(f"celery-task-meta-{id}") or "{}").get("status")


def test_waiting_takes_no_slot_and_no_retry_and_does_not_grow_the_step(shop):
    each = step("each", "gate", {"name": "{{ item }}"}, forEach="{{ input }}", retry=0)
    run, single = shop.start(flow(each), ["w1", "w2"]), start(shop, "gate", "w3")
    ids = [shop.began(name)["id"] for name in ("w1", "w2", "w3")]
    looked(single, 5)
    for name in ("w1", "w2", "w3"):
        shop.open(name)
    assert run.wait(60).output == ["w1", "w2"]
    state = single.wait(60)
    assert (state.output, outcomes(state), state.steps[0].retries) == ("w3", ["waiting", "done"], 0)
    assert state.steps[0].attempts[0].log == [f"sent task shop.gate with the id {ids[2]}"]
    assert starts(single) == 1


def test_arguments_are_checked_here_and_sent_in_forms_that_celery_carries(shop):
    kinds = step("a", "kinds", {"day": "{{ input }}", "path": "a/b"})
    assert shop.start(flow(kinds), "2031-01-02").wait(60).output == ["date", "a/b"]
    assert 'argument "day"' in shop.client.start("job", "soon").wait(60).error


def test_a_task_that_is_known_by_name_is_asked_to_store_its_result(shop):
    assert shop.start(flow(step("a", "silent"))).wait(60).output == "heard"


def test_a_secret_is_not_in_what_celery_shows_of_the_arguments(shop):
    shop.open("secret")
    args = {"name": "secret", "token": "{{ secrets.KEY }}"}
    assert shop.start(flow(step("a", "gate", args))).wait(60).status == "done"
    assert "secret" in (shown := shop.began("secret")["shown"]) and TOKEN not in shown


def test_the_same_task_can_be_called_in_our_worker_or_isolated(shop):
    shop.open("local")
    steps = [step(name, name, {"name": "local"}, retry=0) for name in ("here", "apart")]
    assert shop.start(flow(*steps)).wait(60).output == "local"
    here, apart = (entry["pid"] for entry in shop.ledger(step="local"))
    assert here == shop.ours.state.pid != apart


def test_a_failure_fails_the_attempt_and_a_retry_sends_it_anew(shop):
    state = start(shop, "flaky", "f1", retry={"limit": 1, "delay": 0}).wait(60)
    assert (state.output, outcomes(state)) == ("f1", ["waiting", "failed", "waiting", "done"])
    first, second = (entry["id"] for entry in shop.ledger(step="f1"))
    failed = state.steps[0].attempts[1]
    assert first != second and f"({first}) raised KeyError: 'no stock'" in failed.error
    assert "in flaky" in failed.traceback

    run = shop.start(flow(step("a", "flaky", {"name": "f2", "final": True})))
    assert run.wait(60).steps[0].reason == "permanent"
    assert run.retry().wait(60).output == "f2"


def test_a_timeout_revokes_it_and_its_retry_is_sent_like_the_first(shop):
    state = start(shop, "unserved", "late", timeout=0.5, retry={"limit": 1, "delay": 0}).wait(60)
    assert [one for one in outcomes(state) if one != "waiting"] == ["timed_out"] * 2
    assert 'timed out after 0.5s waiting for task "shop.gate"' in state.error
    sent = [json.loads(one)["headers"] for one in shop.broker.redis.lpop("idle", 9)]
    assert len({one["id"] for one in sent}) == 2
    assert all(datetime.fromisoformat(one["expires"]) for one in sent)
    until(lambda: [celery_status(shop, one["id"]) for one in sent] == ["REVOKED"] * 2)


def test_a_cancel_or_a_skip_revokes_it_and_a_retry_sends_another(shop):
    run = start(shop, "killable", "c1")
    first = shop.began("c1")
    run.cancel()
    until(lambda: not is_running(first["pid"]), "the task to be terminated")
    run.wait(60)
    run.retry()
    second = shop.began("c1", 2)
    assert second["id"] != first["id"]
    run.skip("a", "by hand")
    until(lambda: not is_running(second["pid"]), "the second task to be terminated")
    assert run.wait(60).output == "by hand"


@pytest.mark.parametrize("tool", ["killable", "once"])
def test_after_a_cancel_an_undo_waits_for_the_task_and_gets_its_result(shop, tool):
    name = f"u-{tool}"
    shop.open(f"{name}-undone")
    undo = {"tool": "here", "args": {"name": "{{ output }}-undone"}}
    run = start(shop, tool, name, undo=undo)
    looked(run, 2)
    run.cancel()
    until(lambda: (undo := run.state().steps[0].undo) and undo.attempts, "the undo to begin")
    shop.open(name)
    assert run.wait(60).undone
    assert shop.calls(step=name) + shop.calls(step=f"{name}-undone") == [name, f"{name}-undone"]


@pytest.mark.parametrize("tool", ["gate", "once"])
def test_an_agent_waits_for_it_without_a_slot(shop, tool):
    name = f"agent-{tool}"
    shop.model.play([call(tool, name=name), last_told])
    ask = {"id": "ask", "content": "Go.", "toolNames": [tool], "retry": 0}
    run = shop.start(flow(ask, name="ask"))
    shop.began(name)
    shop.open("meanwhile")
    assert start(shop, "here", "meanwhile").wait(60).status == "done"
    looked(run, 3)
    shop.open(name)
    assert (run.wait(60).output, shop.calls(step=name)) == (name, [name])
    assert starts(run) == 1


def test_run_agent_waits_for_it_in_place(shop):
    shop.model.play([call("flaky", name="alone"), call("flaky", name="alone"), last_told])
    script = (
        "import runner, tools\n"
        "print(runner.run_agent(runner.OpenAICompatibleModel(), [tools.flaky], prompt='Go').text)"
    )
    assert shop.cli("-c", script, program="python").stdout == "alone\n"
    assert "raised KeyError" in last_told(shop.model.requests[-2])


def test_a_killed_worker_neither_loses_it_nor_sends_it_again_nor_misses_a_cancel(shop):
    runs = [start(shop, "gate", "k1"), start(shop, "once", "k2"), start(shop, "killable", "k3")]
    for run in runs:
        looked(run, 2)
    unwanted = shop.began("k3")
    shop.ours.kill()
    runs.pop().cancel()
    shop.ours = shop.worker("--concurrency", 1)
    until(lambda: not is_running(unwanted["pid"]), "the cancelled task to be terminated")
    shop.open("k1")
    shop.open("k2")
    assert [run.wait(60).output for run in runs] == ["k1", "k2"]
    assert shop.calls(step="k1") + shop.calls(step="k2") == ["k1", "k2"]


def test_a_step_that_has_lost_its_record_finds_the_result_under_the_same_id(shop):
    run = start(shop, "gate", "r1")
    id = shop.began("r1")["id"]
    looked(run, 2)
    shop.ours.stop()
    shop.open("r1")
    until(lambda: celery_status(shop, id) == "SUCCESS")
    server = shop.stores.server
    assert server.redis.hdel(server.run_key("run", run.id), "sent:a")
    shop.ours = shop.worker("--concurrency", 1)
    assert (run.wait(60).output, shop.calls(step="r1")) == ("r1", ["r1"])


def test_an_outage_of_the_result_backend_is_waited_out(shop):
    run = start(shop, "gate", "o1")
    shop.began("o1")
    looked(run, 2)
    shop.broker.kill()
    shop.ours.said("result backend cannot be asked about task")
    shop.broker.start()
    shop.open("o1")
    assert run.wait(60).output == "o1"


def test_a_file_is_refused_and_not_sent_as_its_description(shop):
    steps = step("file", "make_file"), step("a", "flaky", {"name": "{{ file }}"})
    state = shop.start(flow(*steps, name="with-file")).wait(60)
    assert 'the file "a.txt" cannot be sent to a Celery task' in state.error
    assert outcomes(state.model_copy(update={"steps": state.steps[1:]})) == ["failed"]

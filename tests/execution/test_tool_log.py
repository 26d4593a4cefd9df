"""What tools log and report, while they run and afterwards."""

import json
import logging
import os
import threading
from pathlib import Path

import pytest
from rich.console import Console

from runner import InputError, NotFoundError, ToolContext
from runner.cli.checklist import Checklist
from runner.cli.run_status import step_table
from runner.common.errors import UnreachableError
from runner.execution import tool_log
from runner.execution.slots import Slots
from runner.runs import archiving
from runner.runs.descriptions import time_taken
from runner.runs.temporary_workers import TemporaryWorkers
from runner.state.claimed import Outcome
from runner.state.claims import Claims
from runner.state.snapshot import Report
from runner.tools import load_tools
from tests.support import flow, step, until
from tests.support.api import Api
from tests.support.in_process import make_executor
from tests.support.model_server import ScriptedModel, call
from tests.support.site import Site

SAID = ["by ctx", "by logging", "careful"]
MEGABYTE = 1024 * 1024


@pytest.fixture
def site(tmp_path, redis_url):
    with Site(tmp_path, Path(__file__).with_name("logging_tools.py")) as site:
        site.set(redis_url=redis_url, redis_prefix=f"test-{os.urandom(6).hex()}")
        yield site
        site.open("go")


@pytest.fixture(autouse=True)
def no_temporary_worker(monkeypatch):
    """The slots of this process are not in the registry of workers."""
    monkeypatch.setattr(TemporaryWorkers, "ensure_worker", lambda *_: None)


def work(site):
    executor = make_executor(load_tools(None), site.stores, site.stores.claims)
    Slots("w", 1, site.stores.claims, executor, lambda _: None).advance("default")


def in_background(site):
    (thread := threading.Thread(target=work, args=[site], daemon=True)).start()
    return thread


def texts(run, step=None):
    return [line.text for line in run.logs(step)]


def stored_size(site, run):
    return sum(map(len, site.stores.todos.snapshot(run.id).fields.values()))


@pytest.mark.parametrize(
    "tool", ["in_thread", "on_loop", pytest.param("isolated", marks=pytest.mark.slow)]
)
def test_lines_and_progress_are_there_while_the_tool_runs(site, tool):
    run = site.start(flow(step("a", tool)))
    worker = in_background(site)
    until(lambda: run.step("a").progress and texts(run) == SAID)
    assert run.step("a").attempts[0].log == SAID
    assert "1 of 4 (25%)" in step_table(run.state())[0]
    followed = run.logs(after=2, follow=True, timeout=60)
    assert (next(followed).level, run.state().status) == ("warning", "running")
    site.open("go")
    worker.join()
    assert [(line.number, line.text) for line in followed] == [(4, "through")]
    archiving.archive_batch(site.stores, 0)
    assert texts(run) == run.step("a").attempts[0].log == [*SAID, "through"]


def test_a_short_or_silent_step_makes_no_call_for_its_log(site, monkeypatch):
    monkeypatch.setattr(tool_log, "INTERVAL", 600)
    monkeypatch.setattr(Claims, "write_log", None)
    silent = site.start(flow(step("a", "chatter", {"lines": 0}), name="silent"))
    chatty = site.start(flow(step("a", "chatter", {"lines": 5000})))
    work(site)
    assert not [name for name in site.stores.todos.snapshot(silent.id).fields if "log" in name]
    lines = [*chatty.logs()]
    assert len(lines) == 2000 and (lines[-1].number, lines[-1].text) == (5000, "a 4999")
    assert len(chatty.step("a").attempts[0].log) == 200
    assert chatty.step("a").progress.done == 5000


def test_a_batch_whose_reply_was_lost_is_stored_once(site, monkeypatch):
    write_log = Claims.write_log

    def lose_reply(*arguments):
        write_log(*arguments)
        raise UnreachableError("lost")

    monkeypatch.setattr(Claims, "write_log", lose_reply)
    monkeypatch.setattr(tool_log, "INTERVAL", 0.002)
    run = site.start(flow(step("a", "chatter", {"lines": 10, "pause": 0.005})))
    work(site)
    assert [(line.number, line.text) for line in run.logs()] == [
        (n + 1, f"a {n}") for n in range(10)
    ]


def test_a_chatty_attempt_keeps_its_latest_lines_and_leaves_the_others_theirs(site, monkeypatch):
    monkeypatch.setattr(tool_log, "INTERVAL", 0.001)
    loud = step("loud", "chatter", {"lines": 2000, "width": 1900})
    run = site.start(flow(step("quiet", "chatter", {"lines": 1}), loud))
    work(site)
    assert texts(run, "quiet") == ["quiet 0"] and texts(run)[-1].startswith("loud 1999.")
    assert stored_size(site, run) < MEGABYTE / 3


@pytest.mark.slow
@pytest.mark.parametrize(("items", "lines", "width"), [(120, 50, 1900), (2100, 1, 0)])
def test_the_log_of_many_chatty_items_is_bounded(site, items, lines, width):
    args = {"lines": lines, "width": width, "fails": f"{{{{ item == {items - 1} }}}}"}
    each = step("each", "chatter", args, forEach="{{ input }}", retry={"limit": 0})
    run = site.start(flow(each), [*range(items)])
    work(site)
    fields = site.stores.todos.snapshot(run.id).fields
    chunks = [text for name, text in fields.items() if name.startswith("log:")]
    assert len(chunks) <= 2000 and sum(map(len, chunks)) == json.loads(fields["log"])["bytes"]
    assert sum(map(len, chunks)) <= 2 * MEGABYTE and stored_size(site, run) < 3.3 * MEGABYTE
    assert texts(run, "each.0") == [] and len(texts(run, f"each.{items - 1}")) == lines
    assert Report.model_validate_json(fields[f"report:each.{items - 1}:1"]).log


def test_the_items_of_a_block_log_to_the_run_that_has_the_block(site):
    block = {
        "id": "each",
        "forEach": "{{ input }}",
        "steps": [step("say", "chatter", {"lines": 1})],
    }
    run = site.start(flow(block), [*range(11)])
    work(site)
    assert {line.step for line in run.logs("each")} == {f"each.{n}.say" for n in range(11)}
    assert texts(run, "each.1") == texts(run.child(run.step("each.1").child)) == ["each.1.say 0"]
    assert run.step("each.1.say").attempts[0].log == ["each.1.say 0"]
    with pytest.raises(NotFoundError, match='no step "eech"'):
        run.logs("eech")
    with pytest.raises(InputError, match="number of a line"):
        run.logs(after=-1)


def test_the_tools_of_an_agent_log_to_its_step(site):
    site.open("go")
    with ScriptedModel() as model:
        os.environ.update(model.env)
        model.play([call("on_loop"), call("in_thread"), "done"])
        run = site.start(flow({"id": "a", "content": "Talk."}, toolNames=["on_loop", "in_thread"]))
        work(site)
    assert texts(run, "a") == [*SAID, "through"] * 2


def test_secrets_credentials_and_libraries_stay_out(site, caplog):
    site.set(secret_token="hunter2-hunter2")
    caplog.set_level(logging.DEBUG)
    with Api() as api:
        run = site.start(flow(step("a", "fetch", {"url": f"{api.url}/hooks/T0/B0"})))
        work(site)
    token, failure = texts(run)
    assert token == "the token is ***" and "/hooks/T0/B0" in caplog.text
    assert failure.startswith("failed\nTraceback")
    assert failure.endswith("postgresql://***@db/shop or https://x.test/a?page=2&api_key=***")


def test_capturing_does_not_make_the_applications_handlers_louder(site, caplog):
    logging.getLogger().setLevel(logging.WARNING)
    site.open("go")
    run = site.start(flow(step("a", "in_thread")))
    work(site)
    logging.info("after the step")
    assert texts(run) == [*SAID, "through"]
    assert "careful" in caplog.text and "by logging" not in caplog.text


def test_a_repeat_shows_its_round_and_its_whole_time(site):
    repeat = {"until": "{{ output == 3 }}", "every": "0.2s"}
    run = site.start(flow(step("a", "count", {"previous": "{{ previous }}"}, repeat=repeat)))
    claims = site.stores.claims
    claim = claims.claim("default", "w:0").claim
    began = run.step("a").attempts[0].started_at
    assert "round 1" in step_table(run.state())[0]
    claims.commit(claim, Outcome("done", "1", round="last", due_in=0), "default", None)
    until(lambda: work(site) or run.state().status == "done")
    state, checklist = run.step("a"), Checklist()
    assert (state.round, state.first_round_at) == (3, began)
    assert "3 rounds" in step_table(run.state())[0]
    assert [(line.round, line.text) for line in run.logs()] == [(2, "after 1"), (3, "after 2")]
    lines = [*filter(None, map(checklist.update, run.events()))]
    assert "[  0%] a: started (round 2)" in lines
    assert lines[-1] == f"[100%] a: done in {time_taken(state)} (after 3 rounds)"
    assert (state.attempts[-1].finished_at - began).total_seconds() >= 0.2


@pytest.mark.parametrize("amounts", [("3", 4), (-1,), (1, float("nan")), (None,)])
def test_progress_takes_only_numbers(amounts):
    ctx = ToolContext(run_id="r", step_id="s", attempt=1, idempotency_key="k")
    with pytest.raises(ValueError, match="numbers from 0 up"):
        ctx.progress(*amounts)


@pytest.mark.slow
def test_the_last_words_of_an_isolated_tool_are_kept(site):
    run = site.start(flow(step("a", "die")))
    site.set(crash_budget=1)
    work(site)
    assert texts(run)[0] == "last words" and run.step("a").attempts[0].outcome == "crashed"


@pytest.mark.slow
def test_lines_outlive_a_killed_worker_and_the_loss_of_redis(site):
    site.set(log_level="error")
    site.client.add(flow(step("a", "in_thread")))
    worker = site.worker()
    run = site.client.start("job", key="k")
    until(lambda: run.step("a").progress and texts(run) == SAID)
    worker.kill()
    site.stores.checkpointer.save_all()
    redis = site.stores.server.redis
    redis.delete(*redis.keys(f"{site.stores.server.prefix}:*"))
    assert texts(run) == SAID
    site.worker()
    follower = site.spawn("briefrun", "logs", "k", "--follow")
    seen = [follower.stdout.readline().split(" ", 2)[2] for _ in range(6)]
    assert seen[2:4] == ["a: WARNING careful\n", "a, attempt 2: by ctx\n"]
    site.open("go")
    assert follower.communicate(timeout=60)[0].endswith("a, attempt 2: through\n")
    lost = run.step("a").attempts[0]
    assert (lost.outcome, lost.log, lost.progress.done) == ("lost", SAID, 1)


def drawn(checklist):
    console = Console(width=120)
    with console.capture() as capture:
        console.print(checklist)
    return capture.get()


def test_the_checklist_hears_a_tool_or_catches_up_on_what_it_missed(site):
    run, live, late = site.start(flow(step("a", "in_thread"))), Checklist(), Checklist()
    events = run.events(follow=True, timeout=60)
    live.update(next(events))
    worker = in_background(site)
    lines = []
    while "1 of 4 (25%); careful" not in drawn(live):
        lines.append(live.update(next(events)))
    assert "[  0%] a: started" in lines and len([*filter(None, lines)]) >= 2
    late.catch_up(run.state())
    for event in run.events():
        late.update(event)
    assert "1 of 4 (25%); careful" in drawn(late)
    site.open("go")
    worker.join()
    events.close()


@pytest.mark.slow
def test_the_task_logger_of_a_celery_task_is_heard(site):
    site.write(
        "tools.py",
        "from celery import shared_task\n"
        "from celery.utils.log import get_task_logger\n"
        "from runner import celery_tool\n"
        "@shared_task\n"
        "def greet(): get_task_logger(__name__).info('hello')\n"
        "greeting = celery_tool(greet)\n",
    )
    site.worker()
    run = site.start(flow(step("a", "greet")))
    assert run.wait(60).status == "done"
    assert [line.text for line in run.logs()] == ["hello"]

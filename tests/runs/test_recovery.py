"""Losing Redis, in whole or in part."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from runner import Client, InputError, UnreachableError
from runner.common.errors import NotFoundError
from runner.runs import recovery
from runner.runs.archiving import archive_batch
from runner.runs.checkpointing import Checkpointer
from runner.state.change_log import ChangeReader
from runner.state.claimed import Outcome
from runner.state.claims import Claims, IssuedTokens
from runner.state.hash_storage import LeaseLost, RunStorage, Write
from runner.state.plan import Plan
from runner.state.restorer import Restorer
from runner.state.snapshot import Snapshot
from runner.workflow import ToolSpec
from tests.support import chain, flow, statuses, step, until
from tests.support.in_process import pretend_a_worker_is_alive
from tests.support.lossy_redis import LossyRedis
from tests.support.receivers import WebReceiver

DONE = Outcome("done", "1")
PAY = step("pay", "add_once", {"n": 1})
ASK = {"id": "ok", "approval": "Pay?"}


@pytest.fixture
def redis(site):
    return LossyRedis(site)


def claim(site, token="w:1"):
    return site.stores.claims.claim("default", token).claim


def work(site, outcome=DONE):
    assert site.stores.claims.commit(claim(site), outcome, "default", None)[0]


def ask(site):
    work(site, Outcome("waiting", reason="approval", question="Pay?"))


def copy_in_sql(site, run):
    return next((Snapshot(*one) for one in site.stores.checkpoints.read([run.id])), None)


def lose_before_the_next_save(monkeypatch, lose):
    save = Checkpointer.save

    def interrupted(*arguments):
        monkeypatch.setattr(Checkpointer, "save", save)
        lose()
        save(*arguments)

    monkeypatch.setattr(Checkpointer, "save", interrupted)


@pytest.mark.parametrize("loss", ["restart", "flush"])
@pytest.mark.slow
def test_runs_go_on_after_redis_is_emptied_and_people_are_told(site, redis, database_url, loss):
    with closing(WebReceiver()) as web:
        site.set(database_url=database_url)
        worker = site.worker()
        gated = step("a", "echo"), step("b", "gate", {"name": "g"}), PAY
        site.client.add(flow(*gated, notify={"on": "failure", "webhook": f"{web.url}/hook"}))
        runs = [site.client.start("job", key="k"), *site.client.start_many("job", [None] * 3)]
        for run in runs:
            until(lambda run=run: (copy := copy_in_sql(site, run)) and copy.todo("b").attempts)
        redis.come_back() if loss == "restart" else redis.redis.flushall()
        worker.said("was empty; restored 4 runs from the database")
        assert site.client.start("job", key="k").id == runs[0].id
        site.open("g")
        assert [run.wait(60).output for run in runs] == [2] * 4
        assert sorted(site.calls()) == sorted(["a", "b", "pay"] * 4), "even b, which was running"
        [notice] = until(lambda: web.accepted("/hook"))
    assert notice["summary"].startswith("job had 4 runs restored")
    [line] = [check for check in site.client.doctor() if check.name == "restore"]
    assert line.status == "warning" and "got 4 runs from the database" in line.detail


@pytest.mark.slow
def test_a_client_restores_by_itself_and_each_kind_of_wait_goes_on(site, redis):
    site.client.add(flow({"id": "nap", "sleep": "1h"}, name="kid"))
    branches = [
        {"id": "sub", "workflow": "kid"},
        step("each", "gate", {"name": "g"}, forEach="{{ [1, 2, 3] }}", concurrency=2),
        step("limited", "alone", {"name": "g"}, forEach="{{ [1, 2] }}"),
        step("again", "flaky", {"failures": 1}, retry={"delay": "1h"}),
        ASK,
    ]
    run, worker = site.start(flow(*({**one, "needs": []} for one in branches))), site.worker()
    until(lambda: len(site.ledger()) == 4 and len(site.stores.worker_registry.backlog()) == 1)
    until(lambda: site.client.approvals() and site.stores.worker_registry.queues()[0].later == 2)
    worker.kill()
    site.stores.checkpointer.save_all()
    before = run.state().steps, list(run.events()), site.client.approvals(), site.client.runs()

    redis.come_back()
    assert "restored 2 runs" in site.cli("status", run.id[:8], status=0).stderr
    assert (
        run.state().steps,
        list(run.events()),
        site.client.approvals(),
        site.client.runs(),
    ) == before
    assert site.stores.worker_registry.queues()[0].later == 2
    run.decide("ok", True).skip("again").child(before[0][0].child).skip("nap")
    site.open("g")
    site.worker()
    assert run.wait(60).status == "done"


def test_an_older_snapshot_undoes_no_cancel_refusal_end_or_key(site, redis):
    cancelled, refused = site.start(flow(ASK, PAY)), site.start(flow(ASK, PAY))
    ask(site), ask(site)
    ended = site.start(flow(PAY, name="pay"))
    older = redis.snapshot()

    cancelled.cancel(), refused.decide("ok", False), work(site)
    keyed = site.client.start("pay", key="k")
    work(site)
    archive_batch(site.stores, 0)
    before = [run.state() for run in (cancelled, refused, ended, keyed)]
    redis.come_back(older)
    assert claim(site) is None and site.client.approvals() == []
    assert site.client.start("pay", key="k").id == keyed.id
    assert [run.state() for run in (cancelled, refused, ended, keyed)] == before


def test_a_restore_keeps_what_redis_has_that_is_newer_than_sql(site, redis):
    ahead, behind = site.start(chain(3), 0), site.start(flow(step("a", "echo", queue="other")))
    work(site)
    pretend_a_worker_is_alive(site.stores)
    young = site.client.start("job")
    older = redis.snapshot()
    behind.cancel()
    assert not copy_in_sql(site, young) and not copy_in_sql(site, ahead).todo("s1").attempts
    redis.come_back(older)
    assert [run.state().status for run in (behind, young)] == ["cancelled", "pending"]
    assert claim(site).step == "s2"


def test_a_snapshot_from_before_an_earlier_restore_cannot_overwrite_what_came_after(site, redis):
    run = site.start(chain(9), 0)
    for _ in range(5):
        work(site)
    further_but_lost = redis.snapshot()
    redis.come_back()
    run.cancel()
    redis.come_back(further_but_lost)
    assert set(statuses(run.state()).values()) == {"cancelled"} and claim(site) is None


def test_a_run_that_was_lost_does_not_come_back_with_a_snapshot(site, redis):
    pretend_a_worker_is_alive(site.stores)
    young = site.start(chain(1), 0)
    with_it = redis.snapshot()
    for snapshot in (None, with_it):
        redis.come_back(snapshot)
        with pytest.raises(NotFoundError):
            young.state()


def test_a_pruned_run_does_not_come_back(site, redis):
    run = site.start(chain(1), 0)
    older = redis.snapshot()
    work(site)
    assert site.client.prune(0) == 1
    redis.come_back(older)
    assert claim(site) is None
    with pytest.raises(NotFoundError):
        run.state()


def test_a_keyed_run_does_not_begin_before_sql_has_it(site, redis, monkeypatch):
    site.client.add(chain(1))
    offered = []
    lose_before_the_next_save(monkeypatch, lambda: (offered.append(claim(site)), redis.come_back()))
    run = site.client.start("chain", 0, key="k")
    assert offered == [None] and [one.id for one in site.client.runs()] == [run.id]
    assert claim(site).run == run.id


@pytest.mark.parametrize("action", ["cancel", "decide", "skip", "retry"])
def test_an_action_that_redis_loses_before_it_is_saved_is_made_again(
    site, redis, monkeypatch, action
):
    run = site.start(flow(ASK, PAY))
    ask(site)
    if action == "retry":
        run.cancel()
    site.stores.checkpointer.save_all()
    older = redis.snapshot()
    lose_before_the_next_save(monkeypatch, lambda: redis.come_back(older))
    arguments = {"decide": ("ok", False), "skip": ("ok",)}.get(action, ())
    getattr(run, action)(*arguments)
    redis.come_back()
    assert statuses(run.state())["ok"] == {"skip": "done", "retry": "pending"}.get(
        action, "cancelled"
    )


@pytest.mark.slow
def test_a_cancel_reaches_sql_with_that_of_the_children(site, redis):
    site.client.add(flow(ASK, PAY, name="kid"))
    worker, run = site.worker(), site.start(flow({"id": "sub", "workflow": "kid"}))
    child = site.client.get(until(site.client.approvals)[0].run)
    worker.stop()
    run.cancel()
    redis.come_back()
    assert (child.state().status, site.client.approvals()) == ("cancelled", [])


@pytest.mark.parametrize("where", ["step", "sub-workflow"])
@pytest.mark.slow
def test_an_at_most_once_call_is_not_repeated_although_it_has_only_just_begun(site, redis, where):
    site.set(lease=2)
    site.client.add(flow(step("pay", "add_once", {"n": 1, "seconds": 600}), name="kid"))
    run = (
        site.start(flow({"id": "sub", "workflow": "kid"}))
        if where != "step"
        else site.client.start("kid")
    )
    worker = site.worker()
    site.began("pay")
    worker.kill()
    redis.come_back()
    site.worker()
    assert "at most once" in run.wait(60).error and site.calls() == ["pay"]


@pytest.mark.slow
def test_a_child_that_sql_never_had_starts_again_under_the_same_id(site, redis):
    site.client.add(flow(step("a", "echo", queue="other"), name="kid"))
    worker, run = site.worker(), site.start(flow({"id": "sub", "workflow": "kid"}))
    until(lambda: run.state().status == "waiting")
    child = run.state().steps[0].child
    worker.stop()
    with site.stores.checkpoints.writing() as writer:
        writer._delete([child])
    redis.come_back()
    site.worker("--queues", "default,other")
    assert run.wait(60).steps[0].child == site.began("a")["run"] == child


def test_an_attempt_whose_writes_were_lost_cannot_go_on_and_is_rescued(site, redis):
    run, claims = site.start(chain(1), 0), site.stores.claims
    storage = RunStorage(site.stores.server, attempt := claim(site), lambda call: call())
    older = redis.snapshot()
    storage.write(Write({"item:s1.0": "1"}))
    redis.come_back(older)
    with pytest.raises(LeaseLost):
        storage.write(Write({"item:s1.1": "1"}))
    assert not claims.commit(attempt, DONE, "default", None)[0]
    for issued, rescued in [((0, []), []), ((1, ["w:1"]), []), ((1, []), [f"{run.id}/s1"])]:
        reply = claims.heartbeat("w", [], [], 0, False, issued=IssuedTokens(*issued))
        assert claims.disown(reply.disowned) == rescued


def test_an_attempt_that_the_restored_run_does_not_know_reads_nothing(site, redis):
    site.start(chain(2), 0)
    work(site)
    storage = RunStorage(site.stores.server, claim(site, "w:2"), lambda call: call())
    redis.redis.flushall()
    with pytest.raises(LeaseLost):
        storage.read("output:s1")


@pytest.mark.parametrize("stage", ["headers", "clear", "write", "resume", "announce"])
def test_a_restore_that_is_cut_short_is_made_again_by_whoever_comes(
    site, redis, monkeypatch, stage
):
    runs = site.client.start_many(str(site.client.add(chain(2))), range(5))
    older = redis.snapshot()
    runs[4].cancel(), work(site), site.stores.checkpointer.save_all()
    before, original = [run.state() for run in runs], getattr(Restorer, stage)
    redis.come_back(older)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Restorer, stage, lambda *arguments: (original(*arguments), 1 / 0))
        site.client.runs()

    def states(_):
        with Client() as client:
            return [client.get(run.id).state() for run in runs]

    with ThreadPoolExecutor(4) as clients:
        assert list(clients.map(states, range(4))) == [before] * 4
    assert site.stores.worker_registry.backlog() == {
        "default": sum(not s.finished_at for s in before)
    }


def test_a_redis_that_has_lost_nothing_is_left_alone_after_a_restart(site, caplog):
    server, run = site.own_redis(), site.start(chain(1), 0)
    server.restart()
    assert claim(site).run == run.id and "restored" not in caplog.text
    assert "restore" not in [check.name for check in site.client.doctor()]


@pytest.mark.slow
def test_another_redis_does_not_take_the_runs_of_one_that_workers_use(site, redis, monkeypatch):
    worker, run = site.worker(), site.start(flow(ASK), key="k")
    until(lambda: site.stores.checkpoints.redis().worker_seen_at)
    site.set(redis_prefix="mistyped")
    with Client() as other:
        with pytest.raises(InputError, match="in use with another Redis"):
            other.runs()
        worker.stop()
        monkeypatch.setattr(recovery, "SIGN_WAIT", 0)
        assert other.get(run.id).state().status == "waiting"


def test_a_conversation_outlives_redis(site, redis):
    site.client.session("notes").scratchpad.write("kept")
    redis.come_back()
    assert site.client.session("notes").scratchpad.read() == "kept"


@pytest.mark.slow
def test_while_sql_is_down_ordinary_steps_go_on_and_the_rest_waits_or_fails(
    site, redis, own_postgres
):
    site.set(database_url=own_postgres.url)
    site.worker()
    run = site.start(flow(step("a", "gate", {"name": "g"}), step("b", "echo"), PAY))
    asking = site.start(flow(ASK, name="asks"))
    until(site.client.approvals), site.began("a"), site.client.workflow("job@1")
    own_postgres.kill()
    site.open("g")
    until(
        lambda: [
            a for a in site.stores.todos.todo(run.id, "pay").attempts if a.outcome == "declined"
        ]
    )
    for action in (
        asking.cancel,
        lambda: asking.decide("ok", True),
        lambda: site.client.start("job", key="k"),
    ):
        with pytest.raises(UnreachableError, match="cannot use the database"):
            action()
    assert site.calls() == ["a", "b"] and site.stores.todos.header(asking.id).status == "waiting"
    own_postgres.start()
    assert run.wait(60).output == 2
    until(lambda: site.stores.archive.statuses([run.id]))


def test_a_database_that_has_gone_back_gets_the_runs_that_redis_has(site, redis):
    site.client.add(chain(1))
    site.client.backup("older.db")
    keyed, of_a_later_version = site.client.start("chain", 0, key="k"), site.start(chain(2), 0)
    site.set(database_url="sqlite:///older.db")
    with Client() as client:
        other = client.start("chain", 0, key="other")
        client.backup("newer.db")
        redis.come_back()
        assert {run.id for run in client.runs()} == {keyed.id, other.id}
        assert client.start("chain", 0, key="k").id == keyed.id != of_a_later_version.id


def test_a_child_that_has_just_ended_does_not_outlive_the_cancel_of_its_parent(site, redis):
    kid = Plan(site.client.workflow(str(site.client.add(flow(step("a", "echo"), name="kid")))))
    run, stores = site.start(flow({"id": "sub", "workflow": "kid"})), site.stores
    header = {"workflow": "kid", "version": 1}
    child = stores.todos.start_child(parent := claim(site), ["null"], plan=kid, header=header).child
    stores.claims.commit(parent, Outcome("waiting", reason="child"), "default", None)
    stores.checkpointer.save_all()
    work(site, Outcome("failed"))
    run.cancel()
    redis.come_back()
    assert site.client.get(child).state().status == "failed" and claim(site) is None


def test_a_step_that_waits_for_a_tool_named_like_a_field_is_restored(site, redis):
    site.write("more.py", "from runner import tool\n@tool(concurrency=1)\ndef child(): ...")
    site.set(tools="more.py")
    run, limit = site.start(flow(step("a", "child"))), ToolSpec(name="child", concurrency=1)
    claims = Claims(site.stores.server, site.stores.settings, [limit])
    assert claims.take_permit("child", "v:1") == 0 and not claims.claim("default", "w:1").claim
    site.stores.checkpointer.save_all()
    redis.come_back()
    assert claim(site).run == run.id


@pytest.mark.slow
def test_a_worker_that_goes_back_to_a_former_redis_runs_nothing_that_was_cancelled(site, redis):
    run = site.start(chain(2), 0)
    site.set(redis_prefix="next")
    with Client() as moved:
        moved.get(run.id).cancel()
    site.set(redis_prefix="briefrun")
    site.worker("--processes", 1)
    assert run.wait(60).status == "cancelled" and site.calls() == []


def test_a_run_that_is_reopened_while_it_is_read_is_not_archived(site, redis, monkeypatch):
    run, read_more = site.start(chain(2), 0), ChangeReader._read_more
    work(site, Outcome("failed"))

    def reopen_after_the_first_page(reader, unfinished):
        monkeypatch.setattr(ChangeReader, "_read_more", read_more)
        reader._server = reader._server.adding(room=1.1)
        assert read_more(reader, unfinished) == []
        reader._server = reader._server.adding(room=300)
        site.stores.todos.skip(run.id, "s1", "1")
        return []

    monkeypatch.setattr(ChangeReader, "_read_more", reopen_after_the_first_page)
    site.stores.checkpointer.save(run.id)
    redis.come_back()
    assert claim(site).step == "s2"


@pytest.mark.parametrize("way", ["wait", "wait_all", "follow"])
def test_a_run_with_a_key_stays_ended_once_a_caller_has_seen_its_end(site, redis, way):
    pretend_a_worker_is_alive(site.stores)
    runs = [site.start(flow(step("a", "echo")), key=key) for key in "ab"]
    work(site), work(site)
    if way == "wait_all":
        site.client.wait_all(runs)
    for run in runs:
        run.wait() if way == "wait" else way == "follow" and list(run.events(follow=True))
    redis.come_back()
    assert [run.state().status for run in runs] == ["done", "done"]

"""What goes wrong around workers: Redis, messages, signals, freezes and the database."""

import os
import signal
import threading

import psycopg
import pytest

from tests.support import chain, flow, step, until
from tests.support.site import is_running

pytestmark = pytest.mark.slow

MESSAGES = "briefrun:v2:celery:default"
GATED = flow(step("a", "echo"), step("b", "gate", {"name": "g"}), step("c", "echo"))


def assert_each_step_ran_once(site, runs, length):
    states = site.client.wait_all(runs, 120)
    assert [state.output for state in states] == [length] * len(runs)
    assert len(site.ledger()) == length * len(runs)
    assert not any(one.crashes for state in states for one in state.steps)


def test_a_redis_restart_while_idle_or_in_mid_step_repeats_nothing(site):
    server = site.own_redis()
    workers = site.workers(2)
    server.restart()
    run = site.start(GATED)
    site.began("b")
    server.kill()
    site.open("g")
    until(lambda: site.ledger("end"), "the step to end while Redis is down")
    for worker in workers:
        worker.said("keeping results")
    server.start()
    state = run.wait(60)
    assert (state.status, state.steps[1].crashes) == ("done", 0)
    assert not any("EMERGENCY DUMP" in worker.log.read_text() for worker in workers)
    assert site.calls() == ["a", "b", "c"]
    assert [is_running(worker.state.pid) for worker in workers] == [True, True]


def test_a_pause_of_redis_past_the_lease_costs_no_worker_its_step(site):
    server = site.own_redis()
    site.set(lease=2)
    workers = site.workers(2)
    run = site.start(GATED)
    site.began("b")
    server.process.send_signal(signal.SIGSTOP)
    for worker in workers:
        worker.said("keeping results")  # A reply takes longer to time out than this lease lasts.
    server.process.send_signal(signal.SIGCONT)
    for worker in workers:
        worker.said("Redis is back")
    site.open("g")
    assert run.wait(60).steps[1].crashes == 0


def test_the_embedded_server_comes_back_from_a_kill_with_its_state(site):
    site.worker()
    run = site.start(GATED)
    site.began("b")
    os.kill(site.embedded_server(), signal.SIGKILL)
    site.open("g")
    site.began("c")
    assert run.wait(60).status == "done"
    assert site.calls() == ["a", "b", "c"]


def test_runs_finish_though_their_messages_were_deleted(site):
    site.client.add(chain(3))
    runs = site.client.start_many("chain", [0] * 5)
    assert site.stores.server.redis.delete(MESSAGES) == 1
    site.worker()
    assert_each_step_ran_once(site, runs, 3)


def test_doubled_messages_start_one_attempt(site):
    site.client.add(chain(3))
    runs = site.client.start_many("chain", [0] * 20)
    redis = site.stores.server.redis
    assert redis.lpush(MESSAGES, *redis.lrange(MESSAGES, 0, -1)) == 40
    site.launch("--processes", 2).ready(2)
    assert_each_step_ran_once(site, runs, 3)


def test_racing_rescuers_start_one_attempt(site):
    victim = site.worker()
    run = site.start(GATED)
    site.began("b")
    site.launch("--processes", 3).ready(3)
    victim.kill()
    site.began("b", 2)
    site.open("g")
    assert run.wait(60).steps[1].crashes == 1
    assert site.calls() == ["a", "b", "b", "c"]


def test_sigterm_while_runs_are_submitted_loses_nothing_and_repeats_nothing(site):
    site.client.add(chain(5, seconds=0.005))
    runs, enough = [], threading.Event()

    def submit():
        while not enough.wait(0.03):
            runs.append(site.client.start("chain", 0))

    submitter = threading.Thread(target=submit)
    submitter.start()
    try:
        for _ in range(3):
            worker = site.worker("--concurrency", 4)
            until(lambda pid=worker.state.pid: site.ledger("end", pid=pid), "a step to end")
            assert worker.stop() == 0
    finally:
        enough.set()
        submitter.join()
    site.worker()
    assert_each_step_ran_once(site, runs, 5)


def test_a_draining_worker_keeps_its_lease_and_hands_the_run_back_between_steps(site):
    site.set(lease=2)
    leaving = site.worker()
    run = site.start(GATED)
    site.began("b")
    staying = site.worker()
    leaving.process.terminate()
    since = until(lambda: [w for w in site.client.workers() if w.draining], "the drain")[0].seen_at

    def outlasted_its_lease():
        [state] = [w for w in site.client.workers() if w.draining]
        return (state.seen_at - since).total_seconds() > 3

    until(outlasted_its_lease)
    site.open("g")
    assert leaving.process.wait(60) == 0
    assert run.wait(60).status == "done"
    pids = [entry["pid"] for entry in site.ledger()]
    assert pids == [leaving.state.pid, leaving.state.pid, staying.state.pid]


def test_the_late_result_of_a_thawed_worker_is_rejected(site):
    site.set(lease=2)
    frozen = site.worker()
    run = site.start(GATED)
    site.began("b")
    frozen.signal(signal.SIGSTOP)
    site.worker()
    site.began("b", 2)
    site.open("g")
    assert run.wait(60).status == "done"
    frozen.signal(signal.SIGCONT)
    frozen.said("no longer ours")
    assert (run.state().steps[1].output, run.state().steps[1].crashes) == (2, 1)
    assert site.calls() == ["a", "b", "b", "c"]
    until(frozen.states, "the thawed worker to serve again")


def test_two_plain_celery_workers_with_one_host_name_overlap(site):
    celery = ("celery", "-A", "workers", "worker", "--hostname", "same@host")
    older = site.worker(command=celery, env={"CELERY_BROKER_URL": "memory://"})
    run = site.start(GATED)
    site.began("b")
    newer = site.worker(command=celery)
    older.process.terminate()
    until(lambda: not older.states(), "the drain")
    site.open("g")
    assert older.process.wait(60) == 0
    assert run.wait(60).status == "done"
    assert site.calls() == ["a", "b", "c"]
    assert [worker.id for worker in site.client.workers()] == [newer.state.id]


def test_a_postgresql_restart_in_a_rescue_or_an_archiving_loses_no_run(site, own_postgres):
    site.set(database_url=own_postgres.url, archive_after=0)
    victim = site.worker()
    rescued = site.start(GATED)
    site.began("b")
    survivor = site.worker()
    own_postgres.kill()
    victim.kill()
    site.began("b", 2)
    site.open("g")
    survivor.said("checkpointing is held up")
    until(lambda: site.stores.todos.header(rescued.id).status == "done", "the run to end")
    own_postgres.start()

    site.client.add(chain(1))
    with psycopg.connect(own_postgres.url) as blocker:
        blocker.execute("LOCK TABLE briefrun_runs")
        runs = [rescued, *site.client.start_many("chain", [0] * 30)]
        blocked = "SELECT 1 FROM pg_locks WHERE NOT granted"
        until(lambda: blocker.execute(blocked).fetchone(), "the archiver to be in mid-write")
        own_postgres.kill()
        blocker.close()
    own_postgres.start()

    until(lambda: not any(site.stores.todos.newest_first()), "the archive")
    stored = site.client.runs(limit=None)
    assert sorted(run.id for run in stored) == sorted(run.id for run in runs)
    assert {run.status for run in stored} == {"done"}


def test_many_commands_write_to_sqlite_beside_the_workers_with_no_lock_error(site):
    site.set(archive_after=0)
    files = [site.write(f"{n}.json", flow(step("a", "echo", {"value": n}))) for n in range(6)]
    adders = [site.spawn("briefrun", "workflow", "add", file) for file in files]
    worker = site.launch("--processes", 2)
    site.client.add(chain(2))
    while any(adder.poll() is None for adder in adders):
        site.client.wait_all(site.client.start_many("chain", [0] * 5), 60)
        site.client.prune(0)
    assert [(adder.returncode, adder.stderr.read()) for adder in adders] == [(0, "")] * 6
    assert [version.version for version in site.client.versions("job")] == [1, 2, 3, 4, 5, 6]
    assert "locked" not in worker.log.read_text()

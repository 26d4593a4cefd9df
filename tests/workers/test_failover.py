"""Workers, Celery and the web server go on when another server becomes the primary."""

import signal

import pytest

from tests.support import chain, flow, step, until
from tests.support.failover import OneName, SentinelGroup, await_replication
from tests.support.site import is_running
from tests.support.web import Web

pytestmark = pytest.mark.slow

RUNS, LENGTH = 12, 30


def begin_load(site):
    """More runs than the worker has slots, so that it needs wake-ups after the failover."""
    worker = site.worker("--concurrency", 4)
    site.client.add(chain(LENGTH, seconds=0.02))
    runs = site.client.start_many("chain", [0] * RUNS)
    until(lambda: len(site.ledger()) > LENGTH, "the work to begin")
    return worker, runs


def assert_goes_on(site, worker, runs, primary):
    assert [state.output for state in site.client.wait_all(runs, 90)] == [LENGTH] * RUNS
    assert site.start(chain(1, name="later"), 0).wait(60).output == 1
    channel = site.stores.server.key("worker", worker.state.id)
    until(lambda: primary.redis.pubsub_numsub(channel)[0][1], "the worker to subscribe")
    assert is_running(worker.state.pid)
    said = worker.log.read_text()
    assert not [word for word in ("Traceback", "hunter2", "swordfish") if word in said], said


@pytest.mark.parametrize("how", ["kill", "freeze", "demote"])
def test_work_goes_on_after_a_sentinel_failover(site, how):
    with SentinelGroup(site.folder) as group:
        site.set(redis_url=group.url)
        group.await_ready()
        group.sentinels[0].kill()
        with Web(site) as web:
            worker, runs = begin_load(site)
            web.api("GET", f"runs/{runs[0].id}")
            old = group.fail_over(how)
            until(lambda: web.get(f"/api/runs/{runs[-1].id}").is_success, "the web server")
            assert_goes_on(site, worker, runs, group.primary)
            old.process.send_signal(signal.SIGCONT)
            assert site.client.start("later", 1).wait(60).output == 2


def test_work_goes_on_after_a_failover_behind_one_name_and_no_step_repeats(site):
    with OneName(site.folder) as pair:
        site.set(redis_url=pair.url)
        worker, runs = begin_load(site)
        pair.fail_over()
        assert_goes_on(site, worker, runs, pair.primary)
        assert len(site.ledger()) == RUNS * LENGTH + 1


@pytest.mark.parametrize("old_one", ["demoted", "frozen"])
def test_an_idle_worker_listens_and_subscribes_on_the_new_primary(site, old_one):
    with OneName(site.folder) as pair:
        site.set(redis_url=pair.url)
        worker = site.worker()
        until(lambda: pair.primary.redis.info("clients")["blocked_clients"], "Celery to listen")
        if old_one == "frozen":
            await_replication(pair.primary, pair.replica)
            pair.primary.process.send_signal(signal.SIGSTOP)
            pair.replica.redis.replicaof("NO", "ONE")
            pair.primary, pair.replica = pair.replica, pair.primary
            pair.move_name()
            site.stores.server.redis.connection_pool.disconnect()
        else:
            pair.fail_over(replicate=False)
        run = site.start(flow(step("a", "gate", {"name": "g"})))
        site.began("a")
        channel = site.stores.server.key("worker", worker.state.id)
        until(lambda: pair.primary.redis.pubsub_numsub(channel)[0][1], "the worker to subscribe")
        site.open("g")
        assert run.wait(60).status == "done"
        assert is_running(worker.state.pid)

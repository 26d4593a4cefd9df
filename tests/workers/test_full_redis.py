"""A worker that starts when Redis is already at `maxmemory`."""

import pytest

from runner import UnreachableError
from tests.support import chain, flow, step, until


@pytest.mark.slow
def test_a_worker_that_starts_on_a_full_redis_takes_wake_ups(site):
    server = site.own_redis()
    run = site.start(chain(3), 0)
    server.redis.config_set("maxmemory", 1)
    worker = site.launch()
    until(lambda: len(site.ledger()) == 3, "the steps")
    assert run.wait(60).output == 3
    assert "Connection to broker lost" not in worker.log.read_text()


@pytest.mark.slow
def test_a_full_redis_refuses_new_runs_and_drains_those_with_sub_workflows(site):
    server = site.own_redis()
    site.set(archive_after=0)
    site.client.add(flow(step("a", "paced"), step("b", "add_once", {"n": 1}), name="kid"))
    kids = {"id": "sub", "workflow": "kid", "forEach": "{{ [1, 2] }}"}
    site.client.add(flow({"id": "nap", "sleep": 0}, kids, step("z", "echo", always=True)))
    runs = site.client.start_many("job", [None] * 12)
    server.redis.config_set("maxmemory", 1)
    for key in (None, "k"):
        with pytest.raises(UnreachableError, match="maxmemory"):
            site.client.start("job", key=key)
    runs[0].cancel()
    runs[0].retry()
    site.worker()
    assert {state.steps[1].output[1] for state in site.client.wait_all(runs, 60)} == {2}
    until(lambda: not any(site.stores.todos.newest_first()), "the runs to leave Redis")

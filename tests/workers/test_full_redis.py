"""A worker that starts when Redis is already at `maxmemory`."""

import pytest

from tests.support import chain, until


@pytest.mark.slow
def test_a_worker_that_starts_on_a_full_redis_takes_wake_ups(site):
    server = site.own_redis()
    run = site.start(chain(3), 0)
    server.redis.config_set("maxmemory", 1)
    worker = site.launch()
    until(lambda: len(site.ledger()) == 3, "the steps")
    assert run.wait(60).output == 3
    assert "Connection to broker lost" not in worker.log.read_text()

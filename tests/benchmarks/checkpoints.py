"""How far SQL lags behind under load, what waiting for it costs, and how long a restore takes."""

import threading
import time
from contextlib import closing
from statistics import median

from runner.state.change_log import ChangeLog
from tests.benchmarks.contenders import archived, briefrun, timed
from tests.support import chain, flow, step, until
from tests.support.servers import PostgresServer

RUNS = 10_000


def worst_lag(site, load):
    """Redis lists each run by the time of its oldest change that SQL is not known to have."""
    log, lags, is_over = ChangeLog(site.stores.server), [], threading.Event()

    def sample():
        while not is_over.wait(0.02):
            lags.append(log.unsaved(None).lag)

    (sampler := threading.Thread(target=sample)).start()
    try:
        load()
    finally:
        is_over.set()
        sampler.join()
    return max(lags)


def milliseconds_to_start(site, key):
    began = time.perf_counter()
    site.client.start("chain", 0, key=key)
    return 1000 * (time.perf_counter() - began)


def seconds_to_restore(site):
    """Runs that have done five steps of ten, and sleep."""
    steps = chain(10)["steps"]
    name = site.client.add(flow(*steps[:5], {"id": "nap", "sleep": "1h"}, *steps[5:])).name
    runs = site.client.start_many(name, range(RUNS))
    until(lambda: site.stores.worker_registry.queues()[0].later == RUNS, timeout=600)
    site.stores.checkpointer.save_all()
    redis = site.stores.server.redis
    redis.flushall()
    began = time.perf_counter()
    until(lambda: redis.exists(site.stores.server.key("checked")), "a worker to restore", 600)
    took = time.perf_counter() - began
    assert site.stores.worker_registry.queues()[0].later == RUNS
    assert runs[-1].skip("nap").wait(60).output == RUNS - 1 + 10
    return took


def measure_on(site, database):
    with briefrun(site) as run_all:
        lag = worst_lag(site, lambda: (timed(run_all, RUNS, 10), archived(site)))
        yield f"{database}: SQL was at most {lag:.2f} s behind (target 2 s)", lag <= 2
        site.client.add(flow(step("a", "add_one", {"n": 0}, queue="idle"), name="chain"))
        plain, keyed = (
            median(milliseconds_to_start(site, k and f"k{n}") for n in range(100))
            for k in (None, True)
        )
        yield f"{database}: a start takes {plain:.1f} ms, and {keyed:.1f} with a key", None
        for run in site.client.runs(status="pending", limit=None):
            site.client.get(run.id).cancel()
    worker = site.worker()
    took = seconds_to_restore(site)
    yield f"{database}: {RUNS:,} runs were restored in {took:.1f} s (target 30 s)", took <= 30
    worker.stop()


def measure(site):
    yield from measure_on(site, "SQLite")
    with closing(PostgresServer()) as postgres:
        site.set(database_url=postgres.url, redis_prefix="second")
        for opened in ("client", "stores"):
            vars(site).pop(opened).close()
        yield from measure_on(site, "PostgreSQL")

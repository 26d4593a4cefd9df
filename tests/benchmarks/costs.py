"""The processor time that a step costs each party, with its run's start, result and archiving."""

from statistics import median

import psutil

from tests.benchmarks.contenders import archived, briefrun, seconds_used, timed

RUNS, STEPS = 10_000, 10


def microseconds_a_step(site, run_all, parties):
    before = [sum(map(seconds_used, party)) for party in parties]
    timed(run_all, RUNS, STEPS)
    archived(site)
    after = [sum(map(seconds_used, party)) for party in parties]
    return [1e6 * (now - was) / RUNS / STEPS for now, was in zip(after, before, strict=True)]


def measure(site):
    redis = psutil.Process(site.stores.server.redis.info("server")["process_id"])
    with briefrun(site) as run_all:
        timed(run_all, 8, STEPS), archived(site)
        parties = [redis], [*map(psutil.Process, run_all.processes)], [psutil.Process()]
        rounds = [microseconds_a_step(site, run_all, parties) for _ in range(3)]
    in_redis, in_workers, in_client = map(median, zip(*rounds, strict=True))
    figures = f"Redis {in_redis:.0f} µs, the workers {in_workers:.0f}, the client {in_client:.0f}"
    yield f"a step takes {figures}", None

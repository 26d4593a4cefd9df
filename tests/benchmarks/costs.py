"""What a step costs each party in processor time, and what a run costs Redis in memory."""

from statistics import median

import psutil

from tests.benchmarks.contenders import archived, briefrun, seconds_used, timed

RUNS, STEPS = 5000, 10


def microseconds_a_step(site, run_all, parties):
    """With its share of the run's start, result and archiving."""
    before = [sum(map(seconds_used, party)) for party in parties]
    timed(run_all, RUNS, STEPS)
    archived(site)
    after = [sum(map(seconds_used, party)) for party in parties]
    return [1e6 * (now - was) / RUNS / STEPS for now, was in zip(after, before, strict=True)]


def kilobytes_a_run(site, count=2000):
    """Before its first step, and once it has ended with nothing to archive it."""

    def used():
        return site.stores.server.redis.info("memory")["used_memory"] / 1000 / count

    site.set(archive_after="1h")
    empty = used()
    runs = site.client.start_many(f"chain-{STEPS}", [0] * count)
    waiting = used()
    worker = site.launch().ready(1)
    assert [run.output for run in site.client.wait_all(runs)] == [STEPS] * count
    worker.stop()
    return waiting - empty, used() - empty


def measure(site):
    redis = psutil.Process(site.stores.server.redis.info("server")["process_id"])
    with briefrun(site) as run_all:
        timed(run_all, 8, STEPS), archived(site)
        parties = [redis], [*map(psutil.Process, run_all.processes)], [psutil.Process()]
        rounds = [microseconds_a_step(site, run_all, parties) for _ in range(3)]
    in_redis, in_workers, in_client = map(median, zip(*rounds, strict=True))
    figures = f"Redis {in_redis:.0f} µs, the workers {in_workers:.0f}, the client {in_client:.0f}"
    yield f"a step takes {figures}", None
    waiting, ended = kilobytes_a_run(site)
    yield (
        f"a run takes {waiting:.1f} kB of Redis before its first step, {ended:.1f} at its end",
        None,
    )

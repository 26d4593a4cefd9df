"""The same workloads on Briefrun and on its peers, in interleaved rounds.

A machine's speed drifts, so each ratio is taken within one round. Only one contender is alive at a
time, since some poll while idle. Each peer has the settings that suit the workload.
"""

import os
from collections import defaultdict
from contextlib import closing
from functools import partial
from statistics import median

from tests.benchmarks.contenders import archived, briefrun, peer, timed, until_archiving
from tests.support.servers import PostgresServer, RedisServer, new_database

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 5))
OURS, FLOOR = "Briefrun", "the floor"
BURST = 400
POSTGRES = "-c max_connections=300 -c shared_buffers=1GB"


def throughput(run_all, runs):
    return runs * 10 / timed(run_all, runs, 10)


def latency(run_all):
    return 1000 * median(timed(run_all, 1, 10) for _ in range(40))


def waiting(run_all):
    return timed(run_all, 200, 5, 0.2)


def peers(site, postgres, redis):
    """Each way to set a peer up, with the runs of its throughput and its other workloads."""

    def on_postgres(name, **options):
        return peer(site, name, url=new_database(postgres.url), **options)

    def on_redis(name, **options):
        redis.redis.flushall()
        return peer(site, name, url=redis.url, **options)

    yield "DBOS, direct", on_postgres("dbos"), BURST, [latency, waiting]
    yield "DBOS, queued", on_postgres("dbos", workers=2, concurrency=8), 300, []
    yield "DBOS, queued", on_postgres("dbos", workers=2, concurrency=None), 0, [latency, waiting]
    yield "LangGraph", on_postgres("langgraph", concurrency=8), 300, [latency]
    yield "LangGraph", on_postgres("langgraph", concurrency=100), 0, [waiting]
    celery = partial(on_redis, "celery", workers=2)
    yield "Celery chain", celery(pool="prefork", concurrency=4), 170, [latency]
    yield "Celery chain", celery(pool="threads", concurrency=100), 0, [waiting]
    yield FLOOR, on_redis("nothing", concurrency=16), 2000, [latency]


def one_round(site, postgres, redis):
    figures = defaultdict(dict)
    for name, contender, runs, workloads in peers(site, postgres, redis):
        with contender as run_all:
            timed(run_all, 8, 3)
            if runs:
                figures["throughput"][name] = figures["burst"][name] = throughput(run_all, runs)
            for workload in workloads:
                figures[workload.__name__][name] = workload(run_all)
        if name == "DBOS, direct":  # Next in time to the one to beat.
            ours(site, figures)
    return figures


def ours(site, figures):
    with briefrun(site) as run_all:
        timed(run_all, 8, 5, 0.2), archived(site), until_archiving(site, run_all)
        for workload in (latency, waiting):
            figures[workload.__name__][OURS] = workload(run_all)
        archived(site)
        figures["burst"][OURS] = throughput(run_all, BURST)
        archived(site)
        # Long enough that most runs are archived while the rest are going.
        figures["throughput"][OURS] = throughput(run_all, 10_000)
        figures["lag"][OURS] = archived(site)


def measure(site):
    redis = RedisServer(site.folder / "peers-redis")
    with closing(PostgresServer(POSTGRES)) as postgres:
        rounds = [one_round(site, postgres, redis) for _ in range(ROUNDS)]

    def compared(workload, unit, best):
        names = rounds[0][workload]
        medians = [f"{name} {median(r[workload][name] for r in rounds):,.1f}" for name in names]
        ratios = [
            r[workload][OURS] / best(r[workload][name] for name in names.keys() - {OURS, FLOOR})
            for r in rounds
        ]
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        words = f"{workload}, {unit}: {'; '.join(medians)}"
        return f"{words}. {median(ratios):.2f} times the best peer ({each})", median(ratios)

    words, ratio = compared("throughput", "steps/s", max)
    yield f"{words} (target: at least 3)", ratio >= 3
    words, ratio = compared("burst", "steps/s", max)
    yield f"with only {BURST} runs for Briefrun too, {words} (target: at least 3)", ratio >= 3
    lag = max(r["lag"][OURS] for r in rounds)
    yield f"the last run left Redis {lag:.1f} s after its end, of which 5 s are by design", lag < 7
    words, ratio = compared("latency", "p50 ms", min)
    yield f"{words} (target: at most 0.5)", ratio <= 0.5
    words, ratio = compared("waiting", "s", min)
    yield f"{words} (target: under 1)", ratio < 1

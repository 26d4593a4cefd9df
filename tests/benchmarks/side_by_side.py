"""The same workloads on Briefrun and on its peers, in interleaved rounds.

A machine's speed drifts, so each ratio is taken within one round. Only one contender is alive at a
time, since some poll while idle. Each peer has the settings that suit the workload.
"""

import os
from collections import defaultdict
from contextlib import closing
from functools import partial
from statistics import median, quantiles

from tests.benchmarks.contenders import archived, briefrun, peer, timed, until_archiving
from tests.support.servers import PostgresServer, RedisServer, new_database

ROUNDS = int(os.environ.get("BENCH_ROUNDS", 5))
OURS, FLOOR, DBOS, RESTATE = "Briefrun", "the floor", "DBOS, direct", "Restate"
BURST, SOME, MANY = 400, 2000, 10_000
POSTGRES = "-c max_connections=300 -c shared_buffers=1GB"


def throughput(run_all, runs):
    return runs * 10 / timed(run_all, runs, 10)


def latency(run_all):
    times = [1000 * timed(run_all, 1, 10) for _ in range(40)]
    return {"latency": median(times)}


def latency_and_tail(run_all):
    times = [1000 * timed(run_all, 1, 10) for _ in range(300)]
    return {"latency": median(times), "tail": quantiles(times, n=100)[98]}


def waiting(run_all):
    return {"waiting": timed(run_all, 200, 5, 0.2)}


def peers(site, postgres, redis):
    """Each way to set a peer up, with the runs of its throughput and its other workloads."""

    def on_postgres(name, **options):
        return peer(site, name, url=new_database(postgres.url), **options)

    def on_redis(name, **options):
        redis.redis.flushall()
        return peer(site, name, url=redis.url, **options)

    yield DBOS, on_postgres("dbos"), BURST, [latency_and_tail, waiting]
    restate = peer(site, "restate", is_offline=True, processes=2)
    yield RESTATE, restate, MANY, [latency_and_tail, waiting]
    yield "DBOS, queued", on_postgres("dbos", workers=2, concurrency=8), 300, []
    yield "DBOS, queued", on_postgres("dbos", workers=2, concurrency=None), 0, [latency, waiting]
    yield "LangGraph", on_postgres("langgraph", concurrency=8), 300, [latency]
    yield "LangGraph", on_postgres("langgraph", concurrency=100), 0, [waiting]
    celery = partial(on_redis, "celery", workers=2)
    yield "Celery chain", celery(pool="prefork", concurrency=4), 170, [latency]
    yield "Celery chain", celery(pool="threads", concurrency=100), 0, [waiting]
    yield FLOOR, on_redis("nothing", concurrency=16), 2000, [latency]


def note(figures, name, run_all, workloads):
    for workload in workloads:
        for kind, figure in workload(run_all).items():
            figures[kind][name] = figure


def one_round(site, postgres, redis):
    figures = defaultdict(dict)
    for name, contender, runs, workloads in peers(site, postgres, redis):
        with contender as run_all:
            timed(run_all, 200 if name == RESTATE else 8, 3)
            note(figures, name, run_all, workloads)
            if name == RESTATE:
                figures["burst"][name] = throughput(run_all, BURST)
            if runs:
                figures["throughput"][name] = rate = throughput(run_all, runs)
                figures["burst"].setdefault(name, rate)
                figures["single starts"][name] = rate  # A peer starts its runs no other way.
        if name == DBOS:  # Next in time to the two to beat.
            ours(site, figures)
    return figures


def start_one_by_one(client, inputs, steps, _):
    runs = [client.start(f"chain-{steps}", input) for input in inputs]
    return [run.output for run in client.wait_all(runs)]


def ours(site, figures):
    with briefrun(site) as run_all:
        timed(run_all, 8, 5, 0.2), archived(site), until_archiving(site, run_all)
        note(figures, OURS, run_all, [latency_and_tail, waiting])
        archived(site)
        figures["burst"][OURS] = throughput(run_all, BURST)
        archived(site)
        # Long enough that most runs are archived while the rest are going.
        figures["throughput"][OURS] = throughput(run_all, MANY)
        figures["lag"][OURS] = archived(site)
        figures["single starts"][OURS] = throughput(partial(start_one_by_one, site.client), SOME)


def measure(site):
    redis = RedisServer(site.folder / "peers-redis")
    with closing(PostgresServer(POSTGRES)) as postgres:
        rounds = [one_round(site, postgres, redis) for _ in range(ROUNDS)]

    def ratio_to(peer, workload):
        ratios = [r[workload][OURS] / r[workload][peer] for r in rounds]
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        return f"{workload}: {median(ratios):.2f} times that of {peer} ({each})", median(ratios)

    units = {"throughput": "steps/s", "burst": f"steps/s with at most {BURST} runs"}
    for workload, unit in (units | {"latency": "p50 ms", "tail": "p99 ms", "waiting": "s"}).items():
        names = rounds[0][workload]
        medians = [f"{name} {median(r[workload][name] for r in rounds):,.1f}" for name in names]
        yield f"{workload}, {unit}: {'; '.join(medians)}", None
    for workload in units:
        for name, least in ((RESTATE, 1.2), (DBOS, 3)):
            words, ratio = ratio_to(name, workload)
            yield f"{words} (target: at least {least})", ratio >= least
    yield ratio_to(RESTATE, "single starts")[0], None
    for name in (RESTATE, DBOS):
        words, ratio = ratio_to(name, "latency")
        yield f"{words} (target: at most 0.5)", ratio <= 0.5
        yield ratio_to(name, "tail")[0], None
        words, ratio = ratio_to(name, "waiting")
        yield f"{words} (target: under 1)", ratio < 1
    lag = max(r["lag"][OURS] for r in rounds)
    yield f"the last run left Redis {lag:.1f} s after its end, of which 5 s are by design", lag < 7

"""Steps a second on 1 to 16 workers, with 16 slots each and steps that wait 200 ms."""

import time
from contextlib import closing

import psutil

from tests.benchmarks.contenders import archived, seconds_used
from tests.support import chain
from tests.support.servers import PostgresServer, new_database
from workers.background_jobs import SQL_DELAY

COUNTS = (1, 2, 4, 8, 16)
RUNS_PER_WORKER = 240
LENGTH = 5


def with_children(process):
    """Its processor seconds, with those of its children, whether they have ended or not."""
    return sum(process.cpu_times()[:4]) + sum(map(seconds_used, process.children()))


def one_size(site, count, servers):
    """Steps a second, and the percentage of a core that each server used meanwhile."""
    workers = site.workers(count, "--concurrency", 16)
    time.sleep(SQL_DELAY + count / 2)  # Until each has loaded all that it will.
    began, before = time.perf_counter(), [*map(with_children, servers)]
    runs = site.client.start_many("chain", range(RUNS_PER_WORKER * count))
    states = site.client.wait_all(runs, timeout=300)
    seconds, after = time.perf_counter() - began, [*map(with_children, servers)]
    assert [state.output for state in states] == [n + LENGTH for n in range(len(runs))]
    archived(site)
    for worker in workers:
        worker.process.terminate()
    for worker in workers:
        worker.stop()
    shares = [100 * (now - was) / seconds for was, now in zip(before, after, strict=True)]
    return len(runs) * LENGTH / seconds, *shares


def measure(site):
    with closing(PostgresServer()) as postgres:
        site.set(database_url=new_database(postgres.url))
        site.client.add(chain(LENGTH, seconds=0.2))
        redis = site.stores.server.redis.info("server")["process_id"]
        servers, alone = [psutil.Process(redis), psutil.Process(postgres.pid)], None
        for count in COUNTS:
            rate, in_redis, in_postgres = one_size(site, count, servers)
            alone = alone or rate
            figures = f"{count} workers: {rate:,.0f} steps/s, {rate / alone:.2f} times one; "
            figures += f"of a core, Redis {in_redis:.1f}% and PostgreSQL {in_postgres:.1f}%"
            yield (
                f"{figures} (target: at least {0.85 * count:g} times)",
                rate >= 0.85 * count * alone,
            )

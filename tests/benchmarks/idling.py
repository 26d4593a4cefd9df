"""The processor time of a worker that has nothing to do."""

import time

import psutil

from tests.benchmarks.contenders import archived, briefrun, timed

SECONDS = 30


def measure(site):
    with briefrun(site) as run_all:
        timed(run_all, 200, 10)
        site.client.schedules.add("idle", "chain-10", "@yearly", input=0)
        archived(site)
        workers = [*map(psutil.Process, run_all.processes)]
        before = [sum(one.cpu_times()[:2]) for one in workers]
        time.sleep(SECONDS)
        used = max(sum(one.cpu_times()[:2]) - was for one, was in zip(workers, before, strict=True))
    share = 100 * used / SECONDS
    yield f"{share:.2f}% of a core (target: under 1%)", share < 1

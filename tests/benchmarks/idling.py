"""The processor time of a worker that has nothing to do."""

import time

import psutil

from tests.benchmarks.contenders import archived, briefrun, seconds_used, timed

SECONDS = 30


def measure(site):
    with briefrun(site) as run_all:
        timed(run_all, 200, 10)
        site.client.schedules.add("idle", "chain-10", "@yearly", input=0)
        archived(site)
        processes = [*map(psutil.Process, [run_all.supervisor, *run_all.processes])]
        before = [*map(seconds_used, processes)]
        time.sleep(SECONDS)
        used = [seconds_used(one) - was for one, was in zip(processes, before, strict=True)]
    supervisor, *workers = (100 * one / SECONDS for one in used)
    figures = f"{max(workers):.2f}% of a core for a process, {supervisor:.2f}% for its supervisor"
    yield f"{figures} (target: under 1%)", supervisor + max(workers) < 1

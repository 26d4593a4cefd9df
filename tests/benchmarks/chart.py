"""The data of the dashboard's chart, when the whole history lies within its range."""

import os
import statistics
import time

from tests.support import chain
from tests.support.past_runs import archive_copies


def measure(site):
    count, now = int(os.environ.get("BENCH_RUNS", 100_000)), site.stores.monitor.now()
    step, outcomes = 29 * 86_400_000 // count, ["failed", *["done"] * 19]
    copies = ((now - n * step, n * 7919 % 60_000, outcomes[n % 20]) for n in range(count))
    archive_copies(site, site.start(chain(10), 0), copies)
    for workflow, period in ((None, "30d"), ("chain", "30d"), (None, "7d"), (None, "24h")):
        times = []
        for _ in range(9):
            began = time.perf_counter()
            runs = sum(one.runs for one in site.client.trend(workflow, period).intervals)
            times.append(1000 * (time.perf_counter() - began))
        took = statistics.median(times)
        figures = f"{period} of {workflow or 'all workflows'}, {runs:,} runs: {took:.0f} ms"
        yield f"{figures} (target 500 ms)", took <= 500

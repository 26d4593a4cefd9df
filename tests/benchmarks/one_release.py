"""Measure whichever Briefrun is on `PYTHONPATH`, and print the figures as JSON.

`against_release.py` runs this for two checkouts, so it uses only what both of them have.
"""

import json
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

import runner
from tests.benchmarks.contenders import archived, briefrun, seconds_used, timed
from tests.support import flow, step
from tests.support.site import ROOT, Site

RUNS, STEPS, ITEMS = 5000, 10, 100_000
EACH = step("each", "add_one", {"n": "{{ item }}"}, forEach="{{ input }}", concurrency=100)


def redis_microseconds(site, run_all, redis):
    """For a step, with its share of the run's start, result and archiving."""
    before = seconds_used(redis)
    timed(run_all, RUNS, STEPS)
    archived(site)
    return 1e6 * (seconds_used(redis) - before) / RUNS / STEPS


def items_a_second(site):
    state = site.start(flow(EACH), [*range(ITEMS)]).wait(600)
    assert state.output == [*range(1, ITEMS + 1)]
    return ITEMS / (state.finished_at - state.created_at).total_seconds()


def status_milliseconds(site, run):
    began = time.perf_counter()
    assert "done" in site.cli("status", run.id).stdout
    return 1000 * (time.perf_counter() - began)


if __name__ == "__main__":
    assert Path(runner.__file__).is_relative_to(ROOT)
    tools = ROOT / "tests/benchmarks/tools.py"
    with tempfile.TemporaryDirectory() as folder, Site(folder, tools) as site:
        redis = psutil.Process(site.own_redis().process.pid)
        with briefrun(site) as run_all:
            timed(run_all, 8, STEPS)
            run = site.client.start(f"chain-{STEPS}", 0)
            figures = {"redis": redis_microseconds(site, run_all, redis)}
            figures["lone"] = 1000 * median(timed(run_all, 1, STEPS) for _ in range(300))
            archived(site)
            figures["status"] = median(status_milliseconds(site, run) for _ in range(11))
            figures["items"] = items_a_second(site)
    print(json.dumps(figures))

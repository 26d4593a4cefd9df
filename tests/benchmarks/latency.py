"""Where the time of one ten-step run goes, by the run's own record and Redis's statistics."""

import time
from itertools import pairwise
from statistics import fmean

from tests.benchmarks.contenders import briefrun, until_archiving

RUNS = 150
PARTS = ("until it is created", "until its first claim", "its steps", "until the result")


def one_run(client):
    began = time.time()
    state = client.start("chain-10", 0).wait()
    ended = time.time()
    assert state.output == 10
    stored = state.created_at, state.steps[0].attempts[0].started_at, state.finished_at
    marks = [began, *(one.timestamp() + 0.0005 for one in stored), ended]  # Those are cut to 1 ms.
    return [1000 * (later - earlier) for earlier, later in pairwise(marks)]


def synced_write(server):
    began = time.perf_counter()
    server.send("SET", server.key("probe"), "1")
    return 1000 * (time.perf_counter() - began)


def typical(values):
    """The mean of the middle half: a median of whole milliseconds would be too coarse."""
    return fmean(sorted(values)[len(values) // 4 : -len(values) // 4])


def measure(site):
    server = site.stores.server
    with briefrun(site) as run_all:
        until_archiving(site, run_all)
        server.redis.config_resetstat()
        parts = map(typical, zip(*(one_run(site.client) for _ in range(RUNS)), strict=True))
        in_lua = server.redis.info("commandstats")["cmdstat_evalsha"]["usec"] / 1000 / RUNS
        write = typical([synced_write(server) for _ in range(1000)])
    yield "; ".join(f"{ms:.1f} ms {part}" for part, ms in zip(PARTS, parts, strict=True)), None
    yield f"{in_lua:.1f} ms of Lua a run, with upkeep's; a synced write takes {write:.2f} ms", None

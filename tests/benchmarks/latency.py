"""Where the time of one ten-step run goes, by the run's own record, and where a step's does."""

import time
from collections import Counter
from itertools import pairwise
from statistics import fmean

from runner.execution.slots import Slots
from runner.tools import load_tools
from tests.benchmarks.contenders import briefrun, until_archiving
from tests.support.in_process import make_executor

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


def typical(values):
    """The mean of the middle half: a median of whole milliseconds would be too coarse."""
    return fmean(sorted(values)[len(values) // 4 : -len(values) // 4])


def clock(owner, method, spent):
    """Add up in `spent` how long a method's calls take, and how much of that they wait."""
    plain = getattr(owner, method)

    def clocked(*args, **options):
        began, used = time.perf_counter(), time.thread_time()
        result = plain(*args, **options)
        took = time.perf_counter() - began
        spent[method] += took
        spent[method, "waiting"] += took - (time.thread_time() - used)
        return result

    setattr(owner, method, clocked)


def parts_of_a_step(site):
    """One slot works in this process, with no worker beside it, so every script is its own."""
    stores, spent = site.stores, Counter()
    redis, claims = stores.server.redis, stores.claims
    executor = make_executor(load_tools(None), stores, claims)
    slots = Slots("w", 1, claims, executor, lambda _: None)
    clock(executor, "execute", spent)
    clock(claims, "commit_some", spent)
    clock(slots, "advance", spent)
    runs = site.client.start_many("chain-10", [0] * RUNS)
    redis.config_resetstat()
    slots.advance("default")
    in_lua = redis.info("commandstats")["cmdstat_evalsha"]["usec"] / 1e6
    assert [run.state().output for run in runs] == [10] * RUNS
    waiting = spent["commit_some", "waiting"]
    parts = {
        "to fill the template, check and call": spent["execute"],
        "to send the commit and read the next claim": spent["advance"] - spent["execute"] - waiting,
        "in the commit's script": in_lua,
        "more waiting for Redis, its sync included": waiting - in_lua,
    }
    return {part: 1000 * seconds / RUNS / 10 for part, seconds in parts.items()}


def measure(site):
    with briefrun(site) as run_all:
        until_archiving(site, run_all)
        parts = map(typical, zip(*(one_run(site.client) for _ in range(RUNS)), strict=True))
    yield "; ".join(f"{ms:.1f} ms {part}" for part, ms in zip(PARTS, parts, strict=True)), None
    step = "; ".join(f"{ms:.2f} ms {part}" for part, ms in parts_of_a_step(site).items())
    yield f"a step takes {step}", None

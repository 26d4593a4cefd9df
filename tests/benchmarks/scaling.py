"""Steps a second on one worker and on four, with 16 slots each and steps that wait 200 ms."""

import statistics
import time

from tests.support import chain

RUNS_PER_WORKER = 160
LENGTH = 5


def steps_a_second(site, count):
    workers = site.workers(count, "--concurrency", 16)
    began = time.perf_counter()
    runs = site.client.start_many("chain", range(RUNS_PER_WORKER * count))
    states = site.client.wait_all(runs, timeout=300)
    seconds = time.perf_counter() - began
    assert [state.output for state in states] == [n + LENGTH for n in range(len(runs))]
    for worker in workers:
        worker.stop()
    return len(runs) * LENGTH / seconds


def measure(site):
    site.client.add(chain(LENGTH, seconds=0.2))
    rounds = [(steps_a_second(site, 1), steps_a_second(site, 4)) for _ in range(3)]
    one, four = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(four / one for one, four in rounds)
    figures = f"one worker {one:.0f} steps/s, four {four:.0f}: {ratio:.2f} times"
    yield f"{figures} (target 3.4)", ratio >= 3.4

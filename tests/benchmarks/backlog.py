"""A backlog of 100,000 ten-step runs against one of 10,000, and the memory that it takes."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import fmean

import psutil

from tests.benchmarks.contenders import archived, briefrun, timed

MIB = 2**20
FEW, MANY = 10_000, 100_000


@contextmanager
def sampling(server, workers):
    """Four times a second: the queued messages, the larger worker's memory, and Redis's."""
    samples, over = [], threading.Event()

    def sample():
        while not over.wait(0.25):
            messages = server.redis.llen(server.key("celery", "default"))
            largest = max(process.memory_info().rss for process in workers) / MIB
            samples.append((messages, largest, server.redis.info("memory")["used_memory"] / MIB))

    with ThreadPoolExecutor(1) as thread:
        sampler = thread.submit(sample)
        try:
            yield samples
        finally:
            over.set()
    sampler.result()


def drain(site, workers, count):
    """Steps a second, the samples from along the way, and Redis's memory afterwards."""
    client, server = site.client, site.stores.server
    with sampling(server, workers) as samples:
        began = time.perf_counter()
        runs = client.start_many("chain-10", range(count))
        for first in range(0, count, 500):
            outputs = [state.output for state in client.wait_all(runs[first : first + 500])]
            assert outputs == [*range(first + 10, first + 510)]
        rate = count * 10 / (time.perf_counter() - began)
    archived(site)
    time.sleep(5)  # Redis frees unlinked keys and shrinks its buffers in the background.
    return rate, *zip(*samples, strict=True), server.redis.info("memory")["used_memory"] / MIB


def measure(site):
    with briefrun(site) as run_all:
        timed(run_all, 8, 10)
        workers = [*map(psutil.Process, run_all.processes)]
        before, *_, redis_early = drain(site, workers, FEW)
        rate, messages, sizes, in_redis, redis_late = drain(site, workers, MANY)
        after, *_ = drain(site, workers, FEW)
    ratio = rate / fmean([before, after])
    figures = f"{rate:,.0f} steps/s; 10,000 before and after it {before:,.0f} and {after:,.0f}"
    yield f"100,000 runs: {figures}: {ratio:.2f} times (target: at least 0.8)", ratio >= 0.8
    yield f"at most {max(messages)} queued messages", max(messages) <= 256
    early, late = max(sizes[: len(sizes) // 5]), max(sizes)
    figures = f"a worker process: {early:.0f} MiB in the first fifth, at most {late:.0f} MiB"
    yield f"{figures} (target: flat, and 150 MB)", late <= min(1.1 * early, 150e6 / MIB)
    figures = f"at most {max(in_redis):.0f} MiB; {redis_early:.1f} before, {redis_late:.1f} after"
    yield f"Redis: {figures} (target: flat)", redis_late <= 1.2 * redis_early
    size = sum(file.stat().st_size for file in site.folder.glob(".briefrun/briefrun.db*"))
    yield f"SQLite: {size / (MANY + 2 * FEW) / 1000:.1f} kB a run", None

"""Whether memory stays flat in an hour of mixed runs. BENCH_MINUTES gives another length."""

import os
import time
from statistics import median

import psutil

from tests.benchmarks.contenders import archived, briefrun
from tests.support import chain, flow, step

MINUTES = float(os.environ.get("BENCH_MINUTES", 60))
MIB = 2**20
CHAINS, ITEMS = 15, 50
STEPS_A_ROUND = 10 * CHAINS + ITEMS + 3
WORKFLOWS = (
    chain(10),
    flow(step("each", "add_later", {"n": "{{ item }}"}, forEach="{{ input }}"), name="items"),
    flow(step("chat", "chatter", {"lines": 20}), step("fail", "fail"), name="fails"),
    flow(step("slow", "add_later", {"n": 0, "seconds": 9}, timeout="50ms", retry=0), name="hangs"),
)


def one_round(client):
    runs = [client.start("items", [*range(ITEMS)]), client.start("fails"), client.start("hangs")]
    items, fails, hangs, *chains = client.wait_all(
        [*runs, *client.start_many("chain", range(CHAINS))], timeout=120
    )
    assert items.output == [*range(1, ITEMS + 1)]
    assert "as planned" in fails.error and "timed out" in hangs.error
    assert [state.output for state in chains] == [*range(10, CHAINS + 10)]


def measure(site):
    for workflow in WORKFLOWS:
        site.client.add(workflow)
    redis, samples = site.stores.server.redis, []
    with briefrun(site) as run_all:
        workers = [*map(psutil.Process, run_all.processes)]
        supervisor, end = psutil.Process(run_all.supervisor), time.monotonic() + 60 * MINUTES
        while (began := time.monotonic()) < end:
            one_round(site.client)
            sample = {
                "the larger worker process, MiB": max(w.memory_info().rss for w in workers) / MIB,
                "the supervisor, MiB": supervisor.memory_info().rss / MIB,
                "Redis, MiB": redis.info("memory")["used_memory"] / MIB,
                "the workers' threads": sum(worker.num_threads() for worker in workers),
                "the workers' open files": sum(worker.num_fds() for worker in workers),
            }
            samples.append(sample)
            time.sleep(max(began + 1 - time.monotonic(), 0))
        archived(site)
        stray = [key for key in site.stray_keys() if "worker" not in key and "celery" not in key]
    yield f"{len(samples) * STEPS_A_ROUND:,} steps in {MINUTES:g} minutes, each run checked", None
    yield f"keys left in Redis: {stray}", not stray
    part = len(samples) // 6
    for name in samples[0]:
        sixths = [median(one[name] for one in samples[n * part :][:part]) for n in range(6)]
        figures = f"{name}, by sixths: {', '.join(f'{one:.1f}' for one in sixths)}"
        yield f"{figures} (target: the last within 10% of the second)", sixths[5] <= 1.1 * sixths[1]

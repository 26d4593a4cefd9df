"""How long a three-step run takes to begin while another workflow keeps every slot busy."""

import random
import time
from statistics import median

from tests.benchmarks.contenders import archived
from tests.support import chain, flow, step, until
from workers.background_jobs import SQL_DELAY

TARGET = 1
SECONDS = 0.5
"""That each step of the other workflow takes."""
EACH = step("each", "add_one", {"n": "{{ item }}", "seconds": SECONDS}, forEach="{{ input }}")


def queued(site):
    return site.stores.worker_registry.backlog().get("default", 0)


def are_all_busy(site):
    return all(one.busy >= one.slots for one in site.stores.worker_registry.serving())


def probe(site):
    """The seconds from the call of `start` until the first step is claimed, and until the end."""
    time.sleep(random.uniform(0, SECONDS))  # Slots come free in waves, and a probe ends with one.
    until(lambda: are_all_busy(site), "every slot to be busy")
    began = time.time()
    state = site.client.start("small", 0).wait(600)
    assert state.output == 3
    assert queued(site), "the other workflow ran out of work"
    moments = state.steps[0].attempts[0].started_at, state.finished_at
    return [one.timestamp() - began for one in moments]


def verdict(where, probes):
    begun, ended = zip(*probes, strict=True)
    figures = (
        f"{where}, {len(probes)} runs began within {max(begun):.2f} s (target {TARGET} s), "
        f"median {median(begun):.2f} s; they ended within {max(ended):.2f} s, "
        f"median {median(ended):.2f} s"
    )
    return figures, max(begun) <= TARGET


def beside_a_for_each(site, concurrency, probes):
    wide = site.start(flow(EACH | {"concurrency": concurrency}), [*range(10 * concurrency)])
    until(lambda: queued(site) > concurrency / 2, "the items to be queued")
    found = [probe(site) for _ in range(probes)]
    wide.cancel()
    archived(site)
    return verdict(f"beside a forEach of concurrency {concurrency:,}", found)


def behind_a_backlog(site, runs, probes):
    name, found = site.client.add(chain(10, seconds=SECONDS)).name, []
    for _ in range(probes):
        while (missing := runs - queued(site)) > 0:
            site.client.start_many(name, range(missing))
        found.append(probe(site))
    return verdict(f"behind {runs:,} queued runs", found)


def measure(site, runs=8000, concurrency=1000, probes=20):
    site.client.add(chain(3, name="small"))
    site.launch("--processes", 2).ready(2)
    time.sleep(SQL_DELAY)  # Workers that have been up for a while, as they would be.
    yield beside_a_for_each(site, concurrency, probes)
    yield behind_a_backlog(site, runs, probes)

"""The cost of an idle pass with 10 and with 10,000 schedules, and how soon a due tick starts."""

import statistics
import time

from runner.runs.preflight import Preflight
from runner.runs.tool_catalog import ToolCatalog
from runner.scheduling import editing
from runner.scheduling.scheduler import Scheduler
from runner.scheduling.spec import ScheduleSpec
from tests.support import chain, until


def fill(site, count):
    spec, now = (
        ScheduleSpec(workflow="chain", cron="0 0 29 2 *", input=0),
        site.stores.monitor.now(),
    )
    with site.stores.schedules.editing() as book:
        for number in range(count):
            editing.save(site.stores, book, f"idle-{number}", spec, now)


def idle_pass(site):
    scheduler, times = Scheduler(site.stores, Preflight(site.stores, ToolCatalog(site.stores))), []
    for _ in range(2000):
        began = time.perf_counter()
        scheduler.fire_due()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def measure(site):
    site.client.add(chain(1))
    costs = []
    for count in (10, 10_000):
        fill(site, count)
        costs.append(idle_pass(site))
    figures = (
        f"an idle pass takes {costs[0]:.2f} ms with 10 schedules, {costs[1]:.2f} ms with 10,000"
    )
    yield figures, costs[1] <= 1.5 * costs[0]

    site.workers(2)
    site.client.schedules.add("due", "chain", "* * * * * *", input=0, overlap="allow")
    until(lambda: len(site.ledger()) >= 30, "30 ticks")
    runs = {run.id: run for run in site.client.runs(limit=None)}
    delays = [
        call["at"] - runs[call["run"]].scheduled_for.timestamp() for call in site.ledger()[:30]
    ]
    figures = f"median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s of 30"
    yield f"from a tick to its tool's call among 10,000: {figures} (target 2 s)", max(delays) <= 2

"""The ordeal of orders: they pass through examples/fulfilment while workers and Redis are lost."""

import itertools
import math
import shutil
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from runner.state.snapshot import ENDED
from tests.chaos import order_judge
from tests.chaos.losses import StockRedis
from tests.chaos.ordeals import LOSSES
from tests.chaos.order_evidence import TIMEOUT, Entry, OrderEvidence
from tests.chaos.order_load import EXAMPLE, OrderLoad
from tests.chaos.stage import Stage
from tests.support import until
from tests.support.servers import PostgresServer

TOOLS = Path(__file__).with_name("order_tools.py")


@dataclass(frozen=True)
class OrderOrdeal:
    orders: int = 500
    items: int = 200
    faults: tuple[str, ...] = tuple(one for loss in LOSSES for one in (loss, "kill_a_worker"))
    """All of them come, and then again for as long as there are orders to start."""
    on_postgres: bool = False


ORDEALS = {"orders-sqlite": OrderOrdeal(), "orders-postgres": OrderOrdeal(on_postgres=True)}


def undergo(site, ordeal, *, seed=1, say=lambda line: None):
    """Returns the complaints."""
    shutil.copy(EXAMPLE / "tools.py", site.folder / "shop.py")
    shutil.copy(TOOLS, site.folder / "tools.py")
    with ExitStack() as stack:
        if ordeal.on_postgres:
            site.set(database_url=stack.enter_context(closing(PostgresServer())).url)
        servers = stack.enter_context(closing(StockRedis(site.folder)))
        stage = OrderStage(site, servers, ordeal, seed, say)
        evidence = stage.run(ordeal.faults)

    cases = _cases(evidence, site)
    say(f"{len(stage.faults)} faults: {_listed(Counter(fault.name for fault in stage.faults))}")
    say(_outcomes(evidence, site))
    say(_listed(cases))
    untried = [f"the ordeal had no {case}" for case, count in cases.items() if not count]
    return [*order_judge.complaints(evidence), *stage.errors(), *untried]


class OrderStage(Stage):
    def __init__(self, site, servers, ordeal, seed, say):
        super().__init__(site, servers, seed, say)
        self.load = OrderLoad(site, seed, ordeal.orders, ordeal.items)

    def run(self, faults):
        """Takes the names of the faults, in order, and returns the evidence."""
        load = self.load
        with load, self.lag:
            until(lambda: self.site.ledger(tool="charge"), "the work to begin")
            for number, name in enumerate(itertools.cycle(faults), 1):
                self.inflict(name)
                self.say(f"{number}: {name.replace('_', ' ')}; {len(load.unstarted)} runs to start")
                if load.errors or (number >= len(faults) and not load.unstarted):
                    break
            until(lambda: load.errors or not load.unstarted, "the last start")
            load.pulse.cancel()
            with suppress(AssertionError):  # The judge names the runs that have not ended.
                until(self._has_ended, "the runs to end", 180)
            self.await_idle()
        return self._gather()

    def kill_worker(self, worker=None):
        """It picks the one with the newest call that is still under way, if there is any."""
        if worker:
            return super().kill_worker(worker)
        owners = {state.pid: one for one in self.workers for state in one.states()}
        begun = self.site.ledger()
        ended = {call["id"] for call in self.site.ledger("end")}
        busy = (owners.get(call["pid"]) for call in reversed(begun) if call["id"] not in ended)
        return super().kill_worker(next(filter(None, busy), None))

    def _has_ended(self):
        headers = self.site.stores.todos.newest_first()
        return all(one.status in ENDED for one in headers) and not self.load.has_more_to_do()

    def _gather(self):
        site, jobs = self.site, self.load.jobs
        self.stop_workers()
        orders = {order.id: order for job in jobs for order in job.orders}
        with closing(sqlite3.connect(site.folder / "shop.db")) as shop:
            rows = shop.execute("SELECT order_id, id, action, detail FROM ledger ORDER BY id")
            for order, *entry in rows:
                orders[order].entries.append(Entry(*entry))
        for job in jobs:
            if job.run:
                _note_end(job, site.client.get(job.run))
        keys = [one.key for one in site.client.runs(limit=None)]
        return OrderEvidence(jobs, keys, site.stray_keys(), self.checkpoint_rows())


def _note_end(job, run):
    state = run.state()
    job.status, job.error = state.status, state.error
    states = [state]
    if job.is_block:
        states = [item.child and run.child(item.child).state() for item in state.steps[0].subtasks]
    for order, own in zip(job.orders, states, strict=False):
        if own:
            order.status, order.is_undone = own.status, own.undone
            waits = next(step.attempts for step in own.steps if step.id == "pickup")
            order.waited_from = waits[0].started_at.timestamp() if waits else None


def _cases(evidence, site):
    """How often each hard case came up. An ordeal proves nothing about one that never did."""
    orders = [order for job in evidence.jobs for order in job.orders]
    waited = [order for order in orders if order.waited_from]
    ends = {call["id"]: call["at"] for call in site.ledger("end")}
    cancels = {order.id: job.cancels for job in evidence.jobs for order in job.orders}
    return {
        "early webhooks": sum(one.stored_at < one.waited_from for one in waited),
        "late webhooks": sum(one.waited_from + TIMEOUT < one.sent_at < math.inf for one in waited),
        "doubled webhooks": sum(one.is_doubled and one.sent_at < math.inf for one in waited),
        "missing webhooks": sum(one.sent_at == math.inf for one in waited),
        "declined cards": sum(one.is_declined and one.status == "failed" for one in orders),
        "failed shipments": sum(
            one.is_undeliverable and bool(site.ledger(order=one.id, tool="ship")) for one in waited
        ),
        "cancelled runs": sum(job.is_given_up for job in evidence.jobs),
        "second cancels": sum(len(job.cancels) > 1 for job in evidence.jobs),
        "calls that met a cancel": sum(
            any(call["at"] < at < ends.get(call["id"], 0) for at in cancels[call["order"]])
            for call in site.ledger()
        ),
    }


def _outcomes(evidence, site):
    parts, calls = [], site.ledger()
    for is_block, name in ((False, "orders"), (True, "items")):
        orders = [one for job in evidence.jobs if job.is_block == is_block for one in job.orders]
        shipped = sum(map(order_judge.is_shipped, orders))
        untouched = sum(not order.entries for order in orders)
        parts.append(
            f"{len(orders)} {name}: {shipped} shipped, {len(orders) - shipped - untouched} "
            f"with something to reverse, {untouched} with nothing"
        )
    repeats = len(calls) - len({call["key"] for call in calls})
    cut_short = len(calls) - len(site.ledger("end"))
    return "; ".join([*parts, f"{len(calls)} calls, {cut_short} cut short, {repeats} repeats"])


def _listed(counts):
    return ", ".join(f"{count} {what}" for what, count in counts.items())

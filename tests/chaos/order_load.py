"""Customers who place and cancel orders, and a carrier that sends webhooks for them."""

import itertools
import json
import random
import textwrap
import time
from collections import deque
from contextlib import closing
from functools import partial

from tests.chaos.duties import Duties
from tests.chaos.order_evidence import TIMEOUT, Job, Order
from tests.support import flow, step
from tests.support.site import ROOT

EXAMPLE = ROOT / "examples/fulfilment"
RATE = 5
"""Starts a second."""
BLOCK_SIZE = 10
WEBHOOKS = {"early": 25, "timely": 55, "late": 10, "missing": 10}
PULSE = flow(step("pause", "pause", repeat={"until": "{{ false }}", "limit": 10_000}), name="pulse")
"""The stage knows that a fault is over when a step is claimed, so there must always be one."""


def briefs():
    """The example, and a brief with its steps as a block."""
    example = (EXAMPLE / "with-calls.md").read_text()
    assert "timeout: 2d" in example
    example = example.replace("timeout: 2d", f"timeout: {TIMEOUT}s")
    steps = example.partition("## Steps\n")[2].partition("\n## ")[0]
    names = "".join(f"1. Its {name}. `{name} = item.{name}`\n" for name in Order("", "", 0).input)
    block = "1. Each order. `each = block()`\n   - forEach: `input`\n"
    return example, f"# Fulfil many\n\n## Steps\n{block}{textwrap.indent(names + steps, '   ')}"


class _Agenda:
    """Things to do, each at its time. One that raises is tried again."""

    def __init__(self):
        self.due, self._numbers = {}, itertools.count()

    def add(self, delay, action):
        self.due[time.time() + delay, next(self._numbers)] = action

    def do(self):
        for entry, action in sorted(self.due.copy().items()):
            if entry[0] <= time.time():
                action()
                del self.due[entry]


class OrderLoad(Duties):
    def __init__(self, site, seed, orders, items):
        self._site, self._client, self._dice = site, site.client, random.Random(seed)
        self._webhooks, self._cancels = _Agenda(), _Agenda()
        self._upon = {}
        """What to do when a call first begins, by its order and its tool."""
        self._upon_start = {}
        self.jobs = self._plan(orders, items)
        self.unstarted = deque(self.jobs)
        pauses = {self._webhooks.do: 0.02, self._cancels.do: 0.02, self._follow_calls: 0.02}
        super().__init__({self._start: 1 / RATE, **pauses})

    def __enter__(self):
        for name, brief in zip(("order.md", "orders.md"), briefs(), strict=True):
            self._client.add(self._site.write(name, brief))
        self._calls = (self._site.folder / "ledger.jsonl").open("a+b")
        self.pulse = self._site.start(PULSE, key="pulse")
        return super().__enter__()

    def __exit__(self, *_):
        with closing(self._calls):
            super().__exit__()

    def has_more_to_do(self):
        return bool(self.unstarted or self._webhooks.due or self._cancels.due)

    def _plan(self, orders, items):
        customer, jobs = 0, []
        for number in range(orders):
            customer += self._dice.random() < 0.6
            order = self._new_order(f"order-{number}", f"customer-{customer}")
            jobs.append(Job(order.id, [order]))
        for first in range(0, items, BLOCK_SIZE):
            numbers = range(first, min(first + BLOCK_SIZE, items))
            some = [self._new_order(f"item-{number}", "wholesaler") for number in numbers]
            jobs.insert(len(jobs) * first // items, Job(f"block-{first}", some, is_block=True))
        for job in jobs:
            if self._dice.random() < (0.5 if job.is_block else 0.3):
                self._plan_a_cancel(job)
        return jobs

    def _new_order(self, id, customer):
        dice = self._dice
        [webhook] = dice.choices([*WEBHOOKS], [*WEBHOOKS.values()])
        is_declined, is_undeliverable, is_doubled = (dice.random() < p for p in (0.08, 0.08, 0.25))
        cents = dice.randrange(100, 10_000)
        order = Order(id, customer, cents, is_declined, is_undeliverable, webhook, is_doubled)
        if webhook in ("timely", "late"):
            delay = dice.uniform(0, 2.5) + TIMEOUT * (webhook == "late")
            self._upon[id, "charge"] = [partial(self._webhooks.add, delay, self._sender(order))]
        return order

    def _sender(self, order):
        """A doubled webhook is either delivered again, or sent anew under another id."""
        delay, second_id = self._dice.uniform(0, 1), self._dice.choice(["first", "second"])

        def send():
            self._send(order, "first")
            if order.is_doubled:
                self._webhooks.add(delay, partial(self._send, order, second_id))

        return send

    def _plan_a_cancel(self, job):
        """It comes a while after the start, or in the middle of a call, which may be an undo."""
        dice, order = self._dice, self._dice.choice(job.orders)
        again = dice.uniform(0, 0.7) if dice.random() < 0.3 else None
        is_undo = job.is_block and dice.random() < 0.5
        cancel = partial(self._cancel, job, is_undo, again)
        if dice.random() < 0.4:
            delay = dice.uniform(0, 3 * TIMEOUT if is_undo else 3)
            self._upon_start[job.key] = partial(self._cancels.add, delay, cancel)
            return
        if order.is_declined:
            tool = dice.choice(["charge", "release"])
        elif order.is_undeliverable or order.webhook in ("late", "missing"):
            tool = dice.choice(["charge", "refund", "release"])
        else:
            tool = dice.choice(["reserve", "charge", "ship", "ship"])
        self._site.write(f"{order.id}.{tool}.slow", "")
        self._upon.setdefault((order.id, tool), []).append(partial(self._cancels.add, 0, cancel))

    def _start(self):
        if not self.unstarted:
            return
        job = self.unstarted[0]
        for order in job.orders:
            if order.webhook == "early":
                self._sender(order)()
        inputs = [order.input for order in job.orders]
        workflow, input = ("fulfil-many", inputs) if job.is_block else ("fulfil-order", inputs[0])
        job.run = self._client.start(workflow, input, job.key).id
        self.unstarted.popleft()
        if job.key in self._upon_start:
            self._upon_start[job.key]()

    def _follow_calls(self):
        for line in self._calls.readlines():
            if not line.endswith(b"\n"):
                self._calls.seek(-len(line), 1)
                return
            call = json.loads(line)
            for action in self._upon.pop((call["order"], call["tool"]), ()):
                action()

    def _send(self, order, id):
        order.sent_at = min(order.sent_at, time.time())
        data = {"tracking": order.tracking}
        self._client.send("pickup", key=order.id, data=data, id=f"{order.id}-{id}")
        order.stored_at = min(order.stored_at, time.time())

    def _cancel(self, job, is_undo, again):
        if job.run is None:  # Its first call has begun before its start has returned.
            self._cancels.add(0.05, partial(self._cancel, job, is_undo, again))
            return
        job.cancels.append(time.time())
        run = self._client.get(job.run)
        job.is_given_up |= bool(run.undo() if is_undo else run.cancel())
        if again is not None:
            self._cancels.add(again, partial(self._cancel, job, is_undo, None))

"""What it costs to deliver an event with 100,000 runs waiting, against 10."""

import random
import time
from contextlib import closing

from tests.benchmarks.latency import typical
from tests.support import flow, step, until
from tests.support.servers import PostgresServer
from workers.background_jobs import SQL_DELAY

TARGET = 1.5
WORKFLOW = flow(
    {"id": "paid", "waitFor": {"event": "payment", "key": "{{ input }}"}},
    step("next", "add_one", {"n": "{{ paid }}"}),
)
PARTS = ("to send an event", "until its run goes on")


class WaitingRuns:
    """Each waits for the event with its own number as the key."""

    def __init__(self, site):
        self._site, self._runs, self._started = site, [], 0
        self._dice = random.Random(1)

    def grow_to(self, count):
        keys = range(self._started, self._started + count - len(self._runs))
        self._runs += zip(keys, self._site.client.start_many("job", keys), strict=True)
        self._started = keys.stop
        until(self._are_all_waiting, "the runs to wait", timeout=1800)
        self._site.stores.checkpointer.save_all()

    def deliver_to_one(self):
        """The milliseconds that `send` takes, and those from its call to the next step's claim."""
        key, run = self._runs.pop(self._dice.randrange(len(self._runs)))
        began = time.time()
        self._site.client.send("payment", key=key, data=key)
        sent, state = time.time(), run.wait(60)
        assert state.output == key + 1
        claimed = state.steps[1].attempts[0].started_at.timestamp() + 0.0005  # It is cut to 1 ms.
        return 1000 * (sent - began), 1000 * (claimed - began)

    def _are_all_waiting(self):
        server = self._site.stores.server
        return not server.redis.exists(server.key("ready", "default"), server.key("leases"))


def costs_with(waiting, count, events):
    samples = []
    for _ in range(events):
        waiting.grow_to(count)
        samples.append(waiting.deliver_to_one())
    return [*map(typical, zip(*samples, strict=True))]


def measure_on(site, database, few, many, events):
    site.client.add(WORKFLOW)
    worker, waiting = site.launch("--processes", 2).ready(2), WaitingRuns(site)
    time.sleep(SQL_DELAY)  # Workers that have been up for a while, as they would be.
    costs = [costs_with(waiting, count, events) for count in (few, many)]
    worker.stop()
    for part, low, high in zip(PARTS, *costs, strict=True):
        figures = f"{low:.1f} ms {part} with {few:,} runs waiting, and {high:.1f} ms with {many:,}"
        yield (
            f"{database}: {figures}: {high / low:.2f} times (target: at most {TARGET})",
            high <= TARGET * low,
        )


def measure(site, few=10, many=100_000, events=200):
    yield from measure_on(site, "SQLite", few, many, events)
    site.stores.server.redis.flushall()
    for opened in ("client", "stores"):
        vars(site).pop(opened).close()
    with closing(PostgresServer()) as postgres:
        site.set(database_url=postgres.url)
        yield from measure_on(site, "PostgreSQL", few, many, events)

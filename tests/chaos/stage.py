"""Workers under a load, while a group of servers puts them through its faults."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from sqlmodel import func, select

from runner.records.tables import CheckpointFieldRow, CheckpointRow
from tests.chaos.evidence import Evidence, Fault, read_calls
from tests.chaos.lag import LagWatch
from tests.chaos.load import Load
from tests.support import until
from tests.support.site import Worker

WORKERS = 3


class Stage:
    """`servers` has a `url`, a `primary`, and a method for each fault, which takes the stage.

    A subclass gives it a `load`.
    """

    def __init__(self, site, servers, seed, say):
        self.site, self.servers, self.say = site, servers, say
        self.dice, self.faults = random.Random(seed), []
        site.set(redis_url=servers.url, crash_budget=1000, archive_after=1)
        self.lag = LagWatch(site.stores.database, servers)
        self.workers = site.workers(WORKERS)

    def inflict(self, fault):
        self.lag.await_saved()
        time.sleep(self.dice.uniform(0.5, 2))
        getattr(self.servers, fault)(self)

    @contextmanager
    def outage(self, name, *, needs_restore=False, **kind):
        """For a fault of Redis. The block ends with a primary that answers."""
        with self.lag.paused():
            self.faults.append(fault := Fault(name, time.time(), **kind))
            yield fault
            fault.serving_at = fault.serving_at or time.time()
            until(self.is_checked, "Redis to be checked, and restored if need be")
            fault.until, earlier = max(fault.until, time.time()), self._claims()
        until(lambda: self._claims() - earlier, "a worker to claim a step")
        fault.claimed_at = time.time()
        restored_at = (self.site.stores.checkpoints.redis().restored_at or 0) / 1000
        assert restored_at > fault.at or not needs_restore, f"{name}: no restore followed"

    def kill_worker(self, worker=None):
        """Another is started in its place, and not waited for."""
        worker = worker or self.dice.choice(self.workers)
        began = time.time()
        worker.kill()
        self.faults.append(Fault("worker killed", began, time.time()))
        self.workers[self.workers.index(worker)] = self.site.launch()

    def await_workers(self):
        for worker in self.workers:
            worker.ready()

    def is_checked(self):
        redis = self.servers.primary.redis
        history = redis.info("replication")["master_replid"]
        return history in (redis.get("briefrun:v2:checked") or "")

    def await_idle(self):
        with suppress(AssertionError):  # The judge names the runs that have not ended.
            until(self._is_idle, "the runs to end and leave Redis", 90)

    def stop_workers(self):
        self.await_workers()
        with ThreadPoolExecutor() as pool:
            [*pool.map(Worker.stop, self.workers)]

    def checkpoint_rows(self):
        with self.site.stores.database.reading() as session:
            return sum(
                session.exec(select(func.count()).select_from(table)).one()
                for table in (CheckpointRow, CheckpointFieldRow)
            )

    def errors(self):
        yield from (f"a client got an unexpected error:\n{text}" for text in self.load.errors)
        for log in sorted(self.site.folder.glob("worker-*.log")):
            if "Traceback" in (text := log.read_text()):
                yield f"{log.name} has a {text[text.index('Traceback') :][:3000]}"

    def _claims(self):
        return set(self.servers.primary.redis.zrange("briefrun:v2:leases", 0, -1))

    def _is_idle(self):
        registered = self.servers.primary.redis.zcard("briefrun:v2:workers")
        return registered == WORKERS and not any(self.site.stores.todos.newest_first())


class MixedStage(Stage):
    def __init__(self, site, servers, seed=1, rate=12, say=lambda line: None):
        super().__init__(site, servers, seed, say)
        self.load = Load(site.client, seed, rate)

    def run(self, faults):
        """Takes the names of the faults, in order, and returns the evidence."""
        with self.load, self.lag:
            until(lambda: self.site.ledger(tool="pay", step="paid"), "the work to begin")
            for number, name in enumerate(faults, 1):
                self.inflict(name)
                self.say(f"{number}/{len(faults)}: {name.replace('_', ' ')}")
            until(self._has_ticked_since_the_faults, "a tick")
            until(self.load.has_tried_all, "a cancel, an approval, a refusal and a repeated key")
            ticks = self.load.stop_starting()
            self.await_idle()
        return self._gather(ticks)

    def _has_ticked_since_the_faults(self):
        latest = self.site.client.runs(workflow="tick", limit=1)
        return latest and latest[0].scheduled_for.timestamp() > self.faults[-1].until

    def _gather(self, ticks):
        site, client = self.site, self.site.client
        self.stop_workers()
        states = {one.id: client.get(one.id).state() for one in client.runs(limit=None)}
        replies, keys, rows = self.load.replies, site.stray_keys(), self.checkpoint_rows()
        return Evidence(states, read_calls(site), replies, self.faults, ticks, keys, rows)

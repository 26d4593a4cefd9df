"""Kill and freeze workers, and kill Redis, while runs are live. The seed sets the faults."""

import json
import os
import random
import signal
import time
from dataclasses import dataclass

from tests.chaos.kill_judge import judge
from tests.support import flow, step, until
from tests.support.site import is_running

LENGTH = 10
WORKERS = 3


@dataclass
class Ordeal:
    seed: int = 1
    runs: int = 2000
    kills: int = 30
    freezes: int = 5
    redis_kills: int = 5
    lease: int = 15


def workflow():
    sources = ["input", *(f"s{n}" for n in range(LENGTH - 1))]
    retry = {"limit": 10, "delay": "100ms"}
    return flow(
        *(
            step(f"s{n}", "link", {"before": f"{{{{ {s} }}}}"}, retry=retry)
            for n, s in enumerate(sources)
        )
    )


class Driver:
    def __init__(self, site, ordeal, say=lambda line: None):
        self.site, self.ordeal, self.say = site, ordeal, say
        self.dice = random.Random(ordeal.seed)
        self.runs, self.thaws, self.counters, self.faults = [], [], {}, []
        self.open_calls, self.read_up_to = set(), 0

    def run(self):
        site, ordeal = self.site, self.ordeal
        site.set(crash_budget=1000, lease=ordeal.lease, archive_after=1)
        self.redis = site.own_redis()
        site.client.add(workflow())
        self.workers = site.workers(WORKERS)
        faults = [self.kill] * ordeal.kills + [self.freeze] * ordeal.freezes
        faults += [self.kill_redis] * ordeal.redis_kills
        self.dice.shuffle(faults)
        for number, fault in enumerate(faults, 1):
            self.submit(ordeal.runs * number // len(faults) - len(self.runs))
            time.sleep(self.dice.uniform(0, 0.3))
            self.sample_counters()
            self.say(f"{number}/{len(faults)}: {fault()}")
        return self.verdict()

    def submit(self, count):
        seeds = [self.dice.getrandbits(48) for _ in range(count)]
        inputs = [{"seed": seed, "count": 0, "by": 0} for seed in seeds]
        self.runs += self.site.client.start_many("job", inputs)

    def in_mid_call(self, pid):
        with (self.site.folder / "ledger.jsonl").open("rb") as ledger:
            ledger.seek(self.read_up_to)
            text = ledger.read().rpartition(b"\n")
        self.read_up_to += len(text[0] + text[1])
        for entry in map(json.loads, text[0].splitlines()):
            call = entry["pid"], entry["run"], entry["step"], entry["attempt"]
            (self.open_calls.add if entry["what"] == "begin" else self.open_calls.discard)(call)
        return any(call[0] == pid for call in self.open_calls)

    def catch_in_mid_call(self):
        """Freeze a worker process that the ledger shows to be in a tool. Returns both."""
        while True:
            for worker in self.dice.sample(self.workers, WORKERS):
                for state in worker.states():
                    if is_running(state.pid) and self.in_mid_call(state.pid):
                        os.kill(state.pid, signal.SIGSTOP)
                        if self.in_mid_call(state.pid):
                            return worker, state
                        os.kill(state.pid, signal.SIGCONT)
            if not self.site.stores.worker_registry.backlog():
                self.submit(1)
            time.sleep(0.02)

    def kill(self):
        worker, state = self.catch_in_mid_call()
        if self.dice.random() < 0.5:
            os.kill(state.pid, signal.SIGKILL)
            until(lambda: [s for s in worker.states() if s.pid != state.pid], "a new process")
            return "killed a worker process; its supervisor started another"
        worker.kill()
        self.workers[self.workers.index(worker)] = self.site.worker()
        return "killed a worker with its supervisor"

    def freeze(self):
        _, state = self.catch_in_mid_call()
        server = self.site.stores.server
        until(lambda: not server.redis.exists(server.key("claims", state.id)), "the rescue")
        time.sleep(self.dice.uniform(0, 2))
        self.thaws.append((state.pid, time.time()))
        os.kill(state.pid, signal.SIGCONT)
        return "froze a worker process until its steps were rescued"

    def kill_redis(self):
        _, state = self.catch_in_mid_call()
        self.sample_counters()
        self.redis.kill()
        os.kill(state.pid, signal.SIGCONT)
        time.sleep(self.dice.uniform(0, 3))
        self.redis.start()
        self.sample_counters()
        return "killed Redis"

    def sample_counters(self):
        todos = self.site.stores.todos
        for snapshot in filter(None, [todos.snapshot(h.id) for h in todos.newest_first()]):
            for n in range(LENGTH):
                self.note_counters(snapshot.header.id, f"s{n}", snapshot.todo(f"s{n}"))

    def note_counters(self, run, name, todo):
        now = todo.retries, todo.crashes, len(todo.attempts), todo.status == "done"
        before = self.counters.get((run, name), now)
        if any(later < earlier for later, earlier in zip(now, before, strict=True)):
            self.faults.append(f"{run}/{name}: its counters went from {before} to {now}")
        self.counters[run, name] = now

    def verdict(self):
        site = self.site
        states = site.client.wait_all(self.runs, timeout=900)
        for state in states:
            for one in state.steps:
                self.note_counters(state.id, one.id, one)
        until(lambda: not any(site.stores.todos.newest_first()), "the archive")
        until(
            lambda: site.stores.server.redis.zcard("briefrun:v2:workers") == WORKERS,
            "the workers to register",
        )
        for worker in self.workers:
            worker.ready().stop()

        verdict = judge(states, site.ledger(), site.ledger("fail"), self.thaws, LENGTH)
        verdict.faults += self.faults + [f"leaked key {key}" for key in site.stray_keys()]
        if (stored := len(site.client.runs(limit=None))) != len(states):
            verdict.faults.append(f"{len(states)} runs were started and {stored} are stored")
        crashes = sum(one.crashes for state in states for one in state.steps)
        self.say(
            f"{len(states)} runs, {len(site.ledger())} calls, {crashes} counted crashes, "
            f"{verdict.repeats} repeats after a crash, {verdict.late_starts} late starts on thawing"
        )
        return verdict

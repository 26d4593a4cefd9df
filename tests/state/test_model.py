"""Random transitions on a real server, held against a plain model of what they should do."""

import itertools
import os
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from runner.common.settings import Settings
from runner.runs.archiving import archive_batch
from runner.runs.history import History
from runner.runs.stores import Stores
from runner.state.claimed import Outcome
from runner.state.plan import Plan
from runner.state.retrying import reopen
from runner.state.snapshot import ENDED, Report
from runner.workflow import Workflow
from tests.support import flow, step
from tests.support.stored_runs import contents

BUDGET = 2
ERROR = Report(error="no")
OUTCOMES = {
    "done": Outcome("done"),
    "retry now": Outcome("failed", report=ERROR, retry_in=0),
    "retry later": Outcome("failed", report=ERROR, retry_in=3600),
    "give up": Outcome("failed", report=ERROR),
    "wait": Outcome("waiting", reason="approval", question="May I?"),
    "decline": Outcome("declined", retry_in=0),
    "crash": Outcome("crashed", report=ERROR),
}


@dataclass
class ModelTodo:
    needs: list[str]
    status: str = "pending"
    retries: int = 0
    crashes: int = 0
    recent_crashes: int = 0
    timer: str | None = None
    holder: str | None = None
    output: object = None


@dataclass
class ModelRun:
    todos: dict[str, ModelTodo]
    started: bool = False
    cancelled: bool = False
    committed: set[str] = field(default_factory=set)

    def reached(self, name):
        needs = self.todos[name].needs
        return all(self.todos[need].status == "done" and self.reached(need) for need in needs)

    def due(self):
        return {
            name
            for name, todo in self.todos.items()
            if (todo.status == "pending" and self.reached(name)) or todo.timer == "retry now"
        }

    @property
    def status(self):
        todos = self.todos.values()
        if self.cancelled:
            return "cancelled"
        if self.due() or any(todo.holder or todo.timer for todo in todos):
            return "running" if self.started else "pending"
        if any(todo.status == "in_progress" for todo in todos):
            return "waiting"
        return "done" if all(todo.status == "done" for todo in todos) else "failed"

    def move(self, name, status, timer=None, output=None):
        todo = self.todos[name]
        todo.status, todo.timer, todo.holder, todo.output = status, timer, None, output

    def crash(self, name):
        todo = self.todos[name]
        todo.crashes += 1
        todo.recent_crashes += 1
        self.move(name, "pending" if todo.recent_crashes < BUDGET else "failed")

    def retry(self, first):
        again = {first}
        for name, todo in self.todos.items():
            if again & {name, *todo.needs}:
                again.add(name)
                todo.output = None
                todo.status = "failed" if todo.status == "failed" else "pending"
        for name, todo in self.todos.items():
            if todo.status == "failed" and self.reached(name):
                self.move(name, "failed", "retry now")
            elif todo.status != "done":
                self.move(name, "pending")
            todo.recent_crashes = 0
        self.started, self.cancelled = True, False


class Store(RuleBasedStateMachine):
    def __init__(self, url, home):
        super().__init__()
        prefix = f"model-{os.urandom(6).hex()}"
        where = {"home": home, "redis_url": url, "redis_prefix": prefix}
        self.stores = Stores(Settings(**where, crash_budget=BUDGET))
        self.todos, self.claims = self.stores.todos, self.stores.claims
        self.serial, self.handed_out, self.revision, self.id = itertools.count(), [], 0, None
        self.heard, self.has_crashed = Counter(), False

    @initialize(edges=st.lists(st.sets(st.integers(0, 3)), min_size=1, max_size=5))
    def start(self, edges):
        needs = {f"s{n}": [f"s{m}" for m in ms if m < n] for n, ms in enumerate(edges)}
        document = flow(*(step(name, "echo", needs=some) for name, some in needs.items()))
        self.plan = Plan(Workflow.model_validate(document))
        added = {"brief": None, "origin": "written", "fingerprint": "", "promote": True}
        self.version = self.stores.versions.add(self.plan.workflow, **added).version
        [self.id] = next(self.todos.start(self.plan, self.version, ["null"])).ids
        self.run = ModelRun({name: ModelTodo(some) for name, some in needs.items()})

    def took(self, claim):
        if claim is None:
            assert not self.run.due()
            return
        assert claim.step in self.run.due()
        todo = self.run.todos[claim.step]
        todo.retries += todo.status == "failed"
        self.run.move(claim.step, "in_progress")
        todo.holder, self.run.started = claim.token, True
        self.handed_out.append(claim)

    @rule(worker=st.sampled_from("ab"), twice=st.booleans())
    def claim(self, worker, twice):
        token = f"{worker}:{next(self.serial)}"
        claim = self.claims.claim("default", token).claim
        if twice:
            assert self.claims.claim("default", token).claim == claim
        self.took(claim)

    @precondition(lambda self: self.handed_out)
    @rule(
        back=st.integers(0, 4),
        how=st.sampled_from(["done", *OUTCOMES]),
        stay=st.booleans(),
        same_run=st.booleans(),
    )
    def commit(self, back, how, stay, same_run):
        claim, number = self.handed_out[-1 - back % len(self.handed_out)], next(self.serial)
        outcome = Outcome("done", str(number)) if how == "done" else OUTCOMES[how]
        token = f"a:{number}" if stay else None
        accepted, next_step = self.claims.commit(
            claim, outcome, "default", token, same_run=same_run
        )
        if self.run.todos[claim.step].holder == claim.token:
            self.run.committed.add(claim.token)
            self.heard[how] += 1
            if how == "crash":
                self.has_crashed = True
                self.run.crash(claim.step)
            elif how in ("wait", "decline"):
                self.run.move(claim.step, "in_progress" if how == "wait" else "pending")
            elif how == "done":
                self.run.move(claim.step, "done", output=number)
            else:
                self.run.move(claim.step, "failed", None if how == "give up" else how)
        assert accepted == (claim.token in self.run.committed)
        if stay:
            self.took(next_step.claim)

    @rule(worker=st.sampled_from("ab"))
    def lose_worker(self, worker):
        held = [name for name, t in self.run.todos.items() if (t.holder or "").startswith(worker)]
        assert sorted(self.claims.retire(worker)) == [f"{self.id}/{name}" for name in held]
        for name in held:
            self.run.crash(name)

    @rule(which=st.integers(0, 4))
    def approve(self, which):
        name = f"s{which % len(self.run.todos)}"
        waits = self.run.todos[name].status == "in_progress" and not self.run.todos[name].holder
        assert bool(self.todos.decide(self.id, name, True, None)) == waits
        if waits:
            self.run.move(name, "pending")

    @rule()
    def cancel(self):
        live = self.run.status not in ENDED
        assert bool(self.todos.cancel(self.id)) == live
        self.run.cancelled |= live
        for name, todo in self.run.todos.items():
            if live and (todo.status in ("pending", "in_progress") or todo.timer):
                self.run.move(name, "cancelled")

    @rule(which=st.integers(0, 4))
    def skip(self, which):
        name = f"s{which % len(self.run.todos)}"
        was_done = self.run.todos[name].status == "done"
        assert self.todos.skip(self.id, name, "7") == ("done" if was_done else "skipped")
        if not was_done:
            self.run.move(name, "done", output=7)

    @precondition(lambda self: self.run.status in ENDED)
    @rule(which=st.none() | st.integers(0, 4))
    def retry(self, which):
        first = None if which is None else f"s{which % len(self.run.todos)}"
        snapshot = self.todos.snapshot(self.id)
        arguments = (
            snapshot.header,
            self.plan,
            self.version,
            reopen(snapshot, self.plan, self.plan, first, "null"),
        )
        assert self.todos.reopen(*arguments, "null")
        assert not self.todos.reopen(*arguments, "null")
        self.run.retry(first)

    @precondition(lambda self: self.run.status in ENDED)
    @rule()
    def leave_and_come_back(self):
        before = contents(self.todos.snapshot(self.id)), self.todos.journal(self.id, 0)[1]
        assert archive_batch(self.stores, 0) == 1
        archived = History(self.stores).archived(self.id)
        self.todos.unarchive(archived, self.plan, self.todos.lock_name(self.id).token)
        assert (contents(self.todos.snapshot(self.id)), self.todos.journal(self.id, 0)[1]) == before

    @precondition(lambda self: self.run.status not in ENDED)
    @rule()
    def lose_redis(self):
        self.stores.checkpointer.save_all()
        server = self.stores.server
        server.redis.delete(*server.redis.keys(server.key("*")))
        self.heard["loss"] += 1
        self.has_crashed = False

    @invariant()
    def agrees_with_the_model(self):
        snapshot = self.todos.snapshot(self.id)
        assert snapshot.header.status == self.run.status
        assert snapshot.header.revision >= self.revision
        self.revision = snapshot.header.revision
        for name, expected in self.run.todos.items():
            todo = snapshot.todo(name)
            assert (todo.status, todo.retries, todo.crashes, snapshot.output(name)) == (
                (expected.status, expected.retries, expected.crashes, expected.output)
            )
        waiting = self.run.due() | {name for name, todo in self.run.todos.items() if todo.timer}
        redis, key = self.stores.server.redis, self.stores.server.key
        ready = redis.zrange(key("ready", "default"), 0, -1)
        assert sorted(ready) == [f"{self.id}/{name}" for name in sorted(waiting)]
        holders = {todo.holder for todo in self.run.todos.values()} - {None}
        assert set(redis.zrange(key("leases"), 0, -1)) == holders

    def teardown(self):
        if self.id:
            self.todos.cancel(self.id)
            archive_batch(self.stores, 0)
        for worker in "ab":
            self.claims.retire(worker)
        self.claims.claim("default", "a:last")
        redis, key = self.stores.server.redis, self.stores.server.key
        mark = key("killer", "echo")
        left, mark_expires = redis.keys(key("*")), redis.ttl(mark) > 0
        self.stores.close()
        lasting = {
            "counters",
            "queues",
            "database",
            "checked",
            "checkpoint",
            "watching",
            "notice_causes",
        }
        assert set(left) - {*map(key, lasting), mark} == set()
        assert (mark in left) == mark_expires == self.has_crashed


@pytest.mark.slow
def test_the_store_does_what_the_model_does(redis_url, tmp_path):
    run_state_machine_as_test(
        lambda: Store(redis_url, tmp_path),
        settings=settings(max_examples=80, stateful_step_count=40),
    )


def take_a_step(store, pick):
    chance, which, worker = pick.random(), pick.randrange(5), pick.choice("ab")
    has_ended = store.run.status in ENDED
    if has_ended and chance < 0.5:
        store.retry(pick.choice([None, which]))
    elif has_ended and chance < 0.6:
        store.leave_and_come_back()
    elif chance < 0.3 or not store.handed_out:
        store.claim(worker, twice=pick.random() < 0.2)
    elif chance < 0.8:
        how = pick.choice(["done"] * 4 + [*OUTCOMES])
        store.commit(pick.choice([0, 0, 0, which]), how, pick.random() < 0.7, pick.random() < 0.7)
    elif chance < 0.82 and not has_ended:
        store.lose_redis()
    elif chance < 0.9:
        store.approve(which)
    elif chance < 0.93:
        store.lose_worker(worker)
    elif chance < 0.96:
        store.skip(which)
    else:
        store.cancel()


@pytest.mark.slow
def test_the_store_does_so_too_where_most_steps_get_to_commit(redis_url, tmp_path):
    """Hypothesis gives every rule the same weight, so it ends most runs before they do any work."""
    heard = Counter()
    for seed in range(30):
        pick, store = random.Random(seed), Store(redis_url, tmp_path)
        store.start([set(pick.sample(range(4), pick.randrange(3))) for _ in range(5)])
        for _ in range(80):
            take_a_step(store, pick)
            store.agrees_with_the_model()
        store.teardown()
        heard += store.heard
    assert min(heard[how] for how in [*OUTCOMES, "loss"]) >= 10

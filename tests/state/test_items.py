"""The transitions of `forEach` steps, on a real server, with the test playing the worker."""

import itertools
import json
import random
from dataclasses import replace

import pytest

from runner.execution.fan_out import fan_out
from runner.runs.archiving import archive_batch
from runner.runs.history import History
from runner.state.batching import BATCH
from runner.state.claimed import Outcome
from runner.state.hash_storage import RunStorage
from runner.state.plan import Plan
from runner.state.retrying import reopen
from runner.state.snapshot import ENDED, Report
from runner.state.view_builder import run_state
from runner.workflow import Step, Workflow
from tests.support import flow, step
from tests.support.in_process import make_executor
from tests.support.stored_runs import contents

FAILED = Outcome("failed", report=Report(error="no"), reason="permanent")


class Job:
    """A run of one step over the numbers below `count`."""

    def __init__(self, stores, count, concurrency):
        each = step("s", "echo", {"value": "{{ item }}"}, forEach="{{ input }}")
        self.plan = Plan(Workflow.model_validate(flow({**each, "concurrency": concurrency})))
        self.stores, self.todos, self.limits = stores, stores.todos, stores.settings
        [self.id] = next(stores.todos.start(self.plan, 1, [json.dumps([*range(count)])])).ids
        self.worker = make_executor(None, stores, stores.claims).worker
        self.tokens = map("w{0}:{0}".format, itertools.count())

    def claim(self):
        while (next_step := self.stores.claims.claim("default", next(self.tokens))).due_in == 0:
            pass
        return next_step.claim

    def outcome(self, claim):
        if claim.item:
            return Outcome("done", claim.item.value)
        storage = RunStorage(self.stores.server, claim, lambda call: call())
        scope = {"input": json.loads(claim.input)}
        each, blobs = Step(id="a", for_each="{{ input }}"), self.worker.blobs_of(claim.run)
        return fan_out(claim, each, scope, storage, self.limits, blobs)

    def commit(self, claim, outcome=None):
        outcome = outcome or self.outcome(claim)
        return outcome and self.stores.claims.commit(claim, outcome, "default", None)[0]

    def work(self, failing=()):
        ran = []
        while claim := self.claim():
            ran.append(claim.step)
            assert self.commit(claim, FAILED if claim.step in failing else None)
        return ran

    def retry(self, first=None):
        snapshot = self.todos.snapshot(self.id)
        reopening = reopen(snapshot, self.plan, self.plan, first, "null")
        assert self.todos.reopen(snapshot.header, self.plan, 1, reopening, snapshot.fields["input"])

    def state(self):
        return run_state(self.todos.snapshot(self.id), self.plan.workflow)

    def keys(self, name):
        return self.stores.server.redis.keys(self.stores.server.key(name, "*"))


@pytest.mark.slow
def test_a_long_list_has_a_short_journal_and_is_archived_restored_and_retried_in_batches(stores):
    job = Job(stores, 680, 16)
    job.work(failing=["s.679"])
    assert job.state().error == 'step "s": 1 of 680 items failed; "s.679": no'
    before, (_, journal) = job.todos.snapshot(job.id), job.todos.journal(job.id, 0)
    assert len(journal) < 120

    assert len(before.fields) > 4 * BATCH  # Too many for one script to read.
    assert archive_batch(stores, 0) == 1 and not job.todos.header(job.id)
    copy = History(stores).archived(job.id)
    assert (contents(copy), copy.journal) == (contents(before), journal)
    assert stores.checkpoints.headers() == {}
    job.todos.unarchive(copy, job.plan, job.todos.lock_name(job.id).token)
    assert contents(job.todos.snapshot(job.id)) == contents(before) and not job.keys("staged")
    assert stores.server.redis.ttl(stores.server.run_key("run", job.id)) == -1

    job.retry()
    assert job.work() == ["s", "s.679", "s"]
    assert job.state().output == [*range(680)]


def test_an_item_is_claimed_without_the_list_that_it_comes_from(stores):
    job = Job(stores, 3, 1)
    job.commit(job.claim())
    claim = job.claim()
    assert (claim.step, claim.item.value, claim.input, claim.outputs) == ("s.0", "0", "null", {})
    assert job.claim() is None


@pytest.mark.parametrize("how", ["cancel", "skip"])
def test_more_open_items_than_a_batch_are_admitted_and_stopped_in_batches(stores, how):
    job = Job(stores, 600, 250)
    job.commit(job.claim())
    assert stores.worker_registry.backlog() == {"default": 100 + 1}
    held = job.claim()
    job.commit(job.claim())
    assert stores.worker_registry.backlog() == {"default": 250 - 1}

    job.todos.cancel(job.id) if how == "cancel" else job.todos.skip(job.id, "s", "[]")
    state = job.state()
    assert state.status == ("cancelled" if how == "cancel" else "done")
    assert sorted(item.status for item in state.steps[0].subtasks) == ["cancelled"] * 599 + ["done"]
    assert not job.commit(held) and not job.keys("ready") and not job.keys("open")


def test_results_over_the_limit_stop_the_items_until_it_is_raised(stores):
    job = Job(stores, 10, 1)
    job.limits = stores.settings.model_copy(update={"max_value_bytes": 3})
    assert job.work() == ["s", "s.0", "s.1", "s.2", "s.3"]
    assert "limit of 3 bytes (BRIEFRUN_MAX_VALUE_BYTES)" in job.state().error
    job.limits = stores.settings
    job.retry()
    assert job.work()[1] == "s.4" and job.state().output == [*range(10)]


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_losses_repeats_and_cancels_ends_with_each_result_once(stores, seed):
    job, dice, held, done = Job(stores, 9, 3), random.Random(seed), [], set()
    for _ in range(100):
        state, move = job.state(), dice.random()
        item = f"s.{dice.randrange(9)}"
        if state.status in ENDED and move < 0.7:
            first = dice.choice([None, None, item, "s"] if state.steps[0].items else [None])
            if first or state.status != "done":
                job.retry(first)
                done -= done if first == "s" else {first}
        elif move < 0.45 and (claim := job.claim()):
            assert claim.step not in done
            held.append(claim)
        elif move < 0.9 and held:
            claim = held.pop(dice.randrange(len(held)))
            outcome = dice.choice([None, None, None, FAILED, replace(FAILED, retry_in=0)])
            outcome = outcome or job.outcome(claim)
            if dice.random() < 0.15:
                stores.claims.retire(claim.token.partition(":")[0])
            elif outcome and job.commit(claim, outcome):
                assert job.commit(claim, outcome)
                done |= {claim.step} if claim.item and outcome.kind == "done" else set()
        elif move > 0.96:
            job.todos.cancel(job.id)
        elif move > 0.9 and job.todos.skip(job.id, item, item[2:]) == "skipped":
            done.add(item)

        [fanned] = job.state().steps
        assert sum(one.status == "in_progress" for one in fanned.subtasks) <= 3
        assert {one.id for one in fanned.subtasks if one.status == "done"} == done
        assert not fanned.items or fanned.items.done + fanned.items.skipped == len(done)

    for claim in held:
        job.commit(claim)
    job.work()
    if job.state().status != "done":
        job.retry()
        job.work()
    assert job.state().output == [*range(9)] and not job.keys("open") and not job.keys("ready")

"""How a slot divides its time, played in this process."""

import pytest

from runner.engine.steps import slots
from runner.engine.steps.executor import Executor
from runner.engine.steps.permits import Permits
from runner.engine.steps.threads import ToolThreads
from runner.masking import Secrets
from runner.tools import load_tools
from tests.support import chain


@pytest.fixture
def runs(shared_site):
    shared_site.client.add(chain(3, seconds=0.002))
    return shared_site.client.start_many("chain", [0, 0])


def advance(site, *queues):
    executor = Executor(
        load_tools(None), site.stores, Permits(site.stores.claims), Secrets(), False
    )
    slots.Slots("w", len(queues), site.stores.claims, executor, lambda _: None).advance(queues[0])
    return site.calls()


def test_a_slot_follows_a_run_only_for_a_turn(site, runs, monkeypatch):
    monkeypatch.setattr(slots, "TURN", 0)
    assert advance(site, "default") == ["s1", "s1", "s2", "s2", "s3", "s3"]


def test_a_slot_leaves_after_its_slice_only_if_there_is_another_queue(site, runs, monkeypatch):
    monkeypatch.setattr(slots, "SLICE", 0)
    assert advance(site, "default", "other") == ["s1", "s2", "s3"]
    site.client.start("chain", 0)
    assert advance(site, "default") == ["s1", "s2", "s3"] * 3


def test_a_process_that_is_out_of_threads_fails_the_attempt_by_name(site, runs, monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(ToolThreads, "start", refuse)
    assert advance(site, "default") == []
    assert all("can't start new thread" in run.state().steps[0].error for run in runs)

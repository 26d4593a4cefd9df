"""Tools that hold the GIL, so that nothing else in their worker can run."""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import flow, step, told, until
from tests.support.model_server import ScriptedModel, call
from tests.support.site import BIN, ROOT, is_running

pytestmark = pytest.mark.slow
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs facts about single threads")

HOLDER = flow(step("hold", "hold_gil", {"name": "gil"}), name="holder")
CELERY = ("celery", "-A", "workers", "worker")


@pytest.fixture(autouse=True)
def gil_tools(site):
    site.write("gil_tools.py", Path(__file__).with_name("gil_tools.py").read_text())
    site.set(tools="tools.py,gil_tools.py", lease=2)
    os.environ["PYTHONPATH"] = str(ROOT)


@pytest.fixture
def model(site):
    def answer(request):
        if request["messages"][-1]["role"] == "tool":
            return "finished"
        hangs = "Call sleep_for_ever." in told(request)
        return call("sleep_for_ever") if hangs else call("work_after_gate", name="g")

    with ScriptedModel(answer) as server:
        os.environ.update(server.env)
        yield


def start_neighbours(site, count, **fields):
    site.client.add(flow(step("near", "work_after_gate", {"name": "g"}, **fields), name="near"))
    runs = site.client.start_many("near", [None] * count)
    site.began("near", count)
    return runs


def until_held(site):
    until((site.folder / "held").exists, "the tool to take the GIL")


def outlast(site, seconds):
    """Wait until every live worker has been seen this long after now, by Redis's clock."""
    end = site.stores.monitor.now() / 1000 + seconds

    def seen():
        return [worker.seen_at.timestamp() for worker in site.client.workers()]

    until(lambda: min(seen(), default=0) > end, "the workers to be seen later")


def monitor_of(pid):
    children = psutil.Process(pid).children()
    return next((one for one in children if "workers.stall_monitor" in one.cmdline()), None)


def outcomes(state):
    return [attempt.outcome for attempt in state.steps[0].attempts]


@pytest.mark.parametrize(
    ("command", "lease", "held_for"), [(("briefrun", "worker"), 15, 22), (CELERY, 2, 6)]
)
def test_it_is_called_once_and_its_neighbours_finish(site, command, lease, held_for):
    site.set(lease=lease)
    site.worker(command=command)
    neighbours = start_neighbours(site, 10)
    holder = site.start(HOLDER)
    until_held(site)
    site.worker()
    second = site.client.start("holder")
    outlast(site, held_for)
    assert len(site.calls(step="hold")) == 1, "it keeps its permit too"
    site.open("gil")
    site.open("g")
    for state in site.client.wait_all([holder, second, *neighbours], 60):
        assert outcomes(state) == ["done"]
    assert len(site.ledger()) == 12


def test_a_temporary_worker_keeps_its_step_too(site):
    command = site.spawn("briefrun", "run", site.write("holder.json", HOLDER))
    until_held(site)
    site.worker()
    outlast(site, 6)
    site.open("gil")
    assert command.wait(60) == 0
    assert site.calls() == ["hold"]


@on_linux
@pytest.mark.parametrize("kind", ["tool", "agent"])
def test_the_stall_does_not_count_against_the_timeouts_of_neighbours(site, model, kind):
    def calling(id, tool, **args):
        agent = {"id": id, "content": f"Call {tool}.", "toolNames": [tool]}
        return flow(
            (agent if kind == "agent" else step(id, tool, args)) | {"timeout": "4s", "retry": 0},
            name=id,
        )

    site.worker()
    site.client.add(HOLDER)
    site.client.add(calling("near", "work_after_gate", name="g"))
    site.client.add(calling("hang", "sleep_for_ever"))
    neighbours, hanging = site.client.start_many("near", [None] * 3), site.client.start("hang")
    site.began("near", 3)
    site.began("hang")
    holder = site.client.start("holder")
    until_held(site)
    outlast(site, 8)
    site.open("g")
    site.open("gil")
    for state in site.client.wait_all([holder, *neighbours], 60):
        assert outcomes(state) == ["done"]
    assert outcomes(hanging.wait(60)) == ["timed_out"]


@on_linux
def test_the_stalls_count_against_the_timeout_of_the_call_that_causes_them(site):
    site.worker()
    [neighbour] = start_neighbours(site, 1, timeout="1h")
    run = site.start(flow(step("hold", "hold_gil_again_and_again", timeout="3s", retry=0)))
    assert outcomes(run.wait(60)) == ["timed_out"]
    site.open("g")
    assert outcomes(neighbour.wait(60)) == ["done"]


@on_linux
@pytest.mark.parametrize(
    ("holder", "neighbour"),
    [
        (step("hold", "hold_gil", {"name": "never"}), step("near", "gate", {"name": "never"})),
        (step("hold", "match_for_ever"), step("near", "sleep_for_ever")),
    ],
    ids=["blocked", "computing"],
)
def test_holding_it_for_ever_ends_at_its_own_timeout_and_kills_one_worker(site, holder, neighbour):
    worker = site.worker()
    site.start(flow(neighbour | {"timeout": "1h"}, name="near"))
    site.began("near")
    state = site.start(flow(holder | {"timeout": "1s", "retry": 0})).wait(60)
    assert outcomes(state) == ["lost", "timed_out"]
    worker.said(f'tool "{holder["tool"]}" holds the GIL past its timeout')
    assert not is_running(worker.state.pid)
    site.began("near", 2)


@pytest.mark.parametrize("fault", ["stop the process", "stop every process", "kill"])
def test_a_stalled_worker_that_is_then_stopped_or_killed_loses_its_step(site, fault):
    worker = site.worker(command=CELERY)
    run = site.start(HOLDER)
    until_held(site)
    site.worker()
    outlast(site, 1)
    monitor = monitor_of(worker.state.pid)
    if fault == "stop every process":
        monitor.suspend()
    os.kill(worker.state.pid, signal.SIGKILL if fault == "kill" else signal.SIGSTOP)
    site.began("hold", 2)
    site.open("gil")
    assert outcomes(run.wait(60)) == ["lost", "done"]
    if fault == "kill":
        until(lambda: not is_running(monitor.pid), "the monitor to end")
    else:
        monitor.resume()
        worker.signal(signal.SIGCONT)
        worker.said("no longer ours")


def test_a_monitor_that_dies_is_replaced_and_none_outlives_its_worker(site):
    worker = site.worker()
    (first := monitor_of(worker.state.pid)).kill()
    until(lambda: not first.is_running(), "the worker to notice")
    second = until(lambda: monitor_of(worker.state.pid), "another monitor")
    assert worker.stop() == 0
    assert not second.is_running()


@on_linux
def test_as_the_first_process_of_a_container_the_supervisor_leaves_no_zombies(site):
    def adopt_orphans():
        ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER

    command = [BIN / "python", "-P", "-m", "workers", "1", "--queues=default"]
    with subprocess.Popen(command, preexec_fn=adopt_orphans) as supervisor:
        try:
            [worker] = until(site.client.workers, "the worker")
            monitor = monitor_of(worker.pid)
            os.kill(worker.pid, signal.SIGKILL)
            until(lambda: not psutil.pid_exists(monitor.pid), "the monitor to be reaped")
        finally:
            supervisor.kill()

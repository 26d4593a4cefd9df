"""Briefrun and its peers behind one call: start a run for each input, and give their outputs."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import chain, until
from tests.support.site import ROOT
from workers.background_jobs import SQL_DELAY

PEERS = Path(__file__).with_name("peers")
PEERS_PYTHON = ROOT / "build/peers/bin/python"
NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "LANGSMITH_TRACING_V2": "false", "DO_NOT_TRACK": "1"}


def timed(run_all, runs, steps, seconds=0):
    """From the first start to the last result, each of which is checked."""
    inputs = list(range(runs))
    began = time.perf_counter()
    outputs = run_all(inputs, steps, seconds)
    took = time.perf_counter() - began
    assert outputs == [n + steps for n in inputs]
    return took


def seconds_used(process):
    return sum(process.cpu_times()[:2])


def archived(site):
    """Wait until Redis holds no run. Returns how long that took."""
    began, server = time.perf_counter(), site.stores.server
    until(lambda: not server.redis.zcard(server.key("runs")), "the archive", timeout=600)
    return time.perf_counter() - began


def until_archiving(site, run_all):
    """Make runs one by one until the first has left Redis, so that what follows pays for that."""
    server, count = site.stores.server, 0
    while server.redis.zcard(server.key("runs")) >= count:
        timed(run_all, 1, 10)
        count += 1


@contextmanager
def briefrun(site):
    """`briefrun worker --processes 2` on default settings, through the public API."""
    client, names = site.client, {}

    def run_all(inputs, steps, seconds):
        if (steps, seconds) not in names:
            names[steps, seconds] = client.add(
                chain(steps, name=f"chain-{steps}", seconds=seconds)
            ).name
        if len(inputs) == 1:
            return [client.start(names[steps, seconds], inputs[0]).wait().output]
        return [
            run.output for run in client.wait_all(client.start_many(names[steps, seconds], inputs))
        ]

    worker = site.launch("--processes", 2).ready(2)
    run_all.processes = [state.pid for state in worker.states()]
    run_all.supervisor = worker.process.pid
    time.sleep(
        SQL_DELAY
    )  # Workers that have been up for a while, with all their background jobs begun.
    try:
        yield run_all
        archived(site)
    finally:
        worker.stop()


@contextmanager
def peer(site, name, *, workers=0, is_offline=False, **options):
    """With no workers, the runs go on in two callers, so that it too can use both cores.

    One that `is_offline` has one caller in a network of its own, which starts all that it needs.
    """
    started = []

    def start(role):
        command = [
            *((shutil.which("unshare"), "--net", "--map-root-user") if is_offline else ()),
            PEERS_PYTHON,
            PEERS / f"with_{name}.py",
            role,
            json.dumps({"workers": workers, **options}),
        ]
        with (site.folder / "peers.log").open("a") as log:
            process = site.spawn(*command, env=NO_TELEMETRY, stdin=subprocess.PIPE, stderr=log)
        started.append(process)
        assert process.stdout.readline() == "ready\n", (site.folder / "peers.log").read_text()
        return process

    def run_all(inputs, *rest):
        size = -(-len(inputs) // len(callers))
        shares = [inputs[first : first + size] for first in range(0, len(inputs), size)]
        for caller, share in zip(callers, shares, strict=False):
            print(json.dumps([share, *rest]), file=caller.stdin, flush=True)
        return [
            n for caller in callers[: len(shares)] for n in json.loads(caller.stdout.readline())
        ]

    try:
        for _ in range(workers):
            start("worker")
        callers = [start("caller") for _ in range(1 if workers or is_offline else 2)]
        yield run_all
    finally:
        for process in started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

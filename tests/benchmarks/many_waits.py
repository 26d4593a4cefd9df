"""10,000 async steps in one worker process, which each wait 1 s for a server's answer."""

import re
import resource
import time
from pathlib import Path
from statistics import median

import psutil

from tests.benchmarks import servers
from tests.benchmarks.contenders import archived
from tests.support import flow, step

STEPS = 10_000


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def run_all(site, tool, count):
    each = step("each", tool, {"n": "{{ item }}"}, forEach="{{ input }}", concurrency=STEPS)
    state = site.start(flow(each), [*range(count)]).wait(120)
    assert state.output == [n + 1 for n in range(count)], state.error
    assert not any(item.retries or item.crashes for item in state.steps[0].subtasks)
    archived(site)
    return (state.finished_at - state.created_at).total_seconds()


def on_new_worker(site, tool, at_least, rounds):
    service, port = servers.start(site, "service", 1, at_least)
    worker = site.worker("--concurrency", STEPS, env={"SERVICE_PORT": str(port)})
    time.sleep(3)  # For its supervisor to load SQL.
    seconds = [run_all(site, tool, STEPS) for _ in range(rounds)]
    pid = worker.state.pid
    figures = seconds, peak_megabytes(pid), psutil.Process(pid).num_threads()
    worker.stop(), service.kill()
    return figures


def measure(site):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(2 * STEPS, most_files), most_files))
    ways = {"over one connection": "ask_service", "each with its own": "connect_to_service"}
    for way, tool in ways.items():
        seconds, _, threads = on_new_worker(site, tool, 1, rounds=3)
        _, megabytes, _ = on_new_worker(site, tool, STEPS, rounds=1)
        each = ", ".join(f"{one:.2f}" for one in seconds)
        figures = f"{way}: {median(seconds):.2f} s ({each}) and {threads} threads"
        figures += f"; {megabytes:.0f} MB if the server answers none until it has them all"
        yield f"{figures} (target: under 3 s and 400 MB)", median(seconds) < 3 and megabytes < 400

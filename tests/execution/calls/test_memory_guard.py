"""Isolated tools that use up the memory. The processes are real, and the cgroup is a folder."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from runner.common.settings import MIB, Settings
from runner.execution.calls.call import Call
from runner.execution.calls.isolation import ToolProcesses
from runner.execution.calls.memory_guard import MemoryGuard
from runner.tools import ToolContext, load_registry
from tests.support import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cgroups are Linux's")

TOOLS = """
import os, subprocess, sys, time
from pathlib import Path
from runner import tool

@tool(isolated=True)
def keep(name: str, mib: int, in_program: bool = False) -> str:
    if in_program:
        subprocess.run([sys.executable, "-c", f"import tools; tools.keep({name!r}, {mib})"])
        return name
    kept = b"x" * (mib << 20)
    Path(f"{name}.full").write_text(str(os.getpgrp()))
    while not Path("g.open").exists():
        time.sleep(0.01)
    return name

@tool(isolated=True)
def oom_score() -> int:
    return int(subprocess.check_output(["cat", "/proc/self/oom_score_adj"]))
"""


class Cgroup:
    def __init__(self, site, limit=1000 * MIB, as_a_whole=1):
        self._site, self.folder = site, site.folder / "cgroup"
        self.folder.mkdir(exist_ok=True)
        self._write("memory.max", limit)
        self._write("memory.oom.group", as_a_whole)
        self.use(0)

    def use(self, mib, cached=0):
        self._write("cgroup.procs", "\n".join(str(one.pid) for one in self._site.processes()))
        self._write("memory.stat", f"anon {(mib - cached) * MIB}\ninactive_file {cached * MIB}")
        self._write("memory.current", mib * MIB)

    def _write(self, name, value):
        (new := self.folder / "new").write_text(f"{value}\n")
        new.replace(self.folder / name)


@pytest.fixture
def start(empty_site):
    """Begins a call, as a worker in the cgroup would."""
    empty_site.write("tools.py", TOOLS)
    settings = Settings.load()
    tools = load_registry(settings)

    @cache
    def processes():
        return ToolProcesses(settings, empty_site.folder / "cgroup")

    def start(tool, **args):
        ctx = ToolContext(run_id="r", step_id="s", attempt=1, idempotency_key="k")
        return threads.submit(processes().run, Call(tools.get(tool), args, ctx, settings), 60)

    with ThreadPoolExecutor() as threads:
        yield start
        empty_site.open("g")


def group_of(site, name):
    path = site.folder / f"{name}.full"
    return int(until(lambda: path.exists() and path.read_text(), f"{name} to take its memory"))


@pytest.mark.parametrize("in_program", [False, True])
def test_near_the_limit_only_the_largest_call_is_killed(empty_site, start, in_program):
    cgroup = Cgroup(empty_site)
    small = start("keep", name="small", mib=60)
    large = start("keep", name="large", mib=200, in_program=in_program)
    assert group_of(empty_site, "small") != group_of(empty_site, "large")
    cgroup.use(800)
    result = large.result(60)
    assert result.kind == "crashed" and "memory limit of 1000 MiB" in result.error
    empty_site.open("g")
    assert small.result(60).output == '"small"'


def test_no_call_is_killed_where_the_kernel_would_spare_the_worker(empty_site, start):
    start("keep", name="only", mib=1)
    group = group_of(empty_site, "only")

    def is_killed(mib, cached=0, **cgroup):
        (cgroup := Cgroup(empty_site, **cgroup)).use(mib, cached)
        return bool(MemoryGuard(cgroup.folder).reason_to_kill(group))

    assert not is_killed(700)
    assert not is_killed(1000, cached=400)
    assert not is_killed(1000, limit="max")
    assert not is_killed(1000, as_a_whole=0)
    assert is_killed(1000, cached=100)


def test_the_kernel_is_told_to_kill_an_isolated_tool_and_its_programs_first(start):
    assert start("oom_score").result(60).output == "1000"

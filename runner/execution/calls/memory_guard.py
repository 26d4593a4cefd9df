"""Making an isolated tool that uses up the memory fail alone.

The kernel normally kills one process, and `prefer_as_oom_victim` makes that the tool's. But
Kubernetes on cgroup v2 sets `memory.oom.group`, and the kernel then kills the whole container
whichever process it chose. There the tool has to be killed before the kernel acts.

A limit such as `RLIMIT_DATA` would not do: several calls can each keep to it and together fill the
container, and it counts the address space that runtimes reserve and never use.
"""

import os
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runner.common.settings import MIB

TOOL_PROCESS = "runner.execution.calls.tool_process"
INTERVAL = 0.01
LARGEST_RESERVE = 512 * MIB
"""A quarter of the limit, up to this, is left for what a tool takes between two looks."""


class Victim(NamedTuple):
    group: int
    processes: set[int]
    why: str


def prefer_as_oom_victim() -> None:
    """Have the kernel kill this process, or one that it starts, sooner than the worker."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def own_cgroup() -> Path | None:
    """The folder of this process's cgroup, on cgroup v2."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            if line.startswith("0::/"):
                return Path("/sys/fs/cgroup", line.removeprefix("0::/"))
    return None


class MemoryGuard:
    """Picks the largest isolated call in a cgroup that is nearly full. Safe across threads.

    It compares the calls of all the workers in the cgroup, so that they all pick the same one.
    """

    def __init__(self, cgroup: Path | None) -> None:
        self._cgroup = cgroup if cgroup and _is_killed_as_a_whole(cgroup) else None
        self._lock = threading.Lock()
        self._next_look = 0.0
        self._victim: Victim | None = None

    def reason_to_kill(self, group: int) -> str | None:
        """Why the call in this process group must be killed now, if it must."""
        if self._cgroup is None:
            return None
        with self._lock:
            if time.monotonic() >= self._next_look:
                with suppress(OSError):  # The worker may be out of file descriptors.
                    self._victim = self._look(self._cgroup)
                self._next_look = time.monotonic() + INTERVAL
            return self._victim.why if self._victim and self._victim.group == group else None

    def _look(self, cgroup: Path) -> Victim | None:
        limit = (cgroup / "memory.max").read_text().strip()
        if limit == "max" or not _is_nearly_full(cgroup, int(limit)):
            return None
        members = {*map(int, (cgroup / "cgroup.procs").read_text().split())}
        if self._victim and self._victim.processes & members:  # Its memory is not free yet.
            return self._victim
        return _largest_call(members, int(limit))


def _is_killed_as_a_whole(cgroup: Path) -> bool:
    with suppress(OSError):
        return (cgroup / "memory.oom.group").read_text().strip() == "1"
    return False


def _is_nearly_full(cgroup: Path, limit: int) -> bool:
    allowed = limit - min(limit // 4, LARGEST_RESERVE)
    used = int((cgroup / "memory.current").read_text())
    if used <= allowed:
        return False
    parts = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
    caches = ("active_file", "inactive_file", "slab_reclaimable")  # The kernel frees these first.
    return used - sum(int(parts.get(name, 0)) for name in caches) > allowed


def _largest_call(members: set[int], limit: int) -> Victim | None:
    import psutil  # Few workers ever get here.

    sizes, groups, calls = Counter[int](), {}, set()
    for pid in members - {0}:  # 0 stands for a process in another namespace.
        with suppress(psutil.Error, ProcessLookupError):
            process, groups[pid] = psutil.Process(pid), os.getpgid(pid)
            sizes[groups[pid]] += process.memory_info().rss
            if TOOL_PROCESS in process.cmdline():
                calls.add(groups[pid])
    if not calls:
        return None
    group = max(calls, key=sizes.__getitem__)
    why = (
        f"the tool's process was killed at {sizes[group] // MIB} MiB, as the largest isolated call "
        f"in a container that was close to its memory limit of {limit // MIB} MiB. "
        "Raise that limit, or lower --concurrency"
    )
    return Victim(group, {pid for pid in groups if groups[pid] == group}, why)

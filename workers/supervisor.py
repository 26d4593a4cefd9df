"""The process behind `briefrun worker`: it keeps a number of worker processes going."""

import logging
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from runner.common.errors import UnreachableError
from runner.common.logs import log_rescue
from runner.common.processes import describe_exit, python_command
from runner.runs.stores import Stores
from runner.state.worker_registry import new_worker_id

POLL = 0.5
STEADY_AFTER = 10
"""A process that ends within this many seconds counts as having failed to start."""
LONGEST_PAUSE = 10

logger = logging.getLogger("briefrun.worker")


@dataclass
class Child:
    id: str
    process: subprocess.Popen[bytes]
    serving: int | None
    """A pipe that the child writes to when it makes way for another, and that its death closes."""
    started_at: float = field(default_factory=time.monotonic)


class Supervisor:
    def __init__(self, stores: Stores, processes: int, options: Sequence[str]) -> None:
        self._stores, self._processes, self._options = stores, processes, options
        self._children: list[Child] = []
        self._stopping = False
        self._false_starts = 0
        self._paused_until = 0.0

    def run(self) -> None:
        """Return once a signal has come and the children have drained."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        has_told = False
        while self._children or not self._stopping:
            if self._stopping and not has_told:
                logger.info("finishing the steps in progress; Ctrl-C now stops them at once")
                has_told = True
            may_start = not self._stopping and time.monotonic() >= self._paused_until
            if may_start and len(self._serving()) < self._processes:
                self._start()
            else:
                self._watch()

    def _on_signal(self, number: int, _: object) -> None:
        force = self._stopping and number == signal.SIGINT
        self._stopping = True
        for child in self._children:
            child.process.send_signal(signal.SIGKILL if force else signal.SIGTERM)

    def _serving(self) -> dict[int, Child]:
        return {child.serving: child for child in self._children if child.serving is not None}

    def _start(self) -> None:
        worker, (ours, theirs) = new_worker_id(), os.pipe()
        identity = ["--id", worker, "--parent", os.getpid(), "--serving-fd", theirs]
        process = subprocess.Popen(
            python_command("workers.process", *identity, *self._options),
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs],
        )
        os.close(theirs)
        self._children.append(Child(worker, process, ours))
        if self._stopping:
            process.terminate()

    def _watch(self) -> None:
        serving = self._serving()
        patience = POLL if len(serving) == len(self._children) > 0 else POLL / 10
        for pipe in select.select(serving, [], [], patience)[0]:
            self._stop_counting(serving[pipe])
        for child in [child for child in self._children if child.process.poll() is not None]:
            self._stop_counting(child)
            self._bury(child)
        self._reap_adopted()

    def _reap_adopted(self) -> None:
        """As a container's first process, it inherits the children of workers that have died."""
        if sys.platform != "linux":
            return
        own = {child.process.pid for child in self._children}
        with suppress(ChildProcessError):
            while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                if ended.si_pid in own:
                    return
                os.waitpid(ended.si_pid, 0)

    def _stop_counting(self, child: Child) -> None:
        """Make room for a replacement, after a pause if processes keep failing to start."""
        if child.serving is None:
            return
        with os.fdopen(child.serving, "rb", 0) as pipe:
            has_made_way = bool(select.select([pipe], [], [], 0)[0] and pipe.read(1))
        child.serving, now = None, time.monotonic()
        was_sound = has_made_way or now - child.started_at > STEADY_AFTER
        self._false_starts = 0 if was_sound else self._false_starts + 1
        self._paused_until = now + min(max(self._false_starts - 3, 0), LONGEST_PAUSE)

    def _bury(self, child: Child) -> None:
        self._children.remove(child)
        if status := child.process.returncode:
            if not self._stopping:
                logger.warning("worker %s %s; starting another", child.id, describe_exit(status))
            # It is certainly dead, so its steps are rescued at once.
            with suppress(UnreachableError):
                for step in self._stores.claims.retire(child.id):
                    log_rescue(step)

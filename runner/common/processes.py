"""Starting child processes, and making sure that they end when their parent does."""

import atexit
import ctypes
import gc
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

PARENT_VARIABLE = "_BRIEFRUN_PARENT"
"""The environment variable that names the process which a supervisor must not outlive."""
_PR_SET_PDEATHSIG = 1


def python_command(module: str, *arguments: object) -> list[str]:
    """The command that runs one of our modules.

    `-P` keeps the current folder off the path, where a `workers.py` would shadow ours.
    """
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def collect_garbage_less_often(objects: int = 100_000) -> None:
    """With Python's default threshold, garbage collection takes a third of our import time."""
    gc.set_threshold(objects)
    atexit.register(gc.freeze)  # This skips the collection at exit too.


def set_parent_death_signal(signal_number: int) -> bool:
    """Have the kernel signal this process when its parent dies. Only Linux can."""
    if sys.platform != "linux":
        return False
    return bool(ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal_number) == 0)


def signal_when_orphaned(parent: int, signal_number: int) -> None:
    """Send this process a signal soon after `parent` has gone."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal_number)

    threading.Thread(target=watch, name="orphan-watch", daemon=True).start()


def die_with(parent: int) -> None:
    """End this process with `parent`; on Linux at once, even while a tool holds the GIL."""
    if not set_parent_death_signal(signal.SIGKILL) or os.getppid() != parent:
        signal_when_orphaned(parent, signal.SIGKILL)


def make_forks_terminable() -> None:
    """Make sure that a process which a tool forks obeys SIGTERM, and ends when this one does."""
    worker, masks = os.getpid(), threading.local()

    def before() -> None:
        # SIGTERM is blocked until the child has dropped our handler, which would swallow it.
        masks.earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def after() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, masks.earlier)

    def in_child() -> None:
        if os.getppid() == worker:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal_when_orphaned(worker, signal.SIGKILL)
        after()

    os.register_at_fork(before=before, after_in_parent=after, after_in_child=in_child)


@contextmanager
def process_group() -> Iterator[int]:
    """A process group that is killed at the end of the block, or when this process dies.

    The group's leader is a shell that waits for our end of a pipe to close. It is a separate
    process, so it works even while a tool holds the GIL.
    """
    leader = subprocess.Popen(
        ["/bin/sh", "-c", "read line; kill -KILL 0"], stdin=subprocess.PIPE, process_group=0
    )
    with leader:
        try:
            yield leader.pid
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader.pid, signal.SIGKILL)


def describe_exit(status: int) -> str:
    """Say how a process ended, given its `returncode`."""
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"

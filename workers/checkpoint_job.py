"""Making checkpoints, in a process that runs no tools.

Beside a hundred busy slots, a thread gets the GIL too seldom to keep SQL within 2 seconds. So the
supervisor does this, and a worker that has none starts a process for it.

Usage: `python -m workers.checkpoint_job PARENT`.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from runner.common.logs import log_to_stderr
from runner.common.processes import collect_garbage_less_often, die_with, python_command
from runner.common.settings import Settings
from runner.runs.checkpointing import DELAY
from runner.runs.recovery import WORKER_SIGN_INTERVAL
from runner.runs.stores import Stores
from runner.state.change_log import ChangeLog
from workers.periodic_thread import PeriodicThread


class CheckpointJob:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._check_at = time.monotonic() + WORKER_SIGN_INTERVAL

    def do_round(self) -> float:
        stores = self._stores
        _ = stores.database  # It is slow to load, so that must not wait until a run is due.
        if time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + WORKER_SIGN_INTERVAL
            stores.recovery.check_as_worker()
        return stores.checkpointer.save_due()


class CheckpointProcess:
    """Starts the job's process, and again if it dies. A lazy one waits until there is work."""

    def __init__(self, stores: Stores, *, is_lazy: bool) -> None:
        self._stores, self._folder, self._is_lazy = stores, Path.cwd(), is_lazy
        self._process: subprocess.Popen[bytes] | None = None

    def do_round(self) -> float | None:
        if self._process and self._process.poll() is None:
            return None
        if self._is_lazy and not ChangeLog(self._stores.server).unsaved(DELAY / 4, most=1).ids:
            return DELAY / 4
        self._process = subprocess.Popen(
            python_command("workers.checkpoint_job", os.getpid()),
            stdin=subprocess.DEVNULL,
            cwd=self._folder,
            env=os.environ | self._stores.settings.to_environment(),
            start_new_session=True,  # Ctrl-C is for the worker.
        )
        return None


def do_sql_jobs(stores: Stores) -> None:
    """Make checkpoints for ever, and look after the inbox beside that."""
    from workers.inbox_job import InboxJob  # Not above, since it loads SQL.

    PeriodicThread("announcing events", InboxJob(stores).do_round).start()
    PeriodicThread("checkpointing", CheckpointJob(stores).do_round).run(first_pause=0)


if __name__ == "__main__":
    collect_garbage_less_often()
    die_with(int(sys.argv[1]))
    own_stores = Stores(Settings.load())
    log_to_stderr(own_stores.settings)
    do_sql_jobs(own_stores)

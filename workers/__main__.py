"""The supervisor's entry point, which `briefrun worker` executes once its checks have passed.

Usage: `python -m workers PROCESSES OPTION...`, with the options of `workers.process`.
"""

import os
import signal
import sys
import threading
from contextlib import suppress

from runner.common.errors import UnreachableError
from runner.common.logs import log_to_stderr
from runner.common.processes import (
    PARENT_VARIABLE,
    collect_garbage_less_often,
    signal_when_orphaned,
)
from runner.common.settings import Settings
from runner.runs.stores import Stores
from workers.checkpoint_job import do_sql_jobs
from workers.periodic_thread import PeriodicThread
from workers.supervisor import Supervisor

if __name__ == "__main__":
    collect_garbage_less_often()
    stores = Stores(Settings.load())
    log_to_stderr(stores.settings)
    if parent := os.environ.pop(PARENT_VARIABLE, None):
        signal_when_orphaned(int(parent), signal.SIGTERM)
    with suppress(UnreachableError):
        _ = stores.server  # Keeps the embedded server going while the children start.
    threading.Thread(target=do_sql_jobs, args=[stores], daemon=True).start()
    Supervisor(stores, int(sys.argv[1]), sys.argv[2:]).run()
    PeriodicThread("checkpointing", stores.checkpointer.save_all).do_once()

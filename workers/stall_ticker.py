"""The worker's side of its stall monitor: keeping that process going, and ticking for it."""

import logging
import os
import subprocess
import threading
import time
from pathlib import Path

from runner.common.processes import describe_exit, python_command
from runner.common.settings import Settings
from runner.execution.calls.call_clock import CallClock
from workers.stall_monitor import TICK

RESTART_PAUSE = 5

logger = logging.getLogger("briefrun.worker")


class StallTicker:
    """It ticks apart from the heartbeat, since waiting for Redis is not a stall."""

    def __init__(self, worker: str, clock: CallClock, settings: Settings) -> None:
        self._clock, self._folder = clock, Path.cwd()
        self._environment = os.environ | settings.to_environment()
        self._command = python_command(
            "workers.stall_monitor", worker, os.getpid(), clock.fileno(), settings.lease
        )
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._clock.tick()
        self._thread = threading.Thread(
            target=self._keep_ticking, args=[self._start_monitor()], name="ticker", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _start_monitor(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[self._clock.fileno()],
            cwd=self._folder,
            env=self._environment,
            start_new_session=True,  # Ctrl-C is not meant for it.
        )

    def _keep_ticking(self, monitor: subprocess.Popen[bytes]) -> None:
        restart_from = 0.0
        while not self._stopping.wait(TICK):
            self._clock.tick()
            if (status := monitor.poll()) is None or time.monotonic() < restart_from:
                continue
            logger.warning("the stall monitor %s; starting another", describe_exit(status))
            restart_from = time.monotonic() + RESTART_PAUSE
            try:
                monitor = self._start_monitor()
            except OSError as error:
                logger.warning("the stall monitor could not be started: %s", error)
        with monitor:
            monitor.kill()

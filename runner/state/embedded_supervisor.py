"""The process that runs the embedded server, and stops it once nobody uses it.

Usage: `python -m runner.state.embedded_supervisor USERS_LOCK SERVER_LOCK_FD SCRATCH COMMAND...`

`SCRATCH` is empty, or a folder to delete once nobody uses the server.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import IO

from runner.common.processes import set_parent_death_signal

LINGER = 1.0
POLL = 0.1


def lock_if_free(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def supervise(users: IO[str], server_lock: int, scratch: str, command: list[str]) -> None:
    # The server inherits the lock, so that no second one starts if this process is killed.
    server = subprocess.Popen(
        command, pass_fds=[server_lock], preexec_fn=lambda: set_parent_death_signal(signal.SIGTERM)
    )
    last_used = time.monotonic()
    while server.poll() is None:
        if not lock_if_free(users):
            last_used = time.monotonic()
        elif time.monotonic() - last_used < LINGER:
            fcntl.flock(users, fcntl.LOCK_UN)
        else:
            # The lock is kept, so a new process waits for the stop and then starts another server.
            stop(server)
            if scratch:
                shutil.rmtree(scratch, ignore_errors=True)
        time.sleep(POLL)


def stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(timeout=10)
    except subprocess.TimeoutExpired:
        server.kill()  # Loses nothing: every write was synced before it was answered.
        server.wait()


if __name__ == "__main__" and os.fork() == 0:
    with Path(sys.argv[1]).open("a") as users_lock:
        supervise(users_lock, int(sys.argv[2]), sys.argv[3], sys.argv[4:])

"""Runs a server, and ends its process group once the server or the parent has gone.

Usage: `python -I server_launcher.py PARENT_PID COMMAND…`, as the leader of a new process group.

The SDK puts a server in a session of its own, where one that does not watch its input would
outlive a killed worker. This is run as a file, with no imports of ours, so that it stays small.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

POLL = 0.1
GRACE = 2


def main(parent: int, command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # Unlike ignoring it, this is not inherited.
    server = subprocess.Popen(command)
    # Only the server holds the pipes now, so its death closes them.
    os.close(0)
    os.close(1)
    while server.poll() is None and os.getppid() == parent:
        with suppress(subprocess.TimeoutExpired):
            server.wait(POLL)
    os.killpg(0, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        server.wait(GRACE)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])

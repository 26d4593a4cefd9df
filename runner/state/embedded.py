"""The embedded server: a real, durable Redis that the commands of one home folder share.

Each process that uses it has a shared lock on `users.lock`, which the kernel frees however the
process ends. The supervisor stops the server when that lock is free. `server.lock` allows one
server at a time.
"""

import fcntl
import hashlib
import os
import socket
import stat
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from runner.common.errors import UnreachableError
from runner.common.processes import python_command
from runner.state.embedded_binaries import choose_binary
from runner.state.embedded_supervisor import lock_if_free

LONGEST_SOCKET_PATH = 100
START_TIMEOUT = 60


def socket_path(home: Path) -> Path:
    """The server's socket is in the home folder, or in `/tmp` if that path would be too long."""
    path = home / "redis" / "redis.sock"
    if len(os.fsencode(path)) <= LONGEST_SOCKET_PATH:
        return path
    name = hashlib.sha256(os.fsencode(home)).hexdigest()[:24]
    return Path(f"/tmp/briefrun-{os.getuid()}") / f"{name}.sock"


class EmbeddedServer:
    """Keeps the server of a home folder running until it is closed."""

    def __init__(self, home: Path, *, temporary: bool = False) -> None:
        """A `temporary` one stores nothing, and its whole home is deleted once nobody uses it."""
        self._scratch = home if temporary else None
        self.folder = home / "redis"
        self.socket = socket_path(home)
        try:
            _make_private(self.folder)
            _make_private(self.socket.parent)
            self._use = (self.folder / "users.lock").open("a")
        except OSError as error:
            raise UnreachableError(f"the embedded server cannot use its folder: {error}") from None
        fcntl.flock(self._use, fcntl.LOCK_SH)

    def close(self) -> None:
        self._use.close()

    def start(self) -> None:
        """Return once the server answers, starting it if nobody else is."""
        deadline = time.monotonic() + START_TIMEOUT
        launched = False
        while not self._answers():
            with (self.folder / "server.lock").open("a") as lock:
                if lock_if_free(lock):
                    if launched:
                        raise self._failure("did not start")
                    self._launch(lock)
                    launched = True
            if time.monotonic() > deadline:
                raise self._failure("does not answer")
            time.sleep(0.01)

    def discard(self) -> None:
        """Stop the server at once, whoever uses it."""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(5)
            connection.connect(str(self.socket))
            connection.sendall(b"SHUTDOWN NOSAVE\r\n")
            connection.recv(16)
        self.close()

    def _answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(5)
            try:
                probe.connect(str(self.socket))
                probe.sendall(b"PING\r\n")
                return probe.recv(16).startswith(b"+PONG")
            except TimeoutError:
                raise self._failure("does not answer") from None
            except OSError:
                return False

    def _launch(self, lock: IO[str]) -> None:
        options = {
            "port": 0,
            "unixsocket": self.socket,
            "unixsocketperm": 700,
            "dir": self.folder,
            "pidfile": self.folder / "server.pid",
            "save": "",
            "appendonly": "no" if self._scratch else "yes",
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
        }
        server = [choose_binary(self.folder / "server.json")]
        for name, value in options.items():
            server += [f"--{name}", str(value)]
        arguments = self._use.name, lock.fileno(), self._scratch or "", *server
        with (self.folder / "server.log").open("w") as log:
            subprocess.run(
                python_command("runner.state.embedded_supervisor", *arguments),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
                cwd=self._scratch,
            )

    def _failure(self, what: str) -> UnreachableError:
        log = self.folder / "server.log"
        last_lines = log.read_text(errors="replace").splitlines()[-3:] if log.exists() else []
        return UnreachableError(
            "\n  ".join([f"the embedded server {what}; see {log}", *last_lines])
        )


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
        raise PermissionError(f"{folder} is not a folder of this user's own")

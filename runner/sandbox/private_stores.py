"""Empty stores that belong to no installation, and whose clock moves only when it is told to.

A process has one private Redis server, in a temporary folder. Each `PrivateStores` borrows a
*place* there: a key prefix, a home folder and a database. Places are emptied and used again, since
a new connection to SQL would have to compile each of its queries anew.
"""

import atexit
import itertools
import os
import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import event

from runner.common.settings import Limits, Settings
from runner.records.database import Database
from runner.runs.stores import Stores
from runner.state.embedded import EmbeddedServer
from runner.state.run_monitor import RunMonitor
from runner.state.server import Server


class SimulatedServer(Server):
    """Its scripts take `now`, in milliseconds, for the time."""

    def __init__(self, settings: Settings, check: Callable[[], None]) -> None:
        super().__init__(settings, check)
        self.now = round(time.time() * 1000)

    @property
    def now(self) -> int:
        return int(self._in_every_request["simulatedNow"])

    @now.setter
    def now(self, time: int) -> None:
        self._in_every_request["simulatedNow"] = time


class PrivateStores(Stores):
    def __init__(self, limits: Limits) -> None:
        """It takes no other setting than these limits."""
        self._place: _Place | None
        self._place = place = _host().lend()
        kept = {name: getattr(limits, name) for name in Limits.model_fields}
        super().__init__(place.settings.model_copy(update=kept))
        self._database = place.database
        self._server = self._simulated = SimulatedServer(self.settings, self.recovery.check_anew)

    @property
    def server(self) -> SimulatedServer:
        return self._simulated

    @property
    def monitor(self) -> RunMonitor:
        return _SimulatedMonitor(self.server)

    def close(self) -> None:
        """Delete all that it holds."""
        if (place := self._place) is None:
            return
        self._place = self._database = None
        try:
            with self.server.reaching():
                keys = [*self.server.redis.scan_iter(f"{self.server.prefix}:*", count=10_000)]
                if keys:
                    self.server.redis.unlink(*keys)
        finally:
            super().close()
        place.give_back()


class _SimulatedMonitor(RunMonitor):
    _server: SimulatedServer

    def now(self) -> int:
        return self._server.now


class _UnsyncedDatabase(Database):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        event.listen(self._engine, "connect", lambda new, _: new.execute("PRAGMA synchronous = 0"))


class _Place:
    def __init__(self, host: "_Host", name: str) -> None:
        self._host, self._file = host, host.folder / f"{name}.db"
        home = host.folder / name
        self.settings = Settings.model_construct(
            home=home,
            workspace=home / "workspace",
            redis_url=f"unix://{quote(str(host.server.socket))}",
            redis_prefix=name,
            database_url=f"sqlite:///{self._file}",
        )
        self.database = _UnsyncedDatabase(self.settings)
        self.database.migrate()
        self._empty = sqlite3.connect(":memory:", check_same_thread=False)
        with closing(sqlite3.connect(self._file)) as file:
            file.backup(self._empty)

    def give_back(self) -> None:
        shutil.rmtree(self.settings.home, ignore_errors=True)
        with closing(sqlite3.connect(self._file)) as file:
            file.execute("PRAGMA synchronous = 0")
            self._empty.backup(file)
        self._host.idle.append(self)

    def close(self) -> None:
        self.database.close()
        self._empty.close()


class _Host:
    """The private server and its folder. If the process is killed, both go by themselves."""

    def __init__(self) -> None:
        self.folder, self.process = Path(tempfile.mkdtemp(prefix="briefrun-")), os.getpid()
        self.server = EmbeddedServer(self.folder, temporary=True)
        self.idle: list[_Place] = []
        self._numbers, self._lending = itertools.count(1), threading.Lock()
        atexit.register(self._close)

    def lend(self) -> _Place:
        with self._lending:  # Alembic cannot migrate two databases at a time.
            self.server.start()
            return self.idle.pop() if self.idle else _Place(self, f"place{next(self._numbers)}")

    def _close(self) -> None:
        if os.getpid() == self.process:
            for place in self.idle:
                place.close()
            self.server.discard()
            shutil.rmtree(self.folder, ignore_errors=True)


_hosts: dict[int, _Host] = {}
_choosing = threading.Lock()


def _host() -> _Host:
    """This process's own. A system may clear the temporary folder of one that lives for weeks."""
    with _choosing:
        host = _hosts.get(os.getpid())
        if not (host and host.server.socket.exists()):
            host = _hosts[os.getpid()] = _Host()
        return host

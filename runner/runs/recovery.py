"""Noticing that Redis has lost writes, and having it restored.

Each checkpoint raises a counter in Redis, and then records it in SQL. So a Redis whose counter is
lower has lost something that SQL has. Any process may restore it, and the others wait.
"""

import socket
import threading
import time
from typing import TYPE_CHECKING

from runner.common.errors import InputError
from runner.state.server import Server, UncheckedError

if TYPE_CHECKING:
    from runner.records.tables import RedisRow
    from runner.runs.stores import Stores

POLL = 0.05
WORKER_SIGN_INTERVAL = 3
"""Seconds between the signs that workers leave in SQL, to show which Redis is in use."""
SIGN_WAIT = 2 * WORKER_SIGN_INTERVAL + 1
SIGN_TRUSTED_FOR = 60


class Recovery:
    def __init__(self, stores: "Stores") -> None:
        self._stores = stores
        self._checking = threading.Lock()

    def check(self) -> None:
        """Return once Redis is known to have all that SQL has."""
        if self._stores.database.is_writing:  # A restore would wait for this very transaction.
            if self._compare()[0] != "whole":
                raise UncheckedError(self._server.address)
            return
        with self._checking:
            since, first = time.monotonic(), None
            while (found := self._compare())[0] != "whole":
                first = first or found[1]
                if found[0] == "restoring" or self._may_be_in_use(first, found[1], since):
                    time.sleep(POLL)
                else:
                    self._restore()

    def check_anew(self) -> None:
        """Check on new connections, since the old ones may lead to a former primary."""
        self._server.replace_connections()
        self.check()

    def check_as_worker(self) -> None:
        """Check, and leave a sign that this Redis is the one in use."""
        self.check()
        now, seen_at = _now(), self._stores.checkpoints.redis().worker_seen_at
        if abs(now - seen_at) >= WORKER_SIGN_INTERVAL * 900:
            self._stores.checkpoints.note_worker(self._address(), now)

    @property
    def _server(self) -> Server:
        return self._stores.unchecked_server

    def _compare(self) -> tuple[str, "RedisRow"]:
        """The result of `check.lua`, and what SQL knows of Redis."""
        stores, server = self._stores, self._server
        stores.bind_database(server)
        confirmed = server.send("HGET", server.key("checkpoint"), "confirmed")
        row = stores.checkpoints.redis()
        # If Redis has heard of a checkpoint that SQL lacks, the database is an older copy.
        counter = row.counter if int(confirmed or 0) <= row.counter else 2**52
        answer = server.call("check", counter=counter, server=server.process_name()).answer
        return answer["result"], row

    def _restore(self) -> None:
        from runner.runs.restoring import restore

        try:
            restore(self._stores)
        except UncheckedError:  # Another process has taken over.
            time.sleep(POLL)

    def _may_be_in_use(self, first: "RedisRow", latest: "RedisRow", since: float) -> bool:
        """Whether workers may be using this database with another Redis.

        Restoring their runs here too would run each of them twice.
        """
        if latest.address in (None, self._address()):
            return False
        if latest.worker_seen_at != first.worker_seen_at:
            raise InputError(
                f"the database at {self._stores.database.address} is in use with another Redis, at "
                f"{latest.address}. Give every command and worker the same BRIEFRUN_REDIS_URL and "
                "BRIEFRUN_REDIS_PREFIX. To move to this Redis, stop the workers of that one first"
            )
        is_recent = _now() - latest.worker_seen_at < SIGN_TRUSTED_FOR * 1000
        return is_recent and time.monotonic() - since < SIGN_WAIT

    def _address(self) -> str:
        address = self._server.address
        is_local = any(name in address for name in ("unix:", "localhost", "127.0.0.1", "[::1]"))
        host = f" on {socket.gethostname()}" if is_local else ""
        return f"{address}{host}, with the prefix {self._server.prefix}"


def _now() -> int:
    return int(time.time() * 1000)

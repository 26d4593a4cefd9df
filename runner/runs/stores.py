"""Redis and the database, each opened when it is first needed."""

import threading
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runner.common.errors import InputError
from runner.common.extras import require_extra
from runner.common.settings import Settings
from runner.records.lookups import Lookups, Rows, address_of, own_file, rows_in_file
from runner.runs.checkpointing import Checkpointer
from runner.runs.recovery import Recovery
from runner.state.claims import Claims
from runner.state.run_monitor import RunMonitor
from runner.state.server import Server
from runner.state.todo_store import TodoStore
from runner.state.worker_registry import WorkerRegistry

if TYPE_CHECKING:
    from runner.records.archive import Archive
    from runner.records.audit_store import AuditRecords
    from runner.records.checkpoints import Checkpoints
    from runner.records.database import Database
    from runner.records.event_store import InboxRecords
    from runner.records.modes import Modes
    from runner.records.outbox import Outbox
    from runner.records.schedule_store import ScheduleRecords
    from runner.records.trigger_store import TriggerRecords
    from runner.records.versions import Versions
    from runner.runs.tracing import Tracer


class Stores:
    """The SQL modules are imported late, as SQLAlchemy is slow to load and no step needs it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._opening_server, self._opening_database = threading.Lock(), threading.Lock()
        self._opening_unchecked = threading.Lock()
        self._server: Server | None = None
        self._unchecked_server: Server | None = None
        self._database: Database | None = None
        self.recovery, self.checkpointer = Recovery(self), Checkpointer(self)

    @property
    def server(self) -> Server:
        """Redis, which is restored first if it has lost writes."""
        with self._opening_server:
            self._server = self._server or Server(self.settings, self.recovery.check_anew)
            return self._server

    @property
    def unchecked_server(self) -> Server:
        """Redis as it is, for checking and restoring it."""
        with self._opening_unchecked:
            self._unchecked_server = self._unchecked_server or Server(self.settings)
            return self._unchecked_server

    @property
    def database(self) -> "Database":
        from runner.records.database import Database

        with self._opening_database:
            if self._database is None:
                database = Database(self.settings)
                database.migrate()
                self._database = database
            return self._database

    @property
    def has_database_open(self) -> bool:
        return self._database is not None

    @property
    def todos(self) -> TodoStore:
        return TodoStore(self.server)

    @property
    def claims(self) -> Claims:
        return Claims(self.server, self.settings)

    @property
    def worker_registry(self) -> WorkerRegistry:
        return WorkerRegistry(self.server, self.settings)

    @property
    def monitor(self) -> RunMonitor:
        return RunMonitor(self.server)

    @cached_property
    def versions(self) -> "Versions":
        from runner.records.versions import Versions

        return Versions(self.database)

    @cached_property
    def lookups(self) -> Lookups:
        return Lookups(self._rows, address_of(self.settings))

    def _rows(self, query: str, values: Mapping[str, Any]) -> Rows:
        is_plain = not (self.has_database_open or self.settings.database_url)
        found = rows_in_file(own_file(self.settings), query, values) if is_plain else None
        return self.database.rows(query, values) if found is None else found

    @property
    def archive(self) -> "Archive":
        from runner.records.archive import Archive

        return Archive(self.database)

    @property
    def audit(self) -> "AuditRecords":
        from runner.records.audit_store import AuditRecords

        return AuditRecords(self.database)

    @property
    def checkpoints(self) -> "Checkpoints":
        from runner.records.checkpoints import Checkpoints

        return Checkpoints(self.database)

    @property
    def inbox(self) -> "InboxRecords":
        from runner.records.event_store import InboxRecords

        return InboxRecords(self.database)

    @property
    def modes(self) -> "Modes":
        from runner.records.modes import Modes

        return Modes(self.database)

    @property
    def schedules(self) -> "ScheduleRecords":
        from runner.records.schedule_store import ScheduleRecords

        return ScheduleRecords(self.database)

    @property
    def triggers(self) -> "TriggerRecords":
        from runner.records.trigger_store import TriggerRecords

        return TriggerRecords(self.database)

    @property
    def outbox(self) -> "Outbox":
        from runner.records.outbox import Outbox

        return Outbox(self.database)

    @property
    def tracer(self) -> "Tracer | None":
        if not self.settings.tracing:
            return None
        require_extra("otel", "BRIEFRUN_TRACING")
        from runner.runs.tracing import tracer

        return tracer()

    def bind_database(self, server: Server | None = None) -> None:
        """Refuse any database but the one that this Redis's runs belong to.

        With another, runs would be archived where their owners cannot find them, and a key could
        start a second run.
        """
        server = server or self.server
        if server.send("GET", server.key("database")) == self.database.identity:
            return
        request = {"database": self.database.identity, "lease": self.settings.lease * 1000}
        if not server.call("bind_database", **request).answer["paired"]:
            raise self.wrong_database(server)

    def wrong_database(self, server: Server) -> InputError:
        return InputError(
            f"Redis at {server.address} is in use with another database than "
            f"{self.database.address}. Give every command and worker the same "
            "BRIEFRUN_DATABASE_URL, or each installation its own BRIEFRUN_REDIS_PREFIX"
        )

    def close(self) -> None:
        for store in (self._server, self._unchecked_server, self._database):
            if store:
                store.close()
        self._server = self._unchecked_server = self._database = None
        for cached in ("versions", "lookups"):
            vars(self).pop(cached, None)

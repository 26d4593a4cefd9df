"""Taking an installation back to a backup.

The order makes it safe to interrupt. Redis's changes are saved, the database is copied aside, the
backup's blobs are stored, Redis is emptied, and one transaction then replaces the database's
content. Whichever content the next process finds, it fills Redis from that, as after any loss.
"""

import fcntl
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL

from runner.common.errors import ConflictError, InputError
from runner.common.settings import Settings
from runner.operations import backup_files
from runner.operations.backup_blobs import put_back_blobs
from runner.operations.backup_files import beside, connect
from runner.records.lookups import REVISION_TABLE
from runner.runs.auditing import current_change
from runner.runs.recovery import POLL
from runner.runs.stores import Stores
from runner.state.batching import BATCH, batches
from runner.state.format_1 import Format1Store
from runner.state.restorer import Restorer, locked_for_restore
from runner.state.run_views import View, milliseconds
from runner.state.server import Server
from runner.state.worker_registry import WorkerRegistry

CLOSING_WAIT = 2
"""Seconds for a command that is about to end to close the database."""

_FILLED_FROM_THE_START = {REVISION_TABLE, "briefrun_identity", "briefrun_redis"}


class Restored(View):
    """What a restore has brought back, and what may therefore happen a second time."""

    taken_at: datetime | None
    """When the backup was taken. A plain copy of a database does not say."""
    unfinished_runs: list[str]
    """They go on from where they stood then, and repeat any call that they have made since."""
    due_schedules: list[str]
    """They have had ticks since then, which now count as missed."""
    replaced: str | None
    """The database that was here before, if it held anything."""


class _Staged(NamedTuple):
    file: Path
    identity: str
    restored: Restored


def restore_backup(settings: Settings, file: Path, *, replace: bool) -> Restored:
    database = backup_files.database_file(settings)
    if database is None:
        raise InputError(
            "the database is PostgreSQL, so use `pg_restore` to load what `pg_dump` wrote into a "
            "new database, and give the workers that one and an empty Redis; see "
            "docs/how-to/back-up-and-restore.md"
        )
    with backup_files.explaining(f"cannot restore {file} to {database}"):
        if backup_files.is_part_of(database, file):
            raise InputError(f"{file} is the live database; give a backup of it")
        settings.make_home()
        with _staging_folder(database) as folder, closing(Stores(settings)) as before:
            staged = _stage(settings, file, folder / "backup.db")
            replaced = _install(before, staged, database, replace)
            with closing(Stores(settings)) as after:  # It may have another identity.
                after.recovery.check()
    return staged.restored.model_copy(update={"replaced": replaced and str(replaced)})


@contextmanager
def _staging_folder(database: Path) -> Iterator[Path]:
    """It is always the same one, so that a restore clears away what a killed one has left."""
    folder, lock = beside(database, ".restoring"), os.open(database.parent, os.O_RDONLY)
    with ExitStack() as stack:
        stack.callback(os.close, lock)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConflictError(f"another restore is under way in {database.parent}") from None
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def _stage(settings: Settings, file: Path, copy: Path) -> _Staged:
    """Make a checked and migrated copy of the backup."""
    taken_at = backup_files.read_backup(file, copy)
    address = URL.create("sqlite", database=str(copy)).render_as_string()
    with closing(Stores(settings.model_copy(update={"database_url": address}))) as stores:
        with stores.checkpoints.writing() as writer:
            writer.redis.address = None  # Or it would seem to be in use with its former Redis.
            if change := current_change():
                change.store_in(writer.session, stores)
        with stores.schedules.reading() as tables:
            now = milliseconds(datetime.now(UTC))
            due = [r.name for r in tables.all() if not r.paused and (r.next_at or now) < now]
        runs = sorted(stores.checkpoints.headers())
        found = Restored(taken_at=taken_at, unfinished_runs=runs, due_schedules=due, replaced=None)
        return _Staged(copy, stores.database.identity, found)


def _install(stores: Stores, staged: _Staged, database: Path, replace: bool) -> Path | None:
    """Returns where the replaced database is."""
    server = stores.unchecked_server
    _refuse_workers(server, stores.settings)
    with _held_alone(database) as live:
        owner = _identity(live)
        _check_allowed(stores, database, live, {owner, staged.identity}, replace)
    if owner:
        # This Redis may be another database's, or the database a later release's.
        with suppress(InputError):
            stores.recovery.check()
            stores.checkpointer.save_all()
        if stores.has_database_open:
            stores.database.close()

    with ExitStack() as stack:
        live = stack.enter_context(_held_alone(database))
        restorer = stack.enter_context(_redis_locked(server))
        _refuse_workers(server, stores.settings)
        _check_allowed(stores, database, live, {owner, staged.identity}, replace)
        replaced = _keep(database, live, stores.settings)
        with closing(connect(staged.file)) as source:
            put_back_blobs(source, stores.settings)
            _keep_out_the_revoked(source, live if owner == staged.identity else None)
        _empty_redis(restorer)
        live = live or stack.enter_context(closing(connect(database)))
        live.execute("PRAGMA journal_mode = DELETE")  # With a log, the page sizes must match.
        with closing(connect(staged.file)) as source:
            source.backup(live)
    return replaced


def _keep_out_the_revoked(backup: sqlite3.Connection, live: sqlite3.Connection | None) -> None:
    """Nobody stays signed in, and a token that the same installation has since revoked stays so."""
    with backup:
        backup.execute("DELETE FROM briefrun_sign_ins")
        if live and "briefrun_tokens" in backup_files.table_names(live):
            digests = "SELECT digest FROM briefrun_tokens"
            revoked = {*backup.execute(digests)} - {*live.execute(digests)}
            backup.executemany("DELETE FROM briefrun_tokens WHERE digest = ?", revoked)


def _refuse_workers(server: Server, settings: Settings) -> None:
    workers = [one.id for one in WorkerRegistry(server, settings).workers()]
    if workers := workers + Format1Store(server).live_workers():
        raise ConflictError(f"first stop the workers, which are still alive: {', '.join(workers)}")


@contextmanager
def _held_alone(database: Path) -> Iterator[sqlite3.Connection | None]:
    """The database, locked against every other connection. `None` if it is missing or damaged.

    A process that has it open may remember versions that the backup lacks, and would run those in
    place of the next ones to get their numbers.
    """
    if not database.exists():
        yield None
        return
    with closing(connect(database, wait=CLOSING_WAIT)) as live:
        try:
            live.execute("PRAGMA locking_mode = EXCLUSIVE")
            live.executescript("BEGIN EXCLUSIVE; COMMIT")
            is_whole = backup_files.is_whole(live)
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                raise ConflictError(
                    f"another program has {database} open; first stop the dashboard, the workers "
                    "and anything else that uses it"
                ) from None
            if not backup_files.is_damage(error):
                raise
            is_whole = False
        if is_whole:
            yield live
            return
    yield None


@contextmanager
def _redis_locked(server: Server) -> Iterator[Restorer]:
    while True:
        with locked_for_restore(server) as restorer:
            if restorer:
                yield restorer
                return
        time.sleep(POLL)


def _identity(live: sqlite3.Connection | None) -> str | None:
    if not live or "briefrun_identity" not in backup_files.table_names(live):
        return None
    identity: str | None = live.execute("SELECT max(id) FROM briefrun_identity").fetchone()[0]
    return identity


def _holds_anything(database: Path, live: sqlite3.Connection | None) -> bool:
    if not live:
        return database.exists()
    names = backup_files.table_names(live) - _FILLED_FROM_THE_START
    quoted = (name.replace('"', '""') for name in names)
    return any(live.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchall() for name in quoted)


def _check_allowed(
    stores: Stores,
    database: Path,
    live: sqlite3.Connection | None,
    own_identities: set[str | None],
    replace: bool,
) -> None:
    server = stores.unchecked_server
    old = Format1Store(server)
    has_runs = server.send("EXISTS", server.key("runs")) or old.has_runs()
    owner = old.database() or server.send("GET", server.key("database"))
    if has_runs and stores.settings.redis_url and owner not in {None, *own_identities}:
        raise stores.wrong_database(server)
    if not replace and _holds_anything(database, live):
        raise ConflictError(
            f"{database} is not empty. Give --replace to go back to the backup; the present "
            "database is then kept beside it"
        )
    if not replace and has_runs:
        raise ConflictError(
            f"Redis at {server.address} holds runs. Give --replace to delete them and go back to "
            "the backup"
        )


def _keep(database: Path, live: sqlite3.Connection | None, settings: Settings) -> Path | None:
    if not _holds_anything(database, live):
        return None
    now = datetime.now(UTC)
    kept = beside(database, f".replaced-{now:%Y%m%dT%H%M%S.%f}")
    if live:
        backup_files.write_backup(live, kept, now, settings)
        return kept
    # The database goes last, since a log left behind would be applied to the new one.
    for ending in (*backup_files.COMPANIONS, ""):
        with suppress(FileNotFoundError):
            beside(database, ending).rename(beside(kept, ending))
    return kept


def _empty_redis(restorer: Restorer) -> None:
    server = restorer.server
    # From here on Redis counts as behind, and each run that it still has is whole.
    server.call("command", ["DEL", server.key("checkpoint")])
    restorer.clear(restorer.headers().keys())
    if (old := Format1Store(server)).exists():  # Or its runs would be upgraded into the backup.
        old.close(old.database() or "")
        old.remove()
    with server.reaching():
        keys = server.redis.scan_iter(server.key("*"), count=2 * BATCH)
        for some in batches((key for key in keys if key != server.key("restorer")), len):
            server.call("command", ["UNLINK", *some])

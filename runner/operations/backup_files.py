"""Copying and checking SQLite files, for backups."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from sqlalchemy import make_url

from runner.common.errors import InputError
from runner.common.settings import Settings
from runner.operations.backup_blobs import add_blobs
from runner.records.database import LOCK_WAIT, Database
from runner.records.lookups import REVISION, REVISION_TABLE

COMPANIONS = ("-wal", "-shm", "-journal")
_MAGIC = b"SQLite format 3\0"
_STAMP_TABLE = "briefrun_backup"


def database_file(settings: Settings) -> Path | None:
    """Where the SQLite database is, whether it exists or not. `None` with PostgreSQL."""
    if not settings.database_url:
        return (settings.home / "briefrun.db").resolve()
    if settings.database_url.startswith("postgres"):
        return None
    Database(settings).close()  # It refuses a malformed address, and opens nothing.
    return Path(make_url(settings.database_url).database or "").resolve()


def beside(file: Path, ending: str) -> Path:
    return file.with_name(file.name + ending)


def is_part_of(database: Path, file: Path) -> bool:
    parts = [beside(database, ending) for ending in ("", *COMPANIONS)]
    return any(
        file.resolve() == part or (file.exists() and part.exists() and file.samefile(part))
        for part in parts
    )


def connect(file: Path, options: str = "mode=rwc", wait: float = LOCK_WAIT) -> sqlite3.Connection:
    address = f"{file.absolute().as_uri()}?{options}"
    return sqlite3.connect(address, uri=True, timeout=wait, isolation_level=None)


def table_names(database: sqlite3.Connection) -> set[str]:
    return {
        name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type='table'")
    }


def is_whole(database: sqlite3.Connection) -> bool:
    return database.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]


def is_damage(error: sqlite3.Error) -> bool:
    """As opposed to a fault of the disk, or a lock."""
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def explaining(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{failure}: {getattr(error, 'strerror', None) or error}") from None


def write_backup(
    source: sqlite3.Connection,
    target: Path,
    taken_at: datetime,
    settings: Settings,
    *,
    overwrite: bool = False,
) -> None:
    """The file is private, and appears whole or not at all."""
    descriptor, name = tempfile.mkstemp(".partial", f".{target.name[:50]}.", target.parent)
    os.close(descriptor)
    partial = Path(name)
    try:
        with closing(connect(partial)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            source.backup(copy)  # In one step: between two, any write would make it start again.
            copy.execute("PRAGMA journal_mode = DELETE")  # So that it is a single file.
            copy.execute(f"DROP TABLE IF EXISTS {_STAMP_TABLE}")
            copy.execute(f"CREATE TABLE {_STAMP_TABLE} AS SELECT ? AS taken_at", [str(taken_at)])
            add_blobs(copy, settings)
            if not is_whole(copy):
                raise sqlite3.DatabaseError("the database is damaged")
        _sync(partial)
        _publish(partial, target, overwrite)
        _sync(target.parent)
    finally:
        partial.unlink(missing_ok=True)


def read_backup(file: Path, copy: Path) -> datetime | None:
    """Check a backup, and copy it. Returns when it was taken, unless it is a plain database."""
    if file.exists() and not file.is_file():
        raise InputError(f"{file} is not a file; give one that `briefrun backup` wrote")
    with explaining(f"cannot read {file}"), file.open("rb") as opened:
        head, size = opened.read(len(_MAGIC) + 2), file.stat().st_size
    if not head.startswith(_MAGIC):
        raise InputError(
            f"{file} is not a backup: it is {'not an SQLite database' if head else 'empty'}. Give "
            "a file that `briefrun backup` wrote, and unpack it first if it is compressed"
        )
    damaged = InputError(f"{file} is cut short or damaged; use another copy of it")
    # SQLite would read the missing end of the last page as zeros. A size of 1 stands for 64 KiB.
    page_size = int.from_bytes(head[len(_MAGIC) :])
    if not page_size or size % (65536 if page_size == 1 else page_size):
        raise damaged
    # Only an immutable file can be read without writing beside it, but its log would be ignored.
    has_log = any(beside(file.resolve(), ending).exists() for ending in COMPANIONS)
    try:
        with (
            closing(connect(file, "mode=ro" if has_log else "immutable=1")) as source,
            closing(connect(copy)) as copied,
        ):
            source.backup(copied)
            if not is_whole(copied):
                raise damaged
            _check_revision(file, copied)
            return _take_stamp(copied)
    except sqlite3.Error as error:
        if is_damage(error):
            raise damaged from None
        raise


def _check_revision(file: Path, database: sqlite3.Connection) -> None:
    is_ours = {REVISION_TABLE, "briefrun_versions"} <= table_names(database)
    found = is_ours and database.execute(f"SELECT version_num FROM {REVISION_TABLE}").fetchone()
    if not found:
        raise InputError(f"{file} is not a backup: it is another program's SQLite database")
    if found[0] > REVISION:
        raise InputError(
            f"{file} is from a later release: it has had migration {found[0]}, and this Briefrun "
            f"knows them up to {REVISION}. Upgrade Briefrun"
        )


def _take_stamp(database: sqlite3.Connection) -> datetime | None:
    if _STAMP_TABLE not in table_names(database):
        return None
    (text,) = database.execute(f"SELECT taken_at FROM {_STAMP_TABLE}").fetchone()
    database.execute(f"DROP TABLE {_STAMP_TABLE}")
    return datetime.fromisoformat(text)


def _publish(partial: Path, target: Path, overwrite: bool) -> None:
    if overwrite:
        partial.replace(target)
        return
    try:
        target.hardlink_to(partial)  # Unlike a rename, it fails if the name has been taken.
    except OSError:
        if target.exists():
            raise
        partial.rename(target)  # Some file systems have no links.


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

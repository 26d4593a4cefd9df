"""Backing up an installation. With Redis's changes saved, that is its database and its blobs."""

from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from runner.common.errors import ConflictError, InputError, NotFoundError
from runner.operations import backup_files
from runner.runs.stores import Stores
from runner.state.run_views import View


class Backup(View):
    """A backup that has been written."""

    file: str
    taken_at: datetime
    size: int
    """In bytes."""


def back_up(stores: Stores, file: Path, *, overwrite: bool) -> Backup:
    database = backup_files.database_file(stores.settings)
    if database is None:
        raise InputError(
            "the database is PostgreSQL, so back it up with `pg_dump --format=custom`, and bring "
            "it back with `pg_restore`. The dump holds unfinished runs too. Then copy the blob "
            "store; see docs/how-to/back-up-and-restore.md"
        )
    with backup_files.explaining(f"cannot back up to {file}"):
        # Otherwise a command in the wrong folder would back up a new, empty database every night.
        if not database.exists():
            raise NotFoundError(
                f"there is no database at {database}, so nothing to back up. Run this in the "
                "installation's folder, or set BRIEFRUN_HOME"
            )
        _check_target(database, file, overwrite)
        taken_at, target = datetime.now(UTC), file.resolve()
        stores.recovery.check()
        stores.checkpointer.save_all()
        with closing(backup_files.connect(database)) as source:
            backup_files.write_backup(
                source, target, taken_at, stores.settings, overwrite=overwrite
            )
        return Backup(file=str(target), taken_at=taken_at, size=target.stat().st_size)


def _check_target(database: Path, file: Path, overwrite: bool) -> None:
    if backup_files.is_part_of(database, file):
        raise InputError(f"{file} is the live database; give the backup another name")
    if not file.exists():
        return
    if not file.is_file():
        raise InputError(f"{file} is not a file; give a file's name, such as backups/monday.db")
    if not overwrite:
        raise ConflictError(f"{file} exists; give another name, or --overwrite to replace it")
    # SQLite would apply that log to the backup.
    if any(backup_files.beside(file.resolve(), end).exists() for end in backup_files.COMPANIONS):
        raise ConflictError(f"{file} is a database that is in use; give the backup another name")

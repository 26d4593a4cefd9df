"""The blobs in a backup. They are rows of one more table, so that a backup stays one file."""

import re
import sqlite3

from runner.blobs.places import open_place
from runner.common.errors import InputError
from runner.common.settings import Settings

TABLE = "briefrun_backup_blobs"


def add_blobs(backup: sqlite3.Connection, settings: Settings) -> None:
    """A blob is stored before its reference, so the store has all that the copy refers to."""
    if not _has_table(backup, "briefrun_identity"):
        return
    place = open_place(settings)
    (installation,) = backup.execute("SELECT max(id) FROM briefrun_identity").fetchone()
    backup.execute("BEGIN")
    backup.execute(f"DROP TABLE IF EXISTS {TABLE}")  # The database may itself have been a backup.
    backup.execute(f"CREATE TABLE {TABLE} (key TEXT, part INTEGER, data BLOB, UNIQUE (key, part))")
    insert = f"INSERT INTO {TABLE} VALUES (?, ?, ?)"
    for key in place.keys(installation):
        try:
            backup.execute(insert, (key, -1, b""))  # So that an empty file has a row.
            backup.executemany(insert, ((key, *part) for part in enumerate(place.read(key))))
        except FileNotFoundError:  # It has just been pruned.
            backup.execute(f"DELETE FROM {TABLE} WHERE key = ?", [key])
    backup.execute("COMMIT")


def put_back_blobs(backup: sqlite3.Connection, settings: Settings) -> None:
    """Store the blobs of a backup's copy, and take them out of it. It replaces damaged ones."""
    if not _has_table(backup, TABLE):
        return
    keys = [key for (key,) in backup.execute(f"SELECT DISTINCT key FROM {TABLE}")]
    for key in keys:
        folder, _, name = key.rpartition("/")
        if not _is_key(key):
            raise InputError(f"the backup is damaged: {key[:200]!r} is not the key of a blob")
        parts = backup.execute(f"SELECT data FROM {TABLE} WHERE key = ? ORDER BY part", [key])
        open_place(settings).write(folder, (data for (data,) in parts), name[64:])
    backup.execute(f"DROP TABLE {TABLE}")
    if keys:
        backup.execute("VACUUM")


def _has_table(database: sqlite3.Connection, name: str) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())


def _is_key(key: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+/\w+/[0-9a-f]{64}(\.\w+)?", key))

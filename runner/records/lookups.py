"""Finding one archived run and its workflow, in plain SQL.

Importing SQLAlchemy would take as long as all the rest of `briefrun status`. So these queries do
without it, for as long as a process has not needed it for anything else.
"""

import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from runner.common.errors import NotFoundError
from runner.common.settings import Settings, without_password
from runner.workflow import Workflow
from runner.workflow.names import is_block

REVISION = "0015"
"""The latest migration, noted here so that an up-to-date database need not load Alembic."""
REVISION_TABLE = "briefrun_schema"

Rows = Sequence[Sequence[Any]]


def rows_in_file(file: Path, query: str, values: Mapping[str, Any]) -> Rows | None:
    """`None` unless this SQLite file can be read as it is. `Database` then mends or explains."""
    address = f"{file.absolute().as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        if connection.execute(f"SELECT * FROM {REVISION_TABLE}").fetchall() == [(REVISION,)]:
            return connection.execute(query, values).fetchall()
    return None


def own_file(settings: Settings) -> Path:
    """The database of an installation that names none."""
    return settings.make_home() / "briefrun.db"


def address_of(settings: Settings) -> str:
    return without_password(settings.database_url or f"sqlite:///{own_file(settings)}")


class Lookups:
    def __init__(self, rows: Callable[[str, Mapping[str, Any]], Rows], address: str) -> None:
        self._rows, self._address = rows, address
        self.workflow = lru_cache(maxsize=64)(self._workflow)

    def summary(self, run: str) -> str | None:
        found = self._rows("SELECT summary FROM briefrun_runs WHERE id = :id", {"id": run})
        return found[0][0] if found else None

    def fields(self, runs: Sequence[str]) -> dict[str, tuple[str, str]]:
        """The summary and the details of each of a few runs."""
        ids = {f"id{position}": run for position, run in enumerate(runs)}
        among = ", ".join(f":{name}" for name in ids)
        query = f"SELECT id, summary, details FROM briefrun_runs WHERE id IN ({among})"
        return {run: (summary, details) for run, summary, details in self._rows(query, ids)}

    def ids_beginning(self, prefix: str, most: int) -> set[str]:
        # Ids are hexadecimal. Unlike LIKE, a range uses the index in any collation.
        query = "SELECT id FROM briefrun_runs WHERE id BETWEEN :first AND :last AND id LIKE :like"
        values = {"first": prefix, "last": prefix + "f" * 32, "like": f"{prefix}%", "most": most}
        return {run for (run,) in self._rows(f"{query} LIMIT :most", values)}

    def has_key(self, key: str) -> bool:
        query = 'SELECT 1 FROM briefrun_runs WHERE "key" = :key LIMIT 1'
        return bool(self._rows(query, {"key": key}))

    def _workflow(self, name: str, number: int) -> Workflow:
        if is_block(name):
            outer, _, block = name.rpartition("/")
            around = self.workflow(outer, number)
            for step in (step for step in around.steps if step.id == block and step.inner_steps):
                return around.block(step)
            raise NotFoundError(f'{outer}@{number} has no block "{block}"')
        query = "SELECT document FROM briefrun_versions WHERE workflow = :name AND number = :number"
        if not (found := self._rows(query, {"name": name, "number": number})):
            raise NotFoundError(
                f"the database at {self._address} has no {name}@{number}; "
                "is BRIEFRUN_DATABASE_URL the one that the run was started with?"
            )
        return Workflow.model_validate(json.loads(found[0][0]))

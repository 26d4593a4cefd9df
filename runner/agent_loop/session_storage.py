"""Storage outside any run, for a conversation or a session of `run_agent`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from runner.state.hash_storage import Storage, Write

if TYPE_CHECKING:
    from runner.records.sessions import SessionRecords  # A worker starts without SQL.


class SessionStorage(Storage):
    """It is kept in SQL until it is deleted, and stores no events."""

    def __init__(self, records: "SessionRecords") -> None:
        self._records = records
        self.delete = records.delete

    def read(self, *fields: str) -> list[str | None]:
        return self._records.read(fields)

    def change(self, field: str, edit: Callable[[str | None], Write]) -> None:
        self._records.change(field, lambda text: edit(text).fields)

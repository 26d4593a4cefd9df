"""Reading the audit log."""

import json
import re
from contextlib import suppress
from datetime import datetime, timedelta

from runner.common.actors import person
from runner.common.errors import InputError, NotFoundError, UnreachableError
from runner.common.wording import choices, quoted
from runner.runs.history import History
from runner.runs.run_filter import time_since
from runner.runs.stores import Stores
from runner.state.audit_entries import FIELD, KINDS, AuditEntry, first_id_at
from runner.state.run_views import moment
from runner.state.todo_store import ID_LENGTH

MOST_LISTED = 1000
_AFTER_ALL_IDS = "g"


class AuditLog:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def newest_first(
        self,
        run: str | None,
        subject: str | None,
        who: str | None,
        action: str | None,
        since: datetime | timedelta | str | None,
        limit: int,
        before: str | None,
    ) -> list[AuditEntry]:
        if not 1 <= limit <= MOST_LISTED + 1:
            raise InputError(f"the limit must be from 1 to {MOST_LISTED:,}, not {limit}")
        for name, text in {"run": run, "subject": subject, "who": who, "action": action}.items():
            if text is not None and not (text.isprintable() and text.strip()):
                raise InputError(f"the filter {name} must be one line of text, not {quoted(text)}")
        if run and subject:
            raise InputError("give either a run or a subject, not both")
        if before is not None and not re.fullmatch("[0-9a-f]{1,40}", before):
            raise InputError(f"{quoted(before)} is not the id of an entry")
        subjects = self._subjects(f"run:{self._id_of(run)}" if run else subject)
        self._store_starts(subjects)
        ids = "0" if since is None else first_id_at(time_since(since)), before or _AFTER_ALL_IDS
        rows = self._stores.audit.newest_first(
            subjects, self._actions(action), who and person(who), ids, limit
        )
        return [
            AuditEntry(
                **row.model_dump() | {"at": moment(row.at), "details": json.loads(row.details)}
            )
            for row in rows
        ]

    def _id_of(self, run: str) -> str:
        """A run that was pruned is known only by its whole id."""
        if re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", run):
            with suppress(NotFoundError, UnreachableError):  # It may also be a key.
                return History(self._stores).resolve(run)
            return run
        return History(self._stores).resolve(run)

    def _subjects(self, subject: str | None) -> list[str | None]:
        """A name with no kind stands for everything that has that name."""
        if subject is None:
            return [None]
        kind, colon, name = subject.strip().partition(":")
        if colon and kind in KINDS:
            return [f"{kind}:{name}"]
        found: list[str | None] = [f"{kind}:{subject.strip()}" for kind in KINDS]
        if re.fullmatch(f"[0-9a-f]{{4,{ID_LENGTH - 1}}}", kind):
            with suppress(InputError, UnreachableError):
                found.append(f"run:{History(self._stores).resolve(kind)}")
        return found

    def _actions(self, action: str | None) -> list[str | None]:
        """`run` stands for all the actions on runs, and `retry` for that verb of any kind."""
        if action is None:
            return [None]
        known = self._stores.audit.actions()
        found: list[str | None] = [one for one in known if action in (one, *one.split("."))]
        if not found and action not in KINDS and action.partition(".")[0] not in KINDS:
            raise InputError(
                f"the log has no action {quoted(action)}.{choices(action, known, 'Actions')}"
            )
        return found

    def _store_starts(self, subjects: list[str | None]) -> None:
        """The entries of the last moments' starts are still in Redis."""
        stores = self._stores
        with suppress(UnreachableError):
            if any(one is None or one.startswith("runs:") for one in subjects):
                stores.bind_database()
                stores.checkpointer.save_all()
            runs = [one.removeprefix("run:") for one in subjects if one and one.startswith("run:")]
            if unsaved := [run for run in runs if stores.todos.fields(run, FIELD)]:
                stores.checkpointer.save(*unsaved)

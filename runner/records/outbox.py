"""The outbox: notices that wait for delivery, and the record of those that were sent."""

from collections.abc import Sequence

from sqlalchemy import delete, update
from sqlmodel import Session, col, func, select

from runner.records.database import Database
from runner.records.tables import LastOutcomeRow, NoticeRow

BATCH = 20

_PENDING = select(NoticeRow.due_at).where(col(NoticeRow.due_at).is_not(None)).limit(1)


def post(session: Session, notices: Sequence[NoticeRow]) -> None:
    """Add the notices that are not stored yet, within the caller's transaction."""
    for notice in notices:
        if session.get(NoticeRow, notice.id) is None:
            session.add(notice)


def record_outcome(session: Session, scope: str, at: int, *, failed: bool) -> bool:
    """Record a run's outcome, and return whether it is a recovery. An older one is ignored."""
    last = session.get(LastOutcomeRow, scope) or LastOutcomeRow(scope=scope, failing=False, at=0)
    if at < last.at:
        return False
    has_recovered = last.failing and not failed
    last.failing, last.at = failed, at
    session.add(last)
    return has_recovered


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def has_pending(self) -> bool:
        return self._database.first(_PENDING) is not None

    def take(
        self, now: int, targets: int, lease: int, busy: Sequence[str]
    ) -> list[list[NoticeRow]]:
        """Lease the oldest due notices of up to `targets` targets for `lease` milliseconds.

        The targets with the fewest failures go first, so that one that hangs does not delay the
        rest.
        """
        target, is_due = col(NoticeRow.target), col(NoticeRow.due_at) <= now
        chosen = select(target).where(is_due, target.not_in(busy)).group_by(target)
        chosen = chosen.order_by(func.max(NoticeRow.attempts), func.min(NoticeRow.due_at))
        with self._database.reading() as session:
            if not (names := session.exec(chosen.limit(targets)).all()):
                return []
        with self._database.writing(exclusive=True) as session:
            oldest = select(NoticeRow).where(is_due).order_by(col(NoticeRow.at)).limit(BATCH)
            taken = [list(session.exec(oldest.where(target == name))) for name in names]
            for notice in (notice for some in taken for notice in some):
                notice.due_at = now + lease
            return [some for some in taken if some]

    def renew_lease(self, id: str, attempts: int, until: int) -> None:
        """Extend the lease of a notice, unless its attempt has been recorded in the meantime."""
        same_attempt = col(NoticeRow.id) == id, col(NoticeRow.attempts) == attempts
        with self._database.writing() as session:
            session.exec(update(NoticeRow).where(*same_attempt).values(due_at=until))

    def postpone(self, target: str, error: str, until: int) -> None:
        """Postpone all pending notices of a target that is unreachable."""
        pending = col(NoticeRow.target) == target, col(NoticeRow.state) == "pending"
        with self._database.writing(exclusive=True) as session:
            session.exec(update(NoticeRow).where(*pending).values(due_at=until, error=error))

    def record_attempt(self, id: str, error: str | None, again_at: int | None) -> None:
        """Record an attempt. If it failed and `again_at` is `None`, the notice is abandoned."""
        with self._database.writing(exclusive=True) as session:
            notice = session.get(NoticeRow, id)
            if notice and notice.state == "pending":
                notice.attempts, notice.error, notice.due_at = notice.attempts + 1, error, again_at
                if again_at is None:
                    notice.state = "abandoned" if error else "delivered"

    def undelivered(self, since: int) -> list[NoticeRow]:
        """All pending notices, and the abandoned ones that date from `since` or later."""
        state = col(NoticeRow.state)
        wanted = (state == "pending") | ((state == "abandoned") & (col(NoticeRow.at) >= since))
        with self._database.reading() as session:
            return list(session.exec(select(NoticeRow).where(wanted).order_by(col(NoticeRow.at))))

    def prune(self, before: int) -> None:
        old = col(NoticeRow.state).in_(("delivered", "abandoned")), col(NoticeRow.at) < before
        with self._database.writing() as session:
            session.exec(delete(NoticeRow).where(*old))

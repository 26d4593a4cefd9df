"""The notices that are to be delivered, and those that have been."""

from collections.abc import Sequence

from sqlalchemy import delete
from sqlmodel import Session, col, select

from runner.records.database import Database
from runner.records.tables import NoticeRow, StandingRow


def post(session: Session, notices: Sequence[NoticeRow]) -> None:
    """Add those that are not there yet, within the transaction that gives rise to them."""
    for notice in notices:
        if session.get(NoticeRow, notice.id) is None:
            session.add(notice)


def note_outcome(session: Session, scope: str, at: int, *, failed: bool) -> bool:
    """True if it is a recovery. An outcome that is heard of again, or late, changes nothing."""
    standing = session.get(StandingRow, scope) or StandingRow(scope=scope, failing=False, at=0)
    if at < standing.at:
        return False
    has_recovered = standing.failing and not failed
    standing.failing, standing.at = failed, at
    session.add(standing)
    return has_recovered


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, now: int, most: int, hold: int, busy: Sequence[str]) -> list[NoticeRow]:
        """Some due notices, oldest first, hidden from other workers for `hold` milliseconds.

        Those to the `busy` targets are left.
        """
        is_due = col(NoticeRow.due_at) <= now, col(NoticeRow.target).not_in(busy)
        due = select(NoticeRow).where(*is_due).order_by(col(NoticeRow.at)).limit(most)
        with self._database.reading() as session:
            if session.exec(due).first() is None:
                return []
        with self._database.writing(alone=True) as session:
            notices = list(session.exec(due))
            for notice in notices:
                notice.due_at = now + hold
            return notices

    def settle(self, id: str, error: str | None, again_at: int | None) -> None:
        """Record an attempt. A failed one with no time to try again is the last."""
        with self._database.writing(alone=True) as session:
            notice = session.get(NoticeRow, id)
            if notice and notice.state == "pending":
                notice.attempts, notice.error, notice.due_at = notice.attempts + 1, error, again_at
                if again_at is None:
                    notice.state = "abandoned" if error else "delivered"

    def undelivered(self, since: int) -> list[NoticeRow]:
        """All that are pending, and those that were given up and are from that time on."""
        state = col(NoticeRow.state)
        wanted = (state == "pending") | ((state == "abandoned") & (col(NoticeRow.at) >= since))
        with self._database.reading() as session:
            return list(session.exec(select(NoticeRow).where(wanted).order_by(col(NoticeRow.at))))

    def prune(self, before: int) -> None:
        old = col(NoticeRow.state).in_(("delivered", "abandoned")), col(NoticeRow.at) < before
        with self._database.writing() as session:
            session.exec(delete(NoticeRow).where(*old))

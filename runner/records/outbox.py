"""The notices that are to be delivered, and those that have been."""

from collections.abc import Sequence

from sqlalchemy import delete, update
from sqlmodel import Session, col, func, select

from runner.records.database import Database
from runner.records.tables import LastOutcomeRow, NoticeRow

BATCH = 20

_PENDING = select(NoticeRow.due_at).where(col(NoticeRow.due_at).is_not(None)).limit(1)


def post(session: Session, notices: Sequence[NoticeRow]) -> None:
    """Add those that are not there yet, within the transaction that gives rise to them."""
    for notice in notices:
        if session.get(NoticeRow, notice.id) is None:
            session.add(notice)


def note_outcome(session: Session, scope: str, at: int, *, failed: bool) -> bool:
    """True if it is a recovery. An outcome that is heard of again, or late, changes nothing."""
    standing = session.get(LastOutcomeRow, scope) or LastOutcomeRow(
        scope=scope, failing=False, at=0
    )
    if at < standing.at:
        return False
    has_recovered = standing.failing and not failed
    standing.failing, standing.at = failed, at
    session.add(standing)
    return has_recovered


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def has_pending(self) -> bool:
        return self._database.first(_PENDING) is not None

    def take(self, now: int, targets: int, hold: int, busy: Sequence[str]) -> list[list[NoticeRow]]:
        """The oldest due notices of so many targets, hidden from other workers for `hold` ms.

        The targets that have failed least go first, so that those which hang hold up no other.
        """
        target, is_due = col(NoticeRow.target), col(NoticeRow.due_at) <= now
        chosen = select(target).where(is_due, target.not_in(busy)).group_by(target)
        chosen = chosen.order_by(func.max(NoticeRow.attempts), func.min(NoticeRow.due_at))
        with self._database.reading() as session:
            if not (names := session.exec(chosen.limit(targets)).all()):
                return []
        with self._database.writing(alone=True) as session:
            oldest = select(NoticeRow).where(is_due).order_by(col(NoticeRow.at)).limit(BATCH)
            taken = [list(session.exec(oldest.where(target == name))) for name in names]
            for notice in (notice for some in taken for notice in some):
                notice.due_at = now + hold
            return [some for some in taken if some]

    def hold(self, id: str, attempts: int, until: int) -> None:
        """Keep a notice hidden, unless its attempt has been settled meanwhile."""
        unsettled = col(NoticeRow.id) == id, col(NoticeRow.attempts) == attempts
        with self._database.writing() as session:
            session.exec(update(NoticeRow).where(*unsettled).values(due_at=until))

    def put_off(self, target: str, error: str, until: int) -> None:
        """Have all that is pending for a target that cannot be reached wait together."""
        pending = col(NoticeRow.target) == target, col(NoticeRow.state) == "pending"
        with self._database.writing(alone=True) as session:
            session.exec(update(NoticeRow).where(*pending).values(due_at=until, error=error))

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

"""Reading the notices that could not be delivered."""

from collections.abc import Sequence

from sqlalchemy import tuple_
from sqlmodel import col, select

from runner.records.database import Database
from runner.records.tables import NoticeRow


def newest_first(
    database: Database, most: int, before: tuple[int, str] | None
) -> Sequence[NoticeRow]:
    at, id = col(NoticeRow.at), col(NoticeRow.id)
    query = select(NoticeRow).where(
        col(NoticeRow.state).in_(("pending", "abandoned")), col(NoticeRow.error).is_not(None)
    )
    query = query if before is None else query.where(tuple_(at, id) < before)
    with database.reading() as session:
        return session.exec(query.order_by(at.desc(), id.desc()).limit(most)).all()

"""The notices that could not be delivered, as people and programs see them."""

import json
import re
from datetime import datetime

from runner.common.errors import InputError
from runner.records import failed_notices
from runner.records.database import Database
from runner.records.tables import NoticeRow
from runner.state.run_views import View, milliseconds, moment
from runner.workflow.notify_targets import shown

MOST_LISTED = 1000


class UndeliveredNotice(View):
    id: str
    at: datetime
    summary: str
    run: str | None
    channel: str
    target: str
    """Of a webhook's address, only the host."""
    attempts: int
    error: str | None
    next_attempt_at: datetime | None
    """`None` once it has been given up."""

    @property
    def cursor(self) -> str:
        """Its position in the list. The next page starts after it."""
        return f"{milliseconds(self.at)}-{self.id}"


def undelivered(database: Database, limit: int, cursor: str | None) -> list[UndeliveredNotice]:
    if not 1 <= limit <= MOST_LISTED + 1:
        raise InputError(f"the limit must be from 1 to {MOST_LISTED:,}, not {limit}")
    place = re.fullmatch("([0-9]{1,13})-([0-9a-f]+)", cursor or "")
    if cursor and not place:
        raise InputError(f"{cursor!r} is not the cursor of a notice")
    before = (int(place[1]), place[2]) if place else None
    return [*map(_view, failed_notices.newest_first(database, limit, before))]


def _view(row: NoticeRow) -> UndeliveredNotice:
    notice = json.loads(row.body)
    return UndeliveredNotice(
        at=moment(row.at),
        summary=notice["summary"],
        run=notice.get("run"),
        target=shown(row.target),
        next_attempt_at=moment(row.due_at),
        **row.model_dump(include={"id", "channel", "attempts", "error"}),
    )

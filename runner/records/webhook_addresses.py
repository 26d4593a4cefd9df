"""Every address to which a stored version or a schedule posts its notices."""

import json
import threading

from sqlmodel import col, func, select

from runner.records.database import Database, pages
from runner.records.tables import ScheduleRow, VersionRow

_VERSION_COUNT = select(func.count()).select_from(VersionRow)


class WebhookAddresses:
    """A version is never changed or deleted, so each is read only once."""

    def __init__(self) -> None:
        self._reading = threading.Lock()
        self._digests: set[str] = set()
        self._count = 0
        self.known = frozenset[str]()
        """All that it has ever read. The address of a schedule that is gone may still work."""

    def read(self, database: Database) -> frozenset[str]:
        digest, document, spec = map(
            col, (VersionRow.digest, VersionRow.document, ScheduleRow.spec)
        )
        with database.reading() as session:
            texts = [*session.exec(select(spec).where(spec.contains("://")))]
            count, new = session.exec(_VERSION_COUNT).one(), []
            if count != self._count:
                new = [*set(session.exec(select(digest))) - self._digests]
            for some in pages(new):
                notifying = digest.in_(some), document.contains('"notify"')
                texts += session.exec(select(document).where(*notifying))
        found = {
            address
            for text in texts
            for target in json.loads(text).get("notify", ())
            if "://" in (address := target.get("webhook") or target.get("slack") or "")
        }
        with self._reading:
            if not found <= self.known:
                self.known |= found
            self._digests, self._count = self._digests.union(new), count
            return self.known

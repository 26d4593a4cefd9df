"""Every address to which a stored version or a schedule posts its notices, or once did."""

import hashlib
import json
import threading

from sqlmodel import Session, col, func, select

from runner.records.database import Database, pages
from runner.records.tables import FormerAddressRow, ScheduleRow, VersionRow

_VERSION_COUNT = select(func.count()).select_from(VersionRow)


class WebhookAddresses:
    """A version is never changed or deleted, so each is read only once."""

    def __init__(self) -> None:
        self._reading = threading.Lock()
        self._digests: set[str] = set()
        self._count = 0
        self.known = frozenset[str]()
        """All that it has ever read."""

    def read(self, database: Database) -> frozenset[str]:
        digest, document, spec = map(
            col, (VersionRow.digest, VersionRow.document, ScheduleRow.spec)
        )
        with database.reading() as session:
            texts = [*session.exec(select(spec).where(spec.contains("://")))]
            former = {*map(json.loads, session.exec(select(FormerAddressRow.address)))}
            count, new = session.exec(_VERSION_COUNT).one(), []
            if count != self._count:
                new = [*set(session.exec(select(digest))) - self._digests]
            for some in pages(new):
                notifying = digest.in_(some), document.contains('"notify"')
                texts += session.exec(select(document).where(*notifying))
        found = {address for text in texts for address in _addresses_in(text)} | former
        with self._reading:
            if not found <= self.known:
                self.known |= found
            self._digests, self._count = self._digests.union(new), count
            return self.known


def keep_addresses(session: Session, schedule: ScheduleRow) -> None:
    """Call it before a schedule is changed or removed."""
    for address in map(json.dumps, _addresses_in(schedule.spec)):
        digest = hashlib.sha256(address.encode()).hexdigest()
        session.merge(FormerAddressRow(digest=digest, address=address))


def _addresses_in(document: str) -> set[str]:
    targets = json.loads(document).get("notify", ())
    addresses = (target.get("webhook") or target.get("slack") or "" for target in targets)
    return {address for address in addresses if "://" in address}

"""How far SQL is behind Redis, from the revisions in both and not from Briefrun's own account."""

import json
import threading
import time
from contextlib import contextmanager
from typing import NamedTuple

from sqlmodel import col, select

from runner.records.tables import CheckpointRow, RunRow
from tests.support import until

INTERVAL = 0.1


class _Change(NamedTuple):
    made_after: float
    made_before: float


class LagWatch:
    """It samples, so the worst lag is known only to lie between `at_least` and `at_most`."""

    def __init__(self, database, servers):
        self.at_least = self.at_most = self.worst_at = 0.0
        self._database, self._servers = database, servers
        self._unsaved, self._sampled_at = {}, time.time()
        self._sampling, self._is_over, self._error = threading.Lock(), threading.Event(), None
        self._thread = threading.Thread(target=self._repeat, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, failure, *_):
        self._is_over.set()
        self._thread.join()
        if self._error and not failure:
            raise self._error

    @contextmanager
    def paused(self):
        """For an outage, in which nothing can be copied. What is unsaved after it counts as new."""
        with self._sampling:
            self._sample()
            yield
            self._unsaved, self._sampled_at = {}, time.time()

    def await_saved(self):
        """Wait until SQL has all that Redis has now."""
        now = time.time()

        def is_saved():
            with self._sampling:
                if self._error:
                    raise self._error
                oldest = min((one.made_after for one in self._unsaved.values()), default=now)
                return self._sampled_at > now and oldest >= now

        until(is_saved, "the checkpoints to catch up")

    def _repeat(self):
        try:
            while not self._is_over.wait(INTERVAL):
                with self._sampling:
                    self._sample()
        except Exception as error:
            self._error = error

    def _sample(self):
        began = time.time()
        live = self._in_redis()
        between = time.time()
        for run_at_revision in live.items():
            self._unsaved.setdefault(run_at_revision, _Change(self._sampled_at, between))
        saved = self._in_sql({run for run, _ in self._unsaved})
        for (run, revision), change in [*self._unsaved.items()]:
            self.at_most = max(self.at_most, time.time() - change.made_after)
            if saved.get(run, 0) >= revision or live.get(run, 0) < revision:
                del self._unsaved[run, revision]
            elif between - change.made_before > self.at_least:
                self.at_least, self.worst_at = between - change.made_before, between
        self._sampled_at = began

    def _in_redis(self):
        redis = self._servers.primary.redis
        with redis.pipeline(transaction=False) as each:
            for key in redis.scan_iter("briefrun:v2:run:*", count=5000):
                each.hget(key, "run")
            headers = map(json.loads, filter(None, each.execute()))
        return {header["id"]: header["revision"] for header in headers}

    def _in_sql(self, runs):
        """The archive is read last, since a run moves there."""
        archived = select(RunRow.id, RunRow.revision).where(col(RunRow.id).in_(runs))
        with self._database.reading() as session:
            rows = session.exec(select(CheckpointRow.run, CheckpointRow.revision)).all()
            rows += session.exec(archived).all()
        return dict(sorted(map(tuple, rows)))

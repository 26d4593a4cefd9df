from contextlib import closing
from datetime import UTC, datetime

import psycopg
import pytest

from runner.common.errors import UnreachableError
from runner.common.settings import Settings
from runner.records.archive import Archive, NewRunRow
from runner.records.checkpoints import Checkpoints
from runner.records.database import Database
from tests.support.pgbouncer import pgbouncer
from tests.support.servers import new_database


def store(database, *ids):
    now = datetime.now(UTC)
    same = {"workflow": "w", "version": 1, "key": None, "status": "done", "revision": 1}
    texts = {"summary": "{}", "details": "{}", "journal": "[]"}
    rows = [NewRunRow(id=id, created_at=now, finished_at=now, **same, **texts) for id in ids]
    with Checkpoints(database).writing() as writer:
        writer.archive(rows, [])


def test_workers_archive_through_pgbouncer(postgres_url):
    with pgbouncer(new_database(postgres_url)) as url:
        for worker in "ab":
            with closing(Database(Settings(database_url=url))) as database:
                database.migrate()
                ids = [f"{worker}{n}" for n in range(9)]
                store(database, *ids)
                assert [Archive(database).get(id).id for id in ids] == ids


def test_connections_that_have_turned_read_only_are_given_up(postgres_url):
    url = new_database(postgres_url)
    alter = f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only = "
    with (
        closing(Database(Settings(database_url=url))) as database,
        psycopg.connect(postgres_url, autocommit=True) as admin,
    ):
        database.migrate()
        database.close()
        admin.execute(alter + "on")
        archive = Archive(database)
        assert archive.get("a") is None
        admin.execute(alter + "off")  # Only for new connections, as after a failover.
        with pytest.raises(UnreachableError, match="read-only"):
            store(database, "a")
        store(database, "a")
        assert archive.statuses(["a"]) == {"a": "done"}

"""Which calls of the built-in tools may be repeated when their effect is unknown."""

import sqlite3
from contextlib import closing

import pytest

from runner.common.settings import Settings
from runner.tools.builtin import BuiltInTools
from runner.tools.effects import acts_once
from tests.support import flow, step, until


@pytest.fixture(scope="module")
def sql_query():
    return BuiltInTools(Settings())["sql_query"].spec


@pytest.mark.parametrize(
    "sql",
    [
        "select 1;",
        "-- don't delete\n(SELECT count(*) FROM t WHERE a IN (1, 2)) UNION (SELECT max (b) FROM u)",
        "WITH late AS (SELECT updated_at FROM t) SELECT 'insert; f(', \"update\" FROM late",
        "SELECT replace(name, 'a', 'b'), CAST(n AS numeric(9, 2)) FROM t",
    ],
)
def test_a_plain_read_may_be_repeated(sql_query, sql):
    assert not acts_once(sql_query, {"sql": sql})


@pytest.mark.parametrize(
    "sql",
    [
        "/* select */ INSERT INTO t VALUES (1)",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) REPLACE INTO t SELECT * FROM one",
        "SELECT * INTO copy FROM t",
        "SELECT 1; DROP TABLE t",
        "SELECT nextval('ids')",
        'SELECT "charge"(1)',
        "SELECT shop.count /* ours */ (1)",
        "EXPLAIN ANALYZE UPDATE t SET n = n + 1",
        "CALL charge()",
        "PRAGMA user_version = 2",
    ],
)
def test_any_other_statement_is_repeated_only_if_the_step_says_so(sql_query, sql):
    assert acts_once(sql_query, {"sql": sql})
    assert not acts_once(sql_query, {"sql": sql, "idempotent": True})


@pytest.mark.parametrize(("idempotent", "reason"), [(False, "at_most_once"), (True, None)])
@pytest.mark.slow
def test_a_write_whose_worker_is_lost_runs_again_only_if_idempotent(site, idempotent, reason):
    with closing(sqlite3.connect(site.folder / "shop.db", isolation_level=None)) as database:
        database.executescript("CREATE TABLE t (n); BEGIN IMMEDIATE")  # The step waits for this.
        args = {"url": f"sqlite:///{site.folder}/shop.db", "sql": "INSERT INTO t VALUES (1)"}
        worker = site.worker()
        run = site.start(flow(step("a", "sql_query", args | {"idempotent": idempotent})))
        until(lambda: run.state().steps[0].status == "in_progress")
        worker.kill()
        database.execute("ROLLBACK")
        site.worker()
        assert run.wait(60).steps[0].reason == reason
        assert len(database.execute("SELECT * FROM t").fetchall()) == idempotent

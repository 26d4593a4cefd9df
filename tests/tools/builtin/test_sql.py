from functools import partial

import pytest

from runner.errors import PermanentError, ToolError

INSERT = "INSERT INTO things VALUES (:id, :name)"


@pytest.fixture
def query(use, database_url):
    query = partial(use, "sql_query", url=database_url)
    query(sql="CREATE TABLE things (id INTEGER PRIMARY KEY, name TEXT)")
    return query


def test_values_are_bound_and_rows_are_stored_all_or_none(query):
    rows = [{"id": 1, "name": "'); DROP TABLE things; -- :id %s"}, {"id": 2, "name": None}]
    assert query(sql=INSERT, rows=[row | {"unused": {}} for row in rows])["count"] == 2
    assert query(sql=INSERT, rows=[]) == {"rows": [], "count": 0}
    for sql in (INSERT, f"WITH one AS (SELECT 1) {INSERT}"):
        with pytest.raises(PermanentError, match=r"(?i)unique"):
            query(sql=sql, rows=[{"id": 3, "name": ""}, rows[0]])
    found = query(sql="SELECT * FROM things WHERE id > :n ORDER BY id", params={"n": 0})
    assert found == {"rows": rows, "count": 2}
    args = {"sql": f"{INSERT} RETURNING name", "params": {"id": 4, "name": {"a": [1]}}}
    assert query(**args)["rows"] == [{"name": '{"a": [1]}'}]
    many = [{"id": id, "name": ""} for id in (5, 6)]
    assert query(sql=f"{INSERT} RETURNING id", rows=many)["rows"] == [{"id": 5}, {"id": 6}]


def test_a_bad_statement_fails_for_good_and_changes_nothing(query, use):
    use.set(max_payload_bytes=60)
    query(sql=INSERT, rows=[{"id": n, "name": "a name"} for n in range(9)])
    for sql, message in [
        ("SELEC 1", "syntax error"),
        (INSERT, "bind parameter 'id'"),
        ("SELECT 1 AS n, 2 AS n", 'two columns are named "n"'),
        ("DELETE FROM things RETURNING name", "BRIEFRUN_MAX_PAYLOAD_BYTES"),
    ]:
        with pytest.raises(PermanentError, match=message):
            query(sql=sql)
    assert query(sql="SELECT count(*) AS n FROM things")["rows"] == [{"n": 9}]


def test_a_stopped_attempt_ends_its_statement(query, use):
    use.ctx.stop.set()
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
    with pytest.raises(ToolError, match=r"interrupted|cancel"):
        query(sql=endless)


def test_a_database_that_is_away_is_retried_and_a_bad_address_is_not(use):
    with pytest.raises(ToolError, match="unable to open"):
        use("sql_query", url="sqlite:///absent/shop.db", sql="SELECT 1")
    with pytest.raises(PermanentError, match="not the address of a database"):
        use("sql_query", url="shop.db", sql="SELECT 1")

import json
from functools import partial

import pytest

from runner.common.errors import PermanentError, ToolError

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
    use.set(max_payload_bytes=60, max_value_bytes=60)
    query(sql=INSERT, rows=[{"id": n, "name": "a name"} for n in range(9)])
    for sql, message in [
        ("SELEC 1", "syntax error"),
        (INSERT, "bind parameter 'id'"),
        ("SELECT 1 AS n, 2 AS n", 'two columns are named "n"'),
        ("DELETE FROM things RETURNING name", "BRIEFRUN_MAX_VALUE_BYTES"),
    ]:
        with pytest.raises(PermanentError, match=message) as caught:
            query(sql=sql)
        assert caught.value.had_no_effect
    assert query(sql="SELECT count(*) AS n FROM things")["rows"] == [{"n": 9}]


def test_an_unknown_name_in_double_quotes_is_never_taken_for_text(query):
    query(sql=INSERT, params={"id": 1, "name": "a"})
    for sql in (
        'DELETE FROM things WHERE "nosuch" IS NOT NULL',
        'UPDATE things SET name = "nosuch" WHERE id = :id',
        'SELECT "nosuch" FROM things',
        'CREATE INDEX by_name ON things ("nosuch")',
    ):
        with pytest.raises(PermanentError, match="nosuch"):
            query(sql=sql, params={"id": 1})
    with pytest.raises(PermanentError, match="nosuch"):
        query(sql='CREATE VIEW names AS SELECT "nosuch" FROM things')
        query(sql="SELECT * FROM names")
    found = query(sql='''SELECT "name" AS "a""`b :c", '"x"' AS x FROM "things" -- "y"''')
    assert found["rows"] == [{'a"`b :c': "a", "x": '"x"'}]


def test_a_stopped_attempt_ends_its_statement(query, use):
    use.ctx.stop.set()
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
    with pytest.raises(ToolError, match=r"interrupted|cancel"):
        query(sql=endless)


def test_a_database_that_is_away_is_retried_and_a_bad_address_is_not(use):
    with pytest.raises(ToolError, match="unable to open") as caught:
        use("sql_query", url="sqlite:///absent/shop.db", sql="DELETE FROM things")
    assert caught.value.had_no_effect
    with pytest.raises(PermanentError, match="not the address of a database"):
        use("sql_query", url="shop.db", sql="SELECT 1")


def test_a_statement_that_begins_with_with_is_counted_and_rolled_back(query, use):
    sql = f"/* first */ with one AS (SELECT 1) {INSERT}"
    assert query(sql=sql, params={"id": 1, "name": ""})["count"] == 1
    assert query(sql=sql, rows=[{"id": id, "name": ""} for id in (2, 3, 4)])["count"] == 3
    with pytest.raises(PermanentError, match="two columns"):
        query(sql=f"{sql} RETURNING id, id", params={"id": 5, "name": ""})
    use.ctx.stop.set()
    with pytest.raises(ToolError, match=r"stopped|interrupted|cancel"):
        query(sql=sql, params={"id": 6, "name": ""})
    use.ctx.stop.clear()
    assert query(sql="SELECT max(id) AS id FROM things")["rows"] == [{"id": 4}]


@pytest.mark.parametrize("when", ["", "DEFERRABLE INITIALLY DEFERRED"])
def test_a_foreign_key_holds(query, when):
    query(sql=f"CREATE TABLE parts (thing INTEGER REFERENCES things (id) {when})")
    with pytest.raises(PermanentError, match=r"(?i)foreign key"):
        query(sql="INSERT INTO parts VALUES (7)")
    assert query(sql="SELECT * FROM parts")["rows"] == []


def test_rows_give_back_what_each_of_them_selects(query):
    query(sql=INSERT, rows=[{"id": id, "name": name} for id, name in enumerate("abc")])
    found = query(sql="SELECT name FROM things WHERE id = :id", rows=[{"id": n} for n in (2, 9, 0)])
    assert found == {"rows": [{"name": "c"}, {"name": "a"}], "count": 2}


def test_a_colon_in_a_string_a_name_or_a_comment_names_no_value(query):
    sql = """SELECT '{"a":1} :n 5%' AS " :n", -- it's :absent\n :n AS n /* :absent */"""
    assert query(sql=sql, params={"n": 2})["rows"] == [{" :n": '{"a":1} :n 5%', "n": 2}]


def test_numbers_and_lists_come_back_as_they_went_in(query):
    query(sql="CREATE TABLE kept (whole BIGINT, part DOUBLE PRECISION, list TEXT)")
    lists = [[], ["a", "é"], [1, 1.5, None], [{"a": [2**70]}]]
    rows = [{"whole": 2**63 - 1, "part": 0.1 + 0.2, "list": one} for one in lists]
    query(sql="INSERT INTO kept VALUES (:whole, :part, :list)", rows=rows)
    found = query(sql="SELECT * FROM kept")["rows"]
    assert [row | {"list": json.loads(row["list"])} for row in found] == rows


def test_a_statement_that_allows_no_transaction_runs(query):
    assert query(sql="-- Tidy up.\nVACUUM;") == {"rows": [], "count": 0}

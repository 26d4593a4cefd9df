import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg
import pytest

from runner.common.errors import PermanentError, ToolError
from runner.common.settings import Settings
from runner.records.database import Database
from tests.support import until
from tests.support.pgbouncer import pgbouncer
from tests.support.servers import new_database


@pytest.fixture
def url(postgres_url):
    return new_database(postgres_url)


@pytest.fixture
def query(use, url):
    return partial(use, "sql_query", url=url)


@pytest.fixture
def admin(url):
    with psycopg.connect(url, autocommit=True) as connection:
        yield connection


def test_our_own_database_is_open_only_to_a_role_that_cannot_reach_our_tables(use, url, admin):
    database = Database(Settings(database_url=url))
    database.migrate()
    database.close()
    info, role = admin.info, f"shop_{os.urandom(4).hex()}"
    by_query = f"postgresql:///?host={info.host}&port={info.port}&dbname={info.dbname}&user="
    others = [url.replace("postgresql", name, 1) for name in ("postgres", "postgresql+psycopg2")]
    for spelling in (url, *others, by_query + info.user):
        with pytest.raises(PermanentError, match="Briefrun's own database"):
            use("sql_query", url=spelling, sql="DELETE FROM briefrun_identity")

    admin.execute(f"CREATE ROLE {role} LOGIN NOINHERIT; CREATE SCHEMA AUTHORIZATION {role}")
    query = partial(use, "sql_query", url=by_query + role)
    assert query(sql="CREATE TABLE orders AS SELECT 1 AS id")["count"] == 1
    with pytest.raises(PermanentError, match="permission denied"):
        query(sql="DELETE FROM briefrun_identity")
    for right, undo in [
        (
            f"GRANT SELECT (id) ON briefrun_runs TO {role}",
            f"REVOKE ALL ON briefrun_runs FROM {role}",
        ),
        (f"GRANT {info.user} TO {role}", f"REVOKE {info.user} FROM {role}"),
        (f"ALTER SCHEMA public OWNER TO {role}", f"ALTER SCHEMA public OWNER TO {info.user}"),
    ]:
        admin.execute(right)
        with pytest.raises(PermanentError, match="Briefrun's own database"):
            query(sql="SELECT 1")
        admin.execute(undo)
        assert query(sql="SELECT * FROM orders")["rows"] == [{"id": 1}]
    assert admin.execute("SELECT count(*) FROM briefrun_identity").fetchone() == (1,)


def test_a_value_is_stored_as_its_column_wants_it(query):
    query(sql="CREATE DOMAIN document AS jsonb")
    documents = [[], ["x", "y"], [1, 1.5, "a", None], [[1], [2]], {"a": 2**70}, 5, 0.1, True, None]
    cases = {
        "jsonb": documents,
        "json": documents,
        "document": documents,
        "text[]": [[], ["a,b", 'c"\\', "NULL", None], [["a"], ["b"]]],
        "bigint[]": [[], [1, 2**62], [1, 2.0]],
        "float8[]": [[1, 1.5, 0.1 + 0.2]],
        "boolean[]": [[True, False]],
        "jsonb[]": [[{"a": 1}, [2], 3]],
    }
    for number, (kind, values) in enumerate(cases.items()):
        query(sql=f"CREATE TABLE t{number} (v {kind})")
        rows = [{"v": value} for value in values]
        query(sql=f"INSERT INTO t{number} VALUES (:v)", rows=rows)
        assert query(sql=f"SELECT v FROM t{number}")["rows"] == rows, kind
    query(sql="CREATE TABLE exact (n numeric, ns numeric[], ids int[])")
    values = {"n": 1234567890.1234567, "ns": [1, 1.5, "0.10"]}
    stored = query(sql="INSERT INTO exact VALUES (:n, :ns) RETURNING n, ns", params=values)
    assert stored["rows"] == [{"n": "1234567890.1234567", "ns": ["1", "1.5", "0.10"]}]
    with pytest.raises(PermanentError, match=r'integer: "1\.5"'):
        query(sql="INSERT INTO exact (ids) VALUES (:ids)", params={"ids": [1, 1.5]})


def test_an_expression_gives_its_exact_value(query):
    for expression, params, value in [
        (":id::int + 1", {"id": "4"}, 5),
        (":v::jsonb", {"v": ["x", "y"]}, ["x", "y"]),
        ("CAST(:v AS jsonb)", {"v": []}, []),
        (":v::text", {"v": ["a", "b"]}, '["a", "b"]'),
        (":v", {"v": 1.5}, 1.5),
        ("1 = ANY(:v)", {"v": [1, 1.5]}, True),
        ("2 = ANY(:v)", {"v": [1.5, 2**40]}, False),
        (":n = ANY(:v)", {"n": 1, "v": [1, 2**40]}, True),
        ("1 = ANY(:v)", {"v": []}, False),
        ("'a' = ANY(:v)", {"v": ["a"]}, True),
        ("(SELECT sum(n) FROM unnest(:v) n)", {"v": [1, 1.5]}, "2.5"),
        ("jsonb_array_length(:j) + cardinality(:v)", {"j": [1, 2], "v": [3]}, 3),
        (r"$x$ :a ' $x$ || E'\' :b' || :c || '%'", {"c": 1.5}, " :a ' ' :b1.5%"),
        ("0::numeric(20,8)", {}, "0.00000000"),
        ("ARRAY[1e-9, 1e20, 'NaN']", {}, ["0.000000001", "100000000000000000000", "NaN"]),
        ("ARRAY['-infinity'::float8, 'NaN']", {}, ["-Infinity", "NaN"]),
        ("'infinity'::timestamptz", {}, "infinity"),
        ("ARRAY['-infinity'::date, '2030-01-02']", {}, ["-infinity", "2030-01-02"]),
        ("'0044-03-15 BC'::date", {}, "0044-03-15 BC"),
        ("'24:00'::time", {}, "24:00:00"),
        ("ARRAY['90 s'::interval]", {}, [90]),
        (r"ARRAY['\x00'::bytea]", {}, ["AA=="]),
        ("int4range(1, 5)", {}, "[1,5)"),
        ("ARRAY[daterange('2030-01-01', 'infinity')]", {}, ["[2030-01-01,infinity)"]),
        ("int4multirange(int4range(1, 5))", {}, "{[1,5)}"),
        ("'[1.10, 0.12345678901234567891]'::jsonb", {}, [1.1, "0.12345678901234567891"]),
    ]:
        found = query(sql=f"SELECT {expression} AS v", params=params)
        assert found["rows"] == [{"v": value}], expression


def test_an_index_is_built_concurrently_but_no_database_is_dropped(query, admin, postgres_url):
    query(sql="CREATE TABLE t (n int)")
    query(sql="CREATE INDEX CONCURRENTLY by_n ON t (n)")
    valid = "SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_n'::regclass"
    assert admin.execute(valid).fetchone() == (True,)
    with pytest.raises(PermanentError, match="inside a transaction block"):
        query(url=postgres_url, sql=f"DROP DATABASE {admin.info.dbname}")


def test_only_what_may_pass_is_retried(query, url, admin):
    def raising(state):
        return {"sql": f"DO $$ BEGIN RAISE 'no' USING ERRCODE = '{state}'; END $$"}

    read_only = f"{url}?options=-c%20default_transaction_read_only%3Don"
    with pytest.raises(ToolError, match="read-only transaction"):
        query(url=read_only, sql="CREATE TABLE t ()")
    for state in ("40001", "40P01", "53300", "55P03", "57P01"):
        with pytest.raises(ToolError, match="no"):
            query(**raising(state))
    for args, message in [
        ({"url": f"{url}_absent"}, r"database .* does not exist"),
        ({"url": f"{url}?user=absent"}, r"role .* does not exist"),
        ({"sql": "SELECT array_fill(1, ARRAY[1, 1, 1, 1, 1, 1, 1])"}, "exceeds the maximum"),
        *((raising(state), "no") for state in ("54000", "55000", "28P01")),
    ]:
        with pytest.raises(PermanentError, match=message):
            query(**{"sql": "SELECT 1"} | args)


def test_a_commit_whose_outcome_is_unknown_is_not_repeated(query, admin):
    admin.execute("""
        CREATE TABLE t (n int);
        CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS
          'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON t INITIALLY DEFERRED
          FOR EACH ROW EXECUTE FUNCTION hang_up()
    """)
    with pytest.raises(PermanentError, match="may have taken effect") as caught:
        query(sql="INSERT INTO t VALUES (1)")
    assert not caught.value.had_no_effect
    with pytest.raises(ToolError, match="lost during the commit"):
        query(sql="INSERT INTO t VALUES (1)", idempotent=True)
    with pytest.raises(PermanentError, match="division by zero") as caught:
        query(sql="CREATE TABLE kept (n int); COMMIT; SELECT 1 / 0")
    assert not caught.value.had_no_effect
    with pytest.raises(ToolError, match="terminating connection"):
        query(sql="SELECT pg_terminate_backend(pg_backend_pid())")


def test_a_stop_ends_the_wait_for_a_lock(query, admin, use):
    admin.execute("CREATE TABLE t (v jsonb)")
    waiting = "SELECT 1 FROM pg_locks WHERE relation = 't'::regclass AND NOT granted"
    with ThreadPoolExecutor() as pool, admin.transaction():
        admin.execute("LOCK t")
        call = pool.submit(query, sql="INSERT INTO t VALUES (:v)", params={"v": []})
        until(lambda: admin.execute(waiting).fetchone())
        use.ctx.stop.set()
        with pytest.raises(ToolError, match="cancel"):
            call.result(30)


def test_it_works_behind_pgbouncer(query, url):
    with pgbouncer(url) as pooled:
        query = partial(query, url=pooled)
        query(sql="CREATE TABLE t (v jsonb)")
        rows = [{"v": [n]} for n in range(9)]
        for _ in range(2):
            assert query(sql="INSERT INTO t VALUES (:v)", rows=rows)["count"] == 9
            assert query(sql="INSERT INTO t VALUES (:v) RETURNING v", rows=rows)["rows"] == rows
        query(sql="VACUUM t")
        with pytest.raises(PermanentError, match="no such database"):
            query(url=f"{pooled}_absent", sql="SELECT 1")

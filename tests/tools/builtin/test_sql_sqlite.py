from pathlib import Path

import pytest

from runner.common.errors import PermanentError
from runner.common.settings import Settings
from runner.records.database import Database


@pytest.fixture(params=[".briefrun/briefrun.db", "elsewhere.db"])
def ours(request, use):
    """The path of Briefrun's database, in the home folder or out of it."""
    url = None if request.param.startswith(".") else f"sqlite:///{request.param}"
    use.set(database_url=url)
    Settings.load().make_home()
    database = Database(Settings.load(database_url=url))
    database.migrate()
    database.close()
    return request.param


def test_our_own_files_are_refused_by_every_name(use, ours, tmp_path):
    Path("soft").symlink_to(ours)
    Path("hard").hardlink_to(ours)
    before = Path(ours).read_bytes()
    names = [ours, f"{tmp_path}/{ours}", f"workspace/../{ours}", "soft", "hard", f"{ours}-wal"]
    names += [".briefrun/new.db", ".env"]
    uris = [f"file:{ours}", f"file://localhost{tmp_path}/{ours}", f"file:{ours[:-1]}%62"]
    urls = [f"sqlite:///{name}" for name in names] + [f"sqlite+pysqlite:///{ours}"]
    urls += [f"sqlite:///{uri.replace('%', '%25')}?mode=rw&uri=true" for uri in uris]
    calls = [{"url": url, "sql": "DELETE FROM briefrun_identity"} for url in urls]
    for name in names + uris:
        for args in (
            {"sql": f"ATTACH '{name}' AS ours"},
            {"sql": "ATTACH :name AS ours", "params": {"name": name}},
            {"sql": f"VACUUM INTO '{name}'"},
            {"sql": "VACUUM INTO :name || ''", "params": {"name": name}},
        ):
            calls.append({"url": "sqlite:///file:shop.db?uri=true", **args})
    for call in calls:
        with pytest.raises(PermanentError, match="Briefrun's own files"):
            use("sql_query", **call)
    assert Path(ours).read_bytes() == before
    assert not any(Path(name).exists() for name in (".briefrun/new.db", ".env"))


def test_other_files_are_the_users_to_open_and_copy(use, ours):
    use("sql_query", url="sqlite:///shop.db", sql="CREATE TABLE t AS SELECT 1e999 AS n")
    use("sql_query", url="sqlite:///shop.db", sql="VACUUM INTO :to", params={"to": "briefrun.db"})
    found = use(
        "sql_query", url="sqlite:///file:briefrun.db?mode=ro&uri=true", sql="SELECT * FROM t"
    )
    assert found["rows"] == [{"n": "Infinity"}]
    assert use("sql_query", url="sqlite://", sql="SELECT 1")["count"] == 1
    mode = use("sql_query", url="sqlite:///shop.db", sql="PRAGMA journal_mode = WAL")
    assert mode["rows"] == [{"journal_mode": "wal"}]


def test_a_column_is_named_as_its_expression_was_written(use):
    rows = use("sql_query", url="sqlite://", sql='SELECT max("a") FROM (SELECT 1 AS a)')["rows"]
    assert rows == [{'max("a")': 1}]
    with pytest.raises(PermanentError, match="single quotes for text"):
        use("sql_query", url="sqlite://", sql='SELECT "open"')

"""Finding runs by key, label, input and error, in Redis and in both databases."""

import psycopg
import pytest
from sqlalchemy import text

from runner import InputError, NotFoundError
from runner.records import run_search
from runner.runs import archiving
from runner.state.claimed import Outcome
from runner.state.snapshot import Report
from tests.support import flow, step
from tests.support.servers import new_database

LATER_TABLES = "run_terms tokens sign_ins former_addresses audit audit_subjects compilations"
JOB = flow(step("a", "echo"))


@pytest.fixture
def searched(shared_site, database_url):
    """A site on each kind of database."""
    shared_site.set(database_url=database_url)
    shared_site.client.add(JOB)
    return shared_site


def ended(site, input=None, error=None, workflow="job", **options):
    run, claims = site.client.start(workflow, input, **options), site.stores.claims
    outcome = Outcome("failed", report=Report(error=error)) if error else Outcome("done", "1")
    claims.commit(claims.claim("default", "w:1").claim, outcome, "default", None)
    return run.id


def archive(site):
    archiving.archive_batch(site.stores, 0)
    assert not any(site.stores.todos.newest_first())


def found(site, **search):
    return {run.id for run in site.client.runs(**search)}


def count_terms(site):
    return site.stores.database.first(text("SELECT count(*) FROM briefrun_run_terms"))[0]


def test_a_search_gives_the_same_before_and_after_archiving(searched):
    site = searched
    a = ended(
        site, {"n": 7, "v": "1.10", "on": True}, key="a/[1]*", labels={"team": "ops", "id": 7}
    )
    b = ended(site, {"n": 7.0, "v": "1.1"}, "Größe: 100% of a_b\0", labels={"team": "ops"})
    c = ended(site, {"n": "7", "list": [1], "no": None}, "1000 of axb", key="[1]*")
    wide = ended(site, {f"f{n}": n for n in range(150)} | {"n": 8})
    ended(site, "n=7")
    searches = [
        ({"key": "a/[1]*"}, {a}),
        ({"key": "[1]*"}, {c}),
        ({"key": "%"}, set()),
        ({"labels": {"team": "ops"}}, {a, b}),
        ({"labels": {"team": "ops", "id": "7"}}, {a}),
        ({"labels": {"team": "o%"}}, set()),
        ({"labels": {"n": 7}}, set()),
        ({"input": {"n": 7}}, {a, b, c}),
        ({"input": {"n": "7.0"}}, {a, b}),
        ({"input": {"v": "1.10"}}, {a}),
        ({"input": {"on": "true", "n": 7}}, {a}),
        ({"input": {"no": None}}, {c}),
        ({"input": {"list": "[1]"}}, set()),
        ({"input": {"f149": 149}}, {wide}),
        ({"error": "GRÖSSE"}, {b}),
        ({"error": "100%"}, {b}),
        ({"error": "a_b"}, {b}),
        ({"error": 'step "a": '}, {b, c}),
        ({"error": "\\"}, set()),
        ({"error": " of ", "labels": {"team": "ops"}, "status": "failed", "workflow": "job"}, {b}),
        ({"labels": {"team": "ops"}, "since": "1h", "status": "done"}, {a}),
    ]
    for _ in ("in Redis", "archived"):
        for search, runs in searches:
            assert found(site, **search) == runs, search
        assert site.client.get(a).state().labels == {"id": "7", "team": "ops"}
        archive(site)


def test_pages_cross_windows_and_both_stores_without_a_gap(searched, monkeypatch):
    site = searched
    monkeypatch.setattr(run_search, "FIRST_WINDOW", 1)
    wanted = []
    for n in range(30):
        run = ended(site, {"odd": n % 2}, "no" if n % 5 else None, labels={"third": n % 3})
        wanted += [run] if n % 2 and n % 5 and n % 3 == 0 else []
        if n == 24:
            archive(site)
    search, seen, cursor = {"input": {"odd": 1}, "labels": {"third": 0}, "error": "no"}, [], None
    while page := site.client.runs(**search, limit=1, cursor=cursor):
        seen, cursor = [*seen, page[0].id], page[0].cursor
    assert seen == wanted[::-1] == [run.id for run in site.client.runs(**search, limit=None)]


def test_a_mended_run_loses_its_error_and_a_pruned_one_its_terms(searched):
    site = searched
    run = ended(site, {"n": 1}, "broken", labels={"a": "b"})
    archive(site)
    site.client.get(run).skip("a")
    for _ in range(2):
        assert (found(site, error="broken"), found(site, labels={"a": "b"})) == (set(), {run})
        archive(site)
    assert count_terms(site) == 2
    assert (site.client.prune(0), count_terms(site)) == (1, 0)


def test_a_key_names_a_run_unless_that_is_ambiguous(searched):
    site = searched
    first = ended(site, key="order 7")
    assert site.client.get("order 7").id == first
    archive(site)
    assert site.client.get("order 7").id == first
    hex = ended(site, key="0123456789abcdef0123")
    assert site.client.get("0123456789abcdef0123").id == hex
    site.client.add(JOB | {"name": "other"})
    second = ended(site, workflow="other", key="order 7")
    with pytest.raises(InputError, match=f"{second} of other, {first} of job"):
        site.client.get("order 7")
    ended(site, key=first[:12])
    with pytest.raises(InputError, match=f"and the beginning of run {first}"):
        site.client.get(first[:12])
    ended(site, key=first)
    assert site.client.get(first).id == first
    with pytest.raises(NotFoundError, match="no run 'Order 7'"):
        site.client.get("Order 7")


def test_bad_labels_and_searches_are_refused_and_secrets_are_no_labels(shared_site):
    client = shared_site.client
    client.add(JOB)
    many = {f"l{n}": n for n in range(21)}
    for labels in (["a=b"], {"a b": "c"}, {"a": ""}, {"a": "\n"}, {"a": True}, {1: "a"}, many):
        with pytest.raises(InputError, match="label"):
            client.start("job", labels=labels)
    for search in ({"key": ""}, {"input": {"a": [1]}}, {"input": "a=1"}, {"error": "x" * 501}):
        with pytest.raises(InputError):
            client.runs(**search)
    assert client.runs() == []
    shared_site.set(secret_token="hunter2-hunter2")
    assert client.start("job", labels={"t": "hunter2-hunter2"}).summary().labels == {"t": "***"}


def test_runs_that_were_archived_before_the_upgrade_are_found(searched):
    site = searched
    done, failed = ended(site, {"n": 1}, key="k"), ended(site, {"n": 2}, "Bad Gateway")
    archive(site)
    with site.stores.database.writing() as session:
        for statement in (
            *(f"DROP TABLE briefrun_{table}" for table in LATER_TABLES.split()),
            *(f"DROP INDEX runs_{index}" for index in ("by_error", "by_cause", "with_times")),
            *(f"ALTER TABLE briefrun_runs DROP COLUMN {name}" for name in ("error", "cause")),
            "ALTER TABLE briefrun_versions DROP COLUMN is_retired",
            "UPDATE briefrun_schema SET version_num = '0009'",
        ):
            session.connection().exec_driver_sql(statement)
    assert site.client.migrate()
    assert found(site, key="k") == found(site, input={"n": 1}) == {done}
    assert found(site, error='step "a": bad gate') == found(site, input={"n": 2}) == {failed}
    assert [(group.run, group.count) for group in site.client.failures()] == [(failed, 1)]
    assert site.client.prune(0) == 2 and count_terms(site) == 0


@pytest.mark.parametrize("is_owner", [True, False])
def test_postgresql_needs_no_superuser_and_no_extension(shared_site, postgres_url, is_owner):
    url = new_database(postgres_url)
    name = url.rpartition("/")[2]
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(
            f"CREATE ROLE {name} LOGIN PASSWORD 'p'; GRANT ALL ON SCHEMA public TO {name}"
        )
        if is_owner:
            admin.execute(f"ALTER DATABASE {name} OWNER TO {name}")
        shared_site.set(database_url=f"postgresql://{name}:p@{url.rpartition('@')[2]}")
        shared_site.client.add(JOB)
        run = ended(shared_site, error="Bad Gateway")
        archive(shared_site)
        assert found(shared_site, error="gateway") == {run}
        trigrams = admin.execute("SELECT 1 FROM pg_indexes WHERE indexname = 'runs_by_error_text'")
        assert trigrams.rowcount == is_owner


@pytest.mark.slow
def test_the_commands_label_find_and_show_runs(shared_site):
    site = shared_site
    site.client.add(JOB)
    options = ("--key", "k 1", "--label", "team=a=b", "--input", '{"n": 7}', "--detach")
    run = site.cli("run", "job", *options).stdout.strip()
    site.client.start("job", {"n": 7})
    listed = site.cli("runs", "--label", "team=a=b", "--input", "n=7", "--key", "k 1").stdout
    assert len(listed.splitlines()) == 2 and run in listed and "team=a=b" in listed
    assert "Key: k 1\nLabels: team=a=b\n" in site.cli("status", "k 1").stdout
    assert "--label takes K=V" in site.cli("runs", "--label", "team", status=2).stderr

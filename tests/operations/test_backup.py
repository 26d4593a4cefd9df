import os
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from runner import Client, ConflictError, InputError
from runner.runs.archiving import archive_batch
from tests.docs.walkthrough import Walkthrough
from tests.support import chain, flow, step, until
from tests.support.killing import killed_at
from tests.support.site import ROOT, Site

ASKS = flow({"id": "ok", "approval": "Go?"}, step("paid", "add_once", {"n": 1}), name="asks")
DATABASE = Path(".briefrun/briefrun.db")


def ids(client):
    return {run.id for run in client.runs(limit=None)}


def edit(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


def back_up_and_move_on(site):
    """Returns a run that the backup has, and one that it lacks."""
    earlier = site.start(ASKS).id
    site.client.backup("b.db")
    site.client.get(earlier).cancel()
    return earlier, site.start(chain(1), 0, "later").id


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"database_url": "sqlite:///my own.db"}])
def test_a_backup_under_load_finishes_in_an_empty_folder(site, tmp_path_factory, settings):
    site.set(**settings)
    site.worker()
    done = site.start(chain(1), 0, "key")
    done.wait(60)
    site.client.schedules.add("yearly", "chain", "@yearly", input=0)
    asking = site.start(ASKS)
    until(site.client.approvals)
    site.client.add(chain(20, name="long", seconds=0.05))
    busy = site.client.start_many("long", range(10))
    site.began("s3")
    assert site.json("backup", "b.db")["file"] == str(site.folder / "b.db")
    assert [path.name for path in Path().glob("*b.db*")] == ["b.db"]
    assert stat.S_IMODE(Path("b.db").stat().st_mode) == 0o600

    with Site(tmp_path_factory.mktemp("new")) as new:
        new.set(lease=2, **settings)
        restored = new.json("restore", site.folder / "b.db")
        assert asking.id in restored["unfinishedRuns"] and restored["replaced"] is None
        assert new.client.start("chain", 0, "key").id == done.id
        assert [one.name for one in new.client.schedules.list()] == ["yearly"]
        assert new.client.get(asking.id).decide("ok", True).wait(60).output == 2
        assert [new.client.get(run.id).wait(60).output for run in busy] == [*range(20, 30)]
        assert not new.calls(run=done.id)


def test_a_backup_has_what_only_redis_had(site):
    run = site.start(ASKS)
    site.client.backup("first.db")
    site.stores.todos.skip(run.id, "ok", '"latest"')
    site.client.backup("b.db")
    with Client(home="new") as new:
        new.restore("b.db")
        assert new.get(run.id).state().steps[0].output == "latest"


def test_a_backup_replaces_nothing_unasked_and_never_the_database(site):
    site.client.add(ASKS)
    site.write("b.db", "precious")
    with pytest.raises(ConflictError, match="--overwrite"):
        site.client.backup("b.db")
    assert Path("b.db").read_text() == "precious"
    Path("link").symlink_to(DATABASE)
    Path("hard").hardlink_to(DATABASE)
    os.mkfifo("pipe")
    with closing(sqlite3.connect("other.db")) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a)")
        refused = dict.fromkeys([DATABASE, f"{DATABASE}-wal", "link", "hard"], "the live database")
        refused |= {".": "not a file", "pipe": "not a file", "no/b.db": "No such file"}
        for file, words in (refused | {"other.db": "in use"}).items():
            with pytest.raises(InputError, match=words):
                site.client.backup(file, overwrite=True)
    assert site.client.backup("b.db", overwrite=True).size > len("precious")


@pytest.mark.slow
def test_a_backup_in_the_wrong_folder_fails(site):
    assert "nothing to back up" in site.cli("backup", "b.db", status=2).stderr
    assert not Path("b.db").exists() and not Path(".briefrun").exists()


@pytest.mark.slow
def test_a_killed_backup_leaves_the_earlier_one(site):
    site.client.add(ASKS)
    site.write("b.db", "earlier")
    killed_at(
        site, "backup('b.db', overwrite=True)", "operations.backup_files", "is_whole", "after"
    )
    assert Path("b.db").read_text() == "earlier"


@pytest.mark.slow
@pytest.mark.parametrize("redis", ["embedded", "own"])
def test_a_restore_goes_back_only_if_asked_and_can_be_undone(site, redis):
    if redis == "own":
        site.own_redis().redis.set("other:v2:runs", "kept")
    client = site.client
    earlier, later = back_up_and_move_on(site)
    with pytest.raises(ConflictError, match="--replace"):
        client.restore("b.db")
    assert ids(client) == {earlier, later}

    restored = client.restore("b.db", replace=True)
    assert (restored.unfinished_runs, ids(client)) == ([earlier], {earlier})
    assert client.get(earlier).state().status == "pending"
    # The same name and number as a version that this client has run before.
    again = site.start(chain(2), 0, "later")
    assert again.id != later and len(again.state().steps) == 2

    assert Path(restored.replaced).parent == site.folder / ".briefrun"
    client.restore(restored.replaced, replace=True)
    assert ids(client) == {earlier, later}
    assert client.get(earlier).state().status == "cancelled"
    assert redis == "embedded" or site.stores.server.redis.get("other:v2:runs") == "kept"


@pytest.mark.slow
def test_another_installations_backup_replaces_this_one(site):
    with Client(home="other") as other:
        run = other.start(ASKS).id
        other.backup("b.db")
    edit("b.db", "PRAGMA page_size = 8192; VACUUM")
    site.start(chain(1), 0)
    site.client.restore("b.db", replace=True)
    assert ids(site.client) == {run}


def test_an_unused_installation_needs_no_option(site):
    with Client(home="other") as other:
        other.add(ASKS)
        other.backup("b.db")
    assert site.client.runs() == []
    assert site.client.restore("b.db").replaced is None
    assert [one.name for one in site.client.workflows()] == ["asks"]


@pytest.mark.slow
def test_a_restore_waits_for_workers_and_other_clients_to_stop(site):
    earlier, later = back_up_and_move_on(site)
    worker = site.worker()
    assert worker.state.id in site.cli("restore", "b.db", "--replace", status=2).stderr
    worker.stop()
    assert "another program has" in site.cli("restore", "b.db", "--replace", status=2).stderr
    assert ids(site.client) == {earlier, later} and not list(Path(".briefrun").glob("*.re*"))


@pytest.mark.parametrize("fate", ["deleted", "overwritten", "cut short"])
def test_a_lost_database_is_restored_although_redis_has_later_runs(site, fate):
    site.own_redis()
    earlier, _ = back_up_and_move_on(site)
    site.client.close()
    remains = {"overwritten": b"junk" * 2000, "cut short": DATABASE.read_bytes()[:8192]}.get(fate)
    DATABASE.write_bytes(remains) if remains else DATABASE.unlink()
    with pytest.raises(ConflictError, match="--replace"):
        site.client.restore("b.db")
    kept = site.client.restore("b.db", replace=True).replaced
    assert (kept and Path(kept).read_bytes(), ids(site.client)) == (remains, {earlier})


@pytest.mark.slow
def test_the_redis_of_another_installation_is_never_emptied(site):
    with Client(home="other") as other:
        other.add(ASKS)
        other.backup("b.db")
    site.own_redis()
    run = site.start(ASKS).id
    with Client(home="new") as new, pytest.raises(InputError, match="another database"):
        new.restore("b.db", replace=True)
    assert site.stores.todos.headers([run]).keys() == {run}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "name", "moment", "has_gone_back"),
    [
        ("operations.backup_restore", "_stage", "after", False),
        ("operations.backup_restore", "_keep", "after", False),
        ("state.restorer", "Restorer.clear", "after", False),
        ("operations.backup_restore", "_empty_redis", "after", False),
        ("operations.backup_restore", "_install", "after", True),
        ("state.restorer", "Restorer.resume", "before", True),
    ],
)
def test_a_killed_restore_leaves_one_state_or_the_other(site, module, name, moment, has_gone_back):
    site.own_redis()
    earlier, later = back_up_and_move_on(site)
    site.client.close()
    killed_at(site, "restore('b.db', replace=True)", module, name, moment)
    site.worker().stop()
    found = {run.id: run.status == "cancelled" for run in site.client.runs()}
    assert found == ({earlier: False} if has_gone_back else {earlier: True, later: False})
    site.stores.close()
    site.client.restore("b.db", replace=True)
    assert ids(site.client) == {earlier} and not Path(f"{DATABASE}.restoring").exists()


def test_a_file_that_is_no_whole_backup_changes_nothing(site):
    earlier, later = back_up_and_move_on(site)
    whole = Path("b.db").read_bytes()
    contents = {
        "empty": (b"", "it is empty"),
        "text": (b"# Payout\n", "not an SQLite database"),
        "header only": (whole[:16], "cut short"),
        "half": (whole[: len(whole) // 8192 * 4096], "cut short"),
        "nearly all": (whole[:-1], "cut short"),
        "holed": (whole[:8192] + bytes(8192) + whole[16384:], "damaged"),
        "later": (whole, "from a later release"),
        "foreign": (b"", "another program's"),
    }
    for name, (content, _) in contents.items():
        Path(name).write_bytes(content)
    edit("later", "UPDATE briefrun_schema SET version_num = '9999'")
    edit("foreign", "CREATE TABLE orders (id)")
    refused = {name: words for name, (_, words) in contents.items()}
    refused |= {"missing": "No such file", ".": "not a file", DATABASE: "the live database"}
    for file, words in refused.items():
        with pytest.raises(InputError, match=words):
            site.client.restore(file, replace=True)
    assert ids(site.client) == {earlier, later} and not list(Path(".briefrun").glob("*.re*"))


def test_the_database_of_an_earlier_release_is_migrated_and_its_file_left_alone(site):
    edit("old.db", (ROOT / "tests/formats/1/sqlite.sql").read_text())
    before = Path("old.db").read_bytes()
    restored = site.client.restore("old.db")
    assert restored.taken_at is None and Path("old.db").read_bytes() == before
    assert {run.status for run in site.client.runs()} == {"done", "failed"}
    assert site.client.migrate() is False


def test_a_plain_copy_of_a_database_is_read_with_its_log(site):
    run = site.start(ASKS)
    run.cancel()
    archive_batch(site.stores, 0)
    for ending in ("", "-wal"):
        shutil.copy(f"{DATABASE}{ending}", f"copy.db{ending}")
    with Client(home="new") as new:
        new.restore("copy.db")
        assert ids(new) == {run.id}


@pytest.mark.slow
def test_a_restore_names_what_may_repeat_and_its_advice_prevents_that(site):
    run = site.start(ASKS).id
    for name in ("due", "paused", "not-due"):
        site.client.schedules.add(name, "asks", "@yearly")
    site.client.schedules.pause("paused")
    site.client.backup("b.db")
    in_2020 = "next_at = 1577836800000, due_at = 1577836800000"
    edit("b.db", f"UPDATE briefrun_schedules SET {in_2020} WHERE name = 'due'")
    site.client.close()
    said = site.cli("restore", "b.db", "--replace").stderr
    assert run in said and "at_most_once" in said and "may repeat a tick: due\n" in said
    site.client.schedules.pause("due")
    site.client.schedules.resume("due")
    site.client.get(run).skip("paid")
    site.worker()
    until(site.client.approvals)
    assert site.client.get(run).decide("ok", True).wait(60).status == "done"
    until(lambda: site.stores.schedules.soonest() > site.stores.monitor.now())
    assert (site.calls(), ids(site.client)) == ([], {run})


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_with_postgresql_both_commands_name_its_programs(site, command):
    site.set(database_url=f"postgresql:///briefrun?host={site.folder}")
    with pytest.raises(InputError, match=r"pg_dump.*pg_restore|pg_restore.*pg_dump"):
        getattr(site.client, command)("b.db")


@pytest.mark.slow
def test_the_guide_works_as_written(empty_site):
    Walkthrough(empty_site).follow("docs/how-to/back-up-and-restore.md")

"""The move from Redis format 1 loses nothing, whatever else goes on at the time."""

import json
from contextlib import closing

import pytest
import redis

from runner import Client, ConflictError, InputError
from tests.formats.data_sets import FOLDER, open_runs, put_in_place
from tests.formats.record import dump
from tests.support.killing import killed_at


@pytest.fixture
def old(site):
    return put_in_place(site, "1-closing").redis


def keys_of_format_1(old):
    return {key for key in old.scan_iter() if not key.startswith("briefrun:v2:")}


def check_upgraded(site, old, data_set="1-closing"):
    runs = open_runs(site, data_set)
    assert keys_of_format_1(old) == {"briefrun:format", "briefrun:runs"}
    # A worker or a client of format 1 reads this as it starts, and refuses anything but 1.
    assert old.get("briefrun:format") == "2"
    return runs


def check_another_database_is_refused():
    other = Client(database_url="sqlite:///other.db")
    with other, pytest.raises(InputError, match="another database"):
        other.runs()


def kill_upgrade(site, *where):
    killed_at(site, "runs()", *where)


@pytest.mark.parametrize("sign", ["heartbeat", "subscription"])
def test_nothing_is_touched_while_an_old_worker_is_alive(site, old, sign):
    with closing(old.pubsub()) as worker:
        if sign == "subscription":
            worker.subscribe("briefrun:worker:old-1")
            assert worker.get_message(timeout=60)
        old.zadd("briefrun:workers", {"old-1": 2**50 if sign == "heartbeat" else 1})
        before = [one for one in dump(old) if ":v2:" not in one[1]]
        with pytest.raises(InputError, match="stop the workers of the earlier release: old-1"):
            site.client.runs()
        assert [one for one in dump(old) if ":v2:" not in one[1]] == before
    old.zrem("briefrun:workers", "old-1")
    check_upgraded(site, old)


@pytest.mark.slow
def test_an_old_worker_that_slipped_in_holds_up_the_rest_of_the_upgrade(site, old):
    kill_upgrade(site, "runs.upgrading", "_store", "before")
    old.zadd("briefrun:workers", {"old-1": 2**50})
    with pytest.raises(InputError, match="old-1"):
        site.client.runs()


@pytest.mark.slow
def test_an_old_client_cannot_start_cancel_or_decide_once_the_copying_has_begun(site, old):
    """Its scripts make these writes before they change a run, which is then deleted unread."""
    kill_upgrade(site, "runs.upgrading", "_store", "after")
    old.hset("briefrun:run:0123456789abcdef0123", "input", "null")
    for command in (
        "ZADD briefrun:runs 1 a",
        "SADD briefrun:cancelling a",
        "ZREM briefrun:approvals a",
    ):
        with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
            old.execute_command(*command.split())
    check_upgraded(site, old)


STAGES = [
    ("runs.upgrading", "_store", "before"),
    ("runs.upgrading", "_store", "after"),
    ("runs.upgrading", "_store_session", "after"),
    ("state.format_1", "Format1Store.remove", "after"),
    ("runs.restoring", "_reconcile", "before"),
    ("state.restorer", "Restorer.write", "after"),
    ("state.restorer", "Restorer.finish", "before"),
]


@pytest.mark.slow
@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: f"{stage[2]} {stage[1]}")
def test_a_killed_upgrade_is_finished_by_the_next_process(site, stage):
    old = put_in_place(site, "1").redis
    kill_upgrade(site, *stage)
    runs = check_upgraded(site, old, "1")
    assert [said["content"] for said in site.client.chat("talk").messages()] == ["Hi.", "Hello."]
    site.open("good")
    site.worker()
    assert runs["pending"].wait(60).status == "done"


@pytest.mark.slow
def test_runs_whose_keys_were_half_deleted_come_back_whole(site, old):
    kill_upgrade(site, "state.format_1", "Format1Store.remove", "before")
    old.delete(*old.keys("briefrun:journal:*"), *old.keys("briefrun:open:*"), "briefrun:database")
    check_another_database_is_refused()
    run = check_upgraded(site, old)["half a list"]
    assert site.stores.todos.todo(run.id, "each.2").is_open


def test_another_database_cannot_take_the_runs(site, old):
    check_another_database_is_refused()
    check_upgraded(site, old)


@pytest.mark.slow
def test_processes_that_race_to_upgrade_all_see_every_run(site, old):
    racers = [site.spawn("briefrun", "runs", "--limit", 100, "--json") for _ in range(5)]
    seen = [racer.communicate(timeout=120) for racer in racers]
    assert [racer.returncode for racer in racers] == [0] * 5, seen
    total = len(check_upgraded(site, old))
    assert [len(json.loads(out)) for out, _ in seen] == [total] * 5
    assert not any("restored" in said for _, said in seen)


@pytest.mark.parametrize(
    "prefix", ["other", "briefrun2", "briefrun:staging", "briefrun:news", "briefrun:run"]
)
def test_the_keys_of_other_prefixes_are_untouched(site, old, prefix):
    before = keys_of_format_1(old)
    for line in (FOLDER / "1/redis.jsonl").read_text().splitlines():
        command, key, *rest = json.loads(line)
        old.execute_command(command, key.replace("briefrun", prefix, 1), *rest)
    old.set(f"{prefix}:v2:database", "upgraded")
    old.set("briefrun:mine", "a user's own")
    others = keys_of_format_1(old) - before
    stored = [one for one in dump(old) if one[1] in others]
    open_runs(site, "1-closing")
    assert [one for one in dump(old) if one[1] in others] == stored
    assert keys_of_format_1(old) - others == {"briefrun:format", "briefrun:runs"}


@pytest.mark.slow
def test_a_full_redis_is_upgraded_and_its_runs_finish(site, old):
    old.config_set("maxmemory", 1)
    runs = check_upgraded(site, old)
    site.worker()
    assert runs["asking"].decide("ok", True).wait(60).output == "went on"


def test_a_restore_does_not_bring_in_the_runs_of_format_1_that_it_replaces(site, old):
    site.client.migrate()
    (site.folder / "old.db").rename("copy.db")
    with pytest.raises(ConflictError, match="holds runs"):
        site.client.restore("copy.db")
    site.client.restore("copy.db", replace=True)
    assert [run.status for run in site.client.runs()] == ["failed"]

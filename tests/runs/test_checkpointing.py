"""The copies of live runs in SQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.records.checkpoints import CheckpointWriter
from runner.runs import checkpointing
from runner.runs.archiving import archive_batch
from runner.state.change_log import ChangeLog, ChangeReader
from runner.state.claimed import Outcome
from runner.state.hash_storage import RunStorage, Write
from runner.state.snapshot import Snapshot
from tests.support import chain, flow, step, until
from tests.support.in_process import pretend_a_worker_is_alive
from tests.support.stored_runs import contents

DONE = Outcome("done", "1")
LARGE = "x" * 20_000
"""A run with less than this is copied whole each time."""


@pytest.fixture
def site(site, database_url):
    site.set(database_url=database_url)
    return site


@pytest.fixture
def written(monkeypatch):
    """Each checkpoint that is stored from here on."""
    found, store = [], CheckpointWriter.store
    monkeypatch.setattr(
        CheckpointWriter, "store", lambda self, some: (found.extend(some), store(self, some))[1]
    )
    return found


def work(stores, steps):
    for number in range(steps):
        claim = stores.claims.claim("default", f"w:{number}").claim
        assert stores.claims.commit(claim, DONE, "default", None)[0]


def storage_of_next_step(stores):
    return RunStorage(
        stores.server, stores.claims.claim("default", "v:1").claim, lambda call: call()
    )


def assert_sql_has_what_redis_has(stores, run):
    [copy] = [Snapshot(*one) for one in stores.checkpoints.read([run.id])]
    assert contents(copy) == contents(stores.todos.snapshot(run.id))
    assert copy.journal == stores.todos.journal(run.id, 0)[1]


@pytest.mark.slow
def test_a_checkpoint_holds_only_what_has_changed(site, written):
    run, stores = site.start(chain(300), 0), site.stores
    work(stores, 200)
    stores.checkpointer.save(run.id)
    work(stores, 1)
    stores.checkpointer.save(run.id)
    stores.checkpointer.save(run.id)
    assert [len(one.fields) for one in written] == [2, 2 + 200 + 201, 4]
    assert written[-1].fields.keys() == {"run", "todo:s201", "output:s201", "todo:s202"}
    assert len(written[-1].entries) == 2
    assert_sql_has_what_redis_has(stores, run)


def test_erased_fields_and_odd_text_are_copied_exactly(site):
    run, stores = site.start(chain(1), 0), site.stores
    storage = storage_of_next_step(stores)
    storage.write(Write({"kept": '"é \\u0000 \\ud800 😀"', "gone": "1" * 20_000}))
    stores.checkpointer.save(run.id)
    storage.write(Write({"gone": None, "brief": "1"}))
    storage.write(Write({"brief": None}))
    stores.checkpointer.save(run.id)
    assert_sql_has_what_redis_has(stores, run)


def test_a_large_run_that_changes_while_it_is_read_is_copied_as_of_one_moment(site, monkeypatch):
    stores = site.stores
    pretend_a_worker_is_alive(stores)
    run = site.start(chain(1), 0)
    storage, pages, read_more = storage_of_next_step(stores), [], ChangeReader._read_more
    storage.write(Write({f"f{number}": "0" for number in range(20_000)}))

    def change_first(reader, unfinished):
        pages.append(len(pages))
        changed = {f"f{number}": str(len(pages)) for number in range(len(pages), 20_000, 50)}
        storage.write(Write(changed | {f"f{len(pages)}00": None}, [("tool_start", {})]))
        return read_more(reader, unfinished)

    monkeypatch.setattr(ChangeReader, "_read_more", change_first)
    stores.checkpointer.save(run.id)
    assert len(pages) > 3
    assert_sql_has_what_redis_has(stores, run)


def test_a_worker_that_dies_before_it_tells_redis_loses_nothing(site, monkeypatch):
    run, stores = site.start(chain(5), LARGE), site.stores
    with monkeypatch.context() as patch:
        patch.setattr(ChangeLog, "confirm", lambda *_: None)
        for _ in range(2):
            work(stores, 1)
            stores.checkpointer.save(run.id)
    assert ChangeLog(stores.server).unsaved(0).ids == [run.id]
    work(stores, 1)
    stores.checkpointer.save_all()
    assert ChangeLog(stores.server).unsaved(0).ids == []
    assert_sql_has_what_redis_has(stores, run)


def test_a_run_that_is_retried_after_an_archiving_that_redis_never_heard_of_is_copied_whole(
    site, monkeypatch
):
    run, stores = site.start(chain(2), LARGE), site.stores
    work(stores, 2)
    with monkeypatch.context() as patch:
        patch.setattr(ChangeLog, "confirm", lambda *_: None)
        stores.checkpointer.save(run.id)
    run.retry(from_step="s2")
    assert_sql_has_what_redis_has(stores, run)


def test_a_short_run_is_written_once_and_only_when_it_is_due(site, written, monkeypatch):
    stores = site.stores
    pretend_a_worker_is_alive(stores)
    run = site.start(chain(2), 0)
    work(stores, 2)
    monkeypatch.setattr(checkpointing, "DELAY", 3600)
    assert stores.checkpointer.save_due() > 3000
    assert stores.archive.statuses([run.id]) == {}
    monkeypatch.setattr(checkpointing, "DELAY", 0)
    stores.checkpointer.save_due()
    assert (stores.archive.statuses([run.id]), written) == ({run.id: "done"}, [])
    assert stores.todos.header(run.id) and archive_batch(stores, 0) == 1


def test_threads_that_save_at_once_each_find_their_run_saved(site):
    stores = site.stores
    pretend_a_worker_is_alive(stores)
    runs = site.client.start_many(str(site.client.add(chain(1))), range(40))

    def save(run):
        stores.checkpointer.save(run.id)
        return len(stores.checkpoints.read([run.id]))

    with ThreadPoolExecutor(20) as threads:
        assert list(threads.map(save, runs)) == [1] * 40


@pytest.mark.slow
def test_a_worker_keeps_a_live_run_copied_and_replaces_the_copy_by_the_archive(site):
    site.worker()
    run = site.start(flow(step("a", "echo", {"value": 7}), step("b", "gate", {"name": "g"})))

    def copy_of_b():
        copies = [Snapshot(*one) for one in site.stores.checkpoints.read([run.id])]
        return [copy for copy in copies if copy.todo("b").status == "in_progress"]

    assert until(copy_of_b)[0].output("a") == 7
    site.open("g")
    until(lambda: site.stores.archive.statuses([run.id]))
    assert site.stores.checkpoints.read([run.id]) == []

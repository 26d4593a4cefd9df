"""The hand-over between Redis and SQL, on both databases, with its races played out in turn."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from runner import ConflictError, InputError, NotFoundError, WaitTimeoutError
from runner.records.archive import Archive
from runner.records.lookups import Lookups
from runner.runs import archiving, waiting
from runner.runs.archived_runs import to_row
from runner.runs.checkpointing import Checkpointer
from runner.state.claimed import Outcome
from runner.state.snapshot import Report
from tests.support import chain, until

DONE, FAILED = Outcome("done", "1"), Outcome("failed", report=Report(error="no"))


@pytest.fixture
def site(site, database_url):
    site.set(database_url=database_url)
    site.client.add(chain(1))
    return site


def work(site, outcome):
    """Play a worker, so that a test decides when each thing happens."""
    claims, worked = site.stores.claims, 0
    while claim := claims.claim("default", "w:1").claim:
        worked += claims.commit(claim, outcome, "default", None)[0]
    claims.retire("w")
    return worked


def archive(site):
    return archiving.archive_batch(site.stores, 0)


def after_next(monkeypatch, method, interloper, owner=Archive):
    """Have something happen right after the next call of a method."""
    original = getattr(owner, method)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, method, original)
        result = original(*arguments)
        interloper()
        return result

    monkeypatch.setattr(owner, method, interrupted)


def test_an_archived_run_reads_the_same_and_leaves_no_key(site):
    run = site.client.start("chain", 5, key="k")
    work(site, DONE)
    before = run.state(), list(run.events()), site.client.runs()
    assert archive(site) == 1
    assert site.stray_keys() == []
    assert (site.client.get(run.id[:6]).state(), list(run.events()), site.client.runs()) == before


def test_a_retry_between_the_archivers_write_and_its_delete_is_kept(site, monkeypatch):
    run = site.client.start("chain", 0)
    work(site, FAILED)
    after_next(monkeypatch, "save_all", lambda: (run.retry(), work(site, DONE)), Checkpointer)
    archive(site)
    assert run.state().status == "done"
    assert site.client.runs(status="failed") == []
    assert [found.status for found in site.client.runs()] == ["done"]


def test_a_slow_archiver_cannot_overwrite_a_later_ending(site):
    run = site.client.start("chain", 0)
    work(site, FAILED)
    stale = site.stores.todos.snapshot(run.id)
    run.retry()
    work(site, DONE)
    archive(site)
    with site.stores.checkpoints.writing() as writer:
        writer.archive([to_row(stale)], [])
    assert run.state().status == "done"


@pytest.mark.parametrize(("owner", "read"), [(Lookups, "fields"), (Archive, "get")])
def test_a_slow_retry_cannot_bring_back_a_run_that_has_since_finished(
    site, monkeypatch, owner, read
):
    run = site.client.start("chain", 0)
    work(site, FAILED)
    archive(site)
    after_next(monkeypatch, read, lambda: (run.retry(), work(site, DONE), archive(site)), owner)
    with pytest.raises(ConflictError, match="is done"):
        run.retry()
    assert work(site, DONE) == 0
    assert run.state().status == "done"


def test_waiting_for_many_runs_gives_them_in_order_wherever_they_are(site, monkeypatch):
    monkeypatch.setattr(waiting, "PAGE", 4)
    old = site.client.start_many("chain", range(5))
    work(site, FAILED)
    archive(site)
    new = site.client.start_many("chain", range(5, 10))
    work(site, DONE)
    runs = [*old[:2], *new, *old[2:], new[0]]
    assert site.client.wait_all(iter(runs)) == [run.state() for run in runs]
    going = site.client.start("chain", 0)
    with pytest.raises(WaitTimeoutError, match=going.id):
        site.client.wait_all([*runs, going, *runs], timeout=0)
    site.client.prune(0)
    going.cancel()
    with pytest.raises(NotFoundError, match=old[0].id):
        site.client.wait_all([going, *old])


def test_a_slow_keyed_start_finds_the_run_that_came_and_went_meanwhile(site, monkeypatch):
    rival = []

    def overtake():
        rival.append(site.client.start("chain", 0, key="night"))
        work(site, DONE)
        archive(site)

    after_next(monkeypatch, "ids_of_keys", overtake)
    assert site.client.start("chain", 0, key="night").id == rival[0].id
    assert work(site, DONE) == 0
    assert site.stray_keys() == []


@pytest.mark.slow
def test_keyed_starts_racing_each_other_and_real_archivers_make_one_run_a_key(site):
    site.set(archive_after=0)
    site.worker()
    client = site.client

    def start_until_archived(_):
        ids = set()

        def archived():
            ids.update(client.start("chain", n, key=f"k{n}").id for n in range(5))
            return not any(site.stores.todos.newest_first())

        until(archived)
        archived()
        return ids

    with ThreadPoolExecutor(4) as starters:
        assert len(set().union(*starters.map(start_until_archived, range(4)))) == 5
    assert len(site.ledger()) == 5


def test_a_key_refuses_another_input_and_is_free_again_once_pruned(site):
    first = site.client.start("chain", {"a": 1, "b": 2}, key="k")
    assert site.client.start("chain", {"b": 2, "a": 1}, key="k").id == first.id
    work(site, DONE)
    archive(site)
    with pytest.raises(ConflictError, match="different input"):
        site.client.start("chain", {"a": True, "b": 2}, key="k")
    assert site.client.prune(0) == 1
    assert site.client.start("chain", 1, key="k").id != first.id


def test_prune_deletes_only_runs_that_ended_long_enough_ago(site):
    ended = site.client.start("chain", 0)
    work(site, DONE)
    live = site.client.start("chain", 0)
    assert site.client.prune("1h") == 0
    assert site.client.prune(0) == 1
    assert [run.id for run in site.client.runs()] == [live.id]
    with pytest.raises(NotFoundError):
        ended.state()
    with pytest.raises(InputError, match="BRIEFRUN_RETENTION"):
        site.client.prune()


@pytest.mark.slow
def test_workers_prune_by_the_retention_setting(site):
    site.set(archive_after=0, retention="100ms")
    site.client.start("chain", 0)
    site.worker()
    until(lambda: site.ledger("end") and not site.client.runs(), "the run to be pruned")


@pytest.mark.slow
def test_a_list_joins_both_stores_newest_first_and_filters_them(site):
    old = site.client.start_many("chain", range(250))
    work(site, FAILED)
    while archive(site):
        pass
    other = site.start(chain(2, name="other"), 0)
    old[0].retry()

    everything = site.client.runs(limit=None)
    assert (len(everything), everything[0].id) == (251, other.id)
    assert site.client.runs(limit=7) == everything[:7]
    assert len(site.client.runs(status="failed", limit=None)) == 249
    assert [run.id for run in site.client.runs(workflow="chain", status="running")] == [old[0].id]
    assert site.client.runs(workflow="chain@2") == []
    assert site.client.runs(since=everything[0].created_at) == everything[:1]
    assert len(site.client.runs(since=timedelta(hours=1), limit=None)) == 251
    with pytest.raises(InputError, match="several runs begin"):
        for digit in "0123456789abcdef":
            site.client.get(digit)

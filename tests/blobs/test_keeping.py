"""Which blobs `prune` removes, and what a backup holds."""

import shutil

import pytest

from runner.blobs.places import open_place
from runner.runs.archiving import archive_batch, prune
from tests.support import flow, step, until
from tests.support.triggering import Firing

LOAD = step("load", "rows", {"count": 200})
EXPORT = step("file", "export", {"text": "abc"})
WAIT = {"id": "ok", "approval": "Go on?"}


def pruned(site):
    """Prune every run that has ended, and return the runs that still have blobs."""
    until(lambda: not archive_batch(site.stores, 0))
    until(lambda: prune(site.stores, 0) is not None and not site.client.runs(status="done"))
    keys = open_place(site.stores.settings).keys(site.stores.database.identity)
    return {key.split("/")[1] for key in keys}


def test_the_blobs_of_a_pruned_run_go_and_those_of_other_runs_and_installations_stay(any_store):
    site, place = any_store, open_place(any_store.stores.settings)
    site.finish(flow(LOAD, EXPORT))
    going = site.start(flow(LOAD, WAIT, {"id": "n", "value": "{{ load | length }}"}))
    site.work()
    place.write(f"{site.stores.database.identity}/0123abcd", [b"of a run that was lost"])
    foreign = place.write("another-installation/0123abcd", [b"theirs"])
    assert pruned(site) == {going.id} and place.has(foreign)
    going.decide("ok", True)
    site.work()
    assert going.output() == 200
    until(lambda: not archive_batch(site.stores, 0))
    prune(site.stores, 3600)
    assert len(going.output("load")) == 200 and pruned(site) == set()


@pytest.mark.slow
def test_a_pruned_childs_blobs_stay_while_its_parent_needs_them(data_site, database_url):
    site = data_site
    site.set(database_url=database_url)
    site.client.add(flow(EXPORT, name="inner"))
    site.client.add(flow({"id": "f", "workflow": "inner"}, LOAD, output=["{{ f }}", "{{ load }}"]))
    reading = step("t", "text_of", {"file": "{{ sub[0] }}"})
    run = site.start(flow({"id": "sub", "workflow": "job"}, WAIT, reading, name="outer"))
    site.work()
    assert len(pruned(site)) == 2  # The file is named only within the large value.
    run.decide("ok", True)
    site.work()
    assert run.output() == "abc" and pruned(site) == set()


def test_a_kept_run_in_the_archive_keeps_the_file_that_it_was_given(data_site):
    first = data_site.finish(flow(EXPORT))
    second = data_site.finish(flow(step("a", "echo", {"value": 1})), first.output())
    ended = [run.summary().finished_at for run in (first, second)]
    until(lambda: not archive_batch(data_site.stores, 0))
    assert data_site.stores.archive.prune(ended[1]) == 1
    prune(data_site.stores, 3600)
    assert second.summary().input.read() == b"abc"


@pytest.mark.slow
def test_the_last_success_outlives_its_run_with_its_blobs(data_site):
    before = {"id": "n", "value": "{{ run.lastSuccess.output | default([]) | length }}"}
    first = data_site.finish(flow(before, LOAD))
    assert pruned(data_site) == {first.id}
    second = data_site.finish(flow(before, LOAD))
    assert second.output("n") == 200 and pruned(data_site) == {second.id}


@pytest.mark.slow
def test_a_trigger_reads_the_large_output_of_the_run_that_it_follows(data_site):
    site = data_site
    site.client.add(flow(EXPORT, LOAD, output={"file": "{{ file }}", "rows": "{{ load }}"}))
    reading = step("t", "text_of", {"file": "{{ input.f }}"})
    site.client.add(flow(reading, name="next", output="{{ t }} {{ input.n }}"))
    given = {"f": "{{ data.file }}", "n": "{{ data.rows | length }}"}
    site.client.triggers.add("follow", workflow="next", after="job", input=given)
    site.worker()
    site.client.start("job")
    assert until(lambda: site.client.runs(workflow="next", status="done"))[0].output == "abc 200"


@pytest.mark.slow
def test_a_backup_brings_back_the_blobs(data_site):
    site = data_site
    run = site.finish(flow(LOAD, step("more", "report")))
    site.client.close(), site.stores.close()
    site.cli("backup", "all.db")
    shutil.rmtree(".briefrun")
    site.set(redis_prefix="restored-" + run.id, blob_url=site.folder / "moved")
    site.cli("restore", "all.db")
    assert site.cli("output", run.id, "load", "--part", "199.id").stdout == "199\n"
    files = [site.cli("output", run.id, "--part", f"files.{n}").stdout for n in (0, 1)]
    assert files == ["ab", ""]


def test_a_trigger_passes_a_large_output_on_and_it_outlives_the_run_that_gave_it(data_site):
    site, firing = data_site, Firing(data_site, [flow(LOAD, output={"rows": "{{ load }}", "n": 1})])
    count = {"id": "count", "value": "{{ rows | length }}"}
    inputs, one_each = {"rows": {}, "n": {}}, {"key": "{{ n }}", "limit": 1}
    site.client.add(flow(WAIT, count, name="next", inputs=inputs, concurrency=one_each))
    site.client.triggers.add("follow", workflow="next", after="job")
    site.client.start("job"), site.work()
    assert firing.outcomes() == ["started"]
    site.work()
    assert pruned(site)
    [asked] = site.client.approvals()
    run = site.client.get(asked.run).decide("ok", True)
    site.work()
    assert run.state().output == 200

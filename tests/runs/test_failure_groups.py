"""Failed runs are grouped by their cause, and a group is retried as it was shown."""

import pytest

from runner import Guard, InputError, StaleError
from runner.common.guards import expecting
from runner.records.search_terms import cause_of
from runner.runs.archiving import archive_batch
from tests.support import flow, step, until

FAIL = step("a", "raises", {"kind": "permanent", "text": "{{ input }}"})


def test_a_cause_ignores_ids_and_numbers_but_not_steps_workflows_or_http_statuses():
    same = {cause_of("w", f'step "s1": No order {id}\n{id}') for id in (7, 1042, "9f8e7d6c-aa")}
    others = [("v", 's1": No order 7'), ("w", 's2": No order 7'), ("w", 's1": No order 404')]
    assert len(same) == 1
    assert len(same | {cause_of(name, f'step "{error}') for name, error in others}) == 4


@pytest.mark.slow
def test_a_group_is_counted_listed_and_retried_on_a_newer_version(shared_site, database_url):
    site = shared_site
    site.set(database_url=database_url)
    client, worker = site.client, site.worker()
    client.add(flow(FAIL, name="kid"))
    parent = site.start(flow({"id": "a", "workflow": "kid"}, name="parent"))
    parent.wait(60)
    client.add(flow(FAIL))
    runs = client.start_many("job", ["no order 1", "no order 22", "disk full", "no order 333"])
    client.wait_all(runs, 60)
    worker.stop()

    groups = {one.count: one for one in client.failures(workflow="job")}
    assert sorted(one.workflow for one in client.failures()) == ["job", "job", "parent"]
    orders, ids = groups[3], {runs[n].id for n in (0, 1, 3)}
    assert "no order" in orders.error and orders.run in ids and "disk full" in groups[1].error
    for _ in ("in Redis", "archived"):
        assert {run.id for run in client.runs(cause=orders.cause)} == ids
        archive_batch(site.stores, 0)

    site.worker()
    later = client.start("job", "no order 4")
    later.wait(60)
    client.add(flow(step("a", "gate", {"name": "g"})))
    shown = {"cause": orders.cause, "guard": Guard(expecting(orders, "count", "lastAt"))}
    with pytest.raises(StaleError, match="count was 3, and is now 4"):
        client.retry_many(**shown)
    assert {one.run for one in client.retry_many(**shown, until=orders.until, version=2)} == ids
    assert [(one.run, one.count) for one in client.failures(workflow="job")] == [
        (later.id, 1),
        (runs[2].id, 1),
    ]
    site.open("g")
    until(lambda: len(client.runs(status="done")) == 3)
    assert len(client.failures(workflow="job")) == 2
    with pytest.raises(InputError, match="is not the cause of a group"):
        client.runs(cause="timeout")

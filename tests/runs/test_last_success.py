"""`run.lastSuccess` is the latest success of the same job, before this run's time."""

import json

import pytest

from runner import Client
from runner.runs import archiving
from tests.support import flow, step

SINCE = step("since", "echo", {"value": "{{ run.lastSuccess.id | default(none) }}"})
JOB = flow(SINCE, inputs={"shop": {"type": "string"}})


@pytest.fixture(params=["in Redis", "archived"])
def finish(request, shared_site):
    shared_site.worker()

    def finish(run):
        state = run.wait(60)
        while request.param == "archived" and archiving.archive_batch(shared_site.stores, 0):
            pass
        return state

    return finish


@pytest.mark.slow
def test_it_belongs_to_one_input_and_no_try_out_moves_it(shared_site, finish):
    site, client, shop = shared_site, shared_site.client, {"shop": "A"}
    client.add(JOB)
    first = finish(client.start("job", shop))
    draft = client.propose(JOB | {"goal": "Another."}).version
    for tried in (JOB, site.write("staging.json", JOB | {"goal": "Staging."}), str(draft)):
        assert finish(client.start(tried, shop)).output == first.id
    runs = client.start_many("job", [{"shop": "B"}, shop])
    assert [finish(run).output for run in runs] == [None, first.id]
    client.prune(0)
    assert finish(client.start("job", shop)).output == runs[1].id


@pytest.mark.slow
def test_a_backfill_sees_the_success_before_its_tick(shared_site, finish):
    client = shared_site.client
    client.add(JOB)
    client.schedules.add("yearly", "job", "0 0 1 1 *", input={"shop": "A"})

    def backfill(year):
        ticks = client.schedules.backfill("yearly", f"{year}-01-01", f"{year}-01-01")
        [tick] = client.schedules.follow("yearly", ticks, 60)
        return finish(client.get(tick.run))

    early, _, between, earliest = map(backfill, (2020, 2024, 2022, 2018))
    assert (between.output, earliest.output) == (early.id, None)


@pytest.mark.slow
def test_runs_that_the_release_before_started_count_while_they_are_in_redis(shared_site):
    site, client = shared_site, shared_site.client
    server = site.stores.server
    redis, key, run_key = server.redis, server.key, server.run_key
    site.set(archive_after=3600)
    client.add(JOB)

    def start_as_it_did(shop):
        run = client.start("job", {"shop": shop})
        header = json.loads(redis.hget(run_key("run", run.id), "run"))
        del header["inputScope"]
        redis.hset(run_key("run", run.id), "run", json.dumps(header))
        return run

    ended = [start_as_it_did(shop) for shop in "AB"]
    worker = site.worker()
    assert [run.wait(60).status for run in ended] == ["done"] * 2
    worker.stop()
    under_way = start_as_it_did("C")
    site.worker()
    under_way.wait(60)

    with Client() as upgraded:
        runs = upgraded.start_many("job", [{"shop": shop} for shop in "ABCD"])
        assert [run.wait(60).output for run in runs] == [*(r.id for r in ended), under_way.id, None]
    while archiving.archive_batch(site.stores, 0):
        pass
    assert redis.keys(key("successes*")) == []

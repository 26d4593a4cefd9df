"""A dump of PostgreSQL is a backup of everything."""

import os
import subprocess

import pytest

from tests.support import chain, flow, step, until
from tests.support.servers import new_database, postgres_programs

pytestmark = pytest.mark.slow

ASKS = flow({"id": "ok", "approval": "Go?"}, step("paid", "add_once", {"n": 1}), name="asks")


@pytest.fixture
def site(shared_site, postgres_url):
    if not postgres_programs():
        pytest.skip("pg_dump is not installed")
    shared_site.set(database_url=new_database(postgres_url), lease=2)
    return shared_site


def run_program(name, *arguments):
    subprocess.run([postgres_programs() / name, *arguments], check=True)


def dump():
    run_program("pg_dump", "--format=custom", "--file=dump", os.environ["BRIEFRUN_DATABASE_URL"])


def move_to_the_dump(site, postgres_url):
    for opened in ("client", "stores"):
        vars(site).pop(opened).close()
    site.set(database_url=(url := new_database(postgres_url)))
    run_program("pg_restore", f"--dbname={url}", "dump")


def test_every_run_of_a_dump_under_load_finishes_with_an_empty_redis(site, postgres_url):
    worker = site.worker()
    site.client.add(chain(100, seconds=0.1))
    hold = step("hold", "gate", {"name": "g"})
    each = step("each", "add_one", {"n": "{{ item }}", "seconds": 0.1}, concurrency=2)
    site.client.add(flow(each | {"forEach": "{{ input }}"}, hold, name="list"))
    expected = {site.start(ASKS).id: 2}
    expected |= {site.client.start("chain", n, f"key-{n}").id: n + 100 for n in range(15)}
    expected |= {site.client.start("list", [*range(80)], "key").id: 1}
    until(site.client.approvals)
    until(lambda: site.stores.checkpoints.headers().keys() == expected.keys(), "checkpoints")
    site.began("s20")
    dump()
    worker.kill()

    move_to_the_dump(site, postgres_url)
    site.set(redis_prefix=f"test-{os.urandom(6).hex()}")
    assert {run.id for run in site.client.runs(limit=None)} == expected.keys()
    assert site.client.runs(status="running")
    [asked] = site.client.approvals()
    site.client.get(asked.run).decide("ok", True)
    site.open("g")
    site.worker()
    assert {id: site.client.get(id).wait(90).output for id in expected} == expected
    assert len({call["key"] for call in site.ledger(step="s20")}) == 15


def test_with_the_old_redis_its_runs_keep_their_later_state(site, postgres_url):
    site.set(archive_after="1d")
    worker = site.worker()
    paid, waiting = site.start(ASKS), site.start(ASKS)
    until(lambda: len(site.client.approvals()) == 2)
    site.stores.checkpointer.save_all()
    dump()
    paid.decide("ok", True).wait(60)
    later, keyed = site.start(ASKS), site.start(ASKS, key="later")
    worker.stop()

    move_to_the_dump(site, postgres_url)
    site.worker()
    assert site.client.get(paid.id).state().status == "done"
    until(lambda: len(site.client.approvals()) == 3)
    for run in (waiting, later, keyed):
        assert site.client.get(run.id).decide("ok", True).wait(60).output == 2
    assert len(site.ledger(run=paid.id)) == 1

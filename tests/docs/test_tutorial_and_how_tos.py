"""The tutorial and the how-to guides work as written, and show the output that a reader gets."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from tests.docs.walkthrough import Walkthrough
from tests.support.manual import examples
from tests.support.receivers import MailReceiver
from tests.support.servers import RedisServer, new_database

pytestmark = pytest.mark.slow

TUTORIAL = "docs/tutorial.md"


@pytest.fixture
def reader(empty_site):
    return Walkthrough(empty_site)


def test_the_tutorials_job_survives_a_killed_worker_and_is_retried(reader):
    reader.type("mkdir checkout && cd checkout")
    reader.follow(TUTORIAL)
    assert len(list(Path("sales/outbox").iterdir())) == 3


def test_a_failed_night_is_retried_in_each_way(reader):
    reader.save_files_of(TUTORIAL)
    [schedule] = [one for one in examples(TUTORIAL, "console") if "schedule add" in one]
    reader.type("briefrun worker > worker.log 2>&1 &")
    reader.type("briefrun compile sales-report.md")
    reader.type(schedule.splitlines()[0].removeprefix("$ "))
    assert "failed" in reader.type("briefrun schedule trigger nightly")
    reader.follow("docs/how-to/retry-a-failed-night.md")
    # Ten runs fetched their orders once each, and `--from orders` did so once more.
    assert len(Path("fetches.log").read_text().splitlines()) == 11


def test_a_sync_misses_nothing_after_a_failed_run(reader):
    reader.follow("docs/how-to/sync-since-the-last-success.md")
    assert sorted(path.stem for path in Path("archive").iterdir()) == list("abcde")


def test_workers_share_a_job_through_redis_and_postgresql(empty_site, redis_url, postgres_url):
    addresses = {
        "redis://:password@redis.internal:6379/0": redis_url,
        "postgresql://briefrun:password@db.internal/briefrun": new_database(postgres_url),
    }
    empty_site.set(redis_prefix=f"test-{os.urandom(6).hex()}")
    Walkthrough(empty_site).follow("docs/how-to/scale-out.md", addresses)
    [run] = empty_site.client.runs()
    resized, announced = empty_site.client.get(run.id).state().steps
    resizers = {attempt.worker for item in resized.subtasks for attempt in item.attempts}
    assert resizers and announced.attempts[0].worker not in resizers


def test_a_cron_job_becomes_a_schedule(reader):
    with closing(MailReceiver()) as mail:
        mail.start()
        reader.follow("docs/how-to/move-from-cron.md", {"smtp://localhost:25": mail.url})
    assert [path.read_text() for path in Path().glob("orders-*.csv")] == ["id,total\n"]


def test_a_celery_chain_and_its_brief_give_the_same_result(reader, empty_site):
    servers = 'broker="redis://localhost", backend="redis://localhost"'
    broker = RedisServer(empty_site.folder / "broker")
    own = f'broker="{broker.url}", backend="{broker.url}"'
    reader.follow("docs/how-to/move-from-a-celery-chain.md", {servers: own})
    from_celery = reader.type(
        """python -c 'import tasks; print(tasks.invoice("Ada").delay().get(60))'"""
    )
    assert [run.output for run in empty_site.client.runs()] == [from_celery.strip()] * 2
    broker.kill()

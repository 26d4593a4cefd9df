"""Outcomes and durations over time, from both stores."""

import statistics
from datetime import timedelta

import pytest
from sqlalchemy import event

from runner import InputError
from runner.operations import run_trend
from runner.state.run_monitor import RunMonitor
from tests.support import flow, step
from tests.support.past_runs import archive_copies

DAY = 86_400_000
JOB = flow(step("a", "echo"))


def totals(trend):
    outcomes = ("done", "failed", "cancelled", "unfinished")
    return [sum(getattr(one, outcome) for one in trend.intervals) for outcome in outcomes]


def test_each_day_has_its_outcomes_its_median_and_its_slowest(
    shared_site, database_url, monkeypatch
):
    site = shared_site
    site.set(database_url=database_url)
    run, other = site.start(JOB), site.start(JOB | {"name": "other"})
    now = site.stores.monitor.now()
    monkeypatch.setattr(RunMonitor, "now", lambda _: now)  # Midnight may pass meanwhile.
    start = (now // DAY - 2) * DAY
    copies = [(start, 1001, "done"), (start + 5, 3003, "done"), (start + 9, 9 * DAY, "cancelled")]
    copies += [(start + DAY - 1, 70_007, "failed"), (start + 7, 2, "done")]
    archive_copies(site, run, [*copies, (start + DAY, 5, "done"), (start - 9 * DAY, 1, "failed")])
    archive_copies(site, other, [(start, 4000, "done")])

    day, next_day, _ = site.client.trend("job").intervals[-3:]
    assert (day.done, day.failed, day.cancelled, day.unfinished) == (3, 1, 1, 0)
    assert (day.median, day.slowest, day.until - day.since) == (2.002, 70.007, timedelta(days=1))
    assert (next_day.runs, next_day.median) == (1, 0.005)
    assert site.client.trend().intervals[-3].median == 3.003
    assert totals(site.client.trend()) == [5, 1, 1, 2]
    assert totals(site.client.trend("job", "30d")) == [4, 2, 1, 1]
    assert len(site.client.trend("other", "24h").intervals) == 24


def test_a_run_counts_once_and_as_redis_has_it(shared_site, monkeypatch):
    site = shared_site
    retried, saved, unsaved, _ = runs = [site.start(JOB) for _ in range(4)]
    retried.cancel()
    retried.retry()
    saved.skip("a")
    site.stores.checkpointer.save_all()
    unsaved.skip("a")
    assert totals(site.client.trend()) == [2, 0, 0, 2]

    at = site.stores.todos.header(unsaved.id).created_at
    archive_copies(site, retried, [(at, 10**7 * n, "done") for n in range(1, 8)])
    day = next(one for one in site.client.trend().intervals if one.done > 2)
    ended = [one.summary() for one in runs[1:3] if day.since <= one.summary().created_at]
    times = [(one.finished_at - one.created_at).total_seconds() for one in ended]
    assert day.median == statistics.median([*times, *(10**4 * n for n in range(1, 8))])

    monkeypatch.setattr(run_trend, "MOST_FROM_REDIS", 2)
    assert site.client.trend().is_partial


def test_sqlite_reads_only_an_index(shared_site):
    site, plans = shared_site, []
    archive_copies(site, site.start(JOB), [(site.stores.monitor.now(), 1, "done")])

    def explain(connection, cursor, statement, parameters, *_):
        if "julianday" in statement:
            plans.append(
                str(cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters).fetchall())
            )

    event.listen(site.stores.database._engine, "before_cursor_execute", explain)
    for workflow in (None, "job"):
        run_trend.trend(site.stores, workflow, "7d")
    assert len(plans) == 16
    assert all("COVERING INDEX runs_with_times (workflow=? AND created_at>" in one for one in plans)


def test_bad_arguments_are_explained(shared_site):
    shared_site.client.add(JOB)
    for arguments, words in (
        ((None, "1y"), "Periods: 24h, 7d, 30d"),
        (("jbo",), 'Did you mean "job"'),
        (("job@1",), "just the name job"),
    ):
        with pytest.raises(InputError, match=words):
            shared_site.client.trend(*arguments)

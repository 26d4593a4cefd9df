"""How the chart of runs is laid out."""

import pytest
from fastapi import Request

from runner.web.pages.run_chart import chart_of
from tests.support import flow, step
from tests.support.past_runs import archive_copies

DAY = 86_400_000


def chart(site, query=b""):
    scope = {"type": "http", "path": "/", "query_string": query, "headers": []}
    return chart_of(Request(scope), site.client, "job")


@pytest.mark.parametrize("slowest", [0, 1, 900, 45_000, 3_600_000, 400 * DAY])
def test_everything_lies_within_its_plot_and_one_failure_shows(shared_site, slowest):
    run = shared_site.start(flow(step("a", "echo")))
    at = shared_site.stores.monitor.now() - 2 * DAY
    copies = [(at, slowest, "failed"), *[(at, min(slowest, 800), "done")] * 99]
    archive_copies(shared_site, run, copies)
    drawn = chart(shared_site, b"against=2&range=30d")
    [column] = [one for one in drawn.columns if one.interval.failed]
    failed, done = column.bars
    assert (failed.height, failed.top, done.height, done.top) == (3, 97, 97, 0)
    since, until = (
        f"{at:%Y-%m-%d}T00%3A00Z" for at in (column.interval.since, column.interval.until)
    )
    assert failed.link == f"/runs?workflow=job&status=failed&since={since}&until={until}"
    assert 0 <= column.slowest <= column.median <= 100
    assert 2 <= len(drawn.durations) <= 9 and all(0 <= top <= 100 for top, _ in drawn.durations)
    assert drawn.is_logarithmic == (slowest >= 45_000)
    assert drawn.ranges[0] == ("Day", "?against=2&range=24h", False)

"""The outcomes and durations of runs over time."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import islice, takewhile

from runner.common.errors import InputError
from runner.common.wording import choices, quoted
from runner.records.run_totals import RunTotals
from runner.runs.stores import Stores
from runner.state.run_views import View, moment
from runner.state.snapshot import ENDED, Header
from runner.workflow.names import parse_reference

_HOUR = 3_600_000
PERIODS = {"24h": (24, _HOUR), "7d": (7, 24 * _HOUR), "30d": (30, 24 * _HOUR)}
"""How many intervals each has, and their length."""
MOST_FROM_REDIS = 2000


class Interval(View):
    """The runs that were created from `since` to just before `until`."""

    since: datetime
    until: datetime
    done: int
    failed: int
    cancelled: int
    unfinished: int
    median: float | None
    """In seconds from creation to end, of the runs that are done or have failed."""
    slowest: float | None

    @property
    def runs(self) -> int:
        return self.done + self.failed + self.cancelled + self.unfinished


class Trend(View):
    workflow: str | None
    period: str
    intervals: list[Interval]
    """Hours or days in UTC, oldest first. The last one is still going on."""
    is_partial: bool
    """Redis has over 2,000 runs from the period, and older unfinished ones are not counted."""


def trend(stores: Stores, workflow: str | None, period: str) -> Trend:
    if period not in PERIODS:
        raise InputError(f"no period {quoted(period)}.{choices(period, PERIODS, 'Periods')}")
    if workflow is not None:
        workflow, version = parse_reference(workflow)
        if version is not None:
            raise InputError(f"a trend covers all versions, so give just the name {workflow}")
        stores.versions.history(workflow)  # A misspelt name should raise, not give no runs.
    count, length = PERIODS[period]
    first = (stores.monitor.now() // length - count + 1) * length
    stores.server.wait_until_checked()
    recent = takewhile(lambda run: run.created_at >= first, stores.todos.newest_first())
    read = list(islice(recent, MOST_FROM_REDIS + 1))
    wanted = [run for run in read if not run.place and workflow in (None, run.workflow)]
    archived, live = stores.archive.statuses([run.id for run in wanted]), defaultdict(list)
    for run in wanted:
        live[run.created_at // length * length].append(run)
    with stores.database.reading() as session:
        totals = RunTotals(session, workflow, is_sqlite=stores.database.is_sqlite)
        intervals = [
            _interval(totals, moment(start), moment(start + length), live[start], archived)
            for start in range(first, first + count * length, length)
        ]
    is_partial = len(read) > MOST_FROM_REDIS
    return Trend(workflow=workflow, period=period, intervals=intervals, is_partial=is_partial)


def _interval(
    totals: RunTotals,
    since: datetime,
    until: datetime,
    live: Sequence[Header],
    archived: Mapping[str, str],
) -> Interval:
    """`archived` has the status in SQL of some `live` runs. Redis's is the newer one."""
    stored = totals.by_status(since, until)
    counts = Counter({status: total.runs for status, total in stored.items()})
    counts += Counter(run.status if run.status in ENDED else "unfinished" for run in live)
    counts -= Counter(archived[run.id] for run in live if run.id in archived)
    timed = [total for status, total in stored.items() if status != "cancelled"]
    others = [
        run.finished_at - run.created_at
        for run in live
        if run.finished_at and run.status in ("done", "failed") and run.id not in archived
    ]
    median = slowest = None
    if count := sum(total.runs for total in timed) + len(others):
        # Whatever the others are, the middle of all lies among them and these few of SQL's.
        skip = max((count - 1) // 2 - len(others), 0)
        near = sorted([*totals.durations(since, until, skip, len(others) + 2), *others])
        if middle := near[(count - 1) // 2 - skip : count // 2 - skip + 1]:  # Unless just pruned.
            median = sum(middle) / len(middle) / 1000
            slowest = max([*(total.longest for total in timed), *others]) / 1000
    outcomes = {status: counts[status] for status in (*ENDED, "unfinished")}
    return Interval(since=since, until=until, median=median, slowest=slowest, **outcomes)

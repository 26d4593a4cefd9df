"""The data of `briefrun report`: what ran, what failed and why, and what is waiting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from runner.records.search_terms import cause_of
from runner.runs.history import History
from runner.runs.run_filter import RunFilter
from runner.runs.stores import Stores
from runner.state.run_views import PendingApproval, RunSummary, View, milliseconds, moment
from runner.state.snapshot import ENDED
from runner.workflow.notify_targets import shown

MOST_LISTED = 100
_OVERDUE = 60_000


class Ran(View):
    workflow: str
    schedule: str | None
    statuses: dict[str, int]


class Failure(View):
    workflow: str
    error: str
    """The error of the latest of these runs."""
    count: int
    runs: list[str]


class Skipped(View):
    schedule: str
    reason: str | None
    count: int
    or_more: bool
    """True if a downtime had more ticks than could be recorded."""


class Overdue(View):
    schedule: str
    since: datetime


class Undelivered(View):
    target: str
    state: str
    error: str | None
    count: int


class NotStarted(View):
    trigger: str
    error: str | None
    """The error of the latest of these deliveries."""
    count: int


class Report(View):
    since: datetime
    ran: list[Ran]
    failures: list[Failure]
    """The commonest cause first."""
    tolerated: list[Failure]
    """Failures of steps and items whose `onError` let the run continue."""
    approvals: list[PendingApproval]
    unfinished: list[RunSummary]
    """All runs that have not ended, even those from before `since`."""
    skipped: list[Skipped]
    overdue: list[Overdue]
    """Schedules with a tick that no worker has looked at."""
    undelivered: list[Undelivered]
    not_started: list[NotStarted]
    """The deliveries to triggers that failed."""


def report(stores: Stores, history: History, since: datetime) -> Report:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    failed, tolerated = [], []
    for run in history.each_run(RunFilter(None, None, None, since, or_ended=True)):
        counts[run.workflow, run.schedule or ""][run.status] += 1
        failed += [(run.id, run.workflow, run.error or "")] if run.status == "failed" else []
        if run.has_tolerated:
            tolerated += [(run.id, run.workflow, error) for error in _tolerated(history, run.id)]
    going = [one.id for one in stores.todos.newest_first() if one.status not in ENDED]
    with stores.schedules.reading() as tables:
        skipped = tables.skipped_since(milliseconds(since))
        late = stores.monitor.now() - _OVERDUE
        overdue = [
            row
            for row in tables.due(late, MOST_LISTED)
            if not row.paused and (row.next_at or late) < late
        ]
    with stores.triggers.reading() as triggers:
        not_started = [
            NotStarted(trigger=name, error=latest.detail, count=count)
            for name, count in sorted(triggers.failures(milliseconds(since)).items())
            for latest in triggers.latest(name, 1, ["failed"])
        ]
    stuck = Counter(
        (shown(row.target), row.state, row.error)
        for row in stores.outbox.undelivered(milliseconds(since))
    )
    return Report(
        since=since,
        ran=[
            Ran(workflow=key[0], schedule=key[1] or None, statuses=counts[key])
            for key in sorted(counts)
        ],
        failures=_by_cause(failed),
        tolerated=_by_cause(tolerated),
        approvals=history.approvals(),
        unfinished=[history.summary(run) for run in going[-MOST_LISTED:]],
        skipped=[
            Skipped(schedule=name, reason=reason, count=n, or_more=bool(more))
            for name, reason, n, more in skipped
        ],
        overdue=[Overdue(schedule=row.name, since=moment(row.next_at or 0)) for row in overdue],
        undelivered=[
            Undelivered(target=key[0], state=key[1], error=key[2], count=n)
            for key, n in stuck.items()
        ],
        not_started=not_started,
    )


def _tolerated(history: History, run: str) -> Iterator[str]:
    snapshot = history.snapshot(run)
    for step in history.state(snapshot, most_items=1).steps:
        if snapshot.todo(step.id).tolerated:
            yield f'step "{step.id}": {step.error}'
        elif step.status == "done" and step.items and step.items.failed:
            count = f"{step.items.failed:,} of {step.items.total:,} items failed"
            yield f'step "{step.id}": {count}, such as: {step.subtasks[0].error}'


def _by_cause(failed: Iterable[tuple[str, str, str]]) -> list[Failure]:
    groups = defaultdict(list)
    for run, workflow, error in failed:
        groups[workflow, cause_of(workflow, error)].append((run, error))
    return [
        Failure(
            workflow=key[0],
            error=runs[0][1],
            count=len(runs),
            runs=[run for run, _ in runs[:MOST_LISTED]],
        )
        for key, runs in sorted(groups.items(), key=lambda pair: -len(pair[1]))
    ]

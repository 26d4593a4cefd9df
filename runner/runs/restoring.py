"""Bringing Redis back in line with SQL. It can be interrupted anywhere, and begun again.

Redis keeps a run if its copy includes the one that SQL has, or if the run is too young to be in
SQL. Every other run is replaced by its checkpoint, or removed because it is archived.
"""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from functools import cache

from runner.common.errors import NotFoundError
from runner.common.wording import counted
from runner.records.tables import RedisRow
from runner.runs.archived_runs import from_columns
from runner.runs.stores import Stores
from runner.runs.upgrading import upgrade_from_format_1
from runner.state.batching import batches
from runner.state.plan import Plan
from runner.state.restorer import Restorer, locked_for_restore
from runner.state.run_monitor import NoticeCause, RunMonitor
from runner.state.snapshot import Header, Snapshot

COUNTER_JUMP = 1_000_000
"""A restore raises the counter by this much. That is more than any Redis can be ahead of SQL, so
every copy of Redis from before the restore is behind."""

logger = logging.getLogger("briefrun")


def restore(stores: Stores) -> None:
    """Does nothing if another process is restoring Redis, or has just done so."""
    with locked_for_restore(stores.unchecked_server) as restorer:
        if not restorer:
            return
        has_upgraded = upgrade_from_format_1(stores, restorer.server)
        with stores.checkpoints.writing() as writer:
            row, found = writer.redis, restorer.counters()
            if found and found[0] <= row.counter <= found[1] and not has_upgraded:
                return
            is_loss = row.counter > 0
            row.counter = max(row.counter, *found or (0,)) + COUNTER_JUMP
        changed = _reconcile(stores, restorer, row)
        if is_loss:
            _report(stores, restorer, changed, was_empty=found is None)
        restorer.finish(row.counter)


def _reconcile(stores: Stores, restorer: Restorer, row: RedisRow) -> list[Header]:
    """Returns the runs that Redis lacked, or had an older copy of."""
    live = {
        id: Header.model_validate_json(text) for id, text in stores.checkpoints.headers().items()
    }
    held = restorer.headers()
    archived = stores.archive.summaries([id for id in held if id not in live])
    in_sql = {id: from_columns(summary).header for id, summary in archived.items()} | live

    keys = {(run.workflow, run.key) for run in live.values()}

    @cache
    def has_version(workflow: str, number: int) -> bool:
        with suppress(NotFoundError):
            return bool(stores.versions.find(f"{workflow.partition('/')[0]}@{number}"))
        return False  # The database is an older copy.

    def is_key_taken(workflow: str, key: str) -> bool:
        return (workflow, key) in keys or bool(stores.archive.id_of_key(workflow, key))

    def is_kept(run: Header) -> bool:
        if not has_version(run.workflow, run.version):
            return False
        if run.id in in_sql:
            return run.checkpoint >= in_sql[run.id].checkpoint
        # The start of a run that is still held was never acknowledged.
        if run.hold == "saving" or (run.key and is_key_taken(run.workflow, run.key)):
            return False
        # An older one was pruned, or was lost in the last restore, and must not come back.
        return run.created_at >= max(row.pruned_before, row.restored_at or 0)

    kept = {id for id, run in held.items() if is_kept(run)}
    replaced = [run for id, run in live.items() if id not in kept]
    restorer.clear((held.keys() | live.keys()) - kept)
    known, by_version = kept | live.keys(), defaultdict(list)
    for run in replaced:
        by_version[run.workflow, run.version].append(run.id)
    for version, ids in by_version.items():
        plan = Plan(stores.versions.workflow(*version))
        for some in batches(ids, len, 200):
            snapshots = [Snapshot(*one) for one in stores.checkpoints.read(some)]
            _forget_lost_children(stores, snapshots, known, row.pruned_before)
            restorer.write(plan, snapshots)
    restorer.resume([*known], stores.settings.lease)
    return [run for id, run in in_sql.items() if id not in kept]


def _forget_lost_children(
    stores: Stores, parents: Iterable[Snapshot], known: Set[str], pruned_before: int
) -> None:
    """A child that was too young to be in SQL is started again, under the same id."""
    named = [one for parent in parents for one in _named_children(parent, pruned_before)]
    unknown = [child for _, _, child in named if child not in known]
    lost = set(unknown) - stores.archive.statuses(unknown).keys()
    for parent, field, child in named:
        if child in lost and f"answer:{child}" not in parent.fields:
            todo = json.loads(parent.fields[field])
            others = [one for one in todo.pop("children", ()) if one != child]
            todo = {k: v for k, v in todo.items() if (k, v) != ("child", child)}
            parent.fields[field] = json.dumps(todo | ({"children": others} if others else {}))
            for call in [
                k for k, v in parent.fields.items() if v == child and k.startswith("child:")
            ]:
                del parent.fields[call]


def _named_children(parent: Snapshot, pruned_before: int) -> Iterator[tuple[Snapshot, str, str]]:
    """The field and the id of each child of an unfinished todo, unless it may have been pruned."""
    for field, text in parent.fields.items():
        if field.startswith("todo:") and '"child' in text:
            todo = parent.todo(field.removeprefix("todo:"))
            began = todo.attempts[-1].started_at if todo.attempts else 0
            if todo.status != "done" and began >= pruned_before:
                yield from (
                    (parent, field, id) for id in todo.children or filter(None, [todo.child])
                )


def _report(stores: Stores, restorer: Restorer, changed: list[Header], *, was_empty: bool) -> None:
    monitor = RunMonitor(restorer.server)
    now = monitor.now()
    restorer.announce(_notice_causes(changed, now))
    monitor.mark_sql_needed()
    with stores.checkpoints.writing() as writer:
        writer.redis.restored_at, writer.redis.restored_runs = now, len(changed)
    logger.warning(
        "Redis at %s %s; restored %s from the database",
        restorer.server.address,
        "was empty" if was_empty else "did not match the database",
        counted(len(changed), "run"),
    )


def _notice_causes(changed: list[Header], now: int) -> Iterator[NoticeCause]:
    """One for each workflow and schedule, which names its latest run."""
    counts = Counter((run.workflow, run.schedule) for run in changed)
    latest: Mapping[tuple[str, str | None], Header] = {
        (run.workflow, run.schedule): run for run in sorted(changed, key=lambda run: run.created_at)
    }
    for job, run in latest.items():
        about = run.model_dump(include={"revision", "workflow", "version", "schedule"})
        yield NoticeCause(kind="restored", at=now, run=run.id, runs=counts[job], **about)

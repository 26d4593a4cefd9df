"""Reading runs, from Redis or from the archive in SQL.

Redis is always asked first. Runs move from there to SQL, so a run that moves during a read is still
found. While Redis has a run, its copy is the newer one.
"""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, islice, takewhile
from typing import TYPE_CHECKING

from runner.blobs.blob_store import BlobStore
from runner.common.errors import InputError, NotFoundError
from runner.common.wording import quoted
from runner.runs.archived_runs import from_columns
from runner.runs.inspection import check_item, check_step
from runner.runs.run_filter import RunFilter, is_key
from runner.runs.stores import Stores
from runner.state.batching import batches
from runner.state.events import Cursor, Event, read_events
from runner.state.run_views import PendingApproval, RunState, RunSummary, milliseconds, moment
from runner.state.snapshot import ENDED, Header, Snapshot, Todo, work_of
from runner.state.todo_store import ID_LENGTH
from runner.state.view_builder import lazy_run_state, run_state, run_summary
from runner.workflow import Workflow
from runner.workflow.names import split_path

if TYPE_CHECKING:
    from runner.llm import Message
    from runner.records.run_search import Search

SUMMARIES_AT_ONCE = 50


class History:
    def __init__(self, stores: Stores) -> None:
        self._stores, self.blobs = stores, BlobStore(stores.settings)

    def readable(self, snapshot: Snapshot) -> Snapshot:
        """Its views can read what it has in the blob store."""
        return replace(snapshot, show=self.blobs.shown)

    def resolve(self, name: str) -> str:
        """The id of the one run whose id begins with `name`, or whose key it is."""
        ids = self._ids_beginning(name.strip().lower())
        if name.strip().lower() in ids or not self._may_be_key(name):
            keyed = []
        else:
            keyed = self.runs(RunFilter(None, None, None, None, key=name), 5)
        if keyed and len(ids) == 1 and ids != {run.id for run in keyed}:
            raise InputError(
                f"{quoted(name)} is the key of run {keyed[0].id}, and the beginning of run "
                f"{ids.pop()}; give the whole id"
            )
        if len(keyed) > 1:
            some = ", ".join(f"{run.id} of {run.workflow}" for run in keyed)
            raise InputError(f"several runs have the key {quoted(name)}: {some}; give an id")
        if keyed:
            return keyed[0].id
        if len(ids) > 1:
            some = ", ".join(sorted(ids)[:5])
            raise InputError(f'several runs begin with "{name}", such as {some}; give more of it')
        if not ids:
            raise _unknown(name)
        return ids.pop()

    def _may_be_key(self, name: str) -> bool:
        if not is_key(name):
            return False
        stores = self._stores
        stores.server.wait_until_checked()
        return bool(stores.todos.with_key_newest_first(name)) or stores.lookups.has_key(name)

    def _ids_beginning(self, prefix: str) -> set[str]:
        if not re.fullmatch(f"[0-9a-f]{{1,{ID_LENGTH}}}", prefix):
            return set()
        if len(prefix) == ID_LENGTH:
            with suppress(NotFoundError):
                return {self.header(prefix).id}
            return set()
        self._stores.server.wait_until_checked()
        found = self._stores.todos.ids_beginning(prefix)
        return found | self._stores.lookups.ids_beginning(prefix, most=5)

    def header(self, run: str) -> Header:
        return self._stores.todos.header(run) or self._archived_summary(run).header

    def saved_header(self, run: str) -> Header | None:
        """Have SQL store a run, and return it as it then stands. Redis may have lost some of it."""
        self._stores.checkpointer.save(run)
        with suppress(NotFoundError):
            return self.header(run)
        return None

    def saved_among(self, runs: Sequence[str]) -> set[str]:
        """Have SQL store these runs, and return those that still exist then."""
        self._stores.checkpointer.save(*runs)
        return {*self.statuses(runs)}

    def summaries(self, runs: Sequence[str]) -> dict[str, Snapshot]:
        """The summary fields of each run. Runs that have been pruned are left out."""
        todos = self._stores.todos
        live = {one.header.id: one for one in todos.summaries([*todos.headers(runs).values()])}
        archived = self._stores.archive.summaries([run for run in runs if run not in live])
        return {run: from_columns(text) for run, text in archived.items()} | live

    def todo(self, run: str, step: str) -> Todo:
        if (todo := self._stores.todos.todo(run, step)) != Todo():
            return todo
        return self.snapshot(run).todo(step)

    def locate(self, run: str, step: str) -> tuple[str, str]:
        """Follow a name such as `each.3.pay` to the run that has the step, and its id there."""
        own, within = split_path(step)
        if within is None:
            return run, step
        if child := self.todo(run, own).child:
            return self.locate(child, within)
        snapshot = self.snapshot(run)
        if check_step(self.workflow(snapshot.header), own).waits_for != "child":
            raise NotFoundError(f'step "{own}" has no steps within it, so there is no "{step}"')
        check_item(snapshot, own)
        raise NotFoundError(f'"{own}" of run {run} has not begun, so there is no "{step}" yet')

    def archived(self, run: str) -> Snapshot:
        row = self._stores.archive.get(run)
        if row is None:
            raise _unknown(run)
        return from_columns(row.summary, row.details, row.journal)

    def snapshot(self, run: str) -> Snapshot:
        """A run without its journal."""
        return self._stores.todos.snapshot(run) or self._archived_fields([run])[run]

    def ended_snapshots(self, runs: Sequence[str]) -> list[Snapshot]:
        """The snapshots of these runs, in order, up to the first that has not ended."""
        found = list(zip(runs, self._stores.todos.ended_snapshots(runs), strict=False))
        gone = [run for run, snapshot in found if snapshot is None]
        archived = self._archived_fields(gone) if gone else {}
        return [snapshot or archived[run] for run, snapshot in found]

    def workflow(self, header: Header) -> Workflow:
        return self._stores.lookups.workflow(header.workflow, header.version)

    def state(self, snapshot: Snapshot, most_items: int | None = None) -> RunState:
        return run_state(self.readable(snapshot), self.workflow(snapshot.header), most_items)

    def lazy_state(self, snapshot: Snapshot) -> RunState:
        return lazy_run_state(self.readable(snapshot), self.workflow(snapshot.header))

    def transcript(self, run: str, step: str) -> list["Message"]:
        from runner.llm import Message

        snapshot = self.snapshot(run)
        main = f"said:{work_of(step, snapshot.todo(step))}"
        judges = [name for name in snapshot.fields if re.fullmatch(f"{main}:judge:[^:]+", name)]
        titles = {f"{main}:plan": "Planning.", main: "Working."} | dict.fromkeys(
            sorted(judges), "Judging."
        )
        sessions = {name: lines for name in titles if (lines := snapshot.lines(name))}
        messages = []
        for name, lines in sessions.items():
            if list(sessions) != [main]:
                messages.append(Message(role="system", content=titles[name], kind="heading"))
            messages += map(Message.from_json, lines)
        return messages

    def statuses(self, runs: Sequence[str]) -> dict[str, str]:
        """The status of each run. Runs that have been pruned are left out."""
        self._stores.server.wait_until_checked()
        live = {run: one.status for run, one in self._stores.todos.headers(runs).items()}
        return self._stores.archive.statuses([run for run in runs if run not in live]) | live

    def approvals(self) -> list[PendingApproval]:
        todos = self._stores.todos
        todos.expire_waits()  # If no worker is alive, nothing else expires them.
        return [
            PendingApproval(
                run=header.place.run if header.place else run,
                workflow=header.workflow.partition("/")[0],
                step=f"{header.place.step}.{step}" if header.place else step,
                question=todo.question,
                approvers=check_step(self.workflow(header), step).answered_only_by,
                attempt=len(todo.attempts),
                since=moment(since),
                expires_at=moment(todo.expires_at),
            )
            for run, step, since in todos.awaiting_approval()
            if (header := todos.header(run)) and (todo := todos.todo(run, step)).question
        ]

    def events(self, run: str, after: Cursor) -> tuple[Header, list[Event]]:
        """The events past a cursor, and the run's header as it stood at the last of them."""
        if live := self._stores.todos.journal(run, after.entry):
            header, entries = live
        else:
            archived = self.archived(run)
            header, entries = archived.header, archived.journal[after.entry :]
        workflow = self._stores.lookups.workflow
        return header, list(read_events(entries, after, lambda v: workflow(header.workflow, v)))

    def runs(self, wanted: RunFilter, limit: int | None) -> list[RunSummary]:
        """The newest runs that match."""
        return list(self.each_run(wanted, limit))

    def summary(self, run: str) -> RunSummary:
        live = (header := self._stores.todos.header(run)) and self._stores.todos.summary(header)
        return run_summary(self.readable(live or self._archived_summary(run)))

    def each_run(self, wanted: RunFilter, limit: int | None = None) -> Iterator[RunSummary]:
        self._stores.server.wait_until_checked()
        live = {one.header.id: one for one in islice(self._in_redis(wanted), limit)}
        archived = [
            (
                one
                for one in self._only_archived(search, wanted, limit)
                if one.header.id not in live
                and wanted.matches(one.header)
                and wanted.matches_input(one)
            )
            for search in wanted.searches()
        ]
        summaries = heapq.merge(live.values(), *archived, key=_position, reverse=True)
        # A retry can change an input, and so put its run into two searches.
        once = (next(same) for _, same in groupby(summaries, _position))
        return map(run_summary, map(self.readable, islice(once, limit)))

    def _in_redis(self, wanted: RunFilter) -> Iterator[Snapshot]:
        todos = self._stores.todos
        held: Iterable[Header]
        if wanted.key is not None:
            held = todos.with_key_newest_first(wanted.key)
        elif wanted.status in ENDED:
            held = todos.ended_newest_first()
        else:
            held = todos.newest_first(milliseconds(wanted.before[0]) if wanted.before else None)
        matching = filter(wanted.matches, takewhile(wanted.is_recent, held))
        for headers in batches(matching, lambda _: 0, SUMMARIES_AT_ONCE):
            # One that has just left Redis is found in the archive, which is read afterwards.
            yield from filter(wanted.matches_input, todos.summaries(headers))

    def _only_archived(
        self, search: "Search", wanted: RunFilter, limit: int | None
    ) -> Iterator[Snapshot]:
        """The matching rows, without those of runs that a retry has brought back to Redis."""
        pages = self._stores.archive.newest_first(search, wanted.before, limit)
        for page in pages:
            summaries = [from_columns(text) for text in page]
            newer = self._stores.todos.headers([summary.header.id for summary in summaries])
            for summary in summaries:
                if newer.get(summary.header.id, summary.header).revision == summary.header.revision:
                    yield summary

    def _archived_fields(self, runs: Sequence[str]) -> dict[str, Snapshot]:
        found = self._stores.lookups.fields(runs)
        if missing := [run for run in runs if run not in found]:
            raise _unknown(missing[0])
        return {run: from_columns(*columns) for run, columns in found.items()}

    def _archived_summary(self, run: str) -> Snapshot:
        text = self._stores.lookups.summary(run)
        if text is None:
            raise _unknown(run)
        return from_columns(text)


def _position(run: Snapshot) -> tuple[int, str]:
    return run.header.created_at, run.header.id


def _unknown(run: str) -> NotFoundError:
    return NotFoundError(f"no run {run!r}; `briefrun runs` lists them")

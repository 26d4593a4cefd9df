"""Changing which version is current, together with the schedule that the version declares."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from sqlmodel import Session

from runner.authoring.dependents import Dependents, current_in
from runner.authoring.sources import Checked
from runner.common.errors import ConflictError
from runner.common.guards import UNGUARDED, Guard
from runner.common.wording import quoted
from runner.records.schedule_store import ScheduleTables
from runner.records.version_view import Version, version_fields
from runner.records.versions import (
    add_version,
    approve_version,
    find_version,
    reject_version,
    workflow_in,
)
from runner.runs.stores import Stores
from runner.scheduling import editing
from runner.scheduling.spec import ScheduleSpec
from runner.state.server import UncheckedError
from runner.workflow import fingerprint
from runner.workflow.document import WorkflowSchedule
from runner.workflow.names import parse_reference


class Releases:
    """Each change is one transaction, so a version is never current without its schedule."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def add(self, checked: Checked, *, promote: bool, guard: Guard = UNGUARDED) -> Version:
        name = checked.compiled.workflow.name
        change = partial(store, checked=checked, promote=promote)
        return self._change(name, change, guard if promote else UNGUARDED, "Make {} current?")

    def approve(self, reference: str, guard: Guard = UNGUARDED) -> Version:
        def change(tables: ScheduleTables) -> Version:
            check_version(guard, tables.session, reference)
            return approve_version(tables.session, reference)

        return self._change(parse_reference(reference)[0], change, guard, "Make {} current?")

    def reject(self, reference: str, guard: Guard = UNGUARDED) -> Version:
        def change(tables: ScheduleTables) -> Version:
            check_version(guard, tables.session, reference)
            return reject_version(tables.session, reference)

        return self._change(parse_reference(reference)[0], change, guard, "Reject {}?")

    def _change(
        self,
        workflow: str,
        change: Callable[[ScheduleTables], Version],
        guard: Guard,
        question: str,
    ) -> Version:
        """The change is made in order to see what it breaks, and a question then rolls it back.

        Only a schedule needs Redis, which cannot be restored from inside the transaction.
        """
        while True:
            try:
                with self._stores.schedules.editing() as tables:
                    dependents = guard.may_ask and Dependents(self._stores, tables, workflow)
                    was = current_in(tables.session, workflow)
                    with syncing_schedule(self._stores, tables, workflow):
                        version = change(tables)
                    if dependents:
                        successor = _successor(tables.session, was, version)
                        guard.ask(question.format(version), [*successor, *dependents.harmed()])
                    return version
            except UncheckedError:
                self._stores.recovery.check()


def check_version(guard: Guard, session: Session, reference: str) -> None:
    if guard.expect:
        version = find_version(session, reference)
        guard.check(str(version), version_fields(version, current_in(session, version.name)))


def _successor(session: Session, was: Version | None, changed: Version) -> Iterator[str]:
    """Says so if the change has made a version current other than the one that it names."""
    now = current_in(session, changed.name)
    if was and now and now.version not in (was.version, changed.version):
        rolled_back = ", which had been rolled back," if now.version > was.version else ""
        yield f"{now}{rolled_back} becomes the current version, and new runs get it."


def store(tables: ScheduleTables, checked: Checked, *, promote: bool) -> Version:
    compiled, tools = checked
    workflow, origin = compiled.workflow, compiled.origin
    used = fingerprint(workflow, tools)
    return add_version(tables.session, workflow, compiled.brief, origin, used, promote=promote)


def schedule_name(workflow: str) -> str:
    """The workflow's name, changed only as far as a schedule's name requires."""
    return re.sub(r"^\W|[^\w.-]", "_", workflow)[:64]


@contextmanager
def syncing_schedule(stores: Stores, tables: ScheduleTables, workflow: str) -> Iterator[None]:
    """After the block, update the schedule that the workflow's current version declares.

    Only what differs between the two versions is applied, so a user's own edits are kept.
    """
    before = _declared_schedule(tables, workflow)
    yield
    if (after := _declared_schedule(tables, workflow)) == before:
        return
    name = schedule_name(workflow)
    old = ScheduleSpec.from_json(row.spec) if (row := tables.find(name)) else None
    if after is None:
        assert before
        if row and old and (old.workflow, old.cron, old.tz) == (workflow, before.cron, before.tz):
            tables.remove(row)
        return
    if old and (old.workflow != workflow or before is None):
        raise ConflictError(
            f"this version states a schedule, and one named {quoted(name)} already runs "
            f"{old.workflow}. Use `briefrun schedule remove {name}`, or take the time out"
        )
    written = {"workflow": workflow, "cron": after.cron, "tz": after.tz}
    if not old or after.input != (before and before.input):
        written["input"] = after.input
    kept = old.model_dump(by_alias=True, exclude_defaults=True) if old else {}
    stores.bind_database()
    editing.save(
        stores,
        tables,
        name,
        ScheduleSpec.read(kept | written, stores.settings),
        stores.monitor.now(),
    )


def _declared_schedule(tables: ScheduleTables, workflow: str) -> WorkflowSchedule | None:
    version = current_in(tables.session, workflow)
    return workflow_in(tables.session, version).schedule if version else None

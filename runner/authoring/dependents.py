"""What a change of a workflow's current version would break."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from sqlmodel import Session

from runner.common.errors import InputError, NotFoundError
from runner.common.wording import counted, quoted
from runner.records.schedule_store import ScheduleTables
from runner.records.trigger_store import TriggerTables
from runner.records.version_view import Version
from runner.records.versions import find_version, listed_versions, workflow_in
from runner.runs.starting import check_approved
from runner.runs.stores import Stores
from runner.runs.version_pins import check_call
from runner.scheduling import editing
from runner.scheduling.spec import ScheduleSpec
from runner.triggers import trigger_editing
from runner.triggers.trigger_spec import TriggerSpec
from runner.workflow import Step

MOST_NAMED = 20


class Dependents:
    """The schedules, triggers and steps that start a workflow, read within one transaction."""

    def __init__(self, stores: Stores, tables: ScheduleTables, workflow: str) -> None:
        self._stores, self._tables, self._workflow = stores, tables, workflow
        self._before = self._faults()

    def harmed(self) -> list[str]:
        """Says which could start it when this object was made, and no longer can."""
        after = self._faults()
        lines = [
            f"The {name} fails from now on: {after[name]}" if name in after else f"The {name} ends."
            for name, fault in self._before.items()
            if fault is None and after.get(name, "gone") is not None
        ]
        if not lines:
            return []
        uses = counted(len(self._before), "use")
        count = f"This breaks {len(lines):,} of {uses} of {self._workflow}."
        more = [f"And {len(lines) - MOST_NAMED:,} more."] if lines[MOST_NAMED:] else []
        return [count, *lines[:MOST_NAMED], *more]

    def _faults(self) -> dict[str, str | None]:
        faults = dict[str, str | None]()
        for name, check in self._checks():
            try:
                check()
                faults[name] = None
            except InputError as error:
                faults[name] = str(error)
        return faults

    def _checks(self) -> Iterator[tuple[str, Callable[[], object]]]:
        stores, session = self._stores, self._tables.session
        for row in self._tables.all():
            if (spec := ScheduleSpec.from_json(row.spec)).workflow_name == self._workflow:
                now = stores.monitor.now()
                check = partial(editing.check, stores, self._tables, row.name, spec, now)
                yield f"schedule {quoted(row.name)}", check
        for stored in (triggers := TriggerTables(session)).all():
            if (trigger := TriggerSpec.from_json(stored.spec)).workflow_name == self._workflow:
                name = f"trigger {quoted(stored.name)}"
                yield name, partial(trigger_editing.check, triggers, trigger, stores.settings)
        for caller in listed_versions(session):
            if caller.current and caller.name != self._workflow:
                for step in workflow_in(session, caller).all_steps():
                    if (step.sub_workflow or "").partition("@")[0] == self._workflow:
                        name = f"step {quoted(step.id)} of the workflow {caller.name}"
                        yield name, partial(_check_call, session, step)


def current_in(session: Session, workflow: str) -> Version | None:
    with suppress(NotFoundError):
        if (version := find_version(session, workflow)).current:
            return version
    return None


def _check_call(session: Session, step: Step) -> None:
    check_approved(version := find_version(session, step.sub_workflow or ""))
    check_call(step, workflow_in(session, version))

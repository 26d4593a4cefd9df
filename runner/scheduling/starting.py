"""From a tick that is to run to its run."""

import json
from datetime import datetime
from functools import cached_property

from runner.engine.history import History
from runner.engine.operations import Operations, check_approved, encode_input
from runner.engine.steps.calls import storable
from runner.engine.stores import Stores
from runner.engine.successes import last_success
from runner.errors import ConflictError, InputError
from runner.intake import Intake
from runner.records.tables import TickRow
from runner.records.versions import Version
from runner.scheduling.spec import Spec
from runner.state.plan import START
from runner.state.snapshot import Header, Origin, schedule_scope


class Starter:
    def __init__(self, stores: Stores, intake: Intake) -> None:
        self._stores, self._intake, self._history = stores, intake, History(stores)

    @cached_property
    def _operations(self) -> Operations:
        return Operations(self._stores, self._history, self.afresh)

    def start(self, tick: TickRow) -> str:
        """The tick's one run, however often this is called. One that cannot start has failed."""
        spec = Spec.from_json(tick.spec or "")
        time = spec.times.local(tick.at)
        origin = Origin(
            schedule=tick.schedule,
            tick=tick.at,
            scheduled_for=time.isoformat(),
            backfill=tick.kind == "backfill" or None,
            deadline=spec.deadline and round(spec.deadline * 1000),
        )
        last = last_success(
            self._stores, schedule_scope(spec.workflow_name, tick.schedule), tick.at
        )
        try:
            version, input = self._prepare(spec, spec.workflow, time, last)
        except InputError as error:
            version, input = self._nearest_version(spec), "null"
            origin.failed_step, origin.error = START, storable(str(error), 2000)
        return self._operations.start_tick(version, input, last, origin)

    def afresh(self, header: Header, number: int | None) -> tuple[Version, str]:
        """For the retry of a run that could not start: it goes by the schedule as it is now."""
        with self._stores.schedules.reading() as book:
            spec = Spec.from_json(book.get(header.schedule or "").spec)
        if spec.workflow_name != header.workflow:
            raise ConflictError(f"the schedule {header.schedule} no longer runs {header.workflow}")
        reference = spec.workflow if number is None else f"{header.workflow}@{number}"
        last = last_success(
            self._stores, schedule_scope(header.workflow, header.schedule), header.tick
        )
        return self._prepare(
            spec, reference, datetime.fromisoformat(header.scheduled_for or ""), last
        )

    def _prepare(
        self, spec: Spec, reference: str, time: datetime, last: str
    ) -> tuple[Version, str]:
        version = self._stores.versions.find(reference)
        check_approved(version)
        workflow = self._intake.fitting(version)
        self._intake.check_family(workflow)
        return version, encode_input(
            workflow, spec.input_at(time, json.loads(last)), self._stores.settings
        )

    def _nearest_version(self, spec: Spec) -> Version:
        """Even a run that never starts belongs to a version."""
        try:
            return self._stores.versions.find(spec.workflow)
        except InputError:
            return self._stores.versions.history(spec.workflow)[-1]

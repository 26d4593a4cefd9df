"""From a tick that is to run to its run."""

from datetime import datetime
from functools import cached_property

from runner.common.errors import ConflictError, InputError
from runner.common.text import storable
from runner.records.tables import TickRow
from runner.records.versions import Version
from runner.runs.control import RunControl, check_approved
from runner.runs.history import History
from runner.runs.last_success import last_success
from runner.runs.preflight import Preflight
from runner.runs.stores import Stores
from runner.scheduling.spec import Spec
from runner.scheduling.tick_input import tick_input
from runner.state.plan import START
from runner.state.snapshot import Header, Origin, schedule_scope


class Starter:
    def __init__(self, stores: Stores, preflight: Preflight) -> None:
        self._stores, self._preflight, self._history = stores, preflight, History(stores)

    @cached_property
    def _control(self) -> RunControl:
        return RunControl(self._stores, self._history, self.afresh)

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
        return self._control.start_tick(version, input, last, origin)

    def afresh(self, header: Header, number: int | None) -> tuple[Version, str]:
        """For the retry of a run that could not start: it goes by the schedule as it is now."""
        with self._stores.schedules.reading() as tables:
            spec = Spec.from_json(tables.get(header.schedule or "").spec)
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
        workflow = self._preflight.fitting(version)
        self._preflight.check_can_run(workflow)
        return version, tick_input(spec.input, workflow, time, last, self._stores.settings)

    def _nearest_version(self, spec: Spec) -> Version:
        """Even a run that never starts belongs to a version."""
        try:
            return self._stores.versions.find(spec.workflow)
        except InputError:
            return self._stores.versions.history(spec.workflow)[-1]

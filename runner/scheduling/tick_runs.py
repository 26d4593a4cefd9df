"""Starting the run of a tick."""

from datetime import datetime

from runner.common.actors import acting
from runner.common.errors import ConflictError, InputError
from runner.common.text import storable
from runner.records.tables import TickRow
from runner.records.version_view import Version
from runner.runs.history import History
from runner.runs.last_success import last_success
from runner.runs.preflight import Preflight
from runner.runs.starting import RunStarter, check_approved
from runner.runs.stores import Stores
from runner.scheduling.spec import ScheduleSpec
from runner.scheduling.tick_input import tick_input
from runner.state.plan import START
from runner.state.snapshot import Header, TickFields, schedule_scope


class TickStarter:
    def __init__(self, stores: Stores, preflight: Preflight) -> None:
        self._stores, self._preflight = stores, preflight
        self._starter = RunStarter(stores, History(stores))

    def start(self, tick: TickRow) -> str:
        """Return the tick's run, creating it only once. If it cannot start, it is created as
        failed.
        """
        spec = ScheduleSpec.from_json(tick.spec or "")
        time = spec.times.local(tick.at)
        origin = TickFields(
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
            with acting(None):  # Whoever triggers it, an author has chosen the version.
                version, input = self._prepare(spec, spec.workflow, time, last)
        except InputError as error:
            version, input = self._nearest_version(spec), "null"
            origin.failed_step, origin.error = START, storable(str(error), 2000)
        return self._starter.start_tick(version, input, last, origin, len(tick.replaced))

    def prepare_retry(self, header: Header, number: int | None) -> tuple[Version, str]:
        """The version and input to retry a run that could not start, from today's schedule."""
        with self._stores.schedules.reading() as tables:
            spec = ScheduleSpec.from_json(tables.get(header.schedule or "").spec)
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
        self, spec: ScheduleSpec, reference: str, time: datetime, last: str
    ) -> tuple[Version, str]:
        version = self._stores.versions.find(reference)
        check_approved(version)
        workflow = self._preflight.fitting(version)
        self._preflight.check_can_run(workflow)
        return version, tick_input(spec.input, workflow, time, last, self._stores.settings)

    def _nearest_version(self, spec: ScheduleSpec) -> Version:
        """The version to record for a run that cannot start, since every run needs one."""
        try:
            return self._stores.versions.find(spec.workflow)
        except InputError:
            return self._stores.versions.history(spec.workflow)[-1]

"""What `briefrun doctor` finds wrong with the triggers."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from runner.common.errors import Fault, InputError
from runner.common.masking import Secrets
from runner.common.wording import counted
from runner.records.tables import TriggerRow
from runner.records.trigger_store import TriggerTables
from runner.records.version_view import Version
from runner.runs import version_pins
from runner.runs.stores import Stores
from runner.triggers import trigger_editing
from runner.triggers.trigger_spec import TriggerSpec

FAILURES_SHOWN_FOR = 7 * 86_400_000


class Finding(NamedTuple):
    status: Literal["warning", "failed"]
    detail: str
    remedy: str


class TriggerChecks:
    def __init__(self, stores: Stores, drift: Callable[[Version], list[Fault]]) -> None:
        self._stores, self._drift, self._secrets = stores, drift, Secrets()

    def findings(self) -> Iterator[Finding]:
        stores = self._stores
        with stores.triggers.reading() as tables:
            active = [row for row in tables.all() if not row.paused]
            if active and all(worker.temporary for worker in stores.worker_registry.serving()):
                yield Finding("failed", *trigger_editing.NO_WORKER.split("; "))
            failures = tables.failures(since=stores.monitor.now() - FAILURES_SHOWN_FOR)
            for row in active:
                yield from self._of_definition(tables, row)
                if count := failures.get(row.name):
                    [last] = tables.latest(row.name, 1, ["failed"])
                    failed = counted(count, "failed delivery", "failed deliveries")
                    remedy = f"remove the cause, and run `briefrun trigger retry {row.name}`"
                    yield Finding("warning", f"{row.name} has {failed}: {last.detail}", remedy)

    def _of_definition(self, tables: TriggerTables, row: TriggerRow) -> Iterator[Finding]:
        spec = TriggerSpec.from_json(row.spec)
        try:
            trigger_editing.check(tables, spec, self._stores.settings)
            if spec.workflow:
                self._check_fits(self._stores.versions.find(spec.workflow))
        except InputError as error:
            remedy = f"change the workflow, or the trigger with `briefrun trigger add {row.name}`"
            yield Finding("failed", f"{row.name} can start nothing: {error}", remedy)
        for warning in trigger_editing.secret_warnings(spec, self._secrets):
            remedy = "set it in the environment or the .env file of the web server"
            yield Finding("warning", f"{row.name}: {warning}", remedy)

    def _check_fits(self, version: Version) -> None:
        workflow = self._stores.versions.workflow(version.name, version.version)
        version_pins.pin_versions(workflow, self._stores)
        if faults := self._drift(version):
            raise InputError("; ".join(map(str, faults)))

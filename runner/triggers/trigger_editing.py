"""Changing a trigger within a transaction. One that could never start its workflow is refused."""

from collections.abc import Iterator
from typing import Literal

from runner.common.errors import InputError, NotFoundError
from runner.common.masking import SECRET_PREFIX, Secrets
from runner.common.settings import Limits
from runner.records.tables import TriggerRow
from runner.records.trigger_store import TriggerTables
from runner.records.versions import find_version, version_history, workflow_in
from runner.runs.starting import check_approved
from runner.runs.stores import Stores
from runner.triggers.signatures import SCHEMES
from runner.triggers.trigger_spec import TriggerSpec
from runner.workflow.inputs import check_input_templates
from runner.workflow.one_off_tasks import check_name

Outcome = Literal["added", "changed", "unchanged"]

NO_WORKER = "no worker is alive, so no trigger starts a run; start one with `briefrun worker`"


def save(
    stores: Stores, tables: TriggerTables, name: str, spec: TriggerSpec, now: int
) -> tuple[TriggerRow, Outcome]:
    """Add or change a trigger. The deliveries that it already has keep its earlier form."""
    check_name(name, "trigger")
    check(tables, spec, stores.settings)
    stores.monitor.mark_sql_needed()
    if (row := tables.find(name)) is None:
        row = TriggerRow(name=name, spec=spec.to_json(), source=spec.source, since=now)
        tables.session.add(row)
        return row, "added"
    if row.spec == spec.to_json():
        return row, "unchanged"
    if row.source != spec.source:
        row.source, row.since = spec.source, now
    row.spec = spec.to_json()
    return row, "changed"


def pause(tables: TriggerTables, row: TriggerRow) -> None:
    row.paused = True
    tables.skip_queued(row.name, "paused")


def remove(tables: TriggerTables, row: TriggerRow) -> None:
    """Its webhooks' ids are kept, so that adding it again does not let them be repeated."""
    tables.skip_queued(row.name, "removed")
    tables.session.delete(row)


def check(tables: TriggerTables, spec: TriggerSpec, limits: Limits) -> None:
    """Check the trigger against the stored workflows."""
    if spec.after:
        try:
            version_history(tables.session, spec.after)
        except NotFoundError as error:
            raise NotFoundError(f"after: {error}") from None
    if spec.workflow:
        check_approved(version := find_version(tables.session, spec.workflow))
        if spec.input is not None:
            check_input_templates(workflow_in(tables.session, version), spec.input, limits)


def secret_of(spec: TriggerSpec, name: str, secrets: Secrets) -> str:
    """The value of one of a webhook's secrets. It raises if there is none that can sign."""
    if not (value := (secrets.get(name) or "").strip()):
        raise InputError(f"{SECRET_PREFIX}{name} is not set")
    try:
        SCHEMES[spec.webhook or ""].check_secret(value)
    except UnicodeError:
        raise InputError(f"{SECRET_PREFIX}{name} is not UTF-8 text") from None
    except ValueError as error:
        raise InputError(f"{SECRET_PREFIX}{name} {error}") from None
    return value


def secret_faults(spec: TriggerSpec, secrets: Secrets) -> dict[str, str]:
    faults = {}
    for name in spec.secret:
        try:
            secret_of(spec, name, secrets)
        except InputError as error:
            faults[name] = str(error)
    return faults


def secret_warnings(spec: TriggerSpec, secrets: Secrets) -> Iterator[str]:
    for fault in secret_faults(spec, secrets).values():
        yield f"the web server needs this webhook's secret, and here {fault}"

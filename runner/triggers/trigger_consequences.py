"""What a change to a trigger would do to its deliveries and to those who send them."""

from collections.abc import Iterator

from runner.records.tables import TriggerRow
from runner.records.trigger_store import QUEUED, TriggerTables
from runner.triggers.trigger_spec import TriggerSpec


def of_removing(tables: TriggerTables, row: TriggerRow) -> Iterator[str]:
    if count := tables.count(row.name, QUEUED):
        yield f"{_deliveries(count, 'queued')} will be skipped."
    if count := tables.count(row.name, ["failed"]):
        yield f"{_deliveries(count, 'failed')} can no longer be retried."


def of_changing(tables: TriggerTables, row: TriggerRow, new: TriggerSpec) -> Iterator[str]:
    old = TriggerSpec.from_json(row.spec)
    if old != new and (count := tables.count(row.name, QUEUED)):
        yield f"{_deliveries(count, 'queued')} will still go by the earlier settings."
    if old.webhook and old.webhook != new.webhook:
        yield f"The {old.webhook} webhooks that are sent to /hooks/{row.name} will be refused."


def _deliveries(count: int, kind: str) -> str:
    return f"{count:,} {kind} {'delivery' if count == 1 else 'deliveries'}"

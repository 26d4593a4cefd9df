"""Recording deliveries for events and for the endings of runs.

A delivery is written in the transaction that stores its cause, so neither exists without the other.
`runner/triggers/` decides what becomes of it. Stored JSON is copied as text here, because decoding
it would confuse its marks with data.
"""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from runner.common.masking import escape_marks
from runner.records.archive import endings_in_archive
from runner.records.tables import EventRow
from runner.records.trigger_store import TriggerTables, ending_source, event_source
from runner.state.run_views import describe_failure, milliseconds, moment
from runner.state.snapshot import Header, summary_fields

if TYPE_CHECKING:
    from runner.records.checkpoints import CheckpointWriter
    from runner.state.change_log import Changes


def deliver_event(tables: TriggerTables, event: EventRow, *, is_repeat: bool) -> None:
    about = {"name": event.name, "key": event.key, "id": event.id, "at": _iso(event.at)}
    for trigger in tables.listening_to([event_source(event.name)]):
        if is_repeat:
            tables.count_repeat(trigger.name, event.id)
        else:
            scope = joined({"event": about}, data=event.data)
            tables.deliver(trigger, event.id, scope, event.at, event.hops)


def deliver_endings(writer: "CheckpointWriter", ended: Sequence["Changes"]) -> None:
    """Call it once the checkpoints are stored, and before the archive is written."""
    tables = TriggerTables(writer.session)
    triggers = tables.listening_to({ending_source(one.header.workflow) for one in ended})
    pairs = [
        (trigger, one)
        for trigger in triggers
        for outcomes in [json.loads(trigger.spec).get("outcomes", ["done"])]
        for one in sorted(ended, key=lambda one: _end_of(one.header))
        if trigger.source == ending_source(one.header.workflow)
        and one.header.outcome in outcomes
        and _end_of(one.header) >= trigger.since
    ]
    known = endings_in_archive(writer.session, [one.header.id for _, one in pairs])
    for trigger, one in pairs:
        header, at = one.header, _end_of(one.header)
        cause = f"{header.id}@{_iso(at)}"
        is_archived = header.id in known and milliseconds(known[header.id]) == at
        if not (is_archived or tables.delivery_of(trigger.name, cause)):
            # The changes of a large run may lack its input and its output.
            fields = one.fields if one.base is None else writer.fields(header.id, *_needed(header))
            tables.deliver(trigger, cause, _ending_scope(header, fields), at, header.hops)


def _needed(header: Header) -> tuple[str, ...]:
    return summary_fields(header)[1:]


def _ending_scope(header: Header, fields: Mapping[str, str | None]) -> str:
    input, output = (fields.get(name) or "null" for name in _needed(header))
    output = output if header.outcome == "done" else "null"
    about = header.model_dump(include={"id", "workflow", "version", "key"})
    about |= {"status": header.outcome, "error": describe_failure(header.failed_step, header.error)}
    about |= {"scheduledFor": header.scheduled_for or _iso(header.created_at)}
    return joined({}, run=joined(about, input=input), data=output)


def joined(values: Mapping[str, object], **stored: str) -> str:
    """One JSON object, of plain values and of JSON as it is stored."""
    texts = {name: escape_marks(json.dumps(value)) for name, value in values.items()} | stored
    return "{" + ",".join(f'"{name}":{text}' for name, text in texts.items()) + "}"


def _end_of(header: Header) -> int:
    return header.finished_at or header.created_at


def _iso(time: int) -> str:
    return moment(time).isoformat()

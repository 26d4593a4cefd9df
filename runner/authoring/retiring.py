"""Retiring a workflow, unless something would still start it."""

from collections.abc import Iterator
from contextlib import suppress

from sqlmodel import Session

from runner.common.errors import ConflictError, InputError, NotFoundError
from runner.common.guards import UNGUARDED, Guard
from runner.common.wording import quoted
from runner.records.database import Database
from runner.records.schedule_store import ScheduleTables
from runner.records.trigger_store import TriggerTables
from runner.records.version_view import Version
from runner.records.versions import (
    find_version,
    listed_versions,
    retire_versions,
    version_history,
    workflow_in,
)
from runner.scheduling.spec import ScheduleSpec
from runner.triggers.trigger_spec import TriggerSpec
from runner.workflow.names import parse_reference

MOST_NAMED = 20


def retire(database: Database, name: str, guard: Guard = UNGUARDED) -> Version:
    """The transaction excludes those that add schedules, triggers and versions.

    The guard may expect `versions`, which is their count, and the number of the `current` one.
    """
    if parse_reference(name)[1] is not None:
        raise InputError(
            "a workflow is removed with all its versions, so give only its name. "
            f"`briefrun workflow reject {name}` stops that one version"
        )
    with database.writing(exclusive=True) as session:
        if uses := [*dict.fromkeys(_uses(session, name))]:
            more = [f"and {len(uses) - MOST_NAMED:,} more"] if uses[MOST_NAMED:] else []
            listed = "".join(f"\n  {use}" for use in [*uses[:MOST_NAMED], *more])
            raise ConflictError(f"{name} is in use. First change or remove these:{listed}")
        versions = version_history(session, name)
        guard.check(name, {"versions": len(versions), "current": _number_of_current(versions)})
        return retire_versions(session, name)


def _number_of_current(versions: list[Version]) -> int | None:
    return next((one.version for one in versions if one.current), None)


def _uses(session: Session, name: str) -> Iterator[str]:
    # For each version that something can start: its reference, and what that is.
    started = [(str(one), "") for one in listed_versions(session) if one.current]
    for schedule in ScheduleTables(session).all():
        reference = ScheduleSpec.from_json(schedule.spec).workflow
        started.append((reference, f"the schedule {quoted(schedule.name)}"))
    for trigger in TriggerTables(session).all():
        spec, user = TriggerSpec.from_json(trigger.spec), f"the trigger {quoted(trigger.name)}"
        started += [(spec.workflow, user)] if spec.workflow else []
        if spec.after == name:
            yield f"{user} follows its runs"
    seen = set[str]()
    for reference, user in started:
        if reference.partition("@")[0] == name:
            yield from [f"{user} runs it"] if user else []
        elif reference not in seen:
            seen.add(reference)
            started += _calls_of(session, reference)


def _calls_of(session: Session, reference: str) -> list[tuple[str, str]]:
    with suppress(NotFoundError):
        version = find_version(session, reference)
        return [
            (step.sub_workflow, f"step {quoted(step.id)} of the workflow {version}")
            for step in workflow_in(session, version).all_steps()
            if step.sub_workflow and not version.retired
        ]
    return []

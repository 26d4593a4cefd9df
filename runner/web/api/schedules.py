"""The routes for schedules, and for applying a folder."""

import tempfile
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import Field

from runner.authoring.applying import Applied
from runner.common.errors import Fault, InputError, InvalidWorkflowError
from runner.scheduling.schedule_views import Schedule, ScheduleDay, Tick
from runner.state.run_views import RunState
from runner.web.permissions import needs
from runner.web.routing import (
    Body,
    BodyGuard,
    Briefrun,
    Cursor,
    Guarded,
    Limit,
    Page,
    new_router,
    packed,
    page_of,
    unpacked,
)

router = new_router("schedules")


class Spec(Guarded):
    workflow: str
    cron: str
    tz: str = "UTC"
    input: Any = None
    overlap: str = "skip"
    catch_up: str = "latest"
    deadline: float | str | None = None
    notify: list[dict[str, Any]] = Field(default_factory=list)


class SpecChanges(Spec):
    workflow: str = ""
    cron: str = ""


class Backfill(Body):
    start: str = Field(alias="from")
    end: str = Field(alias="to")
    again: bool = Field(False, description="Also run anew the ticks whose runs have ended.")
    concurrency: int = 1
    dry_run: bool = False


class Folder(Body):
    files: dict[str, str] = Field(description="Their texts, by their paths.", max_length=10_000)
    dry_run: bool = False
    prune: bool = False


@router.get("/schedules")
@needs("viewer")
def schedules(client: Briefrun, cursor: Cursor = "", limit: Limit = 50) -> Page[Schedule]:
    found = client.schedules.list(limit + 1, unpacked(cursor))
    return page_of(found, limit, lambda one: packed(one.name))


@router.get("/schedules/{name}")
@needs("viewer")
def get_schedule(client: Briefrun, name: str) -> Schedule:
    return client.schedules.get(name)


@router.put("/schedules/{name}")
@needs("author")
def add_schedule(client: Briefrun, name: str, body: Spec) -> Schedule:
    """Create a schedule, or replace the one of that name."""
    return client.schedules.add(name, **body.arguments())


@router.patch("/schedules/{name}")
@needs("author")
def edit_schedule(client: Briefrun, name: str, body: SpecChanges) -> Schedule:
    """Change the settings that are given, and keep the others."""
    return client.schedules.edit(name, **body.arguments(only_given=True))


@router.delete("/schedules/{name}", status_code=204)
@needs("author")
def remove_schedule(client: Briefrun, name: str, guard: BodyGuard) -> None:
    client.schedules.remove(name, guard=guard)


@router.post("/schedules/{name}/pause")
@needs("operator")
def pause_schedule(client: Briefrun, name: str, guard: BodyGuard) -> Schedule:
    return client.schedules.pause(name, guard=guard)


@router.post("/schedules/{name}/resume")
@needs("operator")
def resume_schedule(client: Briefrun, name: str, guard: BodyGuard) -> Schedule:
    return client.schedules.resume(name, guard=guard)


@router.post("/schedules/{name}/trigger", status_code=201)
@needs("operator")
def trigger_schedule(client: Briefrun, name: str, guard: BodyGuard) -> RunState:
    return client.schedules.trigger(name, guard=guard).state()


@router.post("/schedules/{name}/backfill")
@needs("operator")
def backfill_schedule(client: Briefrun, name: str, body: Backfill) -> list[Tick]:
    """Queue the past ticks in a span of time that have no run, and list all the span's ticks."""
    return client.schedules.backfill(name, **dict(body))


@router.get("/schedules/{name}/next")
@needs("viewer")
def next_of_schedule(
    client: Briefrun, name: str, count: int = 5, after: str | None = None
) -> list[datetime]:
    return client.schedules.next(name, count, after)


@router.get("/schedules/{name}/ticks")
@needs("viewer")
def ticks_of_schedule(
    client: Briefrun, name: str, cursor: Cursor = "", limit: Limit = 50
) -> Page[Tick]:
    """List a schedule's ticks, newest first."""
    found = client.schedules.ticks(name, limit + 1, unpacked(cursor) or None)
    return page_of(found, limit, lambda tick: packed(tick.at.isoformat()))


@router.get("/schedules/{name}/days")
@needs("viewer")
def days_of_schedule(client: Briefrun, name: str, count: int = 21) -> list[ScheduleDay]:
    """Sum up a schedule's ticks for each of the last days, oldest first."""
    return client.schedules.days(name, count)


@router.post("/apply")
@needs("author")
def apply(client: Briefrun, body: Folder) -> list[Applied]:
    """Store workflows, a `schedules.yaml` and a `triggers.yaml`, all or nothing."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in body.files.items():
            _write(Path(folder), name, text)

        def as_sent(text: str) -> str:
            return text.replace(f"{folder}/", "").replace(folder, "the folder")

        try:
            return client.apply(folder, dry_run=body.dry_run, prune=body.prune)
        except InvalidWorkflowError as error:
            raise InvalidWorkflowError(
                Fault(as_sent(one.message), one.path, one.file and as_sent(one.file), one.line)
                for one in error.faults
            ) from None
        except InputError as error:
            raise InputError(as_sent(str(error))) from None


def _write(folder: Path, name: str, text: str) -> None:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or len(path.parts) > 32:
        raise InputError(f"{name!r} is not a path within the folder")
    try:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    except (OSError, ValueError) as error:
        raise InputError(f"the file {name!r}: {getattr(error, 'strerror', error)}") from None

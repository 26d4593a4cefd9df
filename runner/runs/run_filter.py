"""The filter of a list of runs, by workflow, status and time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self, get_args

from runner.common.errors import InputError, suggest
from runner.common.settings import parse_duration
from runner.state.run_views import moment
from runner.state.snapshot import Header, RunStatus
from runner.workflow.names import parse_reference


@dataclass(frozen=True)
class RunFilter:
    workflow: str | None
    version: int | None
    status: str | None
    since: datetime | None
    or_ended: bool = False
    """Whether one that was created earlier counts, if it has ended since."""
    before: tuple[datetime, str] | None = None
    """The creation time and id of the last run on the page before."""

    @classmethod
    def parse(
        cls,
        workflow: str | None,
        status: str | None,
        since: datetime | timedelta | str | None,
        cursor: str | None = None,
    ) -> Self:
        if status is not None and status not in (statuses := get_args(RunStatus)):
            hint = suggest(status, statuses) or f" It is one of: {', '.join(statuses)}"
            raise InputError(f'"{status}" is not the status of a run.{hint}')
        name, version = (None, None) if workflow is None else parse_reference(workflow)
        earliest = None if since is None else time_since(since)
        return cls(name, version, status, earliest, before=_place_of(cursor) if cursor else None)

    def is_recent(self, header: Header) -> bool:
        return self.since is None or self.or_ended or moment(header.created_at) >= self.since

    def matches(self, header: Header) -> bool:
        return (
            self.workflow in (None, header.workflow)
            and not header.place
            and self.version in (None, header.version)
            and self.status in (None, header.status)
            and (self.before is None or (moment(header.created_at), header.id) < self.before)
            and (
                self.since is None or moment(header.finished_at or header.created_at) >= self.since
            )
        )


def _place_of(cursor: str) -> tuple[datetime, str]:
    if match := re.fullmatch("([0-9]{1,13})-([0-9a-f]+)", cursor):
        return moment(int(match[1])), match[2]
    raise InputError(f"{cursor!r} is not the cursor of a run")


def time_since(since: datetime | timedelta | str) -> datetime:
    if isinstance(since, str):
        try:
            since = datetime.fromisoformat(since)
        except ValueError:
            try:
                since = timedelta(seconds=parse_duration(since))
            except ValueError:
                raise InputError(
                    f'"{since}" is neither a duration, such as 24h, nor a time, such as '
                    "2030-01-31 or 2030-01-31T02:00+01:00"
                ) from None
    if isinstance(since, timedelta):
        return datetime.now(UTC) - since
    if not 1 < since.year < 9999:
        raise InputError(f"the year {since.year} is out of range")
    return since if since.tzinfo else since.replace(tzinfo=UTC)

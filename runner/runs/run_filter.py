"""The filter of a list of runs, by workflow, status, time, key, labels, input and error."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Self, get_args

from runner.common.actors import as_seen
from runner.common.errors import InputError, suggest
from runner.common.run_labels import MOST_LABELS, Labels, check_labels
from runner.common.settings import parse_duration
from runner.common.wording import describe, quoted
from runner.records import search_terms
from runner.runs.archived_runs import cause_in
from runner.state.run_views import describe_failure, moment
from runner.state.snapshot import Header, RunStatus, Snapshot
from runner.workflow.names import LONGEST_KEY, parse_reference

if TYPE_CHECKING:
    from runner.records.run_search import Search

LONGEST_WORDS = 500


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
    key: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    input: Mapping[str, str] = field(default_factory=dict)
    """Fields of the input, with their values as they are typed."""
    error: str | None = None
    cause: str | None = None

    @classmethod
    def parse(
        cls,
        workflow: str | None,
        status: str | None,
        since: datetime | timedelta | str | None,
        cursor: str | None = None,
        until: datetime | timedelta | str | None = None,
    ) -> Self:
        if status is not None and status not in (statuses := get_args(RunStatus)):
            hint = suggest(status, statuses) or f" It is one of: {', '.join(statuses)}"
            raise InputError(f'"{status}" is not the status of a run.{hint}')
        name, version = (None, None) if workflow is None else parse_reference(workflow)
        earliest = None if since is None else time_since(since)
        ends = [_place_of(cursor)] if cursor else []
        if until is not None:
            if (latest := time_since(until)) < (earliest or latest):
                raise InputError("the range of times ends before it begins")
            ends.append((latest, ""))
        return cls(name, version, status, earliest, before=min(ends, default=None))

    def finding(
        self,
        key: str | None = None,
        labels: Labels | None = None,
        input: Mapping[str, Any] | None = None,
        error: str | None = None,
        cause: str | None = None,
    ) -> Self:
        """The same filter, for only the runs that have all of these."""
        if key is not None:
            check_key(key)
        if error is not None and not (isinstance(error, str) and len(error) <= LONGEST_WORDS):
            raise InputError(f"the error to look for is text of at most {LONGEST_WORDS} characters")
        if cause is not None and not re.fullmatch("[0-9a-f]{16}", str(cause)):
            raise InputError(f"{describe(cause)} is not the cause of a group of failures")
        return replace(
            self,
            status=self.status or (cause and "failed"),
            cause=cause,
            key=key,
            labels={} if labels is None else check_labels(labels),
            input={} if input is None else _typed_fields(input),
            error=None if error is None else search_terms.searchable(error),
        )

    def searches(self) -> "list[Search]":
        """What to ask of the archive. The runs that it gives must still be matched."""
        from runner.records.run_search import Search  # Not above: a worker starts without SQL.

        labels = [search_terms.label_term(*label) for label in self.labels.items()]
        fields = [search_terms.input_term(*pair) for pair in self.input.items()]
        search = Search(
            self.workflow,
            self.version,
            self.status,
            self.key,
            (),
            self.error and _surely_stored(self.error),
            self.since,
            self.or_ended,
            self.cause,
        )
        choices = [fields, [search_terms.MANY_FIELDS]] if fields else [[]]
        return [replace(search, terms=[*labels, *terms]) for terms in choices]

    def is_recent(self, header: Header) -> bool:
        return self.since is None or self.or_ended or moment(header.created_at) >= self.since

    def matches_input(self, snapshot: Snapshot) -> bool:
        input = self.input and snapshot.input
        return all(search_terms.has_field(input, *pair) for pair in self.input.items())

    def matches(self, header: Header) -> bool:
        """Whether all but its input matches."""
        return (
            self.workflow in (None, header.workflow)
            and not header.place
            and self.version in (None, header.version)
            and self.status in (None, header.status)
            and self.key in (None, header.key)
            and self.labels.items() <= header.labels.items()
            and (self.error is None or _has_error(header, self.error))
            and (self.cause is None or cause_in(header) == self.cause)
            and (self.before is None or (moment(header.created_at), header.id) < self.before)
            and (
                self.since is None or moment(header.finished_at or header.created_at) >= self.since
            )
        )


def is_key(key: object) -> bool:
    return isinstance(key, str) and 0 < len(key) <= LONGEST_KEY and key.isprintable()


def check_key(key: str) -> None:
    if not is_key(key):
        raise InputError(f"a key is text of 1 to {LONGEST_KEY} printable characters")


def _surely_stored(words: str) -> str | None:
    """A word with an ellipsis may be an address as it was shown, and not as it is stored."""
    return max(re.split(r"\S*…\S*", words), key=len) or None


def _has_error(header: Header, words: str) -> bool:
    error = describe_failure(header.failed_step, header.error)
    return error is not None and words in search_terms.searchable(as_seen(error))


def _typed_fields(input: Mapping[str, Any]) -> dict[str, str]:
    if not (isinstance(input, Mapping) and all(isinstance(name, str) for name in input)):
        raise InputError(
            f'the input to look for is a dict such as {{"order": 7}}, not {describe(input)}'
        )
    if len(input) > MOST_LABELS:
        raise InputError(f"a search may name {MOST_LABELS} fields of the input, not {len(input):,}")
    for name, value in input.items():
        if not isinstance(value, str | int | float | None):
            raise InputError(
                f"runs are found by a field that is text, a number, a boolean or null, and "
                f"{quoted(name)} is {describe(value)}"
            )
    return {name: search_terms.as_typed(value) for name, value in input.items()}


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

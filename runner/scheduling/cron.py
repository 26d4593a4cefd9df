"""When a cron expression fires in a zone. Times here are milliseconds, and so compare in UTC."""

import re
import zoneinfo
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from difflib import get_close_matches
from itertools import islice, takewhile

from cronsim import CronSim, CronSimError

from runner.errors import InputError
from runner.state.views import milliseconds, moment
from runner.workflow.wording import choices, quoted

ALIASES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_FORM = 'Write [second,] minute, hour, day, month and weekday, as in "30 2 * * *"'
_SOME_DAY = datetime(2024, 1, 1)


def zone_named(name: str) -> zoneinfo.ZoneInfo:
    try:
        if name != "localtime":  # It would differ from one worker to the next.
            return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        pass
    names = sorted(zoneinfo.available_timezones() - {"localtime"}, key=len, reverse=True)
    spellings = {form.lower(): one for one in names for form in (one, one.rpartition("/")[2])}
    near = get_close_matches(name.lower().replace(" ", "_")[:100], spellings, n=1)
    hint = (
        f'Did you mean "{spellings[near[0]]}"?'
        if near and not re.fullmatch(r"[A-Z]{2,5}|.*[+-]\d.*", name)
        else "Give one such as Europe/Berlin."
    )
    raise InputError(f"no time zone {quoted(name)}. {hint}")


class Cron:
    """A time that a change of clocks skips moves to the first valid one. One that comes twice
    fires the first time, unless the job runs every hour."""

    def __init__(self, expression: str, zone: str) -> None:
        self.zone = zone_named(zone)
        alias = expression.strip().lower()
        if alias.startswith("@") and alias not in ALIASES:
            raise InputError(f"no cron alias {quoted(alias)}.{choices(alias, ALIASES, 'Aliases')}")
        self._fields = ALIASES.get(alias) or re.sub("(?i)(?<!sun)-sun", "-7", expression)
        try:
            self._parsed = CronSim(self._fields, _SOME_DAY)
        except (CronSimError, ValueError) as error:
            raise InputError(
                f"the cron expression {quoted(expression)} {self._fault(error)}"
            ) from None

    def _fault(self, error: Exception) -> str:
        fields = self._fields.split()
        try:
            CronSim(" ".join([*fields[:-2], "*", *fields[-1:]]), _SOME_DAY)
        except (CronSimError, ValueError):
            pass
        else:
            if "day-of-month" in str(error):
                return "names a date that never comes"
        return f"cannot be read: {str(error).lower()}. {_FORM}"

    def in_words(self) -> str:
        return f"{self._parsed.explain()}, {self.zone.key} time"

    def local(self, at: int) -> datetime:
        return moment(at).astimezone(self.zone)

    def after(self, at: int) -> Iterator[int]:
        start = self.local(at)
        if any(field.startswith("*") for field in self._fields.split()[-5:-3]):
            ticks = map(milliseconds, CronSim(self._fields, start))
        else:  # The library's own rule for these passes over a skipped time that has seconds.
            ticks = map(self._first_moment, CronSim(self._fields, start.replace(tzinfo=None)))
        with suppress(OverflowError):  # The calendar ends with the year 9999.
            for tick in ticks:
                if tick > at:  # Begun within a repeated hour, it can be in the past.
                    yield (at := tick)

    def _first_moment(self, wall: datetime) -> int:
        """When clocks first show this time or, if they skip it, a later one."""
        while (
            self.local(at := milliseconds(wall.replace(tzinfo=self.zone, fold=0))).replace(
                tzinfo=None
            )
            != wall
        ):
            wall = wall.replace(second=0) + timedelta(minutes=1)
        return at

    def between(self, first: int, last: int) -> Iterator[int]:
        return takewhile(lambda tick: tick <= last, self.after(first - 1))

    def latest(self, first: int, last: int, most: int) -> list[int]:
        """The last `most` ticks of a span, without going through all of a long one."""
        found = list(islice(self.between(first, last), most + 1))
        if len(found) <= most:
            return found
        span = 1000 * most
        while True:
            start = max(first, last - span)
            found = list(deque(self.between(start, last), most))
            if len(found) == most or start == first:
                return found
            span *= 4

    def read_time(self, given: str | date, *, is_end: bool = False) -> int:
        """A time with no offset is local, and a date alone is its beginning or its end."""
        try:
            if isinstance(given, str):
                given = (date if len(given.strip()) <= 10 else datetime).fromisoformat(
                    given.strip()
                )
            if not 1970 <= given.year < 9000:
                raise ValueError
        except ValueError:
            examples = "2030-01-31, 2030-01-31T02:30 or 2030-01-31T02:30+01:00"
            raise InputError(f"{quoted(str(given))} is not a time such as {examples}") from None
        if isinstance(given, datetime):
            return milliseconds(given if given.tzinfo else given.replace(tzinfo=self.zone))
        midnight = datetime.combine(given + timedelta(days=is_end), time(), self.zone)
        return milliseconds(midnight) - is_end

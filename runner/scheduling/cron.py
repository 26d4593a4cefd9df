"""When a cron expression fires in a time zone. Times here are milliseconds since the epoch."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import islice, takewhile

from cronsim import CronSim

from runner.common.errors import InputError
from runner.common.wording import quoted
from runner.state.run_views import milliseconds, moment
from runner.workflow import cron_syntax


class Cron:
    """A cron expression in a time zone.

    If a daylight saving change skips a time, the tick moves to the first valid time after it. If a
    time occurs twice, only the first fires, unless the job runs every hour.
    """

    def __init__(self, expression: str, zone: str) -> None:
        self.zone = cron_syntax.zone_named(zone)
        self._fields = cron_syntax.cron_fields(expression)

    def in_words(self) -> str:
        return cron_syntax.in_words(self._fields, self.zone.key)

    def local(self, at: int) -> datetime:
        return moment(at).astimezone(self.zone)

    def after(self, at: int) -> Iterator[int]:
        start = self.local(at)
        if any(field.startswith("*") for field in self._fields.split()[-5:-3]):
            ticks = map(milliseconds, CronSim(self._fields, start))
        else:  # For fixed times, cronsim would drop a skipped time that has seconds.
            ticks = map(self._first_moment, CronSim(self._fields, start.replace(tzinfo=None)))
        with suppress(OverflowError):  # The calendar ends with the year 9999.
            for tick in ticks:
                if tick > at:  # Within a repeated hour, cronsim can give a past time.
                    yield (at := tick)

    def _first_moment(self, wall: datetime) -> int:
        """The first moment at which clocks show this time or, if they skip it, a later one."""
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
        """Parse a time, which is local unless it has an offset. A date means its start or end."""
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

"""Reading a cron expression and a time zone."""

import re
import zoneinfo
from datetime import datetime
from difflib import get_close_matches

from cronsim import CronSim, CronSimError

from runner.common.errors import InputError
from runner.common.wording import choices, quoted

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
        if name != "localtime":  # That zone would differ from one worker to the next.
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


def cron_fields(expression: str) -> str:
    """The expression as the library reads it, with an alias written out."""
    alias = expression.strip().lower()
    if alias.startswith("@") and alias not in ALIASES:
        raise InputError(f"no cron alias {quoted(alias)}.{choices(alias, ALIASES, 'Aliases')}")
    fields = ALIASES.get(alias) or re.sub("(?i)(?<!sun)-sun", "-7", expression)
    try:
        CronSim(fields, _SOME_DAY)
    except (CronSimError, ValueError) as error:
        raise InputError(
            f"the cron expression {quoted(expression)} {_fault(fields.split(), error)}"
        ) from None
    return fields


def _fault(fields: list[str], error: Exception) -> str:
    try:
        CronSim(" ".join([*fields[:-2], "*", *fields[-1:]]), _SOME_DAY)
    except (CronSimError, ValueError):
        pass
    else:
        if "day-of-month" in str(error):
            return "names a date that never comes"
    return f"cannot be read: {str(error).lower()}. {_FORM}"


def in_words(expression: str, zone: str) -> str:
    return f"{CronSim(cron_fields(expression), _SOME_DAY).explain()}, {zone} time"


def check_cron(expression: str) -> str:
    """Check a document's field, raising `ValueError` as pydantic expects."""
    try:
        cron_fields(expression)
    except InputError as error:
        raise ValueError(str(error)) from None
    return " ".join(expression.split())


def check_zone(name: str) -> str:
    try:
        return zone_named(name).key
    except InputError as error:
        raise ValueError(str(error)) from None

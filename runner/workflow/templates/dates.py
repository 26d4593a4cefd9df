"""Dates and times, which are ISO 8601 text in templates."""

import re
from datetime import date, datetime, timedelta

from runner.common.wording import describe
from runner.workflow.templates.data import DataError, TemplateError, text

# Every platform has these directives. Widths are left out, as they could make huge texts.
_DIRECTIVES = "aAbBdGHIjmMpSuVyYz%"


def add_days(value: str, days: int) -> str:
    """A time keeps its time of day and its offset."""
    if type(days) is not int:
        raise TemplateError(f'"add_days" takes a whole number, not {describe(days)}')
    return (_read(value) + timedelta(days=days)).isoformat()


def days_until(value: str, end: str) -> int:
    """Calendar days, negative if `end` is earlier. A time counts as the date that it shows."""
    return _read(end).toordinal() - _read(value).toordinal()


def strftime(value: str, format: str) -> str:
    for directive in re.findall("%(.?)", text(format), re.DOTALL):
        if not directive or directive not in _DIRECTIVES:
            known = " ".join(f"%{letter}" for letter in _DIRECTIVES)
            raise TemplateError(f'"strftime" has no %{directive}. It has: {known}')
    return _read(value).strftime(format)


def _read(value: str) -> date:
    kind = date if len(text(value)) <= len("2030-01-31") else datetime
    try:
        return kind.fromisoformat(value)
    except ValueError:
        raise DataError(f"expected a date such as 2030-01-31, not {describe(value)}") from None

import zoneinfo
from datetime import date, timedelta
from itertools import islice

import pytest

from runner import InputError
from runner.scheduling.cron import Cron


def times(expression, zone, after, count):
    cron = Cron(expression, zone)
    return [cron.local(at).isoformat() for at in islice(cron.after(cron.read_time(after)), count)]


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        (
            "30 2 * * *",
            "2027-03-27T12:00",
            ["2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"],
        ),
        (
            "15 30 2 * * *",
            "2027-03-27T12:00",
            ["2027-03-28T03:00:00+02:00", "2027-03-29T02:30:15+02:00"],
        ),
        (
            "30 2 * * *",
            "2027-10-30T12:00",
            ["2027-10-31T02:30:00+02:00", "2027-11-01T02:30:00+01:00"],
        ),
        ("30 2 * * *", "2027-10-31T02:10+01:00", ["2027-11-01T02:30:00+01:00"]),
        (
            "0 2,3 * * *",
            "2027-03-27T12:00",
            ["2027-03-28T03:00:00+02:00", "2027-03-29T02:00:00+02:00"],
        ),
        ("@hourly", "2027-10-31T01:30", ["2027-10-31T02:00:00+02:00", "2027-10-31T02:00:00+01:00"]),
        ("0 9 * jan MON-fri", "2027-01-01T10:00", ["2027-01-04T09:00:00+01:00"]),
        ("0 0 13 * 7", "2027-01-09", ["2027-01-10T00:00:00+01:00", "2027-01-13T00:00:00+01:00"]),
        (
            "0 0 * * sat-sun",
            "2027-01-01",
            ["2027-01-02T00:00:00+01:00", "2027-01-03T00:00:00+01:00"],
        ),
        ("0 0 29 2 *", "2027-01-01", ["2028-02-29T00:00:00+01:00"]),
    ],
)
def test_the_next_times_in_berlin(expression, after, expected):
    assert times(expression, "Europe/Berlin", after, len(expected)) == expected


@pytest.mark.slow
@pytest.mark.parametrize("expression", ["0 0 * * *", "30 2 * * *", "45 1 * * *"])
def test_a_daily_job_has_one_tick_each_day_in_every_zone_that_changes_its_clocks(expression):
    rules = {}
    for name in sorted(zoneinfo.available_timezones() - {"localtime"}):
        cron = Cron(expression, name)
        rules[tuple(cron.read_time(date(2027, month, 1)) for month in range(1, 13))] = cron
    year = [date(2027, 1, 1) + timedelta(days) for days in range(365)]
    for cron in rules.values():
        ticks = cron.between(cron.read_time(year[0]), cron.read_time(year[-1], is_end=True))
        assert [cron.local(at).date() for at in ticks] == year, cron.zone


@pytest.mark.parametrize(
    ("expression", "zone", "message"),
    [
        ("30 2 * *", "UTC", "wrong number of fields"),
        ("61 2 * * *", "UTC", "bad minute"),
        ("0 0 30 2 *", "UTC", "a date that never comes"),
        ("@dayly", "UTC", 'Did you mean "@daily"'),
        ("@daily", "Europe/Berlni", 'Did you mean "Europe/Berlin"'),
        ("@daily", "new york", 'Did you mean "America/New_York"'),
        ("@daily", "../../etc/passwd", "no time zone"),
        ("@daily", "CEST", "Give one such as"),
        ("@daily", "Europe", "no time zone"),
    ],
)
def test_a_bad_expression_or_zone_is_refused(expression, zone, message):
    with pytest.raises(InputError, match=message):
        Cron(expression, zone)

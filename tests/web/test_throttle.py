"""How fast tokens can be guessed."""

from contextlib import suppress

import pytest

from runner.common.errors import RateError
from runner.web.throttle import Throttle


def guesses_in_an_hour(address_of):
    now, allowed = 0, 0
    throttle = Throttle(lambda: now)
    for number in range(3600):
        now = number
        with suppress(RateError):
            throttle.count_wrong(address_of(number), str(number))
            allowed += 1
    return allowed


def test_guesses_are_bounded_for_one_address_and_for_all_together():
    assert guesses_in_an_hour(lambda _: "one") == 10 + 119
    assert guesses_in_an_hour(str) == 100 + 1199


def test_guesses_from_elsewhere_do_not_hold_up_an_address_that_has_had_a_right_token():
    throttle = Throttle(lambda: 0)
    throttle.count_right("scraper")
    for number in range(100):
        throttle.count_wrong(str(number), str(number))
    throttle.check("scraper", "right")
    with pytest.raises(RateError, match="try again in 3 seconds"):
        throttle.check("newcomer", "right")

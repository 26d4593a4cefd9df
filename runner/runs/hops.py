"""Passing the count of hops on to what a tool sends or starts, so that no loop escapes it."""

from contextlib import suppress

from runner.common.errors import NotFoundError
from runner.common.logs import current_attempt
from runner.runs.history import History
from runner.runs.stores import Stores


def hops_of_caller(stores: Stores) -> int:
    """How many triggers in a row have led to the run whose tool is calling, if one is."""
    if attempt := current_attempt.get():
        with suppress(NotFoundError):  # The tool may be a client of another installation.
            return History(stores).header(attempt[0]).hops
    return 0

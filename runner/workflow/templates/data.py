"""What a template can do with a value, and what that costs."""

import json
from typing import Any

from runner.common.errors import InputError
from runner.common.wording import choices, describe, quoted
from runner.workflow.values import INTEGER_BOUND, MOST_DIGITS

# A character costs 1. The budget covers several passes over the data, however large that is.
BUDGET = 48_000_000
DATA_SIZE = "\0"
"""The key in a scope for the bytes of stored data that it holds. No template can name it."""
BUDGET_FOR_A_BYTE = 12
ITEM_COST = 12
OPERATION_COST = 48
BUDGET_FOR_AN_ITEM = 40 * OPERATION_COST


class TemplateError(InputError):
    """A template is malformed, or cannot be evaluated with the given values."""


class MissingError(TemplateError):
    """A name, key or item is not there. `default` and `is defined` catch this."""


class DataError(TemplateError):
    """The values have the right types, so the template could work with other data."""


class NoItemError(MissingError, DataError):
    pass


class Budget:
    """The work that one rendering may still do. It bounds both time and memory."""

    def __init__(self, data_size: int = 0) -> None:
        self._left = max(BUDGET, BUDGET_FOR_A_BYTE * data_size)

    def spend(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise TemplateError("this is too much work for a template; do it in a tool")

    def grant(self, more: int) -> None:
        self._left += more

    def spend_on(self, *values: Any) -> None:
        """Pay for one pass over some values."""
        pending = list(values)
        while pending:
            value = pending.pop()
            if isinstance(value, str):
                self.spend(len(value))
            elif isinstance(value, list):
                self.spend(ITEM_COST * len(value))
                pending += value
            elif isinstance(value, dict):
                self.spend(ITEM_COST * len(value) + sum(map(len, value)))
                pending += value.values()
            elif isinstance(value, int) and value.bit_length() > 64:
                self.spend(value.bit_length())


def look_up(container: Any, key: Any, *, is_computed: bool = False) -> Any:
    """A key of an object or an item of a list; never an attribute."""
    if isinstance(container, dict) and isinstance(key, str):
        if key in container:
            return container[key]
        raise (_NoComputedKeyError if is_computed else _NoKeyError)(key, container)
    if isinstance(container, list | str) and type(key) is int:
        if -len(container) <= key < len(container):
            return container[key]
        raise NoItemError(f"no item {key} in {describe(container)} of length {len(container)}")
    wanted = f"key {quoted(key)}" if isinstance(key, str) else f"item {describe(key)}"
    raise MissingError(f"no {wanted} in {describe(container)}")


class _NoKeyError(MissingError):
    """Its message is built only when shown, because `default` may catch one for every row."""

    def __str__(self) -> str:
        key, container = self.args
        return f"no key {quoted(key)}.{choices(key, container, 'Keys')}"


class _NoComputedKeyError(_NoKeyError, DataError):
    pass


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def number(value: Any) -> Any:
    """Return the value if it is a number within the limits, and raise otherwise."""
    if not is_number(value):
        raise TemplateError(f"expected a number, not {describe(value)}")
    if not -INTEGER_BOUND < value < INTEGER_BOUND:
        raise too_large_number()
    return value


def too_large_number() -> TemplateError:
    return TemplateError(f"a number is too large (integers have {MOST_DIGITS:,} digits at most)")


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise TemplateError(f"expected text, not {describe(value)}")
    return value


def items(value: Any) -> list[Any]:
    """The items of a list, or the keys of an object."""
    if not isinstance(value, list | dict):
        raise TemplateError(f"expected a list, not {describe(value)}")
    return value if isinstance(value, list) else list(value)

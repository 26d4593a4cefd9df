"""Reading JSON from a server without rounding its numbers."""

import json
from decimal import Decimal
from typing import Any, NoReturn


def parse_exactly(data: str | bytes) -> Any:
    """A number that a float cannot hold comes as text. What is not JSON raises `ValueError`."""
    try:
        return json.loads(data, parse_float=_float_or_text, parse_constant=_refuse)
    except (RecursionError, ArithmeticError):
        raise ValueError("the JSON is nested too deeply, or an exponent is too large") from None


def _float_or_text(digits: str) -> float | str:
    number = float(digits)
    return number if Decimal(repr(number)) == Decimal(digits) else digits


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")

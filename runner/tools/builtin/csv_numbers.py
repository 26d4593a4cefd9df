"""Recognising numbers in CSV cells. This serves only to find rows of totals and units."""

import re
from decimal import Decimal

# Around the digits may stand a sign, brackets, and a currency or a unit.
_NUMBER = re.compile(
    r"[-+\u2212(\s]*+(?:[A-Z]{3}\s|[A-Z]{0,2}[$€£¥₹])?[-\u2212\s]*+"
    r"(\d[\d.,'\u2019\s]{0,40}+)(?:[eE][-+]?\d{1,3})?(?:[^\W\d_]{1,3}\.?|[$€£¥₹%])?[-)]?"
)
_MISSING = re.compile(
    r"[-\u2013\u2014.?*x]*|n\.?/?a\.?|nan|null|none|nil|tb[acd]|unknown|missing|#.*", re.IGNORECASE
)

DECIMAL_MARKS = ".,"


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether it is empty, or what people and programs write for no value."""
    return bool(_MISSING.fullmatch(cell))


def is_text(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


def value_of(cell: str, decimal_mark: str) -> Decimal:
    """A cell that is not a number counts as zero, as it does in a spreadsheet's sum."""
    if not (found := _NUMBER.fullmatch(cell)) or found[1].count(decimal_mark) > 1:
        return Decimal(0)
    whole, _, fraction = (re.sub(r"\D", "", part) for part in found[1].partition(decimal_mark))
    value = Decimal(f"{whole}.{fraction}")
    return -value if re.search(r"[-\u2212(]", cell) else value

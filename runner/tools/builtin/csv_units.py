"""Telling a row of units, or a second row of names, from a table's first row of data."""

import re
from collections.abc import Sequence

from runner.tools.builtin.csv_numbers import is_missing, is_number

_UNITS = (
    r"[$€£¥₹%‰°]|[kKMT]?(?:EUR|USD|GBP|CHF|JPY|CNY|CAD|AUD|INR|PLN|SEK|NOK|DKK|CZK|BRL|MXN|€|\$)"
    r"|[kmµ]g|Kg|KG|lbs?|oz|[kcmµn]m|ft|mi|[mc][lL]|gal|[mµn]s|sec|min|hrs?|hours|days|years"
    r"|°\s?[CF]|℃|deg\s?[CF]?|[kMG]?Wh|[kMG]W|[mk]V|mA|[kMG]?Hz|[hkM]?Pa|m?bar|psi|rpm|ppm|mph"
    r"|[kKMGT]i?B|bytes|k?cal|kJ|dB|pcs\.?|Stk\.?|m?mol|c?m[23²³]"
)
_UNIT = re.compile(rf"(?:in )?(?:{_UNITS})(?:\s?/\s?\w{{1,6}})?|[a-z]/\w{{1,3}}|\[.+\]|\(\D+\)")
# These units could also be sizes, grades or initials, so they need more evidence.
_LETTER = re.compile(r"[gtmlshdLKVAWNJCF]|in")
_OVER_TEXT = re.compile(r"units?:?|text|string|[ymdhs]{2,4}(?:\W[ymdhs]{2,4})+", re.IGNORECASE)
_SAMPLE_ROWS = 200


def begins_with_units(rows: Sequence[Sequence[str]]) -> bool:
    """The rows are of one width, and their cells are stripped."""
    if len(rows) < 2 or any(map(is_number, rows[0])):
        return False
    first, below = rows[0], rows[1:_SAMPLE_ROWS]
    over_numbers, over_text, has_gap = [], [], False
    for cell, *column in zip(first, *below, strict=True):
        values = [one for one in column if not is_missing(one)]
        # A few cells such as "about 5" do not stop it being a column of numbers.
        is_numeric = bool(values) and sum(map(is_number, values)) >= 0.8 * len(values)
        if is_missing(cell):
            has_gap |= all(column)
        elif is_numeric:
            over_numbers.append(cell)
        else:
            over_text.append(cell)
    if any(map(_UNIT.fullmatch, over_numbers)):
        return True
    if not over_numbers:
        return False
    has_no_data = all(_OVER_TEXT.fullmatch(cell) or _UNIT.fullmatch(cell) for cell in over_text)
    if has_no_data and (all(map(_LETTER.fullmatch, over_numbers)) or (has_gap and not first[0])):
        return True
    return len(below) > 2 and len(set(over_numbers)) == len(over_numbers) > 1

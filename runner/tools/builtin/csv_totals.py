"""Finding the rows that sum up a table, or are notes below it.

A word alone is weak evidence: Total is a company too, and "Total Recall" a film. So a row must also
stand last, leave cells empty that the data fills, or add up.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from runner.tools.builtin.csv_numbers import DECIMAL_MARKS, is_number, is_text, value_of

_WORDS = (
    "(?:grand |sub[- ]?|sous-)?totals?|sum|average|totale?|totaux|totales|totais|totaal|totalt"
    "|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|(?:gesamt)?ergebnis|summa|suma|soma|somme|i alt"
    "|razem|ogółem|celkem|összesen|yhteensä|toplam|σύνολο|итого?|всего|разом"
    "|[合总總小][计計]|総計|[합총소]계"
)
_LABEL = re.compile(rf"\W*+(?:{_WORDS})\W*+", re.IGNORECASE)
_LONGER_LABEL = re.compile(rf"\W*+(?:{_WORDS})\b.{{1,40}}|.{{1,60}}\s(?:{_WORDS}):?", re.IGNORECASE)
_UNAMBIGUOUS_LABEL = re.compile(r"(?:grand |sub[- ]?)total", re.IGNORECASE)


class _Label(NamedTuple):
    column: int
    text: str
    is_only_the_word: bool


def totals_among(rows: Sequence[Sequence[str]]) -> set[int]:
    """The indexes of the totals. The rows are of one width, and their cells are stripped."""
    table = _Table(rows)
    if not table.data:
        return set()
    found = {index for index in table.labels if table.is_labelled_total(index)}
    if found:  # Once one total is certain, weaker evidence is enough for the others.
        known = {table.labels[index] for index in found}
        found |= {
            index
            for index, label in table.labels.items()
            if label in known or (table.stands_out(index) and table.columns_adding_up(index, 1))
        }
    elif table.ends_in_unlabelled_total():
        found = {len(rows) - 1}
    return found


def notes_below(rows: Sequence[Sequence[str]], set_off: set[int]) -> set[int]:
    """The indexes of last rows such as "Source: …". Those in `set_off` follow an empty row."""
    end = len(rows)
    while end and is_text(rows[end - 1][0]) and not any(rows[end - 1][1:]):
        end -= 1
    above = rows[:end]
    if not above or end == len(rows) or not all(any(row[1:]) for row in above):
        return set()
    cell = rows[end][0]
    is_among_numbers = end > 2 and all(row[0][:1].isdigit() for row in above[:-1])
    reads_like_note = cell.startswith(("#", "(", "*", "©")) or ": " in cell
    is_note = end in set_off or reads_like_note or (is_among_numbers and not cell[0].isdigit())
    return set(range(end, len(rows))) if is_note else set()


def _label_of(row: Sequence[str]) -> _Label | None:
    label = None
    for column, cell in enumerate(row):
        if _LABEL.fullmatch(cell):
            label = _Label(column, cell.casefold(), True)
            break
    else:
        column = next((column for column, cell in enumerate(row) if is_text(cell)), -1)
        if column >= 0 and _LONGER_LABEL.fullmatch(row[column]):
            label = _Label(column, row[column].casefold(), False)
    return label if label and any(map(is_number, row)) else None


class _Table:
    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self._rows = rows
        self.labels = {index: label for index, row in enumerate(rows) if (label := _label_of(row))}
        self.data = [index for index in range(len(rows)) if index not in self.labels]
        self._breaks = [-1, *self.labels, len(rows)]
        self._sums: dict[tuple[int, str], list[Decimal]] = {}

    def is_labelled_total(self, index: int) -> bool:
        label, is_last = self.labels[index], index > self.data[-1]
        if _UNAMBIGUOUS_LABEL.match(label.text):
            return True
        if not label.is_only_the_word:
            if is_last and self._has_gap(index) and self._is_bare(index):
                return True
            return self.stands_out(index) and self.columns_adding_up(index, 2) > 0
        if is_last and self.stands_out(index):
            return True
        if self._has_gap(index) and self._is_bare(index):
            return True
        return self.columns_adding_up(index, 2) > 0

    def ends_in_unlabelled_total(self) -> bool:
        """Finds a last row of totals with no label, or with one in an unlisted language."""
        last = len(self._rows) - 1
        if last < 2 or last in self.labels or not self._is_bare(last):
            return False
        row, above = self._rows[last], _Table(self._rows[:last])
        has_gap = above._leaves_empty(row)
        if has_gap and not any(map(is_text, row)) and not row[0]:
            return above._columns_summed_by(row, [(0, last)], 2) > 0
        # Ordinary numbers add up by chance, so this takes more rows and more evidence.
        return above._columns_summed_by(row, [(0, last)], 3) + has_gap >= 2

    def stands_out(self, index: int) -> bool:
        return self._is_bare(index) or self._has_gap(index)

    def columns_adding_up(self, index: int, fewest_rows: int) -> int:
        """How many of the row's cells are the sum of the group above or below, or of all rows."""
        place = bisect_left(self._breaks, index)
        before, after = self._breaks[place - 1], self._breaks[place + 1]
        spans = [(before + 1, index), (index + 1, after), (0, len(self._rows))]
        return self._columns_summed_by(self._rows[index], spans, fewest_rows)

    def _is_bare(self, index: int) -> bool:
        return sum(map(is_text, self._rows[index])) <= 1

    def _has_gap(self, index: int) -> bool:
        return self._leaves_empty(self._rows[index])

    def _leaves_empty(self, row: Sequence[str]) -> bool:
        return any(not row[column] for column in self._always_filled)

    @cached_property
    def _always_filled(self) -> list[int]:
        columns = range(len(self._rows[0]))
        return [one for one in columns if all(self._rows[index][one] for index in self.data)]

    def _columns_summed_by(
        self, row: Sequence[str], spans: list[tuple[int, int]], fewest_rows: int
    ) -> int:
        return sum(
            any(
                self._is_sum(value_of(cell, mark), self._running_sum(column, mark), *span)
                and self._has_parts(column, mark, *span, fewest_rows)
                for mark in DECIMAL_MARKS
                for span in spans
            )
            for column, cell in enumerate(row)
            if is_number(cell)
        )

    @staticmethod
    def _is_sum(value: Decimal, sums: list[Decimal], start: int, end: int) -> bool:
        # The parts may be shown rounded, and their sum then differs in its last place.
        places = -int(value.as_tuple().exponent)
        slack = Decimal(1).scaleb(-places) if places > 1 else 0
        return bool(value) and abs(sums[end] - sums[start] - value) <= slack

    def _has_parts(self, column: int, mark: str, start: int, end: int, fewest: int) -> bool:
        sums, parts = self._running_sum(column, mark), 0
        for index in range(start, end):
            if (parts := parts + (sums[index + 1] != sums[index])) >= fewest:
                return True
        return False

    def _running_sum(self, column: int, mark: str) -> list[Decimal]:
        if (column, mark) not in self._sums:
            values = (
                Decimal(0) if index in self.labels else value_of(row[column], mark)
                for index, row in enumerate(self._rows)
            )
            self._sums[column, mark] = list(accumulate(values, initial=Decimal(0)))
        return self._sums[column, mark]

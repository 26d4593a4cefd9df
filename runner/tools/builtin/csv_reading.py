"""`read_csv`: a table as a spreadsheet saves it. What is ambiguous is refused, with its line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from pydantic import NonNegativeInt

from runner.common.errors import PermanentError, ToolError
from runner.common.file_values import File
from runner.common.settings import Settings
from runner.common.wording import quoted, shorten
from runner.tools.builtin.csv_totals import notes_below, totals_among
from runner.tools.builtin.csv_units import begins_with_units
from runner.tools.builtin.csv_writing import Delimiter, unescaped
from runner.tools.builtin.workspace import Workspace, label_of
from runner.tools.context import ToolContext

# A comma comes last, because files with other delimiters often have commas in their numbers.
_DELIMITERS = "\t;|,"
_STATED_DELIMITER = re.compile(r'"?sep=([^"\r\n])"?\W*', re.IGNORECASE)
_SAMPLE_ROWS = 200
_LARGEST_CELL = 2**30
_REMEDY = 'If the table is misread, give "delimiter", or "skip_lines" for lines above the header.'

Choice = Literal["drop", "keep"]


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class _Unreadable(Exception):
    """Its arguments are the line number and what is wrong there."""


def read_csv(
    settings: Settings,
    path: str | File,
    delimiter: Delimiter | None = None,
    encoding: str | None = None,
    skip_lines: NonNegativeInt = 0,
    totals: Choice | None = None,
    units: Choice | None = None,
    *,
    ctx: ToolContext,
) -> list[dict[str, str]]:
    """Read a CSV file, and return its rows.

    Args:
        path: The file, within the workspace, or one that a step has given.
        delimiter: The character between cells. By default it is worked out.
        encoding: Needed only if it is not UTF-8 and has no byte order mark, as in "cp1252".
        skip_lines: How many lines come before the header.
        totals: What to do with rows of totals, and notes below the table. By default they fail.
        units: What to do with a row of units below the header. By default it fails.

    Returns:
        An object for each row, from the columns' names to the cells' text.
    """
    workspace = Workspace(settings)
    data, path = workspace.read(path), label_of(path)
    if not data:
        raise ToolError(f"{path} is empty, with not even a header: did its export fail?")
    text = workspace.decode(data, path, encoding)
    lines = io.StringIO(text.removesuffix("\x1a"), newline="").readlines()
    if lines and (stated := _STATED_DELIMITER.fullmatch(lines[0])):
        delimiter, skip_lines = delimiter or stated[1], max(skip_lines, 1)
    if len(fences := [n for n, line in enumerate(lines) if line.startswith("```")]) == 2:
        first_fence, last_fence = fences  # The table may have been copied from a chat or a README.
        if not "".join(lines[:first_fence] + lines[last_fence + 1 :]).strip():
            lines, skip_lines = lines[:last_fence], max(skip_lines, first_fence + 1)
    lines = lines[skip_lines:]
    try:
        rows = list(_rows(lines, delimiter or _delimiter_of(lines), skip_lines))
        start = _header_index(rows)
        if any(row.filled for row in rows[:start]):
            ctx.log(f"{path}: took line {rows[start].line} for the header, below a title")
        records = _records([row for row in rows[start:] if row.filled])
    except _Unreadable as error:
        line, cause = error.args
        raise PermanentError(f"{path}:{line}: {cause}. {_REMEDY}") from None
    dropped = _not_data(rows[start:], path, {"totals": totals, "units": units}, ctx)
    return [record for line, record in records.items() if line not in dropped]


def _not_data(
    rows: list[_Row], path: str, choices: dict[str, Choice | None], ctx: ToolContext
) -> set[int]:
    """The lines to leave out. A doubtful row fails unless `totals` or `units` is given."""
    dropped = set()
    for row, argument, what in _doubtful(rows):
        if choices[argument] is None:
            shown = quoted(", ".join(cell.strip() for cell in row.cells if cell.strip()))
            raise PermanentError(
                f"{path}:{row.line}: {shown} looks like {what}. "
                f'Give {argument}="drop" to leave such rows out, or {argument}="keep" to read them.'
            )
        if choices[argument] == "drop":
            dropped.add(row.line)
    if dropped:
        lines = ", ".join(map(str, sorted(dropped)))
        ctx.log(f"{path}: left out the totals, units or notes in line {shorten(lines)}")
    return dropped


def _doubtful(rows: list[_Row]) -> Iterator[tuple[_Row, str, str]]:
    """Each row that may not be data, the argument that decides, and what the row looks like."""
    body = [row for row in rows if row.filled][1:]
    width = max((len(row.cells) for row in body), default=0)
    cells = [[cell.strip() for cell in row.cells] + [""] * (width - len(row.cells)) for row in body]
    if begins_with_units(cells):
        yield body.pop(0), "units", "a row of units, or a second row of names"
        del cells[0]
    after_empty = {row.line for above, row in pairwise(rows) if not above.filled}
    notes = notes_below(cells, {n for n, row in enumerate(body) if row.line in after_empty})
    for index in sorted(totals_among(cells[: len(cells) - len(notes)])):
        yield body[index], "totals", "a row of totals"
    for index in sorted(notes):
        yield body[index], "totals", "a note below the table"


def _rows(lines: list[str], delimiter: str, skipped: int = 0) -> Iterator[_Row]:
    # Spaces belong to a cell, unless the header too has one after each delimiter.
    header = next((line for line in lines if delimiter in line), "")
    is_spaced = 0 < header.count(delimiter) == header.count(f"{delimiter} ")
    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_CELL))
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    line = skipped + 1
    try:
        for cells in reader:
            yield _Row(line, cells)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise _Unreadable(line, f"this row is not valid CSV: {error}") from None


def _delimiter_of(lines: list[str]) -> str:
    """The one that cuts most rows into the same number of cells. `csv.Sniffer` fails on titles."""

    def fit(delimiter: str) -> int:
        widths: list[int] = []
        with suppress(_Unreadable):
            for row in islice(_rows(lines, delimiter), _SAMPLE_ROWS):
                widths += [len(row.cells)] if row.filled else []
        count = max(Counter(width for width in widths if width > 1).values(), default=0)
        return count if count and (widths[0] > 1 or count * 2 >= len(widths)) else 0

    best = max(_DELIMITERS, key=fit)
    return best if fit(best) else ","


def _header_index(rows: list[_Row]) -> int:
    """A title has only its first cell, and is padded like the rest or has a blank row below."""
    first = next((index for index, row in enumerate(rows) if row.filled > 1), 0)
    above = rows[:first]
    titles = [row for row in above if row.filled]
    if not all(row.cells[0].strip() for row in titles):
        return 0
    is_set_off = all(len(row.cells) > 1 or row.cells[0].startswith("#") for row in titles)
    return first if is_set_off or not above[-1].filled else 0


def _records(rows: list[_Row]) -> dict[int, dict[str, str]]:
    """The rows below the header, by line number."""
    if not rows:
        return {}
    header, *body = rows
    names = [unescaped(cell.strip()) for cell in header.cells]
    if not names[0] and any(row.cells[0].strip() for row in body):
        names[0] = "index"  # Data frames and pivot tables leave this column unnamed.
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise _Unreadable(header.line, f"{count} columns are named {quoted(name)}")
    records = {}
    for row in body:
        record = dict.fromkeys(filter(None, names), "")
        for index, cell in enumerate(row.cells):
            if index < len(names) and names[index]:
                record[names[index]] = unescaped(cell)
            elif cell.strip():
                place = f"column {index + 1}, which has no name in line {header.line}"
                raise _Unreadable(row.line, f"{quoted(cell)} is in {place}")
        records[row.line] = record
    return records

"""`write_csv`, and keeping a spreadsheet from running text as a formula."""

import csv
import io
import json
import re
from typing import Annotated, Any

from pydantic import Field

from runner.common.errors import PermanentError
from runner.common.settings import Settings
from runner.common.wording import choices, quoted
from runner.tools.builtin.workspace import Workspace
from runner.tools.context import ToolContext

Delimiter = Annotated[str, Field(pattern=r'^[^"\r\n]$')]

# Text that already has apostrophes before such a start gets one more, so that reading undoes it.
_FORMULA = re.compile(r"'*+(?:[\t\r]|\s*+[=+@\uff1d\uff0b\uff0d\uff20]|\s*+-(?!\d+(?:[.,]\d+)?\Z))")


def write_csv(
    settings: Settings,
    path: str,
    rows: list[dict[str, Any]],
    columns: list[str] | None = None,
    delimiter: Delimiter = ",",
    *,
    ctx: ToolContext,
) -> str:
    """Write rows to a CSV file for a spreadsheet, and return its path.

    Args:
        path: The file, within the workspace. Its folders are made.
        rows: An object for each row, whose keys are the columns.
        columns: The columns to write, in order. By default, all.
        delimiter: The character between cells.
    """
    known = dict.fromkeys(key for row in rows for key in row)
    for name in columns or ():
        if rows and name not in known:
            raise PermanentError(f"no row has {quoted(name)}.{choices(name, known, 'Columns')}")
    names = columns or list(known)
    text = io.StringIO()
    # Text is always quoted: a spreadsheet that expects another delimiter would cut it in two.
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    if names:
        writer.writerow(map(_cell, names))
        writer.writerows([_cell(row.get(name)) for name in names] for row in rows)
    # Without the byte order mark, Excel takes UTF-8 for the local code page.
    return Workspace(settings).write(path, text.getvalue().encode("utf-8-sig"), ctx)


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: Any) -> object:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

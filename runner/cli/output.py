"""Printing. Control characters are escaped, so that a tool's output cannot control the terminal."""

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, TextIO

from runner.common.json_output import as_json

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str, most: int = 200) -> str:
    line = " ".join(plain(text[: most * 2]).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def say(text: str = "", file: TextIO | None = None) -> None:
    print(plain(text), file=file)


def note(text: str) -> None:
    say(text, sys.stderr)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def inquire(question: str) -> str:
    """Ask a question, and return the answer. It is empty if the input ends."""
    print(f"{plain(question)}\n> ", end="", file=sys.stderr, flush=True)
    with suppress(EOFError):
        return input().strip()
    return ""


def confirm(question: str, at_end: bool | None = False) -> bool | None:
    """Ask for a yes or no. Return `None` if there is no terminal, and `at_end` if input ends."""
    if not has_terminal():
        return None
    with suppress(EOFError):
        while True:
            print(f"{plain(question)} [y/n] ", end="", file=sys.stderr, flush=True)
            if (answer := input().strip().lower()) in ("y", "yes", "n", "no"):
                return answer.startswith("y")
    return at_end


def say_json(data: Any) -> None:
    print(as_json(data))


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    from rich.cells import cell_len

    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    ]


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str) -> None:
    if rows:
        say("\n".join(table([header, *rows])))
    else:
        note(if_empty)


def when(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S")

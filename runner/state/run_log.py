"""Reading the log of a run from its fields. `lua/shared/logs.lua` writes it."""

import json
from collections.abc import Iterator, Mapping

CHUNK_FIELDS = tuple(f"log:{number}" for number in range(2000))


def lines_so_far(fields: Mapping[str, str]) -> int:
    """How many lines were logged, with those that are not kept."""
    return int(json.loads(fields["log"])["lines"]) if "log" in fields else 0


def texts_by_attempt(fields: Mapping[str, str]) -> dict[str, list[str]]:
    """The texts of the lines, by the token of their attempt."""
    found: dict[str, list[str]] = {}
    for _, _, text in sorted(rows_in(fields)):
        batch = json.loads(text)
        found.setdefault(batch["token"], []).extend(words for _, _, words in batch["lines"])
    return found


def rows_in(fields: Mapping[str, str]) -> Iterator[tuple[int, int, str]]:
    """For each batch of lines: the number of its last, when it was stored, and its JSON."""
    for name in CHUNK_FIELDS if "log" in fields else ():
        for row in fields.get(name, "").split("\n")[:-1]:
            last, time, text = row.split(" ", 2)
            yield int(last), int(time), text

"""How values, places and lists of names are written in messages."""

import json
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any, TypeAlias

from runner.common.errors import suggest

Place: TypeAlias = tuple[str | int, ...]
"""Keys and indexes that lead into a value."""

TYPE_WORDS = {
    "string": "text",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}

_MOST_COMPARED = 500


def shorten(text: str, width: int = 60) -> str:
    """Cut text to a width, and make it safe for a terminal."""
    text = text if len(text) <= width else text[: width - 1] + "…"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(name: str) -> str:
    return f'"{shorten(name, 120)}"'


def describe(value: Any) -> str:
    """Name a JSON value briefly: `the text "abc"`, `5`, `a list`."""
    if isinstance(value, str):
        return f'the text "{shorten(value)}"'
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return "a list"
    return shorten(json.dumps(value))


def spell_place(place: Iterable[str | int]) -> str:
    """Write a place as a template would: `rows[0].name`."""
    text = ""
    for part in place:
        if isinstance(part, int):
            text += f"[{part}]"
        else:
            text += f".{shorten(part)}" if part.isidentifier() else f"[{quoted(part)}]"
    return text.removeprefix(".")


def listing(names: Collection[str], most: int = 20) -> str:
    """Join names with commas, counting those that there is no room for."""
    text = ", ".join(shorten(name) for name in islice(names, most)) or "none"
    return f"{text} and {len(names) - most:,} more" if len(names) > most else text


def alternatives(names: Sequence[str]) -> str:
    """As in `ana, bo or cy`."""
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def nearest(name: str, known: Collection[str]) -> str:
    """Like `suggest`, but it ignores letter case, and stays fast among thousands of names."""
    candidates = list(islice(known, _MOST_COMPARED))
    same_letters = [other for other in candidates if other.lower() == name.lower()]
    return (
        f' Did you mean "{same_letters[0]}"?' if same_letters else suggest(name[:200], candidates)
    )


def choices(name: str, known: Collection[str], label: str) -> str:
    """The end of a message about an unknown name: the closest known name, then all of them."""
    return f"{nearest(name, known)} {label}: {listing(known)}."


def format_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes}m{seconds:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"

"""Keeping large values out of scripts, since Lua takes 15 ms for each megabyte that it touches.

Such a value is stored in pieces under a key of its own, and its field holds a reference. Only Redis
has references: they are replaced by their values on the way out, so SQL never sees one.
`lua/shared/large_values.lua` counts the fields that use each value.
"""

import secrets

from runner.common.errors import UnreachableError
from runner.state.server import Server

LARGE = 128 * 1024
_PIECE = 512 * 1024
_MARK = "\x01"
"""A reference is this, and then `<id>:<pieces>:<length>`. No other field begins with it."""


def by_reference(server: Server, text: str) -> str:
    """The text itself if it is small. A value that no script takes up soon expires."""
    if len(text) <= LARGE:
        return text
    starts = range(0, len(text), _PIECE)
    name = f"{secrets.token_hex(10)}:{len(starts)}:{len(text)}"
    for number, start in enumerate(starts):
        server.call("put_piece", [text[start : start + _PIECE]], value=name, piece=number)
    return _MARK + name


def field_by_reference(server: Server, name: str, text: str) -> str:
    """The same for any field of a run, except those that scripts decode."""
    return text if name == "run" or name.startswith("todo:") else by_reference(server, text)


def is_reference(text: str) -> bool:
    return text.startswith(_MARK)


def value_of(server: Server, text: str) -> str:
    """The value that a field's text stands for."""
    if not text.startswith(_MARK):
        return text
    key, count = server.key("value", text[1:]), int(text.split(":")[1])
    pieces = [server.send("HGET", key, str(number)) for number in range(count)]
    if None in pieces:
        raise UnreachableError(
            f"a large value has left Redis at {server.address} while it was read"
        )
    return "".join(pieces)

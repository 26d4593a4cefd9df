"""Cutting known webhook addresses down to their hosts, in any text or value that holds them.

Only a whole address is cut. Were a part enough, a viewer could guess it letter by letter, from the
way in which a page repeats a search.
"""

import copy
import re
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache, lru_cache
from html.entities import codepoint2name
from typing import Any

from pydantic import BaseModel

_SCHEME = re.compile(r"https?[:\\%&]", re.IGNORECASE)
_WITH_PATH = re.compile(r"(https?://)(?:[^/]*@)?([\w.:\[\]-]+)[/?#]+[^/]", re.ASCII | re.IGNORECASE)


def may_hold_address(text: str) -> bool:
    return bool(_SCHEME.search(text))


class AddressMasks:
    """Use one for one value. It reads the addresses only if it must, and after the value was read,
    so that one that was stored a moment ago is among them.
    """

    def __init__(self, read_addresses: Callable[[], frozenset[str]]) -> None:
        self._addresses = cache(lambda: _with_words(read_addresses()))

    def shortened_in(self, text: str) -> str | None:
        addresses = self._addresses() if "/…" in text else []
        return next((short for one, _ in addresses if (short := _shortened(one)) in text), None)

    def in_text(self, text: str) -> str:
        for address, word in self._addresses() if may_hold_address(text) else ():
            if word in text:
                text = _spellings(address).sub(_shortened(address), text)
        return text

    def in_value(self, value: Any) -> Any:
        """A copy with the addresses cut, or the value itself if it has none."""
        if isinstance(value, str):
            return value if (text := self.in_text(value)) == value else text
        if isinstance(value, list | tuple):
            items = [*map(self.in_value, value)]
            if all(new is old for new, old in zip(items, value, strict=True)):
                return value
            return getattr(value, "_make", type(value))(items)
        if isinstance(value, dict):
            values = [*value.values()]
            items = self.in_value(values)
            return value if items is values else dict(zip(value, items, strict=True))
        if _is_record(value) and (fields := self.in_value(vars(value))) is not vars(value):
            vars(value := copy.copy(value)).update(fields)
        return value


def _is_record(value: object) -> bool:
    return (isinstance(value, BaseModel) or is_dataclass(value)) and hasattr(value, "__dict__")


@lru_cache(maxsize=1)
def _with_words(addresses: frozenset[str]) -> list[tuple[str, str]]:
    """Each with a word that all its spellings have. One may begin another, so long ones lead."""
    in_order = sorted(addresses, key=len, reverse=True)
    return [(one, max(re.findall("[A-Za-z0-9]+", one), key=len)) for one in in_order]


def _shortened(address: str) -> str:
    """It is put into HTML and JSON as it is. In an address with no path, the host is the secret."""
    parts = _WITH_PATH.match(address)
    return f"{parts[1]}{parts[2]}/…" if parts else f"{address.partition('://')[0]}://…"


@lru_cache(maxsize=4096)
def _spellings(address: str) -> re.Pattern[str]:
    """As it stands, or as JSON, HTML, Markdown or a query would escape it."""
    return re.compile("".join(map(_escapes, address.rstrip("/"))) + "(?![A-Za-z0-9])")


def _escapes(char: str) -> str:
    if char.isascii() and char.isalnum():
        return char
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    entities = f"#{ord(char)}|#x{ord(char):x}|{codepoint2name.get(ord(char), 'apos')}"
    forms = [
        f"&(?:amp;)?(?:{entities});",
        r"\\+".join(f"u{unit}" for unit in units),
        "".join(f"%{byte:02x}" for byte in char.encode(errors="surrogatepass")),
        re.escape(char),
    ]
    return rf"\\*(?i:{'|'.join(forms)})"

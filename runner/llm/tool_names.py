"""Translating tool names into the form that model servers allow, and back."""

import hashlib
import re
from collections.abc import Iterable

_LONGEST = 64
_FORBIDDEN = re.compile(r"[^A-Za-z0-9_-]")


class ToolNames:
    """Maps the names of the tools on offer to `[A-Za-z0-9_-]{1,64}`, and back."""

    def __init__(self, names: Iterable[str]) -> None:
        self._real: dict[str, str] = {}
        # Names that are already allowed go first, so that they never get a suffix.
        for name in sorted(names, key=lambda name: (_plain(name) != name, name)):
            self._real[self.for_server(name)] = name

    def for_server(self, name: str) -> str:
        plain = _plain(name)
        if name.isascii() and 0 < len(name) <= _LONGEST and self._real.get(plain, name) == name:
            return plain
        digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
        return f"{plain[: _LONGEST - 9]}_{digest}"

    def from_server(self, name: str) -> str:
        return self._real.get(name, name)


def _plain(name: str) -> str:
    return _FORBIDDEN.sub("_", name)

"""The Lua scripts in `lua/`, each with the shared functions put in front of it."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_SHARED = (
    *("base", "counting", "wake", "plan", "news", "run", "telling", "permits", "todo"),
    *("items", "approval", "tidying", "life", "lease"),
)


class Script(NamedTuple):
    source: str
    sha: str


@cache
def script(name: str) -> Script:
    folder = files("runner.state") / "lua"
    parts = [*(folder / "shared" / f"{part}.lua" for part in _SHARED), folder / f"{name}.lua"]
    source = "\n".join(part.read_text(encoding="utf-8") for part in parts)
    return Script(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())

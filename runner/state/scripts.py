"""The Lua scripts in `lua/`, each joined with the shared functions that it uses."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from runner.state.lua_linker import Library, link, read_library

_SHARED = (
    *("base", "counters", "tokens", "wake_ups", "plan", "large_values", "run", "follow_ups"),
    *("reply", "run_monitor", "item_events", "queues", "permits", "todo", "holds", "effects"),
    *("children", "waits", "results", "cancelled_calls", "items", "approval", "handlers"),
    *("clean_ups", "undos", "run_lifecycle", "lease", "resuming", "logs"),
)


class Script(NamedTuple):
    source: str
    sha: str


@cache
def script(name: str) -> Script:
    source = link(_read(name), _shared())
    return Script(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())


@cache
def _shared() -> Library:
    return read_library("\n".join(_read(f"shared/{name}") for name in _SHARED))


def _read(name: str) -> str:
    return (files("runner.state") / "lua" / f"{name}.lua").read_text(encoding="utf-8")

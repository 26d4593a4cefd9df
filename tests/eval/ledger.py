"""The record of what the tools changed, so that scoring need not take the engine's word."""

import functools
import inspect
import json
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from runner import PermanentError, tool

_FILE = Path("effects.jsonl")
_collected = ContextVar("collected", default=None)


def effect(function):
    """A tool with a side effect: each call that succeeds is recorded, with its arguments."""

    @functools.wraps(function)
    def recorded(*args, **kwargs):
        result = function(*args, **kwargs)
        entry = [function.__name__, inspect.signature(function).bind(*args, **kwargs).arguments]
        if (collected := _collected.get()) is not None:
            collected.append(entry)
        else:
            with _FILE.open("a") as file:
                file.write(json.dumps(entry) + "\n")
        return result

    return tool(recorded, side_effects=True)


@contextmanager
def collecting():
    """Gather the effects of this thread's calls in a list, instead of the file."""
    token = _collected.set(effects := [])
    try:
        yield effects
    finally:
        _collected.reset(token)


def drain():
    """The effects that workers in the current folder have recorded since the last call."""
    lines = _FILE.read_text().splitlines() if _FILE.exists() else []
    _FILE.unlink(missing_ok=True)
    return [json.loads(line) for line in lines]


def look_up(table, key):
    """A row of a tool's data. A wrong key fails the step at once, with no retries to wait for."""
    if key not in table:
        raise PermanentError(f"{key!r} is not known")
    return table[key]

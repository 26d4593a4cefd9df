"""The record of what the tools changed, so that scoring need not take the engine's word."""

import functools
import inspect
import json
from collections import Counter
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from pathlib import Path

from runner import PermanentError, tool

_FILE = Path("effects.jsonl")
_POLLS = Path("polls.txt")
_collected = ContextVar("collected", default=None)
_polled = ContextVar("polled", default=None)


def reader(function):
    """A tool that changes nothing, so a workflow may call it as often as it likes."""
    return tool(function, side_effects=False)


def effect(function):
    """A tool with a side effect: each call that succeeds is recorded, with its arguments."""

    @functools.wraps(function)
    def recorded(*args, **kwargs):
        result = function(*args, **kwargs)
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        entry = [function.__name__, {name: _plain(value) for name, value in given.items()}]
        if (collected := _collected.get()) is not None:
            collected.append(entry)
        else:
            with _FILE.open("a") as file:
                file.write(json.dumps(entry) + "\n")
        return result

    return tool(recorded, side_effects=True)


def poll(job):
    """How often this run has asked about a job, this time included, so that jobs can take time."""
    if (polled := _polled.get()) is not None:
        polled[job] += 1
        return polled[job]
    with _POLLS.open("a") as file:
        file.write(job + "\n")
    return _POLLS.read_text().splitlines().count(job)


@contextmanager
def collecting():
    """Gather the effects of this thread's calls in a list, instead of the file."""
    collected, polled = _collected.set(effects := []), _polled.set(Counter())
    try:
        yield effects
    finally:
        _collected.reset(collected)
        _polled.reset(polled)


def drain():
    """The effects that workers in the current folder have recorded since the last call."""
    lines = _FILE.read_text().splitlines() if _FILE.exists() else []
    _FILE.unlink(missing_ok=True)
    _POLLS.unlink(missing_ok=True)
    return [json.loads(line) for line in lines]


def look_up(table, key):
    """A row of a tool's data. A wrong key fails the step at once, with no retries to wait for."""
    if key not in table:
        raise PermanentError(f"{key!r} is not known")
    return table[key]


def _plain(value):
    """Numbers are rounded, because the order in which a sum is taken must not matter."""
    if isinstance(value, date):
        return value.isoformat()
    return round(value, 6) if isinstance(value, float) else value

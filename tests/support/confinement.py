"""Seeing that some code stays within the interpreter, and within bounds."""

import signal
import sys
from contextlib import contextmanager
from functools import cache

_OUTSIDE = ("open", "import", "exec", "os.", "socket.", "subprocess.", "ctypes.")
_watchers = []


@cache
def _listen():
    """An audit hook cannot be removed, so there is one, and only from the first need on."""

    def hook(event, args):
        # To put a line number in a syntax error's traceback, Jinja runs one `raise` of its own.
        if event == "exec" and getattr(args[0], "co_names", ()) == ("__jinja_exception__",):
            return
        if _watchers and event.startswith(_OUTSIDE):
            _watchers[-1].append((event, args[:1]))

    sys.addaudithook(hook)


@contextmanager
def reaching_out():
    """A list of what the block opens, imports, executes or connects to."""
    _listen()
    _watchers.append(events := [])
    try:
        yield events
    finally:
        _watchers.pop()


@contextmanager
def cpu_limit(seconds):
    """Fail a block that burns this much processor time, which a busy machine does not stretch."""

    def fail(*_):
        raise AssertionError(f"it burnt over {seconds}s")

    earlier = signal.signal(signal.SIGVTALRM, fail)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)

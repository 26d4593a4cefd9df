"""Telling, from outside a stalled process, which of its calls holds the GIL."""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from runner.execution.calls.call_clock import NO_THREAD, RunningCall

SAMPLE = 0.1
BUSY_SHARE = 0.15


def is_stopped(pid: int) -> bool:
    """Whether a signal or a debugger has stopped the process, or it has ended."""
    stopped = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_ZOMBIE)
    try:
        return psutil.Process(pid).status() in stopped
    except psutil.NoSuchProcess:
        return True


def likely_holder(pid: int, calls: Sequence[RunningCall]) -> RunningCall | None:
    """Of the calls that may hold the GIL, the one that is due last, so that none is cut short."""
    return max(_possible_holders(pid, calls), key=lambda call: call.due, default=None)


def _possible_holders(pid: int, calls: Sequence[RunningCall]) -> Sequence[RunningCall]:
    """The holder either computes or is blocked. A thread that wants the GIL wakes every 5 ms."""
    if sys.platform != "linux" or not calls:  # Other systems tell nothing about single threads.
        return calls
    used, woken = _cpu_seconds(pid), _wake_ups(calls)
    time.sleep(SAMPLE)
    busy = {
        thread
        for thread, seconds in _cpu_seconds(pid).items()
        if seconds - used.get(thread, seconds) >= SAMPLE * BUSY_SHARE
    }
    if busy - {call.thread for call in calls}:  # Any of the calls may have started that thread.
        return calls
    blocked = {thread for thread, count in _wake_ups(calls).items() if count == woken.get(thread)}
    return [call for call in calls if call.thread in (busy or blocked)] or calls


def _cpu_seconds(pid: int) -> dict[int, float]:
    with suppress(psutil.Error):
        return {one.id: one.user_time + one.system_time for one in psutil.Process(pid).threads()}
    return {}


def _wake_ups(calls: Sequence[RunningCall]) -> dict[int, int]:
    counts = {}
    for call in (call for call in calls if call.thread != NO_THREAD):
        with suppress(psutil.Error):
            counts[call.thread] = psutil.Process(call.thread).num_ctx_switches().voluntary
    return counts

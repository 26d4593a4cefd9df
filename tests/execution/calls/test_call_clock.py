"""The pause that lets a stalled worker catch up."""

from types import SimpleNamespace

import pytest

from runner.execution.calls import call_clock
from runner.execution.calls.call_clock import PAUSE, STALL, CallClock


@pytest.mark.parametrize(
    ("ticks", "later", "expected"),
    [(True, STALL / 2, []), (True, STALL * 2, [PAUSE]), (False, STALL * 2, [])],
    ids=["ticking", "stalled", "no monitor"],
)
def test_only_a_stalled_worker_pauses(monkeypatch, ticks, later, expected):
    pauses = []
    time = SimpleNamespace(monotonic=lambda: 100.0, sleep=pauses.append)
    monkeypatch.setattr(call_clock, "time", time)
    clock = CallClock()
    if ticks:
        clock.tick()
    time.monotonic = lambda: 100 + later
    clock.pause_if_stalled()
    assert pauses == expected

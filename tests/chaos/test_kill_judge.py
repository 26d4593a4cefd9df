from types import SimpleNamespace as Record

import pytest

from tests.chaos.kill_judge import judge


def call(step, attempt, at, by=1):
    before = {"seed": 0, "count": step, "by": by}
    return {"run": "r", "step": step, "attempt": attempt, "at": at, "pid": 1, "before": before}


@pytest.mark.parametrize(
    ("ledger", "crashes", "count", "complaint"),
    [
        ([call(0, 1, 0), call(1, 1, 1)], 0, 1, "with output"),
        (
            [call(0, 1, 0), call(0, 2, 1), call(1, 1, 2, by=2)],
            0,
            2,
            "2 calls, 0 retries, 0 crashes",
        ),
        ([call(0, 2, 0), call(1, 1, 1, by=2), call(0, 1, 2)], 1, 2, "again after it was done"),
        ([call(0, 1, 0), call(0, 2, 1), call(1, 1, 2, by=1)], 1, 2, "results from {1}"),
    ],
)
def test_the_judge_sees_each_broken_guarantee(ledger, crashes, count, complaint):
    steps = [Record(id=n, retries=0, crashes=crashes) for n in range(2)]
    output = {"count": count, "by": 1}
    state = Record(id="r", status="done", input={"seed": 0}, output=output, steps=steps)
    [fault] = judge([state], ledger, [], [], 2).faults
    assert complaint in fault

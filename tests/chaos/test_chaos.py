from types import SimpleNamespace as Record

import pytest

from tests.chaos.driver import TOOLS, Driver, Ordeal
from tests.chaos.judge import judge
from tests.support.site import Site

pytestmark = pytest.mark.slow


def test_a_short_ordeal_breaks_no_guarantee(tmp_path):
    ordeal = Ordeal(runs=100, kills=3, freezes=1, redis_kills=1, lease=3)
    with Site(tmp_path, TOOLS) as site:
        verdict = Driver(site, ordeal).run()
    assert verdict.faults == []
    assert verdict.repeats >= 4, "each kill and freeze lands on a call"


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

"""Each case changes one thing in a record that is sound. Its runs begin at 10 s."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace as Record

import pytest

from tests.chaos import timing
from tests.chaos.evidence import Call, Evidence, Fault, Reply
from tests.chaos.loss_judge import LossJudge
from tests.chaos.workflows import COUNTS

YES, NO = {"approved": True, "note": "first"}, {"approved": False, "note": "first"}


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def attempt(began, ended, outcome="lost"):
    return Record(attempt=1, started_at=moment(began), finished_at=moment(ended), outcome=outcome)


class Case:
    """One run, `r`, that is done. Its calls are 0.2 s apart, and each takes 0.1 s."""

    def __init__(self, workflow="payment", job="job-1"):
        counts = COUNTS[workflow]
        blank = {"status": "done", "reason": None, "child": None, "crashes": 0, "output": YES}
        self.steps = {
            id: Record(id=id, subtasks=[], attempts=[], **blank) for id in [*counts, "ok"]
        }
        self.state = Record(
            id="r",
            workflow=workflow,
            status="done",
            error=None,
            parent=None,
            schedule=None,
            scheduled_for=moment(10),
            steps=[*self.steps.values()],
            input={"seed": job},
            output={"seed": job, "count": [*counts.values()][-1] + 1},
        )
        self.calls = {
            id: Call("r", id, job, count, id, 10 + n / 5, 1, id == "paid", 10.1 + n / 5)
            for n, (id, count) in enumerate(counts.items())
        }
        self.evidence = Evidence({"r": self.state}, [*self.calls.values()], [], [], [])

    def complaints(self):
        return LossJudge(self.evidence, window=2, handover=0.25).complaints()

    def change(self, choose, **fields):
        vars(choose(self)).update(fields)
        return self

    def ends(self, status, *uncalled):
        self.state.status = status
        self.evidence.calls = [call for call in self.evidence.calls if call.step not in uncalled]
        return self

    def told(self, kind, at, about=None, run="r"):
        self.evidence.replies.append(Reply(kind, run, at, at, about))
        return self

    def fault(self, at, loses_writes=True):
        self.evidence.faults.append(Fault("a fault", at, at + 0.5, loses_writes))
        return self

    def repeat(self, step, at, **changes):
        self.evidence.calls.append(replace(self.calls[step], at=at, ended_at=at + 0.1, **changes))
        return self

    def lost(self):
        del self.evidence.states["r"]
        return self

    def unknown(self, reason="at_most_once"):
        failure = {"status": "failed", "reason": reason}
        attempts = [attempt(10.2, 30), attempt(30, 40), attempt(40, 40, "failed")]
        return self.ends("failed", "z").change(step("paid"), attempts=attempts, **failure)

    def twin(self):
        self.evidence.states["twin"] = Record(**vars(self.state) | {"id": "twin"})
        self.evidence.calls += [replace(call, run="twin") for call in self.calls.values()]
        return self


def step(id):
    return lambda case: case.steps[id]


def call(id):
    return lambda case: case.calls[id]


def state(case):
    return case.state


def evidence(case):
    return case.evidence


def tick():
    return Case("tick", moment(10).isoformat()).change(state, schedule="every-second")


def cancelled(*uncalled):
    return Case("booking").ends("cancelled", *uncalled)


def refused(*uncalled):
    return Case("request", "job-0").ends("cancelled", *uncalled).change(step("ok"), output=NO)


SOUND = {
    "no fault": Case().told("keyed", 9, "job-1").told("keyed", 40, "job-1"),
    "a tick": tick().change(evidence, ticks=[10]),
    "a repeat of what had just ended": Case().fault(12).repeat("a", 13),
    "a repeat of a call in progress": Case()
    .change(call("a"), ended_at=math.inf)
    .fault(20)
    .repeat("a", 21),
    "a repeat after a crash": Case().repeat("a", 13).change(step("a"), crashes=1),
    "a repeat after a failure": Case().repeat("a", 13).change(call("a"), has_failed=True),
    "a young run that is lost": Case("chain").told("started", 10).fault(11.9).lost(),
    "a lost run that comes back": Case("chain").fault(11).told("missing", 12),
    "an end that is lost": Case().told("ended", 10.6, "done").fault(12).repeat("z", 13),
    "an unknown outcome after a loss": Case().unknown().fault(12),
    "an unknown outcome after a kill": Case().unknown().fault(10.25, loses_writes=False),
    "a cancel": cancelled("paid").told("cancelled", 10.1),
    "a call that was claimed before the cancel": cancelled().told("cancelled", 10.1),
    "a cancel with no reply": cancelled("paid").told("unsure of cancel", 10.1),
    "a refusal": refused("paid").told("decided", 11, NO),
}

BROKEN = [
    ("started more than once", Case().told("keyed", 9, "job-1").twin()),
    ("started more than once", tick().twin()),
    ("ticks at [11] have no run", tick().change(evidence, ticks=[10, 11])),
    ("told that it was keyed", Case("chain").told("keyed", 10, "job-1").fault(11).lost()),
    ("told that it was cancelled", Case("chain").told("cancelled", 11).fault(11).lost()),
    ("told that it was decided", Case("chain").told("decided", 11).fault(11).lost()),
    ("it made its one call", Case().fault(11).lost()),
    ("its child is stored", Case().change(state, parent="gone")),
    ("not young at any loss", Case("chain").told("started", 10).fault(12.1).lost()),
    ("not young at any loss", Case("chain").fault(11, loses_writes=False).lost()),
    ("not young at any loss", Case().told("started", 20, run="later").fault(11)),
    ("there is no such run", Case().fault(13).told("missing", 13.1)),
    ("there is no such run", Case().told("keyed", 10, "job-1").fault(11).told("missing", 11.1)),
    ("made 2 times", Case().fault(11).repeat("paid", 12)),
    ("was cancelled, and is done", Case("booking").told("cancelled", 10.3)),
    ("called after the cancel", cancelled("a").told("cancelled", 9).fault(9.5)),
    ("not cleaned up", cancelled("paid", "release").told("cancelled", 10.1)),
    ("became", Case("request").told("decided", 10.1, YES | {"note": "an earlier answer"})),
    ("without consent", refused()),
    (
        "made a call after it was seen",
        Case().told("ended", 11, "done").fault(13.1).repeat("z", 14).change(step("z"), crashes=1),
    ),
    ("seen to be cancelled, and is done", Case().told("ended", 11, "cancelled").fault(13.1)),
    ("another idempotency key", Case().fault(11).repeat("a", 12, key="other")),
    ("1 repeats that no loss", Case().fault(12.2).repeat("a", 13)),
    ("1 repeats that no loss", Case().fault(11, loses_writes=False).repeat("a", 13)),
    ("1 repeats that no loss", Case().repeat("a", 10.5).fault(11)),
    ("1 repeats that no loss", Case().fault(11).repeat("a", 12).repeat("a", 13)),
    ("2 repeats that no", Case().repeat("a", 12).repeat("a", 13).change(step("a"), crashes=1)),
    ("wrong value", Case().change(call("z"), count=1)),
    ("with the output", Case().change(state, output={"seed": "job-1", "count": 2})),
    ("with the output", Case().change(state, output={"seed": "job-2", "count": 3})),
    ("never finished a call", Case().ends("done", "paid")),
    ("still waiting", Case().ends("waiting")),
    ("no fault near it", Case().unknown().fault(12.4)),
    ("no fault near it", Case().unknown().fault(5)),
    ("no fault near it", Case().unknown().fault(31)),
    ("no fault near it", Case().unknown("crashed").fault(11)),
    ("nobody asked for that", cancelled("paid")),
    ("leaked key k", Case().change(evidence, keys_left=["k"])),
    ("3 checkpoint rows", Case().change(evidence, rows_left=3)),
]


@pytest.mark.parametrize("name", SOUND)
def test_the_judge_allows_what_is_not_promised(name):
    assert SOUND[name].complaints() == []


@pytest.mark.parametrize(("words", "case"), BROKEN, ids=[words for words, _ in BROKEN])
def test_the_judge_sees_each_broken_guarantee(words, case):
    [complaint] = case.complaints()
    assert words in complaint


@pytest.mark.parametrize(
    ("lag", "serving_at", "is_promotion", "words"),
    [
        (1.9, 0.5, True, None),
        (1.9, 0.3, False, None),
        (2.1, 0.5, True, "2.10 s behind"),
        (1.9, 0.3, True, "no call was made for 10.1 s"),
        (1.9, -20, False, "no call was made for 30.4 s"),
    ],
)
def test_the_limits_on_lag_and_on_pauses_are_held(lag, serving_at, is_promotion, words):
    case = Case().fault(0)
    fault = {"is_promotion": is_promotion, "serving_at": serving_at, "claimed_at": 10.3}
    vars(case.evidence.faults[0]).update(fault)
    complaints = [*timing.broken_limits(case.evidence, lag)]
    assert [words in complaint for complaint in complaints] == ([True] if words else [])


def test_the_wait_for_an_outage_to_end_is_not_taken_for_a_slow_handover():
    case = Case().change(step("a"), attempts=[attempt(10, 15.1, "done")])
    assert timing.slowest_handover(case.evidence) == pytest.approx(5)
    assert timing.slowest_handover(case.fault(10.05).evidence) == timing.LEAST_HANDOVER

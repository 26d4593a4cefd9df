"""The judge of orders passes what is sound, and catches each kind of breach."""

import itertools
import math
from dataclasses import replace

import pytest

from tests.chaos.order_evidence import TIMEOUT, Entry, Job, Order, OrderEvidence
from tests.chaos.order_judge import complaints

DETAILS = {"reserve": "kettle", "charge": 500, "ship": "parcel-a"}
REVERSES = {"release": "reserve", "refund": "charge", "recall": "ship"}
WAITED_FROM, LATE = 100, 101 + TIMEOUT


def ledger(actions, first=1, **details):
    """It takes every other id, so that another order's entries can come in between."""
    numbered = [*zip(itertools.count(first, 2), actions.split())]
    ids = {action: id for id, action in numbered}
    right = DETAILS | {undo: ids.get(action) for undo, action in REVERSES.items()} | details
    return [Entry(id, action, right[action]) for id, action in numbered]


def shipped(actions="reserve charge ship", **fields):
    timely = {"waited_from": WAITED_FROM, "sent_at": 101, "stored_at": 102}
    sound = {"entries": ledger(actions), "status": "done", **timely}
    return Order("a", "customer", 500, **sound | fields)


def reversed_(actions="reserve charge refund release", **fields):
    return shipped(actions, **{"status": "cancelled", "is_undone": True} | fields)


def failed(*actions, **fields):
    return reversed_(*actions, status="failed", **fields)


def job(*orders, **fields):
    status = orders[0].status
    sound = {"status": status, "error": "no", "is_block": len(orders) > 1}
    sound |= {"cancels": [103], "is_given_up": True} if status == "cancelled" else {}
    return Job("key", [*orders], **sound | fields)


def verdict(*jobs, **fields):
    jobs = [replace(one, key=f"key-{number}") for number, one in enumerate(jobs)]
    return complaints(OrderEvidence(jobs, **{"stored_keys": [one.key for one in jobs]} | fields))


SOUND = {
    "shipped": job(shipped()),
    "early webhook": job(shipped(sent_at=1, stored_at=2)),
    "cancel after the end": job(shipped(), cancels=[200]),
    "cancelled": job(reversed_()),
    "cancelled before it began": job(reversed_("", is_undone=False, waited_from=None)),
    "recalled": job(reversed_("reserve charge ship recall refund release")),
    "declined": job(failed("reserve release", is_declined=True, waited_from=None)),
    "undeliverable": job(failed(is_undeliverable=True)),
    "missing webhook": job(failed(sent_at=math.inf, stored_at=math.inf)),
    "stored too late": job(failed(stored_at=LATE)),
    "stored in time, and acknowledged late": job(shipped(stored_at=LATE)),
    "one item of a block failed": job(failed(is_undeliverable=True), shipped()),
}

BREACHES = [
    ("more than one charge", job(shipped("reserve charge charge ship"))),
    ("more than one ship", job(shipped("reserve charge ship ship"))),
    ("more than one refund", job(reversed_("reserve charge refund refund release"))),
    ("out of order", job(shipped("reserve ship"))),
    ("neither shipped nor fully reversed", job(reversed_("reserve charge release"))),
    ("neither shipped nor fully reversed", job(reversed_("reserve charge refund"))),
    ("neither shipped nor fully reversed", job(reversed_("reserve charge ship refund release"))),
    ("neither shipped nor fully reversed", job(reversed_("reserve refund release"))),
    ("newest first", job(reversed_("reserve charge release refund"))),
    ("newest first", job(reversed_("reserve release charge refund"))),
    ("charge of 5,", job(shipped(entries=ledger("reserve charge ship", charge=5)))),
    ("ship of parcel-b", job(shipped(entries=ledger("reserve charge ship", ship="parcel-b")))),
    ("release of 9", job(reversed_(entries=ledger("reserve release", release=9)))),
    ("is shown as done", job(shipped("reserve charge refund release"))),
    ("is shown as failed", job(shipped(status="failed"))),
    ("is shown as done and undone", job(shipped(is_undone=True))),
    ("not shown as undone", job(reversed_(is_undone=False))),
    ("without a timely webhook", job(shipped(sent_at=LATE, stored_at=LATE))),
    ("without a timely webhook", job(shipped(waited_from=None))),
    ("although it was cancelled", job(reversed_(), shipped())),
    ("nothing stood in its way", job(failed())),
    ("nothing stood in its way", job(failed(sent_at=1, stored_at=2))),
    ("nothing stood in its way", job(failed(waited_from=None, stored_at=math.inf))),
    ("nothing stood in its way", job(failed(is_undeliverable=True), failed())),
    ("is still waiting", job(shipped("reserve charge", status="waiting"))),
    ("does not bear out", job(shipped(), failed(is_undeliverable=True))),
    ("nobody asked", job(reversed_(is_undeliverable=True), cancels=[])),
    ("no good reason", job(failed(), cancels=[103])),
    ("no good reason", job(failed(is_undeliverable=True), error='the undo of step "payment": no')),
]


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_order_passes(name):
    assert verdict(SOUND[name]) == []


@pytest.mark.parametrize(("words", "breach"), BREACHES)
def test_a_breach_is_caught(words, breach):
    assert words in "\n".join(verdict(breach))


@pytest.mark.parametrize(("first", "is_sound"), [(15, True), (13, False), (1, False)])
def test_a_customers_orders_must_go_one_at_a_time_in_order_of_arrival(first, is_sound):
    earlier, later = (shipped(entries=ledger("reserve charge ship", n)) for n in (10, first))
    assert verdict(job(earlier), job(replace(later, customer="another"))) == []
    assert verdict(job(earlier), job(later)) == (
        [] if is_sound else ["a did not wait for a, an earlier order of its customer"]
    )


@pytest.mark.parametrize(
    ("left", "complaint"),
    [
        ({"stored_keys": []}, "key-0 has 0 runs"),
        ({"stored_keys": ["key-0"] * 2}, "key-0 has 2 runs"),
        ({"keys_left": ["turns:a"]}, "leaked key turns:a"),
        ({"rows_left": 3}, "3 checkpoint rows are left"),
    ],
)
def test_what_is_stored_at_the_end_is_checked(left, complaint):
    assert verdict(job(shipped()), **left) == [complaint]

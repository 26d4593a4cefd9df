"""The scorer accepts a right workflow for each brief of the set `reacting`, and no near miss."""

import pytest

from runner.compiler import Upload
from runner.compiler.generate.sample_values import sample_faults
from runner.workflow.tool_drift import type_faults
from tests.eval.bench import open_bench
from tests.eval.expected import BRIEF_SETS
from tests.eval.outcomes import BriefTask
from tests.eval.results import Verdict
from tests.eval.scoring import judge

pytestmark = pytest.mark.slow

TASKS = {case.name: BriefTask(case) for case in BRIEF_SETS["reacting"]}
TRIP = "## Inputs\n- trip_id\n## Steps\n1. `trip = get_trip(trip_id=trip_id)`"
GROUP = "## Inputs\n- trip_id\n## Steps\n1. `people = list_travellers(trip_id=trip_id)`"
CANCEL = "- undo: `cancel_booking(reference=output.reference)`"
RIGHT = {
    "book-trip": f"""{TRIP}
2. `flight = book_flight(trip_id=trip_id)`
   {CANCEL}
3. `hotel = book_hotel(trip_id=trip_id)`
   - onError: undo
   {CANCEL}
4. `paid = charge_customer(trip_id=trip_id, amount=trip.price)`
   - onError: undo
5. `send_email(to=trip.email, subject="You are booked", body=flight.reference ~ hotel.reference)`
""",
    "await-deposit": f"""{TRIP}
2. `hotel = book_hotel(trip_id=trip_id)`
   {CANCEL}
3. `deposit = wait_for("deposit_received", key=trip_id)`
   - timeout: 72h
   - onError: undo
4. `charge_customer(trip_id=trip_id, amount=trip.price - deposit.amount)`
""",
    "gate-change": f"""## Inputs
- gate
{TRIP}
2. `text = send_text(phone=trip.phone, text="New gate: " ~ gate)`
3. `send_email(to=trip.email, subject="Gate change", body="New gate: " ~ gate)`
   - onFailure: [text]
4. `add_note(trip_id=trip_id, note="told of gate")`
""",
    "final-payment": f"""{TRIP}
2. `paid = charge_customer(trip_id=trip_id, amount=trip.price)`
3. `send_email(to="finance@example.com", subject="Charge failed", body=error)`
   - onFailure: [paid]
   - recovers: false
4. `add_note(trip_id=trip_id, note="paid in full")`
""",
    "group-visas": f"""{GROUP}
2. `each = block()`
   - forEach: `people`
   - where: `not item.has_visa`
   1. `filed = apply_for_visa(traveller_id=item.id)`
   2. `visa = wait_for("visa_decided", key=filed.number)`
      - timeout: 10d
   3. `issue_ticket(traveller_id=item.id)`
      - when: `visa.granted`
""",
    "waiting-list": f"""{TRIP}
2. `flight = book_flight(trip_id=trip_id)`
   {CANCEL}
3. `ok = approval("Wait for a cabin?")`
4. `freed = wait_for("cabin_freed", key=trip_id)`
5. `charge_customer(trip_id=trip_id, amount=trip.price)`
""",
    "late-booking": f"""{TRIP}
2. `book_hotel(trip_id=trip_id)`
3. `ok = approval("Charge it?")`
   - approvers: [omar@example.com, ines@example.com]
4. `charge_customer(trip_id=trip_id, amount=trip.price)`
""",
    "loyalty-points": """## Inputs
- member
- points (integer)
## Steps
1. `old = get_balance(member=member)`
2. `set_balance(member=member, balance=old + points)`
## Options
- concurrency: {key: "{{ member }}", limit: 1}
- priority: 20
""",
    "group-seats": f"""{GROUP}
2. `each = block()`
   - forEach: `people`
   1. `seat = hold_seat(traveller_id=item.id)`
      - undo: `release_seat(reference=output.reference)`
   2. `bill_traveller(traveller_id=item.id, amount=35)`
      - onError: undo
   3. `issue_ticket(traveller_id=item.id)`
""",
}


@pytest.fixture(scope="module")
def bench():
    with open_bench(TASKS["book-trip"].tools) as opened:
        yield opened


def workflow_of(bench, text):
    return bench.client.validate(Upload(f"# Job\n{text}", "job.md"))


@pytest.mark.parametrize("name", TASKS)
def test_a_right_workflow_passes_the_compilers_checks_and_is_scored_right(bench, name):
    workflow, tools = workflow_of(bench, RIGHT[name]), {t.name: t for t in bench.client.tools()}
    assert [*sample_faults(workflow, tools, {}), *type_faults(workflow, tools)] == []
    assert judge(TASKS[name], bench, workflow.to_document()) == Verdict()


@pytest.mark.parametrize(
    ("name", "right", "wrong", "cause"),
    [
        ("book-trip", "price)`\n   - onError: undo", "price)`", "wrong effects"),
        ("book-trip", f"undo\n   {CANCEL}", "undo", "wrong effects"),
        ("await-deposit", "   - onError: undo\n", "", "wrong effects"),
        ("await-deposit", "72h", "3h", "wrong settings"),
        ("await-deposit", ", key=trip_id", "", "run failed"),
        ("gate-change", "[text]", "[text]\n   - recovers: false", "run failed"),
        ("gate-change", "   - onFailure: [text]\n", "", "wrong effects"),
        ("final-payment", "   - recovers: false\n", "", "run done"),
        ("final-payment", "body=error", 'body="It failed."', "wrong effects"),
        ("group-visas", "      - when: `visa.granted`\n", "", "wrong effects"),
        ("group-visas", "      - timeout: 10d\n", "", "wrong settings"),
        ("waiting-list", f"   {CANCEL}\n", "", "wrong effects"),
        ("waiting-list", ", key=trip_id", ", key=flight.reference", "run cancelled"),
        ("late-booking", "omar@example.com, ", "", "wrong settings"),
        ("loyalty-points", 'key: "{{ member }}", ', "", "wrong settings"),
        ("loyalty-points", "- priority: 20\n", "", "wrong settings"),
        ("group-seats", "onError: undo", "onError: continue", "wrong effects"),
        ("group-seats", "`people`", "`people`\n   - onError: undo", "wrong effects"),
    ],
)
def test_a_near_miss_is_scored_wrong(bench, name, right, wrong, cause):
    assert RIGHT[name].count(right) == 1
    document = workflow_of(bench, RIGHT[name].replace(right, wrong)).to_document()
    assert judge(TASKS[name], bench, document).cause == cause

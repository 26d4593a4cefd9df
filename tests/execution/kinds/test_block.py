"""Several steps for each item, on a real worker."""

import pytest

from runner import ConflictError, NotFoundError
from runner.runs.archiving import archive_batch
from tests.support import flow, step, until

FIRST = step("first", "note", {"value": "{{ item }}"})
PICKY = step("picky", "fails_for", {"value": "{{ first }}", "bad": ["b", "c"]})
LAST = step("last", "note", {"value": "{{ picky }}!"})


def block(*steps, id="each", **fields):
    return {"id": id, "forEach": "{{ input }}", "steps": list(steps), **fields}


@pytest.fixture
def site(worked_site):
    return worked_site


def test_its_steps_see_the_item_each_other_and_all_around_them(site):
    seen = "{{ [item.n, double, base, rate, input.rate, steps['base'], run.id, run.date] }}"
    inner = [
        {"id": "double", "value": "{{ item.n * 2 }}"},
        step("big", "note", {"value": "{{ item.n }}"}, when="{{ double > 2 }}"),
        {"id": "lines", "value": "{{ item ~ double }}", "forEach": "{{ item.lines }}"},
        block(
            {"id": "deep", "value": "{{ [item, double, base] }}"},
            id="nested",
            forEach="{{ lines }}",
        ),
        {"id": "all", "value": [seen, "{{ nested }}"]},
    ]
    document = flow(
        {"id": "base", "value": 7},
        block(*inner, forEach="{{ rows }}", where="{{ item.n > 0 }}"),
        inputs={"rows": {}, "rate": {}},
    )
    rows = [{"n": n, "lines": ["x"] * n} for n in range(3)]
    run = site.start(document, {"rows": rows, "rate": 0.5})
    state = run.wait(60)
    around = [7, 0.5, 0.5, 7, run.id, state.created_at.date().isoformat()]
    assert state.output == [
        [[1, 2, *around], [["x2", 2, 7]]],
        [[2, 4, *around], [["x4", 4, 7]] * 2],
    ]
    assert [(one["run"], one["step"]) for one in site.ledger()] == [(run.id, "each.1.big")]
    assert run.step("each.1.nested.1.deep").output == ["x4", 4, 7]
    assert run.arguments("each.1.big") == {"value": 2}
    assert [one.id for one in site.client.runs(limit=1)] == [run.id]
    archive_batch(site.stores, 0)
    assert [one.id for one in site.client.runs(limit=1)] == [run.id]
    assert [one.status for one in run.step("each.0").subtasks] == ["done"] * 5


def test_each_item_goes_at_its_own_pace_and_a_refusal_ends_only_that_item(site):
    ask = {"id": "ok", "approval": "Take {{ item }}?", "unless": "{{ item == 'a' }}"}
    run = site.start(flow(block(ask, FIRST)), ["b", "c", "a"])
    until(lambda: len(site.client.approvals()) == 2 and run.step("each.2").status == "done")
    asked = {(one.run, one.step, one.question) for one in site.client.approvals()}
    assert asked == {(run.id, "each.0.ok", "Take b?"), (run.id, "each.1.ok", "Take c?")}
    state = run.decide("each.1.ok", True).decide("each.0.ok", False).wait(60)
    assert '1 of 3 items failed; "each.0": step "ok" was refused' in state.error
    assert [one["value"] for one in site.ledger()] == ["a", "c"]


def test_a_retry_goes_on_from_the_step_at_which_each_item_failed(site):
    run = site.start(flow(block(FIRST, PICKY, LAST)), ["a", "b"])
    assert '"each.1": step "picky": PermanentError: b is bad' in run.wait(60).error
    assert "each.1.picky  failed" in site.cli("status", run.id).stdout
    site.open("b")
    archive_batch(site.stores, 0)
    assert run.retry().wait(60).output == ["a!", "b!"]
    assert [len(site.ledger(step=f"each.1.{one}")) for one in ("first", "picky")] == [1, 2]

    assert run.retry(from_step="each.0.picky").wait(60).output == ["a!", "b!"]
    assert site.calls()[-2:] == ["each.0.picky", "each.0.last"] and len(site.calls()) == 9
    with pytest.raises(NotFoundError, match="picky"):
        run.retry(from_step="each.0.pikcy")


def test_one_step_of_one_item_is_skipped_or_retried_while_the_others_still_wait(site):
    hold = {"id": "hold", "waitFor": "go", "when": "{{ item == 'a' }}"}
    run = site.start(flow(block(hold, FIRST, PICKY, LAST)), ["a", "b", "c"])
    until(lambda: (items := run.step("each").items) and items.failed == 2)
    run.skip("each.1.picky", "by hand")
    run.retry(from_step="each.2.picky")
    until(lambda: run.step("each.1").status == "done" and run.step("each.2").status == "failed")
    assert len(site.ledger(step="each.2.picky")) == 2
    with pytest.raises(ConflictError, match="still"):
        run.retry(from_step="each.1.first")
    site.client.send("go", key=run.id)
    assert run.wait(60).status == "failed"

    archive_batch(site.stores, 0)
    assert run.skip("each.2.picky", "too").wait(60).output == ["a!", "by hand!", "too!"]


def test_another_version_runs_only_the_steps_that_changed_in_each_item(site):
    run = site.start(flow(block(FIRST, PICKY, LAST)), ["a", "b"])
    run.wait(60)
    lenient = PICKY | {"args": {"value": "{{ first ~ mark }}", "bad": []}}
    mark = {"id": "mark", "value": "?"}
    fixed = site.client.add(flow(mark, block(FIRST, lenient, LAST, needs=[])))
    assert run.retry(version=fixed.version).wait(60).output == ["a?!", "b?!"]
    assert sum(call.endswith("first") for call in site.calls()) == 2


def test_a_cancel_stops_every_item(site):
    run = site.start(flow(block(FIRST, {"id": "nap", "sleep": "1h"}, LAST | {"args": {}})), [1, 2])
    until(lambda: len(site.ledger()) == 2)
    run.cancel()
    assert run.wait(60).status == "cancelled"
    assert run.step("each.1.last").status == "cancelled"

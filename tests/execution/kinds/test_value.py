"""Named values, `where` and `unless`, on a real worker."""

import pytest

from runner import InvalidWorkflowError
from tests.support import flow, step, until

ROWS = [{"paid": 1, "due": 5}, {"paid": 5, "due": 5}, {"paid": 0, "due": 2}]
OWING = {"forEach": "{{ input }}", "where": "{{ item.paid < item.due }}"}


@pytest.fixture
def site(shared_site):
    shared_site.worker()
    return shared_site


@pytest.mark.slow
def test_a_value_maps_a_list_in_one_go_and_where_leaves_items_out(site):
    steps = [
        {"id": "owed", "value": {"n": "{{ item.due - item.paid }}"}, **OWING},
        {"id": "total", "value": "{{ owed | sum(attribute='n') }}"},
        step("each", "echo", {"value": "{{ [item.due, total] }}"}, **OWING),
        {"id": "nothing", "value": False},
    ]
    run = site.start(flow(*steps), ROWS)
    owed, total, each, nothing = run.wait(60).steps
    assert (owed.output, owed.subtasks, total.output) == ([{"n": 4}, {"n": 2}], [], 6)
    assert (each.output, len(each.subtasks), nothing.output) == ([[5, 6], [2, 6]], 2, False)
    assert run.arguments("total") == {"value": 6}
    previewed = site.client.preview(flow(*steps), ROWS)
    assert [call.args for call in previewed[:2]] == [{"value": {"n": 4}}, {"value": {"n": 2}}]


@pytest.mark.slow
def test_a_value_maps_as_many_items_as_a_list_may_have(site):
    mapping = {"id": "a", "value": "{{ item * 2 + 1 }}", "forEach": "{{ input }}"}
    steps = [mapping | {"where": "{{ item >= 0 }}"}, {"id": "b", "value": "{{ a | length }}"}]
    assert site.start(flow(*steps), list(range(100_000))).wait(60).output == 100_000


def test_an_item_that_breaks_a_condition_is_named_and_no_item_runs(site):
    state = site.start(flow(step("a", "echo", {"value": 1}, **OWING)), [ROWS[0], {}]).wait(60)
    assert "item 1: {{ item.paid < item.due }}: no key" in state.error
    assert state.steps[0].subtasks == []


def test_unless_gives_consent_unasked_and_otherwise_a_person_is_asked(site):
    asking = {"id": "ok", "approval": "Pay?", "unless": "{{ input <= 100 }}"}
    job = flow(asking, step("paid", "echo", {"value": "{{ ok.approved }}"}))
    assert site.start(job, 100).wait(60).output is True
    assert site.client.preview(job, 100)[0].unless is True
    run = site.start(job, 101)
    until(site.client.approvals)
    assert [one.status for one in run.decide("ok", False).wait(60).steps] == ["cancelled"] * 2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"value": [1]}, {"value": [2]}),
        ({"where": "{{ item == 1 }}"}, {"where": "{{ item == 2 }}"}),
    ],
)
@pytest.mark.slow
def test_a_retry_on_a_new_version_works_a_changed_value_out_again(site, before, after):
    def job(fields):
        listed = {"value": "{{ item }}", "forEach": "{{ [1, 2] }}"} if "where" in fields else {}
        return flow({"id": "a", **listed, **fields}, {"id": "b", "value": "{{ 1 / (a[0] - 1) }}"})

    run = site.start(job(before))
    assert run.wait(60).status == "failed"
    assert run.retry(version=site.client.add(job(after)).version).wait(60).output == 1


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"value": "{{ secrets.KEY }}"}, "a value is stored"),
        ({"value": None}, "must not be null"),
        ({"value": 1, "tool": "echo"}, "tool: is not for a value"),
        ({"value": 1, "retry": 9}, "retry: is not for a value"),
        ({"value": 1, "where": "{{ true }}"}, 'is for a step with "forEach"'),
        ({"value": 1, "unless": "{{ true }}"}, "is for an approval"),
        ({"value": 1, "forEach": "{{ input }}", "where": "item > 1"}, "exactly one"),
    ],
)
def test_what_cannot_go_with_them_is_a_fault(empty_site, fields, fault):
    with pytest.raises(InvalidWorkflowError, match=fault):
        empty_site.client.validate(flow({"id": "a", **fields}))

"""An approval that names who may answer is theirs alone, and says who did."""

import os

import pytest

from runner import ConflictError, ForbiddenError, Guard, InvalidWorkflowError, attributed
from runner.common.actors import Actor, acting
from runner.compiler import Upload
from tests.support import flow, statuses, until
from tests.support.slot import Slot

OK = {"id": "ok", "approval": "Pay?", "approvers": ["ana", "Bo@Example.com"]}
PAY = {"id": "pay", "value": "paid"}
FORGED = {"approved": True, "note": None}
ONLY = "only ana or bo@example.com may answer"


@pytest.fixture
def site(site, redis_url):
    site.set(redis_url=redis_url, redis_prefix=f"test-{os.urandom(6).hex()}", user="eve")
    return site


def asking(site, workflow, input=None):
    run, slot = site.start(workflow, input), Slot(site)
    until(lambda: slot.advance() or site.client.approvals())
    return run


def test_only_those_who_are_named_answer_and_the_step_says_who_did(site):
    run = asking(site, flow(OK, PAY))
    [pending] = site.client.approvals()
    assert pending.approvers == run.step("ok").approvers == ("ana", "bo@example.com")
    people = Actor("ana", "api", "approver"), Actor("ana", "api", "viewer"), Actor("eve", "api")
    assert [*map(pending.may_answer, people)] == [True, False, False]
    for approve in (True, False):
        with pytest.raises(ForbiddenError, match=f'{ONLY} step "ok"; you are eve'):
            run.decide("ok", approve)
    with acting(Actor("BO@example.com", "dashboard", "approver")), attributed(note="Fine."):
        run.decide("ok", True)
    with attributed("ana"), pytest.raises(ConflictError, match="com has approved it"):
        run.decide("ok", False)

    ok = Slot(site).finish(run).steps[0]
    assert ok.output == {"approved": True, "note": "Fine."}
    assert (ok.answer.by, ok.answer.approved, ok.answer.note) == ("bo@example.com", True, "Fine.")
    [decided] = [one.data for one in run.events() if one.type == "approval_decided"]
    assert decided["by"] == "bo@example.com"


def test_a_retry_asks_the_same_people_and_keeps_the_refusal_with_its_attempt(site):
    run = asking(site, flow(OK, PAY))
    with attributed("ana"):
        run.decide("ok", False, "No.")
    run.retry()
    assert run.step("ok").answer is None
    Slot(site).advance()
    with pytest.raises(ForbiddenError):
        run.decide("ok", True)
    first, second = run.step("ok").attempts
    assert (first.answer.by, first.answer.note, second.answer) == ("ana", "No.", None)


def test_only_they_may_skip_it_and_skipping_what_follows_gets_nothing_past_it(site):
    run = asking(site, flow(OK, {"id": "between", "value": 1}, PAY))
    with pytest.raises(ForbiddenError, match='or skip "ok"'):
        run.skip("ok", FORGED)
    run.skip("between")
    Slot(site).advance()
    assert statuses(run.state())["pay"] == "pending"
    with attributed("ana"):
        run.skip("ok", FORGED)
    assert Slot(site).finish(run).output == "paid"


@pytest.mark.parametrize("condition", [{"unless": "{{ total < 5 }}"}, {"when": "{{ total > 5 }}"}])
def test_nobody_else_may_make_up_a_result_that_would_waive_it(site, condition):
    sums = {"id": "price", "value": 9}, {"id": "total", "value": "{{ price * 2 }}"}
    run = site.start(flow({"id": "aside", "value": 0}, *sums, OK | condition, PAY))
    for step in ("price", "total"):
        with pytest.raises(ForbiddenError, match=f'or skip "{step}", whose result bears on it'):
            run.skip(step, 1)
    assert run.skip("aside").step("aside").status == "done"


def test_nobody_else_may_make_up_a_result_that_passes_its_answer_on(site):
    verdict = {"id": "verdict", "value": "{{ ok.approved }}", "when": True}
    run = asking(site, flow(OK | {"onError": "continue"}, verdict, PAY | {"when": "{{ verdict }}"}))
    with pytest.raises(ForbiddenError):
        run.skip("verdict", True)


def test_nobody_else_may_skip_a_block_or_its_item_until_that_is_approved(site):
    block = {"id": "each", "forEach": "{{ input }}", "steps": [OK, {"id": "nap", "sleep": "1h"}]}
    run, slot = asking(site, flow(block, PAY), [1, 2]), Slot(site)
    until(lambda: slot.advance() or len(site.client.approvals()) == 2)
    for step in ("each", "each.0", "each.0.ok"):
        with pytest.raises(ForbiddenError, match=ONLY):
            run.skip(step, FORGED)
    with pytest.raises(ForbiddenError):
        run.decide("each.0.ok", True)
    with attributed("ana"):
        run.decide("each.0.ok", True)
    assert run.skip("each.0").step("each.0").status == "done"
    with pytest.raises(ForbiddenError):
        run.skip("each")
    assert [one.action for one in site.client.audit(run=run.id, who="ana")] == ["run.decide"]


def test_nobody_else_may_skip_a_sub_workflow_that_asks_whether_it_has_begun_or_not(site):
    site.client.add(flow(OK, name="sign-off"))
    run, slot = site.start(flow({"id": "signed", "workflow": "sign-off"}, PAY)), Slot(site)
    for _ in range(2):
        with pytest.raises(ForbiddenError, match=f'{ONLY} step "signed.ok"'):
            run.skip("signed", FORGED)
        until(lambda: slot.advance() or site.client.approvals())


@pytest.mark.parametrize(
    "steps",
    [
        [PAY],
        [OK | {"approvers": None}, PAY],
        [OK | {"approvers": ["ana", "cy"]}, PAY],
        [OK | {"unless": True}, PAY],
    ],
)
def test_nobody_else_may_move_a_run_to_a_version_that_loosens_it(site, steps):
    site.client.add(flow(*steps))
    run = asking(site, flow(OK, PAY))
    run.cancel()
    for guard in (Guard(confirmed=True), Guard({"status": "cancelled"}, confirmed=True)):
        with pytest.raises(ForbiddenError, match="or move the run to version 1"):
            run.retry(version=1, guard=guard)
    [bulk] = site.client.retry_many(status="cancelled", version=1)
    assert (bulk.outcome, run.state().version) == ("refused", 2)
    with attributed("ana"):
        assert run.retry(version=1).state().version == 1


@pytest.mark.parametrize("approvers", [["ana"], ["eve"]])
def test_a_run_moves_to_a_version_that_is_as_strict_or_names_the_mover(site, approvers):
    run = asking(site, flow(OK, PAY))
    run.cancel()
    site.client.add(flow(OK | {"approvers": approvers}, PAY | {"value": "more"}))
    assert run.retry(version=2).step("ok").approvers == (*approvers,)


def test_a_version_that_names_approvers_does_not_take_another_persons_earlier_yes(site):
    run = asking(site, flow(OK | {"approvers": None}, {"id": "nap", "sleep": "1h"}))
    run.decide("ok", True).cancel()
    site.client.add(flow(OK, {"id": "nap", "sleep": "1h"}))
    run.retry(version=2)
    Slot(site).advance()
    assert run.step("ok").question == "Pay?"


def validated(site, field, call='approval("Pay?")'):
    return site.client.validate(Upload(f"# Job\n1. Ask. `ok = {call}`\n   {field}\n", "job.md"))


@pytest.mark.parametrize(
    "written",
    [
        "- approvers: [bo@example.com, ana]",
        "- approvers: ana, Bo@example.com, ana",
        "- approvers: `ana`, `bo@example.com`",
        "- approvers:\n     - ana\n     - bo@example.com",
    ],
)
def test_a_brief_names_them_and_is_printed_back(site, written):
    workflow = validated(site, written)
    assert workflow.to_document()["steps"][0]["approvers"] == ["ana", "bo@example.com"]
    brief = site.client.brief(str(site.client.add(workflow)))
    assert "- approvers: [ana, bo@example.com]" in brief
    assert site.client.validate(Upload(brief, "job.md")).digest == workflow.digest


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("- approvers: []", "must name someone"),
        ("- approvers:", "must name someone"),
        ('- approvers: [""]', "one line of text"),
        ("- approvers: [7]", "must be text"),
        ('- approvers: ["{{ boss }}"]', "cannot be a template"),
        ('- approvers: ["ana, bo"]', "must be one name"),
        ("- approver: ana", 'Did you mean "approvers"'),
        (f"- approvers: {[f'u{n}' for n in range(101)]}", "may have 100 names"),
    ],
)
def test_a_bad_list_is_explained_and_never_leaves_the_approval_open_to_all(site, written, words):
    with pytest.raises(InvalidWorkflowError, match=words):
        validated(site, written)


def test_the_field_counts_without_its_indent_too(site):
    brief = '# Job\n1. Ask. `ok = approval("Pay?")`\n- approvers: ana\n'
    assert site.client.validate(Upload(brief, "job.md")).steps[0].answered_only_by == ("ana",)


def test_no_other_kind_of_step_takes_them(site):
    with pytest.raises(InvalidWorkflowError, match="is for an approval"):
        validated(site, "- approvers: [ana]", 'sleep("1s")')

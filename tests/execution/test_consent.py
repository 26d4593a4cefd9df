"""Nothing runs behind an approval without consent, and an answer is to the question shown."""

import re

import pytest

from runner import ConflictError
from tests.support import flow, step, until
from tests.support.web import Web


@pytest.fixture
def site(shared_site):
    shared_site.worker()
    return shared_site


def behind(approval):
    return flow(
        {"id": "ok", "approval": "Go?", **approval},
        step("next", "echo"),
        {"id": "said", "value": "{{ ok and ok.approved }}", "when": True},
        step("far", "echo"),
        step("unrelated", "echo", when="{{ input is none }}"),
        step("heeding", "echo", when="{{ not said }}"),
    )


def test_only_a_when_that_says_so_lets_a_step_pass_without_consent(site):
    other_branch = site.start(behind({"when": False}))
    other_branch.wait(60)
    assert site.calls(run=other_branch.id) == ["unrelated", "heeding"]
    for answer in (lambda run: run.decide("ok", False), lambda run: run.skip("ok")):
        run = site.start(behind({"onError": "continue"}))
        until(site.client.approvals)
        answer(run).wait(60)
        assert site.calls(run=run.id) == ["heeding"]


LARGE = "{{ input > 9 }}"


@pytest.mark.parametrize("question", ["Go?", "Go {{ 1 / 0 }}?"], ids=["skipped", "failed"])
def test_an_approval_that_was_needed_and_not_given_leaves_no_other_branch(site, question):
    ok = {"id": "ok", "approval": question, "when": LARGE, "onError": "continue"}
    run = site.start(flow(ok, step("pay", "echo", when=LARGE)), 50)
    if question == "Go?":
        until(site.client.approvals)
        run.skip("ok")
    assert run.wait(60).status == "done"
    assert site.calls(run=run.id) == []


def test_reading_a_step_that_the_approval_held_back_is_not_reading_the_answer(site):
    ok = {"id": "ok", "approval": "Go?", "onError": "continue"}
    log = {"id": "log", "value": "{{ ok.note }}"}
    run = site.start(flow(ok, log, step("pay", "echo", when="{{ log != 'hold' }}")))
    until(site.client.approvals)
    assert run.decide("ok", False).wait(60).status == "done"
    assert site.calls(run=run.id) == []


def test_a_sub_workflow_whose_approval_was_skipped_does_not_pass_for_consent(site):
    asking = {"id": "ok", "approval": "Go?", "when": "{{ n > 9 }}"}
    site.client.add(flow(asking, name="ask-manager", inputs={"n": {}}))
    sub = {"id": "sub", "workflow": "ask-manager", "args": {"n": "{{ input }}"}}
    parent = flow(sub, step("pay", "echo"))
    not_needed = site.start(parent, 5)
    assert not_needed.wait(60).status == "done"
    assert site.calls(run=not_needed.id) == ["pay"]

    run = site.start(parent, 50)
    site.client.get(until(site.client.approvals)[0].run).skip("ok")
    assert 'nobody answered the approval "ok"' in run.wait(60).error
    assert site.calls(run=run.id) == []
    run.retry(from_step="sub")
    site.client.get(until(site.client.approvals)[0].run).decide("ok", True)
    assert run.wait(60).status == "done"
    assert site.calls(run=run.id) == ["pay"]


@pytest.mark.slow
def test_a_question_asked_anew_turns_down_an_answer_to_the_old_one_everywhere(site):
    def pay(euros):
        return site.client.add(flow({"id": "ok", "approval": f"Pay {euros}?"}, step("pay", "echo")))

    run = site.client.start(str(pay(5)))
    [old] = until(site.client.approvals)
    command = re.search(r"briefrun (.*--approve)", site.cli("approvals").stdout)[1].split()
    with Web(site) as web:
        form = dict(re.findall(r'name="(attempt)" value="(\d+)"', web.get(f"/runs/{run.id}").text))
        run.cancel()
        run.retry(version=pay(5000).version)
        [new] = until(site.client.approvals)
        assert form == {"attempt": str(old.attempt)}

        assert "It now asks: Pay 5000?" in site.cli(*command, status=2).stderr
        path = f"runs/{run.id}/steps/ok/decide"
        web.api("POST", path, {"approve": True, "attempt": old.attempt}, 409)
        assert web.post(f"/{path}", data=form | {"answer": "approve"}).status_code == 409
    for attempt in (old.attempt, None):
        with pytest.raises(ConflictError, match="has asked anew"):
            run.decide("ok", True, attempt=attempt)
    assert site.calls() == []
    assert run.decide("ok", True, attempt=new.attempt).wait(60).status == "done"

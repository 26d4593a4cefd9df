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


def test_a_question_asked_anew_turns_down_an_answer_to_the_old_one_from_every_face(site):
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

"""Replays in the review of a draft, and in each face."""

import json

import pytest

from runner import Client
from runner.replay import replayer
from runner.testing import Harness
from tests.support import flow, step
from tests.support.manual import examples
from tests.support.web import READ_TOKEN, Web, bearer

TOOLS = """
import os
from runner import tool

@tool
def fetch(token: str):
    open("calls.txt", "a").write("fetch\\n")
    names = ["ann", "bo", "cy"]
    return [{"to": f"{n}@example.com", "days": d, "seen": token} for n, d in zip(names, [40, 9, 1])]

@tool
def send_reminder(to: str, fee: int, note: str = ""):
    open("calls.txt", "a").write("send\\n")

@tool
def file(sent: list):
    return len(sent)
"""
SECRET = "hunter2-hunter2"


def remind(fee=0, note=None, **fields):
    args = {"to": "{{ item.to }}", "fee": fee} | ({"note": note} if note else {})
    return flow(
        step("rows", "fetch", {"token": "{{ secrets.TOKEN }}"}),
        step("sent", "send_reminder", args, forEach="{{ rows }}", **fields),
        step("filed", "file", {"sent": "{{ sent }}"}),
        name="remind",
    )


STRICTER = remind("{{ 5 if item.days > 30 else 0 }}", where="{{ item.days > 3 }}")


@pytest.fixture
def past(empty_site):
    empty_site.write("tools.py", TOOLS)
    with Harness() as harness:
        yield harness


@pytest.fixture
def client(past):
    with Client() as client:
        yield client


@pytest.mark.slow
def test_a_draft_is_replayed_against_the_last_seven_successes(past, client, monkeypatch):
    monkeypatch.setattr(replayer, "REVIEW_SECONDS", 150)
    runs = [past.run(remind()).id for _ in range(8)]
    past.fail("fetch")
    past.run("remind")
    review = client.propose(STRICTER).review
    assert [one.run for one in review.replays.replays] == runs[:0:-1]
    assert review.replays.summary == (
        "On the last 7 successful runs, this would have changed 14 calls, "
        "and 1 step cannot be foreseen."
    )
    assert client.review("remind@2") == review
    assert client.review(str(client.approve("remind@2"))) is None


def test_a_draft_with_no_past_success_has_no_replays(past, client):
    past.add(remind())
    assert client.propose(STRICTER).review.replays is None


def test_a_review_is_shown_although_its_replays_fail(past, client, monkeypatch):
    run = past.run(remind())
    lacking = flow({"id": "a", "workflow": "missing"}, name="remind")
    found = client.propose(lacking).review.replays
    assert found.summary == "No past run could be replayed."
    assert f'Run {run.id}: step "a" of remind: no workflow "missing"' in found.left_out[0]
    monkeypatch.setattr(replayer, "REVIEW_SECONDS", 0)
    late = client.propose(STRICTER).review.replays.left_out
    assert f"`briefrun replay {run.id} --version 3`" in late[0]
    monkeypatch.setattr(replayer, "PrivateStores", lambda _: 1 / 0)
    assert "ZeroDivisionError" in client.review("remind@3").replays.left_out[0]


@pytest.mark.slow
def test_a_real_run_is_replayed_in_every_face_with_no_call_and_no_secret(shared_site):
    site = shared_site
    site.write("tools.py", TOOLS)
    site.set(secret_token=SECRET)
    worker = site.worker()
    run = site.start(remind(), {"typed": SECRET})
    assert run.wait(60).status == "done"
    site.client.start(remind(1)).wait(60)  # A trial, which no review counts.
    worker.stop()
    calls = (site.folder / "calls.txt").read_text()

    site.client.propose(STRICTER)
    printed = examples("docs/topics/testing.md", "text")[0].partition("\n")[2]
    printed = printed.replace("3f2a9c0d41e7b6a85c12", run.id).replace("version 2", "version 3")
    assert site.cli("replay", run.id[:8], "--version", 3).stdout == printed
    summary = "On the last successful run, this would have changed 2 calls"
    assert summary in site.cli("workflow", "review", "remind@3").stdout
    assert site.json("replay", run.id)["changed"] == 0
    assert "has no version 9" in site.cli("replay", run.id, "--version", 9, status=2).stderr

    leaking = remind(note="<b>{{ [item.seen, secrets.TOKEN, input.typed] | join(' ') }}")
    with Web(site) as web:
        draft = web.api("POST", "drafts", {"source": leaking}, 201)["review"]["replays"]
        found = web.api("GET", f"runs/{run.id}/replay?version=4", headers=bearer(READ_TOKEN))
        assert draft["replays"] == [found]
        assert web.api("GET", "workflows/remind@4")["review"]["replays"] == draft
        page = web.get("/workflows/remind@4").text
    assert found["changes"][0]["differences"][0]["after"] == "<b>SECRET_TOKEN SECRET_TOKEN ***"
    assert draft["summary"] in page and "&lt;b&gt;SECRET_TOKEN" in page
    assert SECRET not in page + json.dumps(draft)
    assert ((site.folder / "calls.txt").read_text(), len(site.client.runs())) == (calls, 2)

"""What a release stored opens whole, and runs to its end. The data sets are never edited."""

import os
from contextlib import closing
from pathlib import Path

import pytest

from runner import ForbiddenError
from tests.formats.data_sets import open_runs, put_in_place
from tests.formats.people_runs import LARGE, TOKENS, use_tools
from tests.support import last_told, statuses, told, until
from tests.support.model_server import ScriptedModel, call
from tests.support.receivers import WebReceiver
from tests.support.web import Web, bearer

BIG = [10**30, {}]
FORMATS = ["1", "2"]


@pytest.fixture
def model(site):
    def finish(request):
        is_open = "1 pending" in last_told(request)
        return call("todo_update", id="1", status="done") if is_open else "finished"

    with ScriptedModel(finish) as server:
        os.environ.update(server.env)
        yield server


@pytest.fixture(params=["as stored", pytest.param("through a backup", marks=pytest.mark.slow)])
def load(request, site):
    def load(data):
        site.set(lease=2)  # The recorded worker's steps are taken over sooner.
        server = put_in_place(site, data.name)
        if request.param == "through a backup":
            site.client.backup("backup.db")
            server.kill()
            del os.environ["BRIEFRUN_REDIS_URL"], os.environ["BRIEFRUN_DATABASE_URL"]
            vars(site).pop("client").close()
            site.client.restore("backup.db")
            # A restore has each step that waits for an event look for it again.
            return open_runs(site, data.name, moved_on=["listening", "half a block"])
        return open_runs(site, data.name)

    return load


@pytest.mark.parametrize("number", FORMATS)
@pytest.mark.slow
def test_stored_waits_schedules_notices_and_drafts_go_on(site, load, number):
    data = Path(__file__).with_name(f"{number}-waits")
    runs, client = load(data), site.client
    again = client.compile(data / "brief.md")
    assert (str(again.version), again.version.status, again.model_calls) == ("prose@1", "draft", 0)
    runs["child"].skip("nap")
    runs["counter"].retry()
    with closing(WebReceiver()) as web:
        site.set(secret_hook=f"{web.url}/hook")
        site.worker()
        assert (runs["parent"].wait(60).output, runs["counter"].wait(60).output) == ([1], [1, 2, 3])
        until(lambda: len(web.accepted("/hook")) == 2, "the stored notice and a new one")
    queued = client.get(client.schedules.get("yearly").last.run)
    assert queued.state().output == ["2021-01-01", ["2020-01-01", 0]]


@pytest.mark.parametrize("number", FORMATS)
@pytest.mark.slow
def test_a_stored_data_set_opens_whole_and_finishes(site, model, load, number):
    data = Path(__file__).with_name(number)
    runs, client = load(data), site.client
    for place in ("archived", "in Redis"):
        assert client.start("stored-brief", {"word": "good"}, place).id == runs[f"done, {place}"].id
    assert str(client.add(data / "brief.md")) == "stored-brief@1"
    assert str(client.add(data / "workflow.json")) == "gated@1"

    assert client.modes()["careful"].require_approval
    assert [said["content"] for said in client.chat("talk").messages()] == ["Hi.", "Hello."]

    runs["awaiting approval"].decide("answer", True)
    for gate in ("good", "bad", "g"):
        site.open(gate)
    for name in ("failed, archived", "failed, in Redis", "cancelled"):
        runs[name].retry()
    site.set(archive_after=0)
    site.worker()
    assert {name: run.wait(60).output for name, run in runs.items()} == {
        "done, archived": {"joined": ["good", "mended", None, 2]},
        "done, in Redis": {"joined": ["good", "mended", None, 2]},
        "failed, archived": {"joined": ["bad", "mended", None, 2]},
        "failed, in Redis": {"joined": ["bad", "mended", None, 2]},
        "pending": {"joined": ["good", "mended", None, 3]},
        "in mid-step": [BIG, 2],
        "cancelled": [BIG, 2],
        "in a back-off": "worked",
        "a message": "Hello.",
        "awaiting approval": "finished",
        "in mid-turn": "finished",
        "awaiting a delegate": "finished",
        "delegated": "finished",
    }
    assert len(model.requests) == 5 and site.calls(step="think") == ["think"]
    client.chat("talk").clear()
    assert "a" not in site.calls() and site.calls(step="first") == ["first"]
    until(lambda: all("worker" in key for key in site.stray_keys()), "the runs to leave Redis")


@pytest.mark.slow
@pytest.mark.parametrize("number", FORMATS)
def test_stored_runs_that_are_timed_parked_or_ending_finish_rightly(site, model, load, number):
    runs = load(Path(__file__).with_name(f"{number}-closing"))
    for place in ("archived", "in Redis"):
        runs[f"cleaned up, {place}"].skip("broken")
    runs["asking"].decide("ok", True)
    with closing(WebReceiver()) as web:
        site.set(secret_hook=f"{web.url}/hook", archive_after=0)
        site.worker()
        site.began("sweep")
        assert not site.calls(run=runs["cancelled parent"].id), "it waits for its child"
        site.open("g"), site.open("good")
        until(lambda: len(web.accepted("/hook")) >= 2, "the stored notice and a new one")
        for name in ("past its deadline", "deadline reported"):
            runs[name].decide("ok", True)
        ended = {name: run.wait(90) for name, run in runs.items()}
        until(lambda: not site.stores.monitor.notice_causes())
        until(lambda: not site.client.report().undelivered)
        assert len(web.accepted("/hook")) == 2

    found = {
        name: (state.status, state.output, sorted(site.calls(run=state.id)))
        for name, state in ended.items()
    }
    assert found == {
        "cleaned up, archived": ("done", ["went on"], ["after", "tidy"]),
        "cleaned up, in Redis": ("done", ["went on"], ["after", "tidy"]),
        "delegating": ("done", "finished", []),
        "bad delegate": ("failed", None, []),
        "delegate": ("done", "finished", ["answer"]),
        "half a list": ("failed", None, ["each.2", "each.3", "each.4"]),
        "cancelled parent": ("cancelled", None, ["tidy"]),
        "child cleaning up": ("cancelled", None, ["sweep"]),
        "parked in a back-off": ("done", None, ["p"]),
        "parked": ("done", None, ["p"]),
        "refused": ("cancelled", None, ["hold", "more"]),
        "half cancelled": ("cancelled", None, ["tidy"]),
        "cancelled call": ("cancelled", None, ["tidy"]),
        "asking": ("done", "went on", ["after"]),
        "asking too long": ("cancelled", None, []),
        "past its deadline": ("done", "went on", ["after"]),
        "deadline reported": ("done", "went on", ["after"]),
        "between rounds": ("done", [1, 2], ["n"]),
        "child too slow": ("failed", None, []),
        "slow child": ("cancelled", None, []),
    }
    assert ended["asking too long"].steps[0].reason == "expired"
    assert "40s" in ended["child too slow"].error
    assert [*statuses(ended["half cancelled"]).values()] == [*["cancelled"] * 4, "done"]
    assert any("no such luck" in told(request) for request in model.requests)
    assert runs["half a list"].retry().wait(60).output == [1, 2, 2, 2, 1]
    runs["refused"].retry()
    until(site.client.approvals)
    assert statuses(runs["refused"].decide("ok", True).wait(60))["after"] == "done"
    until(lambda: all("worker" in key for key in site.stray_keys()), "the runs to leave Redis")


@pytest.mark.slow
def test_stored_events_triggers_turns_blocks_and_undos_go_on(site, load):
    runs, client = load(Path(__file__).with_name("2-reacting")), site.client
    assert client.send("paid", key="early", data="again", id="first").is_repeat
    client.send("paid", key="late", data="new")
    site.open("g")
    site.worker()
    ended = {name: runs[name].wait(90).output for name in ("listening", "held", "half a block")}
    assert ended == {"listening": "new", "held": "kept", "half a block": ["kept", "new"]}
    assert runs["undoing"].wait(90).undone
    [shipped] = until(lambda: client.runs(workflow="ship", status="done"))
    assert client.get(shipped.id).state().output == "parcel"
    assert runs["delayed"].state().status == "pending"


@pytest.mark.slow
def test_stored_tokens_audit_entries_labels_logs_and_blobs_are_still_of_use(site, load):
    use_tools(site)
    runs, client = load(Path(__file__).with_name("2-people")), site.client
    for name, run in runs.items():
        assert [one.id for one in client.runs(labels={"place": name})] == [run.id]
        assert [line.text for line in run.logs()] == ["making"]
        assert (run.output("made").read(), run.output("text")) == (b"a,b", LARGE)
    [answer] = client.audit(who="ana")
    assert (answer.action, answer.note) == ("run.decide", "Looks right.")
    assert len(client.audit(action="run.start")) == 2

    with pytest.raises(ForbiddenError):
        runs["asking"].decide("ok", True)
    with Web(site) as web:
        path, body = f"runs/{runs['asking'].id}/steps/ok/decide", {"approve": True}
        web.api("POST", path, body, 401, headers=bearer(TOKENS["gone"]))
        web.api("POST", path, body, headers=bearer(TOKENS["ana"]))
    site.worker()
    assert runs["asking"].wait(60).output == ["a,b", len(LARGE)]


def test_runs_that_failed_before_causes_were_stored_are_grouped(site):
    put_in_place(site, "1")
    failed = [run for run in site.client.runs(status="failed") if not run.parent]
    groups = site.client.failures()
    assert sum(group.count for group in groups) == len(failed) >= 2
    assert {run.id for group in groups for run in site.client.runs(cause=group.cause)} == {
        run.id for run in failed
    }

"""What a release stored opens whole, and runs to its end. The data sets are never edited."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from runner.common.json_output import as_json
from tests.support import last_told, until
from tests.support.model_server import ScriptedModel, call
from tests.support.receivers import WebReceiver

BIG = [10**30, {}]


def holds(found, recorded):
    """Whether all that was recorded is still there; later releases may add keys."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        return all(key in found and holds(found[key], value) for key, value in recorded.items())
    if isinstance(recorded, list) and isinstance(found, list):
        return len(found) == len(recorded) and all(map(holds, found, recorded))
    return found == recorded


@pytest.fixture
def model(site):
    def finish(request):
        is_open = "1 pending" in last_told(request)
        return call("todo_update", id="1", status="done") if is_open else "finished"

    with ScriptedModel(finish) as server:
        os.environ.update(server.env)
        yield server


def load(site, data):
    """Put a data set in place, and check that each of its runs reads as it did."""
    site.set(database_url="sqlite:///old.db")
    with closing(sqlite3.connect("old.db")) as database:
        database.executescript((data / "sqlite.sql").read_text())
    redis = site.own_redis().redis
    for line in (data / "redis.jsonl").read_text().splitlines():
        redis.execute_command(*json.loads(line))

    recorded = json.loads((data / "runs.json").read_text())
    runs = {name: site.client.get(state["id"]) for name, state in recorded.items()}
    assert len(site.client.runs()) == len(runs)
    for name, run in runs.items():
        del recorded[name]["notice"]
        assert holds(json.loads(as_json(run.state())), recorded[name]), name
        assert next(run.events()).type == "plan_created"
    return runs


@pytest.mark.parametrize("number", ["1"])
def test_stored_waits_schedules_notices_and_drafts_go_on(site, number):
    data = Path(__file__).with_name(f"{number}-waits")
    runs, client = load(site, data), site.client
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


@pytest.mark.parametrize("number", ["1"])
def test_a_stored_data_set_opens_whole_and_finishes(site, model, number):
    data = Path(__file__).with_name(number)
    runs, client = load(site, data), site.client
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

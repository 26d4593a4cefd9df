"""The HTTP API, as a program uses it."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import Client, Run
from runner.client.schedules import Schedules
from runner.runs.archiving import archive_batch
from tests.support import chain, flow, step, until
from tests.support.model_server import call, say, stall
from tests.support.plans import CLEAN, found, plan
from tests.support.web import Web, events_in

BRIEF = "# Sum\n\n## Inputs\n- n (int)\n\n## Steps\n1. Add one. `sum = add_one(n=n)`\n"
ASK = {"id": "ok", "approval": "Go on?"}


def test_all_that_the_client_does_has_a_route(web):
    spec = web.get("/openapi.json").json()
    routed = {one["operationId"] for path in spec["paths"].values() for one in path.values()}
    elsewhere = {
        Client: {"workflow", "brief", "written_brief", "review", "wait_all", "close", "session"}
        | {"backup", "editor", "restore", "wait_for_retries", "tokens"},
        Run: {"state", "summary", "wait", "stream", "child"},
        Schedules: {"list", "follow", "explain"},
    }
    routed |= {name.removesuffix("_schedule").removesuffix("_of") for name in routed}
    for kind, others in elsewhere.items():
        assert {name for name in vars(kind) if name[0] != "_"} - routed == others


@pytest.mark.slow
def test_a_workflow_is_stored_reviewed_run_and_retried(web, shared_site):
    site = shared_site
    site.worker()
    assert web.api("POST", "validate", {"source": BRIEF})["name"] == "sum"
    assert web.api("POST", "workflows", {"source": BRIEF}, 201)["current"]
    late = step("late", "fails_until", {"name": "db"}, retry=0)
    document = flow(step("sum", "add_one", {"n": "{{ input.n }}"}), late, ASK, name="sum")
    assert web.api("POST", "drafts", {"source": document}, 201)["workflow"]["steps"][1] == late
    assert [one["version"] for one in web.all_of("drafts")] == [2]
    assert web.api("GET", "workflows/sum")["writtenBrief"] == BRIEF
    assert {"late", "ok"} < {
        one["step"] for one in web.api("GET", "workflows/sum@2/diff?against=sum")
    }
    web.api("POST", "workflows/sum@2/approve")
    assert [one["current"] for one in web.all_of("workflows/sum/versions", limit=1)] == [
        False,
        True,
    ]
    assert web.all_of("drafts") == []

    start = {"workflow": "sum", "input": {"n": 1}}
    assert web.api("POST", "preview", start)[0]["args"] == {"n": 1}
    id = web.api("POST", "runs", start, 201)["id"]
    assert web.api("GET", f"runs/{id[:8]}?wait=60") == site.json("status", id)
    assert "not fixed" in web.api("GET", f"runs/{id}/steps/late")["traceback"]
    assert web.api("GET", f"runs/{id}/steps/sum/arguments") == {"n": 1}
    web.api("POST", f"runs/{id}/retry", {"fromStep": "sum"})
    assert web.api("GET", f"runs/{id}?wait=60")["status"] == "failed"
    assert site.calls() == ["sum", "late"] * 2
    web.api("POST", f"runs/{id}/steps/late/skip", {"output": [10**30, "\ud800"]})
    until(lambda: web.all_of("approvals"))
    assert web.api("GET", f"runs/{id}?wait=0.05")["status"] == "waiting"
    web.api("POST", f"runs/{id}/steps/ok/decide", {"approve": True, "note": "Fine."})
    outputs = [one["output"] for one in web.api("GET", f"runs/{id}?wait=60")["steps"]]
    assert outputs == [2, [10**30, "\ud800"], {"approved": True, "note": "Fine."}]
    assert web.api("POST", f"runs/{id}/retry", status=409)["error"]["code"] == "conflict"
    assert web.api("POST", "prune", {"olderThan": "0s"}) == {"pruned": 1}


def test_a_key_starts_one_run_however_many_race(web, shared_site):
    shared_site.client.add(chain(1))
    start = {"workflow": "chain", "input": 1}
    with ThreadPoolExecutor(8) as pool:
        ids = {
            *pool.map(lambda _: web.api("POST", "runs", start | {"key": "k"}, 201)["id"], range(8))
        }
    header = {"Idempotency-Key": "k"}
    assert ids == {web.api("POST", "runs", start, 201, headers=header)["id"]}
    web.api("POST", "runs", start | {"input": 2}, 409, headers=header)
    web.api("POST", "runs", start | {"key": "other"}, 400, headers=header)
    assert len(web.all_of("runs")) == 1


@pytest.mark.slow
def test_pages_give_each_run_once_while_runs_come_and_are_archived(shared_site, database_url):
    site = shared_site
    site.set(database_url=database_url)
    site.client.add(chain(1))
    with Web(site) as web:
        ids = web.api("POST", "batches", {"workflow": "chain", "inputs": [*range(30)]}, 201)["ids"]
        seen, cursor = [], ""
        while cursor is not None:
            page = web.api("GET", f"runs?limit=7&cursor={cursor}")
            seen, cursor = seen + [run["id"] for run in page["items"]], page["next"]
            for id in ids[len(seen) % 5 :: 5]:
                web.api("POST", f"runs/{id}/cancel")
            archive_batch(site.stores, 0)
            site.client.start("chain", 0)
        assert seen == sorted(ids, reverse=True)
        cancelled = [run.id for run in site.client.runs(status="cancelled", limit=None)]
        listed = web.all_of("runs", status="cancelled", workflow="chain@1", since="1h", limit=4)
        assert [run["id"] for run in listed] == cancelled != []


def test_errors_have_one_shape_and_name_their_cause(shared_site):
    site = shared_site
    site.set(max_payload_bytes=1000, max_workflow_bytes=2000, max_brief_bytes=500)
    site.client.add(chain(1))
    site.write("here.json", chain(1, name="here"))
    long = flow(step("a", "echo", {"value": "x" * 2000}))
    cases = [
        ("POST", "runs", {"workflow": "chian"}, 404, 'Did you mean "chain"?'),
        ("POST", "runs", {"workflow": "here.json"}, 404, "no workflow"),
        ("POST", "runs", {"workflow": "chain", "inputs": 1}, 400, "inputs: Extra inputs"),
        ("POST", "runs", {"workflow": "chain", "input": float("nan")}, 400, "not a JSON number"),
        ("POST", "runs", {"workflow": "chain", "input": "x" * 1000}, 413, "MAX_PAYLOAD_BYTES"),
        ("POST", "runs", {"workflow": "chain", "input": "x" * 70_000}, 413, "MAX_PAYLOAD_BYTES"),
        ("POST", "batches", {"workflow": "chain", "inputs": [1, "x" * 1000]}, 413, "inputs[1]"),
        ("POST", "workflows", {"source": long}, 413, "MAX_WORKFLOW_BYTES"),
        ("POST", "compile", {"brief": "x" * 501}, 413, "MAX_BRIEF_BYTES"),
        ("POST", "workflows", {"source": "here.json"}, 400, "source"),
        ("POST", "workflows", {"source": BRIEF.replace("add_one", "ad_one")}, 400, "source:7:"),
        ("POST", "apply", {"files": {"../x.md": BRIEF}}, 400, "not a path within"),
        ("POST", "apply", {"files": {"a/b.md": "# B"}}, 400, "a/b.md"),
        ("GET", "runs?cursor=x", None, 400, "cursor"),
        ("GET", "workflows?cursor=*", None, 400, "next"),
        ("GET", "runs?limit=0", None, 400, "limit"),
        ("GET", "runs/0/events", None, 404, "no run"),
        ("GET", "nothing", None, 404, "Not Found"),
        ("DELETE", "runs", None, 405, "Not Allowed"),
    ]
    with Web(site) as web:
        for method, path, body, status, words in cases:
            [(name, error)] = web.api(method, path, body, status).items()
            assert (name, [*error]) == ("error", ["code", "message", "faults"])
            assert words in error["message"] and "/tmp" not in error["message"]
        assert "Content-Type" in web.post("/api/runs", data={"workflow": "chain"}).text
        for text in ("{", "[" * 60_000):
            web.api(
                "POST",
                "runs",
                None,
                400,
                content=text,
                headers={"Content-Type": "application/json"},
            )
        assert web.post("/api/runs", content=iter([b" " * 40_000] * 2)).status_code == 413
        assert web.all_of("runs") == [] and len(web.all_of("workflows")) == 1


@pytest.mark.slow
def test_events_come_as_they_happen_and_resume_from_the_last_id(web, shared_site):
    site = shared_site
    site.worker()
    run = site.start(flow(step("a", "gate", {"name": "a"}), step("b", "echo")))
    path, seen = f"/api/runs/{run.id}/events", []
    with web.stream("GET", path) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        for event in events_in(reply.iter_lines()):
            seen.append(event)
            if event[1] == "tool_start":
                break
    assert [*events_in(web.get(f"{path}?follow=false").text.split("\n"))] == seen
    with web.stream("GET", f"{path}?after=0-1", headers={"Last-Event-ID": seen[-1][0]}) as reply:
        site.open("a")
        seen += events_in(reply.iter_lines())
    assert [data for *_, data in seen] == site.json("events", run.id)
    assert all((id, kind) == (data["cursor"], data["type"]) for id, kind, data in seen)
    archive_batch(site.stores, 0)
    for place, (id, *_) in enumerate(seen, 1):
        reply = web.get(path, headers={"Last-Event-ID": id})
        assert [*events_in(reply.text.split("\n"))] == seen[place:]
    assert reply.status_code == 204
    assert web.get(path, headers={"Last-Event-ID": "x"}).status_code == 400


@pytest.mark.slow
def test_more_streams_than_threads_leave_room_for_others_and_end_with_the_server(web, shared_site):
    run = shared_site.start(chain(1), 0)
    request = web.build_request("GET", f"/api/runs/{run.id}/events")
    streams = [web.send(request, stream=True) for _ in range(60)]
    assert web.api("GET", f"runs/{run.id}")["status"] == "pending"
    assert web.server.stop() == 0
    assert all(b"plan_created" in stream.read() for stream in streams)


@pytest.mark.slow
def test_a_model_compiles_answers_and_streams(model, web, shared_site):
    shared_site.worker()
    adding, finding = plan("[2, 3] `sum = add_one(n=n)`"), found("limit", "Not <b>one</b>.")
    model.play(["## Questions\n- To what?", adding, finding, adding])
    body = {"brief": "# Prose\n\n## Inputs\n- n (int)\n## Steps\n- Add <i>one</i>."}
    [asked] = web.api("POST", "compile", body, 422)["error"]["faults"]
    proposed = web.api("POST", "compile", body | {"answers": {asked["message"]: "n"}}, 201)
    assert (proposed["version"]["status"], proposed["review"]["sources"]) == (
        "draft",
        {"sum": [2, 3]},
    )
    assert web.api("GET", "workflows/prose@1")["review"] == proposed["review"]
    page = web.get("/workflows/prose@1").text
    assert re.search('id="sentence-2".*Add &lt;i&gt;one', page)
    assert re.search('class="finding".*Not &lt;b&gt;one', page, re.S)
    model.play([plan("[2-4] `sum = add_one(n=n + 1)`", inputs=["n (int)"]), CLEAN])
    assert web.api("POST", "workflows/prose/revise", {"wish": "Two."}, 201)["changes"]

    gate = threading.Event()
    model.play([call("add_one", n=1), stall(say("It is two."), gate, 0)])
    web.api("PUT", "modes/quick", {"mode": "direct", "allowTools": ["add_one"]})
    id = web.api("POST", "chats/me", {"text": "Add one to 1.", "mode": "quick"}, 201)["id"]
    with web.stream("GET", f"/api/runs/{id}/events") as reply:
        assert web.api("GET", "chats/me")["unfinished"] == id
        redis = shared_site.stores.server.redis
        until(lambda: model.stalled.is_set() and redis.pubsub_numpat())
        gate.set()
        said = [
            data["text"] for _, kind, data in events_in(reply.iter_lines()) if kind == "text_delta"
        ]
    assert "".join(said) == "It is two."
    assert web.api("GET", f"runs/{id}/steps/answer/transcript")[-1]["content"] == "It is two."
    assert web.api("GET", "chats/me")["messages"][-1]["content"] == "It is two."
    web.api("DELETE", "chats/me", status=204)
    assert web.api("GET", "chats/me")["messages"] == []


def test_schedules_are_applied_paused_and_triggered(web):
    files = {"sum.md": BRIEF, "schedules.yaml": "a: {workflow: sum, cron: '@daily', input: {n: 1}}"}
    assert [one["outcome"] for one in web.api("POST", "apply", {"files": files})] == ["added"] * 2
    spec = {"workflow": "sum", "cron": "0 2 * * *", "tz": "Asia/Tokyo", "input": {"n": 2}}
    web.api("PUT", "schedules/b", spec)
    assert [one["name"] for one in web.all_of("schedules", limit=1)] == ["a", "b"]
    assert web.api("GET", "schedules/b/next?count=1&after=2030-01-01") == [
        "2030-01-01T02:00:00.000+09:00"
    ]
    assert web.api("POST", "schedules/b/pause")["paused"]
    assert web.api("POST", "schedules/b/trigger", status=201)["input"] == {"n": 2}
    web.api("POST", "schedules/b/backfill", {"from": "2020-01-01", "to": "2020-01-04"})
    kinds = [tick["kind"] for tick in web.all_of("schedules/b/ticks", limit=2)]
    assert kinds == ["trigger", *["backfill"] * 4]
    assert "4 queued ticks" in web.api("DELETE", "schedules/b", status=409)["error"]["message"]
    web.api("DELETE", "schedules/b", {"confirm": True}, status=204)
    web.api("GET", "schedules/b", status=404)


@pytest.mark.slow
def test_with_redis_down_it_answers_503_and_recovers_by_itself(site):
    server = site.own_redis()
    run = site.start(chain(1), 0)
    server.kill()
    with Web(site) as web:
        for _ in range(2):  # Down from its start, and then down in mid-stream.
            assert web.api("GET", "runs", status=503)["error"]["code"] == "unreachable"
            web.api("POST", "runs", {"workflow": "chain", "input": 0}, 503)
            for path in ("/healthz", "/", "/metrics", f"/api/runs/{run.id}/events"):
                reply = web.get(path)
                assert (reply.status_code, reply.headers["retry-after"]) == (503, "2")
            assert str(server.port) not in web.get("/healthz").text
            server.start()
            assert [one["id"] for one in web.all_of("runs")] == [run.id]
            with web.stream("GET", f"/api/runs/{run.id}/events") as reply:
                server.kill()
                seen = [*events_in(reply.iter_lines())]
        server.start()
        site.worker()
        rest = web.get(f"/api/runs/{run.id}/events", headers={"Last-Event-ID": seen[-1][0]})
        seen += events_in(rest.text.split("\n"))
        assert [id for id, *_ in seen] == [event.cursor for event in run.events()]
        assert seen[-1][1] == "run_completed"

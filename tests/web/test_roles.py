"""What each role may do."""

import re

import pytest

from runner.common.actors import ROLES
from tests.support import flow, step
from tests.support.web import bearer

pytestmark = pytest.mark.slow

NEEDS = {
    "viewer": """
        GET /api/approvals
        GET /api/audit
        GET /api/chats/{name}
        GET /api/deliveries
        GET /api/doctor
        GET /api/drafts
        GET /api/events
        GET /api/failures
        GET /api/modes
        GET /api/queues
        GET /api/report
        GET /api/runs
        GET /api/runs/{run}
        GET /api/runs/{run}/events
        GET /api/runs/{run}/logs
        GET /api/runs/{run}/output
        GET /api/runs/{run}/replay
        GET /api/runs/{run}/steps/{step}
        GET /api/runs/{run}/steps/{step}/arguments
        GET /api/runs/{run}/steps/{step}/items
        GET /api/runs/{run}/steps/{step}/output
        GET /api/runs/{run}/steps/{step}/transcript
        GET /api/schedules
        GET /api/schedules/{name}
        GET /api/schedules/{name}/days
        GET /api/schedules/{name}/next
        GET /api/schedules/{name}/ticks
        GET /api/tools
        GET /api/trend
        GET /api/triggers
        GET /api/triggers/{name}
        GET /api/undelivered
        GET /api/workers
        GET /api/workflows
        GET /api/workflows/{reference}
        GET /api/workflows/{reference}/diff
        GET /api/workflows/{reference}/validate
        GET /api/workflows/{reference}/versions
        GET /metrics
    """,
    "approver": """
        POST /api/runs/{run}/steps/{step}/decide
    """,
    "operator": """
        POST /api/batches
        POST /api/events
        POST /api/preview
        POST /api/retries
        POST /api/runs
        POST /api/runs/{run}/cancel
        POST /api/runs/{run}/retry
        POST /api/runs/{run}/steps/{step}/event
        POST /api/runs/{run}/steps/{step}/skip
        POST /api/runs/{run}/steps/{step}/try-now
        POST /api/runs/{run}/undo
        POST /api/schedules/{name}/backfill
        POST /api/schedules/{name}/pause
        POST /api/schedules/{name}/resume
        POST /api/schedules/{name}/trigger
        POST /api/triggers/{name}/pause
        POST /api/triggers/{name}/resume
        POST /api/triggers/{name}/retry
    """,
    "author": """
        POST /api/apply
        POST /api/ask
        DELETE /api/chats/{name}
        POST /api/chats/{name}
        POST /api/check
        POST /api/compile
        POST /api/drafts
        POST /api/migrate
        PUT /api/modes/{name}
        POST /api/prune
        POST /api/rehearse
        POST /api/repair
        POST /api/runs/{run}/freeze
        DELETE /api/schedules/{name}
        PATCH /api/schedules/{name}
        PUT /api/schedules/{name}
        DELETE /api/triggers/{name}
        PATCH /api/triggers/{name}
        PUT /api/triggers/{name}
        POST /api/validate
        POST /api/workflows
        DELETE /api/workflows/{reference}
        POST /api/workflows/{reference}/approve
        POST /api/workflows/{reference}/reject
        POST /api/workflows/{reference}/revise
    """,
}
ROLE_OF = {
    tuple(line.split()): role for role, lines in NEEDS.items() for line in lines.strip().split("\n")
}


def job(number):
    return flow(step("a", "echo", {"value": number}))


def test_each_route_needs_the_role_that_the_table_and_the_openapi_document_give(web, shared_site):
    described = {
        (method.upper(), path): operation.get("x-role")
        for path, operations in web.get("/openapi.json").json()["paths"].items()
        for method, operation in operations.items()
    }
    assert described == ROLE_OF | {("GET", "/healthz"): None, ("POST", "/hooks/{name}"): None}
    for role in ROLES:
        headers = bearer(shared_site.client.tokens.add(role, role).token)
        for (method, path), needed in ROLE_OF.items():
            reply = web.request(method, re.sub(r"\{\w+\}", "x", path), headers=headers)
            if ROLES.index(role) >= ROLES.index(needed):
                assert reply.status_code in (200, 204, 400, 404), (role, method, path)
            else:
                assert reply.status_code == 403, (role, method, path)
                assert f"needs the role {needed}, and {role} has {role}" in reply.text


def test_an_operator_runs_only_what_an_author_has_made_current(web, shared_site):
    client = shared_site.client
    token = client.tokens.add("ops", "operator").token
    browser, csrf = web.signed_in(token)
    client.add(job(1))
    client.add(job(2))
    draft = client.propose(job(3)).version
    trial = f"job@{client.start(job(4), 0).state().version}"

    def post(path, body, status):
        return web.api("POST", path, body, status, headers=bearer(token))

    for workflow in (flow(step("a", "echo"), name="new"), str(draft), trial):
        for path, body in (("runs", {"input": 0}), ("batches", {"inputs": [0]})):
            refused = post(path, {"workflow": workflow, **body}, 403)
            assert "needs the role author, and ops has operator" in refused["error"]["message"]
    for reference in (draft, trial):
        form = {"csrf": csrf, "input": "0"}
        assert browser.post(f"/workflows/{reference}/run", data=form).status_code == 403
        web.api("GET", f"workflows/{reference}/validate", headers=bearer(token))
    assert ([one.name for one in client.workflows()], len(client.runs())) == (["job"], 1)

    run = post("runs", {"workflow": "job@1", "input": 0}, 201)["id"]
    post(f"runs/{run}/cancel", None, 200)
    for version in (3, 4):
        post(f"runs/{run}/retry", {"version": version}, 403)
    assert post(f"runs/{run}/retry", {"version": 2}, 200)["version"] == 2
    client.schedules.add("pinned", trial, "@yearly", input=0)
    assert post("schedules/pinned/trigger", None, 201)["status"] == "pending"
    web.api("POST", "runs", {"workflow": str(draft), "input": 0}, 201)

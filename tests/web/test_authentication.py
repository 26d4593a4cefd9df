"""Who gets in, and what they may do."""

import re
import stat

import pytest
from fastapi.routing import iter_route_contexts

from runner.common.settings import Settings
from runner.web.app import make_app
from tests.support import chain
from tests.support.web import READ_TOKEN, TOKEN, Web, bearer

OPEN = {"/healthz", "/sign-in", "/sign-in/provider", "/sign-in/callback", "/static", "/hooks/x"}
FOR_WRITERS = re.compile("@new|@compilations|/edit$|^/events/new")


def routes():
    app = make_app(None, Settings())
    return [
        (method, re.sub(r"\{\w+\}", "x", route.path))
        for route in iter_route_contexts(app.routes)
        for method in (route.methods or {"GET"}) - {"HEAD"}
    ]


@pytest.mark.slow
def test_every_route_but_the_open_ones_refuses_a_missing_or_wrong_token(web):
    table = routes()
    assert {path for _, path in table} > {
        *OPEN,
        "/",
        "/api/runs/x/events",
        "/metrics",
        "/openapi.json",
    }
    [cookie] = web.signed_in()[0].cookies.jar
    wrong = [
        {},
        bearer("wrong"),
        bearer(TOKEN[:-1]),
        {"Authorization": "Bearer"},
        {"Authorization": f"Basic {TOKEN}"},
        {"Cookie": f"{cookie.name}={TOKEN}"},
        {"Cookie": f"{cookie.name}=9{cookie.value}"},
        {"Cookie": f"{cookie.name}={'0' * 32}{cookie.value[32:]}"},
    ]
    with web.stranger() as stranger:
        for method, path in (one for one in table if one[1] not in OPEN):
            for headers in wrong:
                assert stranger.request(method, path, headers=headers).status_code == 401, path
        for path in ("/healthz", "/sign-in", "/static/css/base.css"):
            assert stranger.get(path).status_code == 200
        assert stranger.head("/healthz").status_code == 200
        assert stranger.get("/api/runs").json()["error"]["code"] == "unauthorized"
        assert stranger.get("/static/%2e%2e/access.py").status_code == 404


@pytest.mark.slow
def test_the_second_token_only_reads(web, shared_site):
    shared_site.start(chain(1), 0)
    browser, csrf = web.signed_in(READ_TOKEN)
    for method, path in routes():
        if method == "GET":
            status = web.get(path, headers=bearer(READ_TOKEN)).status_code
            assert status != 401 and (status == 403) == bool(FOR_WRITERS.search(path)), path
        elif path not in ("/sign-in", "/sign-out", "/hooks/x"):
            assert web.request(method, path, headers=bearer(READ_TOKEN)).status_code == 403, path
            assert browser.request(method, path, data={"csrf": csrf}).status_code in (401, 403)
    assert "Cancel selected" in web.get("/runs").text
    assert "Cancel selected" not in browser.get("/runs").text
    assert browser.post("/sign-out", data={"csrf": csrf}).status_code == 303
    assert browser.get("/").status_code == 401


@pytest.mark.slow
def test_a_cookie_changes_nothing_without_the_forms_own_secret(web, shared_site):
    run = shared_site.start(chain(1), 0)
    (browser, csrf), (_, another) = web.signed_in(), web.signed_in()
    for method, path in routes():
        if method != "GET" and path not in ("/sign-in", "/hooks/x"):
            assert browser.request(method, path).status_code in (401, 403), path
    cancel = f"/runs/{run.id}/cancel"
    assert browser.post(cancel, data={"csrf": another}).status_code == 403
    assert browser.post(f"/api{cancel}", data={"csrf": csrf}).status_code == 401
    for site in ("cross-site", "same-site"):
        foreign = {"Sec-Fetch-Site": site}
        assert browser.post(cancel, data={"csrf": csrf}, headers=foreign).status_code == 403
        assert browser.post("/sign-in", data={"token": TOKEN}, headers=foreign).status_code == 403
    assert browser.get(f"/api/runs/{run.id}").json()["status"] == "pending"
    assert browser.post(cancel, data={"csrf": csrf}).status_code == 303
    assert run.state().status == "cancelled"


def test_signing_in_leads_back_to_the_page_and_never_to_another_site(web):
    with web.stranger() as browser:
        assert 'name="next" value="/runs?status=failed"' in browser.get("/runs?status=failed").text
        for form in ({"token": "no"}, {"token": ""}, {}):
            refused = browser.post("/sign-in", data=form)
            assert (refused.status_code, dict(refused.cookies)) == (401, {})
        assert browser.get("/sign-in?ticket=old").status_code == 401
        for place in (
            "/runs?a=b",
            "//example.com",
            "/\\example.com",
            "https://example.com",
            "/\t/x",
        ):
            reply = browser.post("/sign-in", data={"token": TOKEN, "next": place})
            assert reply.headers["location"] == (place if place == "/runs?a=b" else "/")
        assert {"HttpOnly", "SameSite=lax"} < set(reply.headers["set-cookie"].split("; "))
        assert TOKEN not in reply.headers["set-cookie"]
    assert "ticket" not in web.server.log.read_text()


@pytest.mark.slow
def test_with_no_token_set_one_is_made_and_kept(site):
    with Web(site, token=None) as first, Web(site, token=None) as second:
        assert first.url.startswith("http://127.0.0.1:")
        assert second.get("/api/runs", headers=first.headers).status_code == 200
        assert stat.S_IMODE((site.folder / ".briefrun/api-token").stat().st_mode) == 0o600
        taken = site.cli("serve", "--port", first.url.rpartition(":")[2], status=2)
        assert "give another --port" in taken.stderr
    site.set(api_token=TOKEN, api_read_token=TOKEN)
    assert "must differ" in site.cli("serve", "--port", 0, status=2).stderr

"""Sessions, links and named tokens, across servers."""

import os
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.docs.test_manual import type_in
from tests.support import chain, until
from tests.support.browser import check_looks, press
from tests.support.manual import examples
from tests.support.web import READ_TOKEN, TOKEN, Web, bearer

pytestmark = pytest.mark.slow


def test_the_manuals_first_example_runs_as_written(web, shared_site):
    script = examples("docs/topics/access.md", "sh")[0].replace("http://127.0.0.1:8700", web.url)
    said = type_in(shared_site, script)
    assert '{"items": [], "next": null}' in said
    assert "Revoked deploy." in said


def test_servers_share_sessions_and_their_ends(shared_site, database_url):
    site = shared_site
    site.set(database_url=database_url)
    token = site.client.tokens.add("ann", "approver").token
    with Web(site) as first, Web(site, token="another-0123456789abcdef") as second:

        def statuses(**options):
            return [first.stranger(**options).get(f"{one.url}/").status_code for one in servers]

        servers = first, second
        assert statuses(cookies=first.signed_in(TOKEN)[0].cookies) == [200, 401]
        (leaving, csrf), (staying, _) = first.signed_in(token), first.signed_in(token)
        copied = dict(leaving.cookies)
        assert statuses(cookies=copied) == statuses(headers=bearer(token)) == [200, 200]
        assert leaving.post(f"{second.url}/sign-out", data={"csrf": csrf}).status_code == 303
        assert statuses(cookies=copied) == [401, 401]
        assert "<b>ann</b>" in staying.get("/").text

        link, unused = (site.client.tokens.link("ann", url=second.url) for _ in range(2))
        assert leaving.get(link).status_code == 303
        assert "<b>ann</b>" in leaving.get("/").text
        assert "has been used" in first.stranger().get(link).text
        site.client.tokens.revoke("ann")
        site.client.tokens.add("ann", "author")
        for ended in (leaving, staying):
            assert statuses(cookies=ended.cookies) == [401, 401]
        assert statuses(headers=bearer(token)) == [401, 401]
        assert first.stranger().get(unused).status_code == 401


def test_a_stream_or_a_wait_ends_with_its_token_and_tells_nothing_more(web, shared_site):
    site, tokens = shared_site, shared_site.client.tokens
    idle, busy = (site.start(chain(1), number) for number in range(2))
    token = tokens.add("ann", "viewer").token
    program, (browser, _) = web.stranger(headers=bearer(token)), web.signed_in(token)
    with (
        ThreadPoolExecutor() as threads,
        program.stream("GET", f"/api/runs/{busy.id}/events") as by_token,
        browser.stream("GET", f"/api/runs/{idle.id}/events") as by_cookie,
        web.stream("GET", f"/api/runs/{busy.id}/events") as by_another,
    ):
        waiting = threads.submit(program.get, f"/api/runs/{idle.id}?wait=300")
        assert by_token.status_code == by_cookie.status_code == 200
        tokens.revoke("ann")
        busy.cancel()
        assert b"run_cancelled" in by_another.read()
        assert b"cancelled" not in by_token.read() + by_cookie.read()
        assert waiting.result().status_code == 401


def test_the_printed_link_works_once_and_a_second_tab_leaves_the_first_working(shared_site, page):
    site = shared_site
    runs = [site.start(chain(1), number) for number in range(3)]
    token = site.client.tokens.add("ann", "operator").token
    with Web(site, token=None) as web:
        web.server.said(f"For another, run `briefrun token link --url {web.url}`")
        page.goto(web.printed_link)
        assert web.stranger().get(web.printed_link).status_code == 401
        second = page.context.new_page()

        def sign_out_and_in():
            press(second, "Sign out")
            second.get_by_label("Token").fill("wrong")
            press(second, "Sign in")
            expect(second.get_by_role("alert")).to_have_text("That is not a valid token.")
            check_looks(second)
            second.get_by_label("Token").fill(token)
            press(second, "Sign in")

        ways = lambda: second.goto(web.printed_link), lambda: second.goto(web.link), sign_out_and_in
        for run, sign_in in zip(runs, ways, strict=True):
            # The form is sent as the page first had it, whatever a refresh does meanwhile.
            page.goto(f"{web.url}/runs/{run.id}")
            csrf = page.locator("[name=csrf]").first.input_value()
            sign_in()
            expect(second.get_by_role("heading", name="Overview")).to_be_visible()
            page.request.post(f"{web.url}/runs/{run.id}/cancel", form={"csrf": csrf})
            until(lambda run=run: run.state().status == "cancelled", "the cancel")


def test_guessing_is_slowed_and_locks_out_no_session_and_no_long_token(shared_site):
    long, named = "f" * 32, shared_site.client.tokens.add("ann", "viewer").token
    with Web(shared_site, token=long) as web, web.stranger() as stranger:

        def status(token, address="192.0.2.1"):
            headers = bearer(token) | {"X-Forwarded-For": address}
            return stranger.get("/metrics", headers=headers).status_code

        browser, _ = web.signed_in(READ_TOKEN)
        browser.headers["X-Forwarded-For"] = stranger.headers["X-Forwarded-For"] = "192.0.2.1"
        assert {status("an-old-token") for _ in range(20)} == {401}
        assert status(READ_TOKEN) == 200
        guesses = [status(f"guess-{number}") for number in range(20)]
        assert (guesses[:9], 429 in guesses[9:]) == ([401] * 9, True)
        until(lambda: status(f"guess-{uuid4().hex[:8]}") == status(READ_TOKEN) == 429, "a refusal")
        for token in (READ_TOKEN, "brt_" + "0" * 64):
            refused = stranger.post("/sign-in", data={"token": token})
            assert (refused.status_code, "try again in" in refused.text) == (429, True)
            assert 0 < int(refused.headers["retry-after"]) <= 30

        assert [status(long), status(named), status(READ_TOKEN, "192.0.2.2")] == [200] * 3
        assert stranger.post("/sign-in", data={"token": named}).status_code == 303
        assert [browser.get(path).status_code for path in ("/", "/healthz")] == [200, 200]


def test_only_a_trusted_proxy_can_say_where_a_guess_comes_from(shared_site):
    shared_site.set(trusted_proxies="192.0.2.0/24")
    with Web(shared_site) as web:
        guesses = ({**bearer(f"guess-{n}"), "X-Forwarded-For": f"192.0.2.{n}"} for n in range(20))
        assert 429 in [web.get("/metrics", headers=one).status_code for one in guesses]


def test_with_no_database_the_two_tokens_work_and_strangers_learn_nothing(
    shared_site, own_postgres
):
    shared_site.set(database_url=own_postgres.url)
    named = shared_site.client.tokens.add("ann", "viewer").token
    with Web(shared_site) as web:
        browser, _ = web.signed_in()
        assert web.get("/metrics").status_code == 200
        own_postgres.kill()
        for token in (TOKEN, READ_TOKEN):
            for path in ("/api/queues", "/api/tools", "/openapi.json"):
                assert web.get(path, headers=bearer(token)).status_code == 200, path
        for path in ("/sign-in", "/static/css/base.css"):
            assert browser.get(path).status_code == 200
        for reply in (browser.get("/"), web.get("/api/queues", headers=bearer(named))):
            assert (reply.status_code, "postgresql" in reply.text) == (503, False)
        del os.environ["BRIEFRUN_API_TOKEN"]  # Without it, a server prints a link.
        with Web(shared_site, token=None) as started_meanwhile:
            started_meanwhile.server.said("there is no sign-in link")
            assert started_meanwhile.get("/openapi.json").status_code == 200
        own_postgres.start()
        assert browser.get("/").status_code == 200

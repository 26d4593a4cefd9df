"""Signing in through a real OpenID Connect provider."""

import base64
import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from runner import Client, InputError
from runner.common.settings import Settings
from runner.web.people import Person
from tests.support import until
from tests.support.browser import check_looks, lacking, press
from tests.support.servers import free_port
from tests.support.web import Web

HERE = Path(__file__).parent
ISSUER = "https://id.example.com"
RULES = {
    "oidc_authors": "ann@example.COM",
    "oidc_operators": "nobody@example.com, group:On call",
    "oidc_viewers": "@example.com",
}


@contextmanager
def provider(site):
    """It yields the port that the dashboard must have."""
    if not (shutil.which("node") and (HERE / "node_modules/oidc-provider").exists()):
        lacking("no provider: run `npm ci --prefix tests/web`")
    own, port, log = free_port(), free_port(), site.folder / "provider.log"
    command = ["node", HERE / "provider.mjs", str(own), f"http://127.0.0.1:{port}/sign-in/callback"]
    site.set(oidc_issuer=f"http://127.0.0.1:{own}", oidc_client_id="briefrun", **RULES)
    site.set(oidc_client_secret="a+secret/with=signs")
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:
        try:
            until(lambda: "listening" in log.read_text(), "the provider")
            yield port
        finally:
            process.kill()


def way_back(browser, login):
    """Log in at the provider, and return the address to which it sends the browser."""
    form = browser.get("/sign-in/provider", follow_redirects=True)
    resume = browser.post(form.url, data={"login": login}).headers["location"]
    return httpx.URL(browser.get(resume).headers["location"])


def doctor():
    with Client() as client:
        return next(check for check in client.doctor() if check.name == "sign-in")


@pytest.mark.slow
def test_people_get_the_roles_that_the_settings_give_them(shared_site, page):
    def log_in(login):
        page.context.clear_cookies()
        page.goto(f"{web.url}/runs?status=failed")
        press(page, "Sign in with 127.0.0.1")
        page.get_by_label("Login").fill(login)
        page.get_by_role("button", name="Continue").click()

    with provider(shared_site) as port, Web(shared_site, "serve", "--port", port) as web:
        for login, words in [
            ("eve", "as oidc:eve, with no verified email address, but have no role"),
            ("zed", "as zed@notexample.com, but have no role"),
            ("unknown", "did not sign you in: no such person"),
        ]:
            log_in(login)
            expect(page.get_by_role("alert")).to_contain_text(words)
            assert page.request.get(f"{web.url}/api/runs").status == 401
        check_looks(page)
        for login, who in [
            ("ann", "ann@example.com author"),
            ("bob", "bob@example.com viewer"),
            ("cy", "cy@partner.test operator"),
        ]:
            log_in(login)
            expect(page.locator(".visitor")).to_contain_text(who)
            assert page.url == f"{web.url}/runs?status=failed"

        shared_site.set(oidc_operators="nobody@example.com")
        shared_site.set(public_url="https://briefrun.example.com")
        with Web(shared_site) as without_the_group:
            leaving = httpx.URL(without_the_group.get("/sign-in/provider").headers["location"])
            assert leaving.params["redirect_uri"] == "https://briefrun.example.com/sign-in/callback"
            assert page.request.get(f"{without_the_group.url}/api/runs").status == 401
        assert page.request.get(f"{web.url}/api/runs").status == 200
        press(page, "Sign out")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert "Traceback" not in web.server.log.read_text()


@pytest.mark.slow
def test_a_code_works_once_and_only_in_the_browser_that_asked_for_it(shared_site):
    site = shared_site
    with provider(site) as port, Web(site, "serve", "--port", port) as web:
        with web.stranger() as browser, web.stranger() as another:
            back = way_back(browser, "ann")
            assert "not begun in this browser" in another.get(back).text
            other_state = back.copy_set_param("state", back.params["state"] + "x")
            kept = httpx.Cookies(browser.cookies)
            assert "not begun in this browser" in browser.get(other_state).text
            browser.cookies = another.cookies = kept
            assert browser.get(back).status_code == 303
            assert "invalid_grant" in another.get(back).text
            assert [one.get("/").status_code for one in (browser, another)] == [200, 401]

        for field, words in (("nonce", "nonce"), ("code_verifier", "invalid_grant")):
            with web.stranger() as browser:
                back = way_back(browser, "ann")
                [cookie] = (one for one in browser.cookies.jar if one.path == back.path)
                departure = json.loads(base64.urlsafe_b64decode(cookie.value.strip('"')))
                changed = json.dumps(departure | {field: "x" * 48})
                cookie.value = base64.urlsafe_b64encode(changed.encode()).decode()
                assert words in browser.get(back).text
                assert browser.get("/").status_code == 401

        assert doctor().status == "ok"
        site.set(oidc_client_secret="wrong")
        assert "does not accept BRIEFRUN_OIDC_CLIENT_ID" in doctor().detail
        site.set(oidc_issuer=f"{Settings().oidc_issuer}/realm")
        assert "describes no provider" in doctor().detail
    assert doctor().status == "unreachable"
    with Web(site) as web, web.stranger() as browser:
        reply = browser.get("/sign-in/provider")
        assert (reply.status_code, "provider does not answer" in reply.text) == (503, True)
        assert web.signed_in()[0].get("/").status_code == 200


@pytest.mark.parametrize(
    ("claims", "name", "role"),
    [
        ({"email": "ann@example.com", "email_verified": "true"}, "ann@example.com", "author"),
        ({"email": "ann@example.com", "email_verified": "false"}, "oidc:7", None),
        ({"email": "ann@example.com"}, "oidc:7", None),
        ({"email": "a@sub.example.com", "email_verified": True}, "a@sub.example.com", None),
        ({"email": "a@b.test@example.com", "email_verified": True}, "oidc:7", None),
        ({"email": "\u212aim@example.com", "email_verified": True}, "oidc:7", None),
        ({"email": "deploy", "email_verified": True}, "oidc:7", None),
        ({"realm": {"roles": ["On call", 5]}}, "oidc:7", "operator"),
        ({"realm.roles": "On call"}, "oidc:7", "operator"),
        ({"realm": {"roles": ["on call"]}, "groups": ["On call"]}, "oidc:7", None),
    ],
)
def test_only_a_verified_address_or_a_group_gives_a_role(empty_site, claims, name, role):
    settings = Settings(oidc_issuer=ISSUER, oidc_groups_claim="realm.roles", **RULES)
    person = Person.from_claims({"sub": "7", **claims}, settings)
    assert (person.name, person.role_under(settings)) == (name, role)
    assert person.role_under(settings.model_copy(update={"oidc_issuer": "https://b.test"})) is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"oidc_issuer": "http://id.example.com"}, "ISSUER: must be an https:// address"),
        ({"oidc_issuer": "http://127.0.0.1.example.com"}, "ISSUER: must be an https:// address"),
        ({"trusted_proxies": "proxy"}, "PROXIES: must be like 10.0.0.7"),
        ({"oidc_authors": "example.com"}, "AUTHORS: 'example.com' is not like ann@"),
        ({"oidc_viewers": "*@example.com"}, "VIEWERS: .* is not like"),
        ({"oidc_viewers": "a@b.test c@d.test"}, "Put commas between several"),
    ],
)
def test_a_bad_setting_is_refused(empty_site, settings, words):
    with pytest.raises(InputError, match=words):
        Settings.load(**settings)


def test_doctor_says_which_setting_is_missing(shared_site):
    shared_site.set(oidc_issuer=ISSUER)
    assert "also needs BRIEFRUN_OIDC_CLIENT_ID" in doctor().detail
    shared_site.set(oidc_client_id="briefrun")
    assert (doctor().status, "nobody could sign in" in doctor().detail) == ("failed", True)

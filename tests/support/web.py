"""The web server as a real process, and a real browser."""

import json
import os
import re
import shutil
from contextlib import contextmanager

import httpx

from runner import Client
from tests.support import until

TOKEN, READ_TOKEN = "write-0123456789abcdef", "read-0123456789abcdef"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Web(httpx.Client):
    """A client, with the token, of the server that it starts."""

    def __init__(self, site, *command, token=TOKEN):
        if token:
            site.set(api_token=token, api_read_token=READ_TOKEN)
        self.server = site.launch(command=("briefrun", *(command or ("serve", "--port", 0))))

        def announced():
            said = self.server.log.read_text()
            assert self.server.process.poll() is None, said
            return re.search(r"dashboard is at ((http://[\d.:]+)\S*)\n", said)

        self.printed_link, self.url = until(announced, "the web server").groups()
        token = token or (site.folder / ".briefrun/api-token").read_text().strip()
        limits = httpx.Limits(max_connections=None)
        super().__init__(
            base_url=self.url, headers=bearer(token), timeout=60, limits=limits, trust_env=False
        )

    @property
    def link(self):
        """A new sign-in link, since each works once."""
        with Client() as client:
            return client.tokens.link(url=self.url)

    def signed_in(self, token=TOKEN):
        """A browser without JavaScript, and the secret that its forms carry."""
        browser = self.stranger()
        assert browser.post("/sign-in", data={"token": token}).status_code == 303
        return browser, re.search(r'name="csrf" value="(\w+)"', browser.get("/").text)[1]

    def stranger(self, **options):
        return httpx.Client(base_url=self.url, timeout=60, trust_env=False, **options)

    def api(self, method, path, body=None, status=200, **options):
        if body is not None:  # httpx's own JSON cannot carry a lone surrogate.
            headers = {"Content-Type": "application/json", **options.pop("headers", {})}
            options |= {"content": json.dumps(body), "headers": headers}
        reply = self.request(method, f"/api/{path}", **options)
        assert reply.status_code == status, reply.text
        return reply.json() if reply.content else None

    def all_of(self, path, **query):
        found, cursor = [], ""
        while cursor is not None:
            page = self.api("GET", path, params={**query, "cursor": cursor})
            found, cursor = found + page["items"], page["next"]
        return found


def events_in(lines):
    """The server-sent events among lines, each as its id, its type and its data."""
    fields = {}
    for line in lines:
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "data" in fields:
            yield fields["id"], fields["event"], json.loads(fields.pop("data"))


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("TEST_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    """Headless, and unable to reach any host but loopback."""
    from playwright.sync_api import sync_playwright

    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=offline)

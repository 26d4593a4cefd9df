"""The briefs under examples/, as they are, against real servers on loopback."""

import hashlib
import json
import os
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support import told, until
from tests.support.model_server import ScriptedModel
from tests.support.receivers import MailReceiver
from tests.support.site import ROOT

pytestmark = pytest.mark.slow
EXAMPLES = ROOT / "examples"


@contextmanager
def api(answer):
    """`answer` is given the request, with its `route`, `query` and `body`."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            url = urlsplit(self.path)
            self.route, self.query = url.path, dict(parse_qsl(url.query))
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = json.dumps(answer(self)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        do_PUT = do_POST = do_PATCH = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_paged_api_is_synced_since_the_last_good_run(empty_site):
    site, asked = empty_site, []

    def orders(request):
        assert request.headers["Authorization"] == "Bearer shop-token"
        asked.append(request.query["since"])
        if not request.query["since"].startswith("1970"):
            return {"orders": [{"id": 1, "cents": 7}], "next": None}
        page = int(request.query["page"])
        return {"orders": [{"id": page, "cents": 100}], "next": page + 1 if page < 3 else None}

    with api(orders) as url, closing(MailReceiver()) as mail:
        mail.start()
        site.set(
            smtp_url=mail.url, secret_shop_token="shop-token", secret_orders_db="sqlite:///o.db"
        )
        site.client.apply(EXAMPLES / "sync")
        input = {"api": url, "report_to": "ops@example.com"}
        first, second = (site.client.start("sync-orders", input).wait(60) for _ in range(2))
    assert (first.output, second.output) == ({"orders": 3}, {"orders": 1}), first.error
    assert asked == [*["1970-01-01"] * 3, first.scheduled_for.isoformat()]
    assert mail.messages[0].get_content().strip() == "They come to 300 cents."
    with closing(sqlite3.connect(next(site.folder.rglob("o.db")))) as database:
        assert database.execute("SELECT * FROM orders").fetchall() == [(1, 7), (2, 100), (3, 100)]


@pytest.mark.skipif(
    not all(map(shutil.which, ("curl", "sha256sum"))), reason="needs curl and sha256sum"
)
def test_a_backup_is_verified_and_cleaned_up_even_if_it_is_corrupt(empty_site):
    site, kept, polls = empty_site, {}, set()

    def store(request):
        name = request.route.split("/")[2]
        if request.command == "PUT":
            kept[name] = request.body + b"!" * (name == corrupt.id)
        elif request.route.endswith("checksum"):
            return {"sha256": hashlib.sha256(kept[name]).hexdigest()}
        state = "ready" if name in polls else "storing"
        polls.update([name] if request.command == "GET" else [])
        return {"state": state}

    site.set(allow_commands="on", workspace=site.folder / "work")
    os.environ["no_proxy"] = "127.0.0.1"
    Path("work/data").mkdir(parents=True)
    Path("work/data/a.txt").write_text("precious")
    with api(store) as url:
        input = {"folder": "data", "store": url}
        sound, corrupt = site.client.start_many(EXAMPLES / "backup/backup.md", [input, input])
        done, failed = site.client.wait_all([sound, corrupt], 60)
    assert done.output == {"sha256": hashlib.sha256(kept[sound.id]).hexdigest()}, done.error
    assert done.steps[4].rounds == 2 and failed.error.startswith('step "verified": doneWhen')
    assert not list(Path("work").glob("*.tgz"))


def test_tickets_are_triaged_and_no_refund_goes_unapproved(empty_site):
    site, refunds = empty_site, []
    texts = {"T1": "It came broken.", "T2": "Also broken.", "T3": "Just saying hello."}

    def desk(request):
        refunds.extend([json.loads(request.body)] if request.route == "/refunds" else [])
        return [{"id": id, "text": text, "cents": 500} for id, text in texts.items()]

    def judge(request):
        return {"topic": "delivery", "refund": "broken" in told(request)}

    with api(desk) as url, ScriptedModel(judge) as model:
        os.environ.update(model.env)
        site.client.apply(EXAMPLES / "triage")
        site.worker("--concurrency", 1)
        run = site.client.start("triage", {"api": url})
        until(lambda: len(site.client.approvals()) == 2, "two questions")
        assert refunds == []
        for asked in site.client.approvals():
            site.client.get(asked.run).decide(asked.step, "T1" in asked.question)
        state = run.wait(60)
    assert [one["refunded"] for one in state.output] == [True, False, False]
    assert (refunds, state.model_calls) == ([{"ticket": "T1", "cents": 500}], 3)

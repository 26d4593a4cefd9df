"""The briefs under examples/, as they are, against real servers on loopback."""

import hashlib
import json
import os
import re
import runpy
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from runner import ToolContext
from tests.docs.walkthrough import Walkthrough
from tests.support import told, until
from tests.support.model_server import ScriptedModel
from tests.support.plans import CLEAN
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


@pytest.fixture
def shop(empty_site):
    for file in (EXAMPLES / "fulfilment").glob("*.*"):
        if file.suffix in (".md", ".py"):
            shutil.copy(file, empty_site.folder)
    return empty_site


def actions(order):
    with closing(sqlite3.connect("shop.db")) as ledger:
        rows = ledger.execute("SELECT action FROM ledger WHERE order_id = ? ORDER BY id", [order])
        return " ".join(action for [action] in rows)


def test_the_fulfilment_readme_shows_what_happens(shop):
    Walkthrough(shop).follow("examples/fulfilment/README.md")


def compile_the_prose(site):
    """The scripted model answers with the other brief's calls, and cites the prose for each."""
    calls = Path("with-calls.md").read_text()
    cited = iter(["[7, 11, 12]", "[8, 11]", "[9, 11]", "[10, 11]"])
    reply = re.sub(r"(?m)^\d\. ", lambda number: f"{number[0]}{next(cited)} ", calls)
    with ScriptedModel([reply[reply.index("## Steps") :], CLEAN]) as model:
        site.cli("compile", "in-prose.md", "--approve", env=model.env)


@pytest.mark.parametrize("is_prose", [False, True])
def test_an_order_is_shipped_or_reversed_and_a_customers_orders_take_turns(shop, is_prose):
    def place(order, customer, **more):
        usual = {"product": "kettle", "cents": 2500, "card": "good", "address": "1 High Street"}
        input = {"order": order, "customer": customer, **usual, **more}
        return shop.client.start("fulfil-order", input, key=order)

    compile_the_prose(shop) if is_prose else shop.client.add("with-calls.md")
    shop.worker()
    shop.client.send("pickup", key="next", data={"tracking": "early"})
    cancelled, following = place("cancelled", "c1"), place("next", "c1")
    shipped, declined = place("shipped", "c2"), place("declined", "c3", card="expired")
    until(lambda: cancelled.step("pickup").waits_for and shipped.step("pickup").waits_for)
    assert (following.summary().held_for, actions("next")) == ("turn", "")

    cancelled.cancel()
    shop.client.send("pickup", key="shipped", data={"tracking": "ZX81"})
    states = shop.client.wait_all([cancelled, following, shipped, declined], 60)
    assert [(state.status, actions(state.key)) for state in states] == [
        ("cancelled", "reserve charge refund release"),
        ("done", "reserve charge ship"),
        ("done", "reserve charge ship"),
        ("failed", "reserve release"),
    ]


def test_the_shop_answers_a_repeated_key_with_its_first_receipt(shop):
    charge = runpy.run_path("tools.py")["charge"]
    first, repeat, second = (
        charge("1", "good", 5, ToolContext(run_id="r", step_id="s", attempt=1, idempotency_key=key))
        for key in "aab"
    )
    assert first == repeat != second and actions("1") == "charge charge"

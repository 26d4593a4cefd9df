"""Photograph every page, empty and with 100,000 runs: light, dark and on a phone.

Run `python -m tests.web.pictures FOLDER`, and name some pages after it to get only those.
"""

import os
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

from tests.support import flow, until
from tests.support.browser import sign_in
from tests.support.model_server import ScriptedModel, call, say
from tests.support.past_runs import archive_copies, busy_history
from tests.support.site import Site
from tests.support.web import Web, chromium

ONLY = sys.argv[2:]
SECTIONS = ("", "runs", "failures", "events", "workflows", "schedules", "triggers", "audit")
SHOP = Path(__file__).with_name("shop")
DESK, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 760}
LOOKS = {"light": ("light", DESK), "dark": ("dark", DESK), "phone": ("dark", PHONE)}


def fill(site, model):
    """Two weeks of a shop's nights. Returns the paths of its pages, by name."""
    client, days = site.client, [date.today() - timedelta(days=n) for n in range(15)]
    site.write("outages", f"{days[1]} {days[6]}")
    client.add(SHOP / "sync.md")
    tick = {"day": "{{ run.date }}"}
    client.schedules.add("nightly", "sync-orders", "30 2 * * *", tz="Europe/Berlin", input=tick)
    client.schedules.add("weekly", "sync-orders", "0 6 * * mon", input=tick)
    client.schedules.pause("weekly")
    nights = client.schedules.backfill("nightly", days[14], days[2], concurrency=14)
    [*client.schedules.follow("nightly", nights)]
    [last] = client.schedules.follow(
        "nightly", client.schedules.backfill("nightly", days[1], days[1])
    )
    archive_copies(site, client.get(last.run), busy_history(site.stores.monitor.now(), 100_000))
    edited = (SHOP / "sync.md").read_text().replace("limit: 2", "limit: 5")
    client.propose(site.write("edited.md", edited + "6. Close the day. `approval('Close?')`\n"))

    model.play(
        [
            call("todo_append", id="verdict.orders", content="Look the order up.", status="done"),
            call("fetch_orders", day=str(days[1])),
            call("write_scratchpad", content="Order A1041 was charged twice."),
            say("The customer is owed 25.00 for order A1041.", reasoning="It was charged twice."),
        ]
    )
    think = {
        "id": "verdict",
        "content": "Say what the customer is owed.",
        "toolNames": ["fetch_orders"],
    }
    ask = {"id": "ok", "approval": "Refund it? {{ verdict }}", "timeout": "3d"}
    triage = site.start(flow(think, ask, name="triage-ticket"), "I was charged twice!")
    until(client.approvals)
    client.triggers.add(
        "on-order", "sync-orders", event="order.paid", input={"day": "{{ event.key }}"}
    )
    client.send("order.paid", key=str(days[0]), data={"order": "A1041"})
    until(lambda: client.triggers.get("on-order").last)
    return {
        "overview": "/",
        "runs": "/runs",
        "failures": "/failures",
        "again": f"/runs/{last.run}/again",
        "run": f"/runs/{last.run}",
        "step": f"/runs/{last.run}/steps/report",
        "items": f"/runs/{last.run}/steps/totals",
        "waiting": f"/runs/{triage.id}",
        "agent": f"/runs/{triage.id}/steps/verdict",
        "workflows": "/workflows",
        "workflow": "/workflows/sync-orders@2",
        "current": "/workflows/sync-orders",
        "editor": "/workflows/sync-orders@1/edit",
        "schedules": "/schedules",
        "new-schedule": "/schedules/new?workflow=sync-orders",
        "triggers": "/triggers",
        "trigger": "/triggers/on-order",
        "new-trigger": "/triggers/new?workflow=sync-orders",
        "events": "/events",
        "audit": "/audit",
        "schedule": "/schedules/nightly",
        "missing": "/runs/nothing",
    }


def photograph(page, web, pages, folder):
    for name, path in pages.items():
        if ONLY and name not in ONLY:
            continue
        assert page.goto(web.url + path).status < 500, web.server.log.read_text()
        for look, (scheme, viewport) in LOOKS.items():
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(viewport)
            page.screenshot(path=folder / f"{name}-{look}.png", full_page=True)


if __name__ == "__main__":
    (target := Path(sys.argv[1]).absolute()).mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        Site(folder, SHOP / "tools.py") as site,
        ScriptedModel() as model,
        chromium() as browser,
    ):
        os.environ.update(model.env)
        web, page = Web(site), browser.new_page()
        photograph(page, web, {"sign-in": "/"}, target)
        sign_in(page, web)
        photograph(page, web, {f"empty-{name}": f"/{name}" for name in SECTIONS}, target)
        site.workers(2)
        photograph(page, web, fill(site, model), target)

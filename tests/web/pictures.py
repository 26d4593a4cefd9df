"""Photograph every page, light, dark and on a phone: `python -m tests.web.pictures FOLDER`."""

import os
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

from tests.support import flow, until
from tests.support.model_server import ScriptedModel, call, say
from tests.support.site import Site
from tests.support.web import Web, chromium

SHOP = Path(__file__).with_name("shop")
DESK, PHONE = {"width": 1160, "height": 760}, {"width": 390, "height": 760}
LOOKS = {"light": ("light", DESK), "dark": ("dark", DESK), "phone": ("light", PHONE)}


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
    return {
        "overview": "/",
        "runs": "/runs",
        "run": f"/runs/{last.run}",
        "step": f"/runs/{last.run}/steps/report",
        "items": f"/runs/{last.run}/steps/totals",
        "waiting": f"/runs/{triage.id}",
        "agent": f"/runs/{triage.id}/steps/verdict",
        "workflows": "/workflows",
        "workflow": "/workflows/sync-orders@2",
        "schedules": "/schedules",
        "schedule": "/schedules/nightly",
        "missing": "/runs/nothing",
    }


def photograph(browser, is_signed_in, web, pages, folder, looks=LOOKS):
    for look in looks:
        scheme, viewport = LOOKS[look]
        page = browser.new_page(color_scheme=scheme, viewport=viewport)
        if is_signed_in:
            page.goto(web.link)
        for name, path in pages.items():
            assert page.goto(web.url + path).status < 500, web.server.log.read_text()
            page.screenshot(path=folder / f"{name}-{look}.png", full_page=True)
        page.close()


if __name__ == "__main__":
    (target := Path(sys.argv[1]).absolute()).mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        Site(folder, SHOP / "tools.py") as site,
        ScriptedModel() as model,
        chromium() as browser,
    ):
        os.environ.update(model.env)
        web = Web(site, token=None)
        empty = {f"empty-{name}": f"/{name}" for name in ("", "runs", "workflows", "schedules")}
        photograph(browser, False, web, {"sign-in": "/"}, target)
        photograph(browser, True, web, empty, target, ["light"])
        site.workers(2)
        photograph(browser, True, web, fill(site, model), target)

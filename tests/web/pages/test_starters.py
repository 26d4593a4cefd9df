"""The pages and forms of schedules, triggers and events, without a browser."""

import html
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import flow, step, until
from tests.support.html_forms import ShownForm, words_of
from tests.support.receivers import WebReceiver
from tests.support.simulated_clock import ECHO
from tests.support.triggering import ORDER, SECRET, Firing, signed
from tests.support.web import READ_TOKEN, bearer

pytestmark = pytest.mark.slow
HOOK = "https://hooks.example/T0/private"
MARKUP = """<img src=x>"'</textarea>"""


def test_a_schedule_is_added_and_an_edit_changes_only_what_was_changed(web, shared_site):
    client = shared_site.client
    client.add(ORDER | {"inputs": ORDER["inputs"] | {"any": {"default": None}}})
    form = ShownForm(web, "/schedules/new?workflow=ship", "/schedules")
    typed = {"name": "new", "cron": "30 2 * * *", "tz": "Asia/Tokyo", "deadline": "90m"}
    typed |= {"input.order": "7", "input.note": "{{ run.date }}", "overlap": "queue"}
    typed |= {"notify.new-0.channel": "slack", "notify.new-0.to": HOOK}
    for wrong, words in (
        ({"cron": "61 * * * *"}, "cannot be read"),
        ({"cron": ""}, "cron"),
        ({"tz": "Tokio"}, 'Did you mean "Asia/Tokyo"'),
        ({"name": "a b"}, "cannot name a schedule"),
        ({"workflow": ""}, "choose the workflow"),
        ({"input.order": ""}, '"order" is missing'),
        ({"input": "{}"}, "not both"),
        ({"deadline": "soon"}, "not a duration"),
        ({"notify.new-0.on": []}, "at least one occasion"),
    ):
        assert words in words_of(form.send(typed | wrong), 400)
    for _ in range(2):
        assert form.send(typed).headers["location"] == "/schedules/new"
    assert "already a schedule" in words_of(form.send(typed, cron="@daily"), 409)
    added = client.schedules.get("new")
    assert added.input == {"order": 7, "note": "{{ run.date }}"}
    assert (added.deadline, added.overlap, added.notify[0]["slack"]) == (5400, "queue", HOOK)
    assert "At 02:30 every day, Asia/Tokyo time" in words_of(web.get("/schedules/new"))
    assert "Add schedule" in words_of(web.get("/schedules/new?workflow="))

    awkward = {"order": 7, "note": f"\n{MARKUP}\r\n\ud800", "any": 5}
    notify = [{"slack": HOOK, "on": ["success", "failure"]}, {"email": "a@example.org"}]
    before = client.schedules.edit("new", input=awkward, notify=notify, deadline=0.25)
    for path in ("/schedules", "/schedules/new", "/schedules/new/edit"):
        assert "private" not in (page := web.get(path).text) and "<img src=x" not in page
    form = ShownForm(web, "/schedules/new/edit")
    form.fields["input.note"] = (
        form.fields["input.note"][0].replace("\n\\", "\r\n\\").replace("\r\r", "\r")
    )
    assert form.send({"input.order": "8"}).status_code == 303
    after = client.schedules.get("new")
    assert after.input == awkward | {"order": 8}
    assert (after.notify, after.deadline, after.tz) == (before.notify, 0.25, "Asia/Tokyo")
    assert "has changed since it was shown" in words_of(form.send(cron="@daily"), 409)

    form = ShownForm(web, "/schedules/new/edit")
    slack, email = (name[:-3] for name in form.fields if re.match(r"notify\.\d.*\.to", name))
    form.send({f"{slack}.on": "failure", f"{email}.remove": "on", "input.note": "", "version": 1})
    after = client.schedules.get("new")
    assert after.notify == [{"slack": HOOK, "on": ("failure",)}]
    assert (after.workflow, after.input) == ("ship@1", {"order": 8, "any": 5})

    patched = web.api("PATCH", "schedules/new", {"catchUp": "all", "deadline": None})
    assert (patched["catchUp"], patched["deadline"], patched["tz"]) == ("all", None, "Asia/Tokyo")
    assert len(web.api("GET", "schedules/new/days?count=3")) == 3

    with web.stranger(headers=bearer(READ_TOKEN)) as viewer:
        assert "Remove" not in words_of(viewer.get("/schedules/new"))
        assert "needs the role author" in words_of(viewer.get("/schedules/new?workflow=ship"))
        assert viewer.get("/schedules/new/edit").status_code == 403


def test_a_schedule_says_what_it_would_drop_and_is_triggered_once(web, shared_site):
    client, today = shared_site.client, datetime.now(UTC).date()
    client.add(ECHO | {"schedule": {"cron": "0 2 * * *"}})
    client.add(ECHO | {"name": "other"})
    trigger = ShownForm(web, "/schedules", "/schedules/job/trigger")
    assert "Start a run of job now?" in words_of(trigger.send(), 409)
    del trigger.fields["question"]
    assert trigger.send().status_code == 303
    assert "triggered at was" in words_of(trigger.send(), 409)
    [run] = client.runs()
    client.get(run.id).cancel()
    client.schedules.trigger("job")  # While this run is going, the others wait.
    client.retry_many(status="cancelled")
    client.schedules.backfill("job", today - timedelta(days=5), today - timedelta(days=3))
    page = words_of(web.get("/schedules/job"))
    assert "No worker is alive" in page and "declared by the brief of job" in page

    question = ShownForm(web, "/schedules/job/edit").confirm(workflow="other", input="5")
    assert "3 queued ticks will run other, and not job. 3 queued ticks will get the new" in question
    assert client.schedules.get("job").input == 5
    question = ShownForm(web, "/schedules/job", "/schedules/job/remove").confirm()
    assert "3 queued ticks of a backfill will not run. 1 queued retry will be called" in question
    assert client.schedules.list() == []


def test_a_trigger_goes_through_every_kind(web, shared_site):
    firing, triggers = Firing(shared_site), shared_site.client.triggers
    form = ShownForm(web, "/triggers/new?workflow=ship", "/triggers")
    typed = {"name": "new", "event": "paid", "when": "data.n > 0", "input.order": "{{ data.n }}"}
    typed |= {"debounce": "30s", "debounce_key": "{{ data.n }}", "debounce_limit": "2m"}
    for wrong, words in (
        ({"event": ""}, "name of the event"),
        ({"source": "x"}, "source must be one of"),
        ({"when": "run.id"}, 'has no "run"'),
        ({"source": "after", "after": "job", "outcomes": []}, "at least one"),
        ({"source": "webhook", "secret": "whsec_abc"}, "not its value"),
        ({"does": "send", "send": "x", "data": '{"a": 1'}, "is not JSON"),
    ):
        assert words in words_of(form.send(typed | wrong), 400)
    assert form.send(typed).headers["location"] == "/triggers/new"
    assert "already a trigger" in words_of(form.send(typed, event="other"), 409)
    added = triggers.get("new")
    assert (added.input, added.debounce_limit) == ({"order": "{{ data.n }}"}, 120)
    assert ShownForm(web, "/triggers/new/edit").send().status_code == 303
    assert triggers.get("new") == added
    patched = web.api("PATCH", "triggers/new", {"debounceLimit": None})
    assert (patched["debounceLimit"], patched["debounce"]) == (None, 30)

    shared_site.client.send("paid", data={"n": 1})
    follow = {"source": "after", "after": "job", "outcomes": ["done", "failed"]}
    assert "1 queued delivery will still go" in ShownForm(web, "/triggers/new/edit").confirm(follow)
    assert triggers.get("new").words == "starts ship when a run of job ends as done or failed"
    firing.settle(31)

    stale = ShownForm(web, "/triggers", "/triggers/new/pause")
    hook = {"source": "webhook", "secret": "SHOP, OLD", "does": "send", "send": "shipped"}
    hook |= {"key": "{{ data.n }}", "data": '{"n": "{{ data.n }}"}'}
    hook |= dict.fromkeys(("debounce", "debounce_key", "debounce_limit"), "")
    assert ShownForm(web, "/triggers/new/edit").send(hook).status_code == 303
    assert "has changed since it was shown" in words_of(stale.send(), 409)
    assert "lacks its secret" in words_of(web.get("/triggers"))
    shared_site.write(".env", f"BRIEFRUN_SECRET_SHOP={SECRET}\n")
    until(lambda: "BRIEFRUN_SECRET_SHOP set" in words_of(web.get("/triggers/new")))
    for id, body in (("a", {"n": 5, "echo": SECRET}), ("b", {"m": MARKUP})):
        headers, content = signed("standard", body, id)
        assert web.post("/hooks/new", headers=headers, content=content).status_code == 202
    page = words_of(reply := web.get("/triggers/new"))
    assert f"Post to {web.url}/hooks/new" in page and "BRIEFRUN_SECRET_OLD not set" in page
    assert SECRET not in reply.text and "<img src=x" not in reply.text
    assert "the event shipped with the key 5" in page and 'no key "n"' in page
    assert f"/runs/{triggers.deliveries(outcome='started')[0].run}" in reply.text
    assert "#1" not in words_of(web.get("/triggers/new?outcome=failed"))

    retry = ShownForm(web, "/triggers/new", "/triggers/new/retry")
    assert [retry.send().status_code for _ in range(2)] == [303, 409]
    question = ShownForm(web, "/triggers/new", "/triggers/new/remove").confirm()
    assert "1 queued delivery will be skipped" in question and "/hooks/new will be" in question
    assert "has been removed" in words_of(web.get("/triggers/new"))
    assert "trigger new started" in words_of(web.get("/events?event=paid"))


def test_events_are_sent_once_and_show_where_they_went(web, shared_site):
    site, client = shared_site, shared_site.client
    wait = {"id": "paid", "waitFor": {"event": "pay", "key": "{{ input }}"}}
    site.worker()
    runs = [site.start(flow(wait), key) for key in ("A", "B", "B")]
    until(lambda: all(run.step("paid").waits_for for run in runs))

    form = ShownForm(web, "/events/new", "/events")
    assert "not JSON" in words_of(form.send(event="pay", data="hello"), 400)
    assert "may hold only" in words_of(form.send(event="a b"), 400)
    for _ in range(2):
        assert form.send(event="pay", key="A", data='{"cents": 1}').status_code == 303
    assert runs[0].wait(60).output == {"cents": 1}
    [sent] = client.inbox()
    assert "so this one was not sent" in words_of(form.send(event="pay", id=sent.id), 409)
    assert f"step paid of {runs[0].id[:8]}" in words_of(web.get("/events?event=pay&key=A"))
    assert "No event matches" in words_of(web.get("/events?key=B"))

    path = f"/runs/{runs[1].id}/steps/paid/event"
    earlier = '{"waitingSince": "2020-01-01T00:00:00.000Z"}'
    assert "has changed" in words_of(web.post(path, data={"expect": earlier}), 409)
    asked = web.post(path, data={"data": "2"})
    assert "1 other run waits for the same name and key" in words_of(asked, 409)
    agreed = {"data": "2", "confirmed": re.search(r'"confirmed" value="(\w+)', asked.text)[1]}
    assert web.post(path, data=agreed).headers["location"] == f"/runs/{runs[1].id}"
    assert "is not waiting" in words_of(web.post(path, data=agreed), 409)
    assert [run.wait(60).output for run in runs[1:]] == [2, 2] and len(client.inbox()) == 2

    for _ in range(30):
        client.send("noise", data=MARKUP)
    first = web.get("/events").text
    older = html.unescape(re.search(r'href="([^"]*)" rel="next"', first)[1])
    assert first.count('<tr id="event-') + web.get(older).text.count('<tr id="event-') == 32
    assert "<img src=x" not in first


def test_a_notice_that_fails_is_listed_without_its_address(web, shared_site):
    assert "No notice is held up" in words_of(web.get("/events/notices"))
    receiver = WebReceiver()
    try:
        receiver.status = 500
        notify = [{"webhook": f"{receiver.url}/private"}]
        shared_site.worker()
        run = shared_site.start(flow(step("a", "raises", {"kind": "permanent"}), notify=notify))
        [notice] = until(lambda: web.api("GET", "undelivered")["items"])
    finally:
        receiver.close()
    assert notice["run"] == run.id and notice["nextAttemptAt"] and "private" not in str(notice)
    reply = web.get("/events/notices")
    assert "retrying" in words_of(reply) and "private" not in reply.text
    assert "could not be delivered" in words_of(web.get("/events"))
    assert web.get("/events/notices?cursor=x").status_code == 400
    trend = web.api("GET", "trend", params={"workflow": "job", "period": "24h"})
    assert sum(one["failed"] for one in trend["intervals"]) == 1

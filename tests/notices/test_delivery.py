from contextlib import closing

import pytest
from standardwebhooks import Webhook

from runner.common.masking import Secrets
from runner.notices.delivery import NoticeDelivery
from runner.notices.notice import skip_notice
from runner.records.outbox import post
from runner.state.claimed import Outcome
from runner.state.run_monitor import RunMonitor
from runner.workflow import Notify
from tests.support import flow, step, until
from tests.support.receivers import MailReceiver, WebReceiver


@pytest.fixture
def web():
    with closing(WebReceiver()) as receiver:
        yield receiver


def events(web, path="/hook"):
    return [notice["event"] for notice in web.accepted(path)]


@pytest.mark.slow
def test_notices_reach_receivers_that_were_down_and_outlive_their_worker(shared_site, web):
    site, error = shared_site, "<!channel> at very-secret-token\r\nBcc: x@y.example"
    with closing(MailReceiver()) as mail:
        site.set(smtp_url=mail.url, webhook_secret="a2V5", secret_slack=f"{web.url}/slack")
        site.set(secret_token="very-secret-token")
        notify = [
            {"webhook": f"{web.url}/hook"},
            {"slack": "{{ secrets.SLACK }}"},
            {"email": "ops@example.com"},
        ]
        web.status, first = 503, site.worker()
        run = site.start(
            flow(step("a", "raises", {"kind": "permanent", "text": error}), notify=notify)
        )
        until(lambda: len([one for one in site.client.report().undelivered if one.error]) == 3)
        first.stop()
        web.status = 200
        mail.start()
        site.worker()
        until(lambda: mail.messages and events(web) and web.accepted("/slack"), "all three")

    [notice], [slack], [message] = web.accepted("/hook"), web.accepted("/slack"), mail.messages
    assert (notice["event"], notice["step"]) == ("failure", "a")
    for text in (notice["error"] + notice["command"], slack["text"], message.get_content()):
        assert "at ***" in text and f"briefrun retry {run.id}" in text
    assert "<!channel>" not in slack["text"] and message["Bcc"] is None
    assert message["Subject"].startswith('[briefrun] job failed: step "a"')

    hooks = [(headers, body) for path, _, headers, body in web.posts if path == "/hook"]
    assert len(hooks) > 1 and {headers["webhook-id"] for headers, _ in hooks} == {notice["id"]}
    headers, body = hooks[-1]
    assert Webhook(b"key").verify(body, dict(headers)) == notice
    until(lambda: not site.client.report().undelivered)
    assert "/hook" not in first.log.read_text()


@pytest.mark.slow
def test_each_occasion_sends_its_notice(shared_site, web):
    site = shared_site
    site.client.add(
        flow({"id": "ok", "approval": "Go?"}, step("a", "fails_until", {"name": "g"}, retry=0))
    )
    notify = [{"webhook": f"{web.url}/hook"}, {"on": "success", "webhook": f"{web.url}/ping"}]
    site.client.schedules.add("s", "job", "@yearly", deadline="200ms", notify=notify)
    site.worker()
    run = site.client.schedules.trigger("s")
    until(lambda: sorted(events(web)) == ["approval", "deadline"], "two notices")
    [asking] = [notice for notice in web.accepted("/hook") if notice["question"]]
    assert (asking["question"], asking["command"]) == (
        "Go?",
        f"briefrun decide {run.id} ok --attempt 1 --approve",
    )
    assert run.decide("ok", True).wait(60).status == "failed"
    site.open("g")
    run.retry()
    until(lambda: events(web, "/ping") and len(events(web)) == 4, "the recovery")
    assert (events(web)[2:], events(web, "/ping")) == (["failure", "recovery"], ["success"])


@pytest.mark.slow
def test_a_command_with_no_worker_still_sends_the_notice(site, web):
    failing = step("a", "raises", {"kind": "permanent"})
    site.write("job.json", flow(failing, notify={"on": "failure", "webhook": f"{web.url}/hook"}))
    site.cli("run", "job.json", status=1)
    until(lambda: events(web) == ["failure"])


def test_skipped_ticks_send_a_notice_and_one_queued_twice_is_sent_once(sim, web, monkeypatch):
    notify = [{"on": ["skipped", "success"], "webhook": f"{web.url}/hook"}]
    sim.schedules.add("s", "job", "* * * * *", notify=notify)
    sim.go_to("00:03:30", after_downtime=True)
    sim.end_runs()
    monkeypatch.setattr(RunMonitor, "now", lambda _: sim.now)
    for dismiss in (lambda *_: None, RunMonitor.dismiss):
        monkeypatch.setattr(RunMonitor, "dismiss", dismiss)
        with closing(NoticeDelivery(sim.site.stores, Secrets())) as delivery:
            delivery.do_round()
    assert (
        sorted(events(web)) == ["skipped", "success"]
        and not sim.site.stores.monitor.notice_causes()
    )
    [command] = [
        notice["command"] for notice in web.accepted("/hook") if notice["reason"] == "missed"
    ]
    assert command.endswith("--from 2031-01-01T00:01:00+00:00 --to 2031-01-01T00:02:00+00:00")


def test_a_target_that_has_not_failed_goes_first_and_each_address_has_its_own_notice(shared_site):
    notice = skip_notice("s", "job", ["a time"], "missed", 5)
    notify = [Notify(webhook="http://127.0.0.1:1/"), Notify(email="a@b.example, c@d.example")]
    outbox, rows = shared_site.stores.outbox, notice.outbox_rows(notify, "once")
    with shared_site.stores.schedules.editing() as tables:
        post(tables.session, rows)
    outbox.record_attempt(rows[0].id, "no answer", 0)
    assert {some[0].target for some in outbox.take(9, 2, 1000, [])} == {
        "a@b.example",
        "c@d.example",
    }


def test_an_approval_that_times_out_sends_a_notice(shared_site):
    asking = {"id": "ok", "approval": "Go?", "timeout": "1ms"}
    run = shared_site.start(flow(asking, notify={"email": "a@b.example"}))
    claims = shared_site.stores.claims
    waiting = Outcome("waiting", reason="approval", question="Go?", due_in=0.001)
    claims.commit(claims.claim("default", "w:1").claim, waiting, "default", None)
    until(lambda: shared_site.stores.todos.expire_waits() or run.state().finished_at)
    assert [one.kind for one in shared_site.stores.monitor.notice_causes().values()] == [
        "approval",
        "failed",
    ]

"""Every change that a client makes is in the audit log, and nothing else is."""

import asyncio
import inspect
import json
import sqlite3
from importlib import import_module
from pkgutil import iter_modules

import pytest

import runner.client
from runner import AsyncClient, Client, InputError, UnreachableError, attributed
from runner.runs.handle import Run
from tests.support import flow
from tests.support.killing import killed_at
from tests.support.lossy_redis import LossyRedis
from tests.support.slot import Slot

ASK = flow({"id": "ok", "approval": "Well?"}, {"id": "then", "value": 1})
PLAIN = flow({"id": "one", "value": 1}, name="plain")

UNRECORDED = {
    "Client": """close validate workflows versions drafts version workflow written_brief brief diff
        review replay preview get wait_all runs wait_for_retries approvals inbox report chat session
        modes audit tools workers queues metrics doctor migrate backup failures trend
        undelivered""",
    "Run": "summary state step output arguments wait events logs stream child transcript",
    "Schedules": "get next ticks days explain follow list",
    "Tokens": "list",
    "Editor": "check tools missing_for_model open inspect compilation unfinished discard",
    "Triggers": "get deliveries list receive",
    "Conversation": "unfinished messages plan",
}
"""These only read, or keep the stores up. A webhook is on record as its trigger's delivery."""
RECORDED_AS_A_START = {"Client.ask", "Client.rehearse", "Conversation.send"}


@pytest.fixture
def client(shared_site):
    shared_site.set(user="ana")
    return shared_site.client


def logged(client, **filters):
    """Oldest first."""
    return [(one.action, one.subject) for one in client.audit(limit=1000, **filters)][::-1]


def test_every_public_method_is_recorded_or_known_to_change_nothing():
    owners = {Client, Run, import_module("runner.client.conversation").Conversation}
    modules = [
        import_module(f"runner.client.{m.name}") for m in iter_modules(runner.client.__path__)
    ]
    for name, member in vars(Client).items():  # Such as `client.schedules`.
        if not name.startswith("_") and hasattr(member, "func"):
            returned = inspect.get_annotations(member.func)["return"]
            kind = getattr(returned, "__name__", returned)
            owners.add(next(vars(module)[kind] for module in modules if kind in vars(module)))
    unrecorded = {
        f"{owner.__name__}.{name}"
        for owner in owners
        for name, method in inspect.getmembers(owner, inspect.isfunction)
        if not name.startswith("_") and not hasattr(method, "audited_as")
    }
    known = {f"{owner}.{name}" for owner, names in UNRECORDED.items() for name in names.split()}
    assert unrecorded == known | RECORDED_AS_A_START


def test_a_refusal_stays_on_record_after_a_retry_a_prune_and_a_removal(shared_site, database_url):
    shared_site.set(user="ana", database_url=database_url)
    client, slot = shared_site.client, Slot(shared_site)
    run = shared_site.start(ASK)
    slot.advance()
    with attributed("Bo@Example.com"):
        run.decide("ok", False, "Too much.")
    with attributed(note="It is less now."):
        run.retry()
    run.skip("ok")
    assert slot.finish(run).status == "done"
    assert client.prune(0) == 1
    client.remove("job")

    skipped, retried, refused, started = client.audit(run=run.id)
    assert refused.model_dump(exclude={"id", "at"}) == {
        "who": "bo@example.com",
        "via": "ana",
        "face": "python",
        "action": "run.decide",
        "subject": f"run:{run.id}",
        "details": {"workflow": "job", "step": "ok", "approve": False, "question": "Well?"},
        "note": "Too much.",
        "confirmed": True,
    }
    assert (retried.who, retried.via, retried.note) == ("ana", None, "It is less now.")
    assert (skipped.action, skipped.note) == ("run.skip", None)
    assert started.details == {"workflow": "job", "version": 1}
    assert logged(client, subject="workflow:job") == [
        ("workflow.add", "workflow:job"),
        ("workflow.remove", "workflow:job"),
    ]
    assert len(logged(client, subject="job")) == 6
    assert client.audit(who="BO@example.com") == client.audit(action="decide") == [refused]


def test_a_change_is_recorded_once_and_its_repeat_is_not(client, shared_site):
    schedules, triggers = client.schedules, client.triggers
    (shared_site.folder / "jobs").mkdir()
    shared_site.write("jobs/other.json", PLAIN | {"name": "other"})
    draft = PLAIN | {"goal": "Another."}
    for change, *expected in [
        (lambda: client.add(PLAIN), "workflow.add", "workflow:plain"),
        (lambda: client.propose(draft), "workflow.propose", "workflow:plain"),
        (lambda: client.approve("plain@2"), "workflow.approve", "workflow:plain"),
        (lambda: client.reject("plain@1"), "workflow.reject", "workflow:plain"),
        (lambda: schedules.add("s", "plain", "0 0 1 1 *"), "schedule.add", "schedule:s"),
        (lambda: schedules.pause("s"), "schedule.pause", "schedule:s"),
        (lambda: schedules.resume("s"), "schedule.resume", "schedule:s"),
        (lambda: triggers.add("t", "plain", event="e"), "trigger.add", "trigger:t"),
        (lambda: client.send("e", id=1), "event.send", "event:e"),
        (lambda: triggers.pause("t"), "trigger.pause", "trigger:t"),
        (lambda: triggers.resume("t"), "trigger.resume", "trigger:t"),
        (lambda: triggers.retry("t", paused=True), "trigger.retry", "trigger:t"),
        (lambda: client.apply("jobs"), "folder.apply", None),
        (lambda: client.remove("other"), "workflow.remove", "workflow:other"),
        (lambda: client.save_mode("mine", "direct"), "mode.save", "mode:mine"),
    ]:
        before = logged(client)
        change()
        change()
        assert logged(client) == [*before, tuple(expected)]
    assert client.audit(subject="workflow:other")[1].details["changed"] == ["workflow:other"]
    assert client.audit(action="workflow.approve")[0].details == {"version": 2}

    run = schedules.trigger("s")
    schedules.remove("s")
    triggers.remove("t")
    assert logged(client, run=run.id) == [("schedule.trigger", "schedule:s")]
    assert logged(client)[-2:] == [
        ("schedule.remove", "schedule:s"),
        ("trigger.remove", "trigger:t"),
    ]


def test_what_is_refused_or_changes_nothing_leaves_no_entry(client, shared_site):
    run = shared_site.start(ASK, key="k")
    assert run.cancel()
    client.schedules.add("s", "job", "0 0 * * *")
    before = logged(client)
    assert not run.cancel()
    run.undo()
    client.start("job", key="k")
    client.retry_many(workflow="job")
    client.retry_many(status="cancelled", dry_run=True)
    client.schedules.backfill("s", "2020-01-01", "2020-01-02", dry_run=True)
    for refused in (
        lambda: run.decide("ok", True),
        lambda: run.retry(from_step="nothing"),
        lambda: client.remove("job"),
        lambda: client.schedules.pause("nothing"),
        lambda: client.start("job", key=""),
    ):
        with pytest.raises(InputError):
            refused()
    assert logged(client) == before


def test_a_bulk_change_is_one_entry_in_the_history_of_each_of_its_runs(client):
    client.add(PLAIN)
    runs = client.start_many("plain", [None] * 450)
    runs[0].cancel()
    runs[-1].cancel()
    client.retry_many(status="cancelled")
    assert [action for action, _ in logged(client)] == [
        *("workflow.add", "run.start_many", "run.cancel", "run.cancel", "run.retry_many"),
    ]
    retried, _, started = client.audit(run=runs[-1].id[:10])
    assert (retried.details["runs"], started.details["inputs"]) == (2, 450)
    assert client.audit(run=runs[200].id) == [started]


def test_the_work_of_the_engine_is_no_entry(client, sim, shared_site):
    client.add(PLAIN)
    parent = shared_site.start(flow({"id": "call", "workflow": "plain"}, name="parent"))
    sim.schedules.add("s", "job", "* * * * *")
    before = logged(client)
    assert Slot(shared_site).finish(parent).status == "done"
    sim.go_to("00:01:01")
    assert len(client.runs()) == 3
    assert logged(client) == before


def test_a_start_does_not_wait_for_a_locked_database_and_its_entry_follows(client, shared_site):
    client.add(PLAIN)
    client.start("plain")
    server = shared_site.stores.server
    server.redis.zadd(server.key("workers"), {"w": 2**50})  # Or the client would save the run.
    with shared_site.stores.database.writing():
        run = client.start("plain")
    server.redis.zrem(server.key("workers"), "w")
    assert logged(client, run=run.id) == [("run.start", f"run:{run.id}")]
    assert "entry" not in shared_site.stores.todos.snapshot(run.id).fields


def test_nothing_is_changed_while_its_entry_cannot_be_stored(client, shared_site):
    run = shared_site.start(ASK)
    client.schedules.add("s", "job", "0 0 1 1 *")
    with sqlite3.connect(shared_site.folder / ".briefrun/briefrun.db") as database:
        database.execute("ALTER TABLE briefrun_audit RENAME TO away")
    for change in (run.cancel, lambda: run.skip("ok"), lambda: client.schedules.pause("s")):
        with pytest.raises(UnreachableError):
            change()
    assert [one.status for one in run.state().steps] == ["pending", "pending"]
    assert not client.schedules.get("s").paused


@pytest.mark.slow
def test_a_client_that_is_killed_leaves_no_change_without_its_entry(client, shared_site):
    run = shared_site.start(ASK)
    client.schedules.add("s", "job", "0 0 1 1 *")
    cancel = f"get({run.id!r}).cancel()"
    killed_at(shared_site, cancel, "state.todo_store", "TodoStore.cancel", "after")
    [entry] = client.audit(action="cancel")
    assert (run.state().status, entry.confirmed, entry.who) == ("cancelled", False, "ana")

    pause = "schedules.pause('s')"
    killed_at(shared_site, pause, "records.audit_store", "AuditRecords.put", "after")
    assert not client.schedules.get("s").paused
    assert logged(client, action="schedule.pause") == []
    killed_at(shared_site, pause, "runs.auditing", "Change.settle", "before")
    assert client.schedules.get("s").paused
    assert client.audit(action="schedule.pause")[0].confirmed


@pytest.mark.slow
def test_the_log_outlasts_redis_and_travels_in_a_backup(site):
    redis, client = LossyRedis(site), site.client
    run = site.start(ASK)
    run.cancel()
    before = client.audit()
    redis.come_back()
    client.backup("monday.db")
    client.add(PLAIN)
    client.restore("monday.db", replace=True)
    restored, *others = client.audit()
    assert (others, len(before)) == (before, 3)
    assert (restored.action, restored.details) == ("installation.restore", {"file": "monday.db"})


def test_secrets_and_webhook_addresses_stay_out(shared_site):
    shared_site.set(secret_key="hunter2-hunter2")
    client, hook = shared_site.client, "https://hooks.example.com/T1/B2/tell-nobody"
    note = f"hunter2-hunter2, {hook}, https://u:tell-nobody@a.example/x \0 \ud800"
    with attributed(note=f"{note} https://a.example/ticket/7"):
        client.add(PLAIN | {"notify": [{"on": ["failure"], "webhook": hook}]})
        client.schedules.add("s", "plain", "0 0 1 1 *", notify=[{"slack": hook}])
        client.start("plain", "tell-nobody")
        client.send("e", key="hunter2-hunter2", data="tell-nobody")
    entries = client.audit()
    text = json.dumps([one.model_dump(mode="json") for one in entries])
    assert "hunter2" not in text
    assert "tell-nobody" not in text
    assert [one.note.endswith("https://a.example/ticket/7") for one in entries] == [True] * 4


def test_async_tasks_each_act_for_their_own_person(client):
    client.add(PLAIN)

    async def start_both():
        async def start(name):
            with attributed(name, note=f"For {name}."):
                await asyncio.sleep(0)
                await concurrent.start("plain")

        async with AsyncClient() as concurrent:
            await asyncio.gather(start("bo"), start("cy"))
            return await concurrent.audit(action="run.start")

    found = {(one.who, one.note) for one in asyncio.run(start_both())}
    assert found == {("bo", "For bo."), ("cy", "For cy.")}


def test_pages_lead_through_the_whole_log(client):
    for number in range(7):
        client.send("e", key=number)
    keys, before = [], None
    while page := client.audit(subject="e", since="1h", limit=3, before=before):
        keys, before = keys + [one.details["key"] for one in page], page[-1].id
    assert keys == [6, 5, 4, 3, 2, 1, 0]
    assert client.audit(since="2999-01-01") == []


@pytest.mark.parametrize(
    ("filters", "words"),
    [
        ({"limit": 0}, "from 1 to 1,000"),
        ({"who": "a\0"}, "one line of text"),
        ({"subject": " "}, "one line of text"),
        ({"before": "next"}, "not the id of an entry"),
        ({"since": "lately"}, "neither a duration"),
        ({"run": "nothing"}, "no run"),
        ({"run": "a", "subject": "b"}, "not both"),
        ({"action": "evnt.send"}, 'Did you mean "event.send"'),
    ],
)
def test_a_bad_filter_is_explained(client, filters, words):
    client.send("e")
    with pytest.raises(InputError, match=words):
        client.audit(**filters)


@pytest.mark.parametrize(
    ("given", "words"),
    [({"to": ""}, "one line"), ({"note": 5}, "is text"), ({"note": "x" * 10_001}, "10,000")],
)
def test_a_bad_name_or_note_is_refused(given, words):
    with pytest.raises(InputError, match=words), attributed(**given):
        pass


@pytest.mark.slow
def test_the_command_line_gives_notes_and_reads_the_log(shared_site):
    site = shared_site
    site.cli("workflow", "add", site.write("job.json", ASK), "--note", "First go.")
    run = site.cli("run", "job", "--detach", env={"BRIEFRUN_USER": "bo"}).stdout.strip()
    site.cli("cancel", run, "--note", "Wrong\nday.")
    cancelled, started, added = site.json("audit")
    assert (started["who"], started["face"], added["note"]) == ("bo", "cli", "First go.")
    assert cancelled["who"] == site.cli("-un", program="/usr/bin/id").stdout.strip()
    shown = site.cli("audit", run[:8], "--limit", 1)
    assert f"cancelled run {run} (workflow: job)  Wrong day." in shown.stdout
    assert f"--before {cancelled['id']}" in shown.stderr


@pytest.mark.slow
def test_an_assistants_change_is_recorded_as_made_through_mcp(client):
    from runner.mcp_server.assistant_tools import make_server

    asyncio.run(make_server(Client).call_tool("send_event", {"event": "e"}))
    assert [(one.who, one.face) for one in client.audit()] == [("ana", "mcp")]


def test_tokens_drafts_and_edits_are_recorded_and_a_question_is_not(client):
    secret = client.tokens.add("bo", "viewer").token
    client.tokens.revoke("bo")
    client.editor.save("# Job\n\n## Steps\n1. Say. `echo()`")
    client.approve("job@1")
    client.schedules.add("s", "job", "@daily")
    client.schedules.edit("s", tz="Europe/Paris")
    with pytest.raises(runner.UnconfirmedError):
        client.reject("job@1", guard=runner.Guard())
    assert logged(client) == [
        ("token.add", "token:bo"),
        ("token.revoke", "token:bo"),
        ("workflow.draft", "workflow:job"),
        ("workflow.approve", "workflow:job"),
        ("schedule.add", "schedule:s"),
        ("schedule.edit", "schedule:s"),
    ]
    assert secret not in repr(client.audit())

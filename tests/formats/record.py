"""Record what this release stores, as a data set that every later release must open and finish.

Run it once for each new format, and never again for that one: `python -m tests.formats.record N`,
and then with `N-waits`, `N-closing`, `N-reacting` and `N-people`.
"""

import json
import os
import re
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from runner.runs.archiving import archive_batch
from tests.formats.closing_runs import make_closing_runs
from tests.formats.people_runs import make_people_runs
from tests.formats.reacting_runs import make_reacting_runs
from tests.support import flow, step, until
from tests.support.model_server import ScriptedModel, call, calls, say
from tests.support.plans import CLEAN, plan
from tests.support.site import ROOT, Site

BRIEF = """# Stored brief

## Inputs
- word
- times (integer, default 2)

## Steps
1. Begin. `first = echo(value=word)`
2. Wait for the disk. `second = fails_until(name=word)`
   - retry: 0
3. Not today. `unmet = echo()`
   - when: `times > 5`
4. Join. `last = echo(value=[first, second, unmet, times])`

## Output
- joined: `last`
"""


def make_agent_runs(site, model):
    client, runs = site.client, {}
    todos = say({"todos": [{"content": "Do it."}]})
    client.save_mode("careful", require_approval=True)
    model.play(["Hello.", todos])
    conversation = client.chat("talk", "direct")
    runs["a message"] = conversation.send("Hi.")
    runs["a message"].wait()
    conversation.messages()
    runs["awaiting approval"] = client.ask("Tidy up.", "careful")
    until(client.approvals)

    turn = calls(
        call("echo", value="kept"),
        call("gate", name="g"),
        call("write_scratchpad", content="notes"),
    )
    model.play([turn])
    think = {"id": "think", "content": "Think.", "toolNames": ["echo", "gate"]}
    runs["in mid-turn"] = site.start(flow(think, name="agent"))
    until(lambda: len(runs["in mid-turn"].transcript("think")) == 4)

    hand_over = calls(call("delegate", task="A part."), call("todo_update", id="1", status="done"))
    model.play([todos, hand_over, call("gate", name="g")])
    runs["awaiting a delegate"] = client.ask("Share it.")
    site.began("answer")
    until(lambda: runs["awaiting a delegate"].state().status == "waiting")
    runs["delegated"] = client.get(client.runs()[0].id)
    return runs


def make_runs(site, model):
    """One run in each state that can be met after an upgrade, by what it shows."""
    client, runs = site.client, {}
    client.add(site.write("brief.md", BRIEF))
    worker = site.worker()
    site.open("good")
    for place in ("archived", "in Redis"):
        runs[f"done, {place}"] = client.start("stored-brief", {"word": "good"}, key=place)
        runs[f"failed, {place}"] = client.start("stored-brief", {"word": "bad"})
        client.wait_all(runs.values())
        if place == "archived":
            archive_batch(site.stores, 0)

    gated = [step("a", "echo", {"value": [10**30, {}]}), step("b", "gate", {"name": "g"})]
    gated = flow(*gated, step("c", "echo", {"value": "{{ [a, b] }}"}), name="gated")
    runs["in mid-step"], runs["cancelled"] = site.start(gated), site.start(gated)
    site.began("b", 2)
    runs["cancelled"].cancel()
    runs["in a back-off"] = site.start(
        flow(step("f", "flaky", {"failures": 1}, retry={"delay": 30}))
    )
    until(lambda: runs["in a back-off"].state().steps[0].next_attempt_at)
    runs |= make_agent_runs(site, model)
    worker.kill()
    runs["pending"] = client.start("stored-brief", {"word": "good", "times": 3})
    return runs


def make_waiting_runs(site, model):
    """A draft, a schedule with a queued tick and an unsent notice, and runs that wait."""
    client = site.client
    model.play([plan("[2] Add one. `sum = add_one(n=n)`"), CLEAN])
    client.compile(
        site.write("brief.md", "# Prose\n\n## Inputs\n- n (int)\n## Steps\n- Add one to n.")
    )
    client.add(
        flow({"id": "nap", "sleep": "3000d"}, step("woke", "echo", {"value": 1}), name="kid")
    )
    rounds = {"until": "{{ output == 3 }}", "limit": 2, "collect": True}
    counting = step("n", "add_one", {"n": "{{ previous or 0 }}"}, repeat=rounds)
    tidy = step("tidy", "echo", {"value": "{{ n }}"}, always=True)
    since = step(
        "since", "echo", {"value": "{{ [run.date, run.lastSuccess.output | default(0)] }}"}
    )
    client.add(flow(since, name="nightly"))
    notify = [{"on": "success", "webhook": "{{ secrets.HOOK }}"}]
    client.schedules.add("yearly", "nightly", "@yearly", tz="Asia/Tokyo", notify=notify)
    worker = site.worker()
    parent = site.start(
        flow({"id": "sub", "workflow": "kid", "forEach": "{{ [1] }}"}, name="parent")
    )
    counter = site.start(flow(counting, tidy, name="counter"))
    [tick] = client.schedules.follow(
        "yearly", client.schedules.backfill("yearly", "2020-01-01", "2020-01-01")
    )
    counter.wait(60)
    child = parent.child(
        until(
            lambda: (
                any(one.child for one in parent.state().steps[0].subtasks)
                and parent.state().steps[0].subtasks[0].child
            )
        )
    )
    until(lambda: child.state().status == parent.state().status == "waiting")
    until(lambda: any(one.error for one in client.report().undelivered))
    worker.stop()
    client.schedules.backfill("yearly", "2021-01-01", "2021-01-01")
    client.schedules.pause("yearly")
    return {"parent": parent, "child": child, "counter": counter, "tick": client.get(tick.run)}


def dump(redis):
    """Plain commands, since the files of one Redis version do not load in every other."""
    for key in sorted(redis.scan_iter()):
        match redis.type(key):
            case "string":
                yield ["SET", key, redis.get(key)]
            case "hash":
                yield from (["HSET", key, *pair] for pair in sorted(redis.hgetall(key).items()))
            case "list":
                yield from (["RPUSH", key, item] for item in redis.lrange(key, 0, -1))
            case "set":
                yield ["SADD", key, *redis.smembers(key)]
            case "zset":
                members = redis.zrange(key, 0, -1, withscores=True)
                yield from (["ZADD", key, int(score), member] for member, score in members)


def without_folders(text, folders):
    """Tracebacks name them, and Lua writes each slash with backslashes before it."""
    for folder, stand_in in folders.items():
        text = re.sub(r"\\*/".join(map(re.escape, str(folder).split("/"))), stand_in, text)
    return text


def record(target, make):
    with tempfile.TemporaryDirectory() as folder, Site(folder) as site, ScriptedModel() as model:
        os.environ.update(model.env)
        site.set(archive_after="1d")
        server = site.own_redis()
        states = {name: site.json("status", run.id) for name, run in make(site, model).items()}
        (target / "runs.json").write_text(json.dumps(states, indent=1) + "\n")
        commands = "".join(json.dumps(command) + "\n" for command in dump(server.redis))
        (target / "redis.jsonl").write_text(commands)
        with closing(sqlite3.connect(".briefrun/briefrun.db")) as database:
            (target / "sqlite.sql").write_text("\n".join(database.iterdump()) + "\n")
        if make in (make_runs, make_waiting_runs):
            shutil.copy("brief.md", target)
        if make is make_runs:
            (target / "workflow.json").write_text(site.cli("workflow", "export", "gated").stdout)
        folders = {site.folder: "/jobs", sys.prefix: "/venv", sys.base_prefix: "/usr", ROOT: "/app"}
        for file in target.iterdir():
            file.write_text(without_folders(file.read_text(), folders))
        if make is make_people_runs:
            shutil.copytree(".briefrun/blobs", target / "blobs")


if __name__ == "__main__":
    target = Path(__file__).with_name(sys.argv[1])
    target.mkdir()
    makers = {"": make_runs, "waits": make_waiting_runs, "closing": make_closing_runs}
    makers |= {"reacting": make_reacting_runs, "people": make_people_runs}
    record(target, makers[target.name.partition("-")[2]])

"""The commands, as a person uses them."""

import json
import os
import pty
import re
import signal
from contextlib import suppress

import pytest

from tests.support import chain, flow, step, until

pytestmark = pytest.mark.slow

RUN_KEYS = {"id", "workflow", "version", "status", "input", "output", "error", "createdAt"}
RUN_KEYS |= {"finishedAt", "modelCalls"}
STEP_KEYS = {"id", "content", "status", "retries", "crashes", "reason", "output", "error"}
RETRIED = flow(step("a", "flaky", {"failures": 1}, retry={"delay": 0.3}), step("b", "echo"))


def test_a_brief_goes_from_compile_to_a_finished_run(empty_site):
    site = empty_site
    site.cli("init")
    assert "publish-post@1 is current" in site.cli("compile", "brief.md").stdout
    run = site.json("run", "publish-post", "-i", "title=Grüße {{ 1 }}", "-i", "body=a b c")
    assert run.keys() >= RUN_KEYS and run["steps"][0].keys() >= STEP_KEYS
    assert (run["output"], run["modelCalls"]) == ({"path": "drafts/grüße-1.md", "words": 3}, 0)
    assert (site.folder / "drafts/grüße-1.md").read_text() == "a b c"

    assert site.json("status", run["id"][:5]) == run
    [listed] = site.json("runs", "--workflow", "publish-post", "--status", "done")
    assert listed.keys() >= RUN_KEYS and "steps" not in listed
    assert site.json("events", run["id"])[-1]["type"] == "run_completed"
    assert "drafts/gr" in site.cli("status", run["id"], env={"PYTHONIOENCODING": "ascii"}).stdout
    until(lambda: not site.processes(), "the server and the temporary worker to leave")


def test_versions_are_shown_compared_exported_and_rolled_back(site):
    for value in (1, 2):
        site.client.add(flow(step("a", "echo", {"value": value})))
    assert re.search(r"a.*1.*2", site.cli("workflow", "diff", "job@1", "job@2").stdout, re.DOTALL)
    site.write("shown.md", site.cli("workflow", "show", "job@1").stdout)
    site.write("exported.json", site.cli("workflow", "export", "job").stdout)
    assert site.json("workflow", "add", "shown.md")["version"] == 1
    assert site.client.add("exported.json").version == 2
    site.cli("workflow", "approve", "job@1")
    site.cli("workflow", "reject", "job@2")
    assert re.search(r"1 +current.*\n.*2 +rejected", site.cli("workflow", "versions", "job").stdout)
    assert "was rejected" in site.cli("run", "job@2", status=2).stderr


def test_trying_a_file_leaves_the_current_version_alone(site):
    site.client.add(flow(step("a", "echo", {"value": "tonight"})))
    trial = site.write("trial.json", flow(step("a", "echo", {"value": "{{ input }}"})))
    run = site.json("run", trial, "--input", "@" + site.write("input.txt", "some text"))
    assert (run["version"], run["output"]) == (2, "some text")
    assert [(one["name"], one["version"]) for one in site.json("workflow", "list")] == [("job", 1)]


def test_piped_progress_is_plain_lines(site):
    lines = site.cli("run", site.write("job.json", RETRIED)).stdout.splitlines()
    assert [re.sub(r"[\d.]+m?s\b", "T", line) for line in lines[1:7]] == [
        "[  0%] a: started",
        "[  0%] a: failed (next attempt in T; ConnectionError: failure 1)",
        "[  0%] a: started (1 retry)",
        "[ 50%] a: done in T (1 retry)",
        "[ 50%] b: started",
        "[100%] b: done in T",
    ]


def test_on_a_terminal_progress_is_a_live_checklist_that_shows_markup_as_text(site):
    workflow = flow(*RETRIED["steps"], step("c", "echo", content="[red]x[/] \x1b]0;title\x07"))
    ours, theirs = pty.openpty()
    terminal = {"TERM": "xterm", "COLUMNS": "120", "LINES": "30"}
    file = site.write("job.json", workflow)
    child = site.spawn("briefrun", "run", file, stdout=theirs, env=terminal)
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            screen += chunk
    os.close(ours)
    assert child.wait(60) == 0
    text = re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", screen.decode())
    assert "0% (0 of 3 steps)" in text and "100% (3 of 3 steps)" in text
    assert re.search(r"✓ a +[\d.]+m?s +1 retry", text)
    assert r"[red]x[/] \x1b]0;title\x07" in text and "\x1b" not in text


def test_ctrl_c_says_how_to_go_on_and_the_run_survives(site):
    workflow = flow(step("a", "gate", {"name": "g"}), step("b", "echo"))
    child = site.spawn("briefrun", "run", site.write("job.json", workflow))
    run = site.began("a")["run"]
    os.killpg(child.pid, signal.SIGINT)
    _, said = child.communicate(timeout=60)
    assert child.returncode == 130
    assert f"briefrun wait {run}" in said and f"briefrun cancel {run}" in said
    assert "Traceback" not in said
    site.open("g")
    assert site.json("wait", run)["status"] == "done"
    assert site.calls() == ["a", "b"]


def test_exit_statuses_follow_the_run(site):
    site.worker()
    broken = flow(step("a", "fails_until", {"name": "disk"}, retry=0))
    failed = site.cli("run", site.write("job.json", broken), status=1).stdout
    run = site.ledger()[0]["run"]
    assert "in fails_until" in failed and f"briefrun retry {run}" in failed
    site.open("disk")
    assert site.json("retry", run)["output"] == "mended"
    attempts = site.cli("status", run, "--attempts").stdout
    assert re.search(r"attempt 1: failed.* on .*not fixed.*attempt 2: done", attempts, re.DOTALL)

    slow = site.start(flow(step("a", "gate", {"name": "g"}), step("b", "echo"))).id
    assert site.json("wait", slow, "--timeout", "0.2", status=4)["finishedAt"] is None
    follower = site.spawn("briefrun", "events", slow, "--follow", "--json")
    assert json.loads(follower.stdout.readline())["type"] == "plan_created"
    assert site.json("cancel", slow)["status"] == "cancelled"
    assert json.loads(follower.stdout.readlines()[-1])["type"] == "run_cancelled"
    site.cli("wait", slow, status=1)
    assert site.json("skip", slow, "a", "--output", "[1]")["steps"][0]["output"] == [1]


def test_with_no_worker_a_detached_run_or_a_configured_redis_says_so(shared_site):
    site = shared_site
    started = site.cli("run", site.write("job.json", chain(1)), "--input", "0", "--detach")
    assert "no worker is alive" in started.stderr
    waited = site.cli("wait", started.stdout.strip(), "--timeout", "1", status=4)
    assert waited.stderr.count("no worker is alive") == 1
    assert site.calls() == []


def test_retry_and_cancel_take_a_filter(site):
    worker = site.worker()
    broken = step("a", "fails_until", {"name": "disk"}, retry=0)
    runs = [site.start(flow(broken, name=name)) for name in ("mine", "mine", "other")]
    site.client.wait_all(runs, 60)
    site.open("disk")
    retried = site.json("retry", "--workflow", "mine", "--since", "1h")
    assert [(run["id"], run["status"]) for run in retried] == [(r.id, "done") for r in runs[:2]]

    worker.stop()
    waiting = [site.client.start(name) for name in ("mine", "other")]
    assert [run["id"] for run in site.json("cancel", "--workflow", "other")] == [waiting[1].id]
    assert [run.state().status for run in [runs[2], *waiting]] == ["failed", "pending", "cancelled"]


@pytest.mark.parametrize("command", ["worker", "run"])
def test_a_users_own_workers_and_runner_files_shadow_nothing(site, command):
    for name in ("workers", "runner"):
        site.write(f"{name}.py", f"raise SystemExit('the wrong {name}')")
    if command == "worker":
        site.worker()
    workflow = flow(step("a", "isolated_flaky", {"failures": 0}, retry=0))
    assert site.json("run", site.write("job.json", workflow))["output"] == "worked"


def test_init_overwrites_nothing(site):
    mine = (site.folder / "tools.py").read_text()
    assert "tools.py would be overwritten" in site.cli("init", status=2).stderr
    assert (site.folder / "tools.py").read_text() == mine
    assert not (site.folder / "brief.md").exists()


@pytest.mark.parametrize("group", [[], ["workflow"], ["schedule"]])
def test_help_cuts_no_summary_short(site, group):
    _, summaries = site.cli(*group, "--help", env={"COLUMNS": "80"}).stdout.split("Commands:")
    assert summaries.strip() and "..." not in summaries


def test_help_loads_no_store(site):
    loaded = site.cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "typer" in loaded and not re.search(r"\| +(redis|sqlalchemy|celery)$", loaded, re.M)

"""The manual's examples run, its links lead somewhere, and its references are complete."""

import json
import os
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import typer

from runner.cli import app
from runner.tools.mcp.config import read_servers
from runner.workflow import Step, render
from runner.workflow.arguments import render_arguments
from runner.workflow.templates.filters import FILTERS
from tests.support import flow, statuses, step, until
from tests.support.manual import PAGES, examples
from tests.support.model_server import ScriptedModel, say
from tests.support.site import BIN, ROOT
from tests.support.web import Web
from workers.broker import DEFAULT_SLOTS


@pytest.mark.slow
def test_the_python_page_runs_as_written(empty_site, capsys):
    site = empty_site
    site.cli("init")
    site.client.add(site.write("page.md", examples("docs/topics/briefs.md", "markdown")[0]))
    site.client.add(site.write("page.yaml", examples("docs/reference/workflows.md", "yaml")[0]))
    site.client.add("brief.md")
    site.worker()
    for code in examples("docs/topics/python.md", "python"):
        exec(code, {})
    assert capsys.readouterr().out.splitlines() == [
        "done {'path': 'drafts/hi.md', 'words': 3} [0, 0, 0]",
        "10 done",
        "run_completed",
        "done run_completed",
    ]


def type_in(site, script):
    env = {"no_proxy": "*", "PATH": f"{BIN}:{os.environ['PATH']}"}
    return site.cli("-ec", script, program="/bin/bash", env=env).stdout


@pytest.mark.slow
def test_the_commands_of_the_runs_page_work_as_written(empty_site):
    site = empty_site
    site.cli("init")
    site.worker()
    site.cli("run", "brief.md")
    site.cli("compile", "brief.md")
    site.write("post.json", {"title": "From a file", "body": "Its text."})
    [run] = site.client.runs()
    for script in examples("docs/topics/runs.md", "sh"):
        type_in(site, script.replace("3f2a", run.id[:12]).replace("@3", "@1"))
    until(Path("drafts/from-a-file.md").exists, "the detached run")
    assert Path("drafts/hi.md").read_text() == "A short post."


def test_every_filter_has_an_example_that_gives_what_the_page_says():
    table = (
        (ROOT / "docs/reference/workflows.md")
        .read_text()
        .partition("### Filters")[2]
        .split("\n\n")[1]
    )
    rows = re.findall(r"^\| `(.*?)` \| `(.*?)` \|", table.replace("\\|", "|"), re.M)
    assert {re.findall(r"\| (\w+)", example)[-1] for example, _ in rows} == FILTERS.keys()
    for example, result in rows:
        assert render(f"{{{{ {example} }}}}", {}) == json.loads(result), example


@pytest.mark.slow
def test_the_tools_page_runs_as_written(shared_site):
    site = shared_site
    app = "import celery\napp = celery.Celery(broker='memory://', set_as_current=False)\n"
    site.write("tasks.py", f"{app}@app.task\ndef price(): ...\n@app.task\ndef resize(): ...")
    services = (
        "class payments: charge = lambda order, **key: {order: [*key]}\nfind_flights = list\n"
    )
    site.write("tools.py", "\n".join([services, *examples("docs/topics/tools.md", "python")]))
    calls = {
        "slugify": {"title": "A b"},
        "charge": {"order_id": "7"},
        "flights.search": {"from": "OS"},
    }
    site.worker()
    run = site.start(flow(*(step(f"s{n}", *call) for n, call in enumerate(calls.items()))))
    assert [one.output for one in run.wait(60).steps] == [
        "a-b",
        {"7": ["idempotency_key"]},
        ["O", "S"],
    ]


@pytest.mark.slow
def test_the_control_flow_page_runs_as_written(shared_site):
    site, page = shared_site, "docs/topics/control-flow.md"
    pages = "{'rows': [cursor or 0], 'next': None if cursor else 1}"
    more = f"@tool\ndef get_page(cursor): return {pages}\n@tool\ndef refund(cents): return cents\n"
    site.write("tools.py", examples(page, "python")[0] + more)
    site.set(secret_mail_token="a-token")
    site.worker()
    reminders, values, _, paging, _ = examples(page, "markdown")
    adding = site.write("v.md", f"# Sum\n## Inputs\n- invoices (array)\n## Steps\n{values}")
    invoices = [{"due": 5, "paid": 1}, {"due": 5, "paid": 9}, {"due": 2, "paid": 0}]
    assert site.start(adding, {"invoices": invoices}).wait(60).output == 6
    run = site.start(site.write("a.md", reminders), {"customers": [{"email": "a@example.com"}]})
    assert until(site.client.approvals)[0].question == "Remind 1 customers?"
    assert run.decide("ok", True).wait(60).output == ["sent to a@example.com"]
    assert site.start(site.write("b.md", f"# Pages\n\n## Steps\n{paging}")).wait(60).output == [
        0,
        1,
    ]
    named, conditional = examples(page, "yaml")[:2]
    heading = "name: refunds\ninputs: {cents: {}}\nsteps:\n"
    run = site.start(site.write("n.yaml", heading + named), {"cents": 5})
    assert until(site.client.approvals)[0].approvers == ("ana", "bo@example.com")
    run.cancel()
    refunds = heading + conditional
    state = site.start(site.write("c.yaml", refunds), {"cents": 5}).wait(60)
    assert (state.output, statuses(state)) == (5, {"ok": "done", "paid": "done"})


FOLDER_TOOLS = """
from pathlib import Path
from runner import PermanentError, tool

@tool
def make_folder():
    Path("work").mkdir()
    return {"path": "work"}

@tool
def build(folder):
    if not Path("fixed").exists():
        raise PermanentError("broken")
    return Path(folder).is_dir()

@tool
def remove_folder(path):
    Path(path).rmdir()
"""


def test_the_clean_up_of_the_control_flow_page_runs_after_a_failure_and_after_its_retry(site):
    site.write("tools.py", FOLDER_TOOLS)
    steps = examples("docs/topics/control-flow.md", "markdown")[4]
    run = site.start(site.write("build.md", f"# Build\n\n## Steps\n{steps}"))
    assert statuses(run.wait(60)) == {"made": "done", "built": "failed", "removed": "done"}
    assert not Path("work").exists()
    site.write("fixed", "")
    state = run.retry(from_step="made").wait(60)
    assert (state.status, state.steps[1].output, Path("work").exists()) == ("done", True, False)


@pytest.mark.slow
def test_the_schedules_file_of_the_schedules_page_applies_and_runs(empty_site):
    site = empty_site
    site.cli("init")
    Path("jobs").mkdir()
    shutil.move("brief.md", "jobs")
    site.write("jobs/schedules.yaml", examples("docs/topics/schedules.md", "yaml")[0])
    assert "schedule nightly: added" in site.cli("apply", "jobs").stdout
    ticks = site.client.schedules.backfill("nightly", "2024-03-01", "2024-03-01")
    [ended] = site.client.schedules.follow("nightly", ticks, timeout=60)
    assert ended.outcome == "done"
    assert Path("drafts/news-of-2024-02-29.md").read_text() == "Nothing happened."


def test_the_fragments_of_briefs_notices_and_mcp_fit_where_they_belong(empty_site):
    site = empty_site
    site.cli("init")
    with Path("tools.py").open("a") as tools:
        tools.write("@tool\ndef send_mail(subject): ...\n")
    brief, size, mail, options = examples("docs/topics/briefs.md", "markdown")
    brief = brief.replace("\n## Steps", f"{size}\n## Steps").replace(
        "\n## Output", f"{mail}\n## Output"
    )
    workflow = site.client.validate(site.write("all.md", f"{brief}\n{options}"))
    found = workflow.name, workflow.inputs["size"]["maximum"], workflow.steps[3].queue
    assert found == ("Publish_Post.v2", 100, "mail")
    notifying = (
        examples("docs/topics/notices.md", "yaml")[0] + "name: a\nsteps: [{id: a, sleep: 1}]"
    )
    assert len(site.client.validate(site.write("notifying.yaml", notifying)).notify) == 3
    site.set(secret_crm_token="a-token")
    servers = read_servers(Path(site.write("mcp.json", examples("docs/topics/mcp.md", "json")[0])))
    assert servers["crm"].headers == {"Authorization": "Bearer a-token"}


@pytest.mark.slow
def test_every_command_line_in_the_manual_is_one_that_the_command_takes():
    scripts = "".join(script for page in PAGES for script in examples(page, "sh"))
    lines = re.findall(r"(?<![\w/.-])briefrun ((?!--from-env)[^|>)\n]*)", scripts)
    assert len(lines) > 30
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)


@pytest.mark.slow
def test_the_agent_page_runs_as_written(site, capsys):
    shutil.copy(ROOT / "runner/cli/starter/tools.py", "tools.py")
    script = [say({"urgency": 4}), "We are sorry.", say({"reason": "", "met": True})]
    with ScriptedModel([*script, say({"todos": []}), "Six.", "Hello!"]) as model:
        os.environ.update(model.env)
        site.worker()
        brief = site.write("brief.md", examples("docs/topics/agents.md", "markdown")[0])
        assert site.start(brief, {"letter": "It leaks."}).wait(60).output == "drafts/urgency-4.md"
        exec(examples("docs/topics/agents.md", "python")[0], {})
    assert capsys.readouterr().out.splitlines()[-3:] == ["[('answer', 'done')]", "Six.", "Hello!"]


@pytest.mark.slow
def test_the_api_page_runs_as_written(empty_site):
    site = empty_site
    site.cli("init")
    with Web(site, "up", "--port", 0, token=None) as web:
        script = examples("docs/reference/http-api.md", "sh")[0].replace(
            "http://127.0.0.1:8700", web.url
        )
        said = type_in(site, script)
    assert "event: run_completed" in said
    assert json.loads(said.splitlines()[-1])["output"]["path"] == "drafts/hi.md"


@pytest.mark.slow
def test_the_metrics_can_be_fetched_as_the_page_says(empty_site):
    with Web(empty_site) as web:
        script = examples("docs/topics/observing.md", "sh")[0]
        said = type_in(empty_site, script.replace("http://127.0.0.1:8700", web.url))
    assert "briefrun_approvals 0" in said


def test_the_brief_of_built_in_tools_is_valid(empty_site):
    brief = examples("docs/reference/built-in-tools.md", "markdown")[0]
    assert len(empty_site.client.validate(empty_site.write("brief.md", brief)).steps) == 3


def test_each_address_of_built_in_tools_is_encoded_as_the_page_says():
    page = (ROOT / "docs/reference/built-in-tools.md").read_text()
    table = page.partition("### Values in the address")[2].split("\n\n")[2]
    urls = re.findall(r"^\| `([^`]*\{\{[^`]*)`", table.replace("\\|", "|"), re.M)
    cases = [
        ("https://a.test/b?c", "https://a.test/b?c"),
        ("a/b", "https://a.test/carts/a%2Fb"),
        ("a b/c", "https://a.test/a%20b/c"),
        ("/b?c=1", "https://a.test/b?c=1"),
        ("a&b", "https://a.test/orders?day=a%26b"),
        ("a=1&b=2", "https://a.test/orders?a=1&b=2"),
        ("b.test:81", "https://b.test:81/orders"),
    ]
    for url, (value, expected) in zip(urls, cases, strict=True):
        call = Step(id="a", tool="http_request", args={"url": url})
        assert render_arguments(call, {"api": "https://a.test", "x": value})["url"] == expected


def test_the_query_of_built_in_tools_runs_as_written(empty_site):
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.execute("CREATE TABLE orders (id, customer, paid)")
        rows = [(1, "O'Hara", False), (2, "O'Hara", True), (3, "Ada", False)]
        database.executemany("INSERT INTO orders VALUES (?, ?, ?)", rows)
    query = examples("docs/reference/built-in-tools.md", "yaml")[0]
    source = empty_site.write("q.yaml", f"name: q\ninputs: {{customer: {{}}}}\nsteps:\n{query}")
    state = empty_site.start(source, {"customer": "O'Hara"}).wait(60)
    assert state.output == {"rows": [{"id": 1}], "count": 1}


def test_the_recipes_for_files_and_repeats_work(empty_site):
    site = empty_site
    recipes = examples("docs/topics/deploy.md", "python") + examples(
        "docs/topics/guarantees.md", "python"
    )
    site.write("tools.py", "\n".join(recipes))
    refund = step("refund", "record_refund", {"order": "A1", "cents": 5})
    state = site.start(flow(refund, step("file", "export_rows", {"rows": ["a", "b"]}))).wait(60)
    assert state.output.read() == b"a\nb"
    with closing(sqlite3.connect("refunds.db")) as database:
        assert database.execute("SELECT item, cents FROM refunds").fetchall() == [("A1", 5)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / file if file else page).read_text(errors="replace")
        headings = re.findall(r"^#+ (.*)", text, re.M)
        anchors = {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}
        assert not anchor or anchor in anchors, f"{file}#{anchor}"


@pytest.mark.parametrize(
    ("file", "before"),
    [
        ("runner/cli/long_running.py", "each process.  [default: "),
        ("docs/topics/deploy.md", "The default of "),
        ("docker-compose.yml", "CONCURRENCY:-"),
        ("deploy/kubernetes/worker.yaml", '"--concurrency", "'),
        ("deploy/kubernetes/scaler.yaml", 'targetValue: "'),
    ],
)
def test_the_number_of_slots_is_the_same_wherever_it_is_written(file, before):
    written = re.findall(re.escape(before) + r"(\d+)", (ROOT / file).read_text())
    assert written == [str(DEFAULT_SLOTS)]

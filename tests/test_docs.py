"""The manual's examples run, its links lead somewhere, and its references are complete."""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
import typer

from runner.cli import app
from runner.settings import Settings
from tests.support import flow, step
from tests.support.model_server import ScriptedModel, say
from tests.support.site import BIN, ROOT
from tests.support.web import Web

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def test_the_readme_and_the_python_page_run_as_written(empty_site, capsys):
    site = empty_site
    site.cli("init")
    site.client.add(site.write("brief.md", examples("README.md", "markdown")[0]))
    site.client.add(site.write("page.md", examples("docs/briefs.md", "markdown")[0]))
    site.client.add(site.write("page.yaml", examples("docs/workflows.md", "yaml")[0]))
    site.client.add("brief.md")
    site.worker()
    for code in [*examples("README.md", "python"), examples("docs/python.md", "python")[0]]:
        exec(code, {})
    assert capsys.readouterr().out.splitlines() == [
        "drafts/hi.md",
        "done drafts/hi.md [0, 0, 0]",
        "10 done",
    ]


def test_the_agent_page_runs_as_written(site, capsys):
    shutil.copy(ROOT / "runner/cli/starter/tools.py", "tools.py")
    script = [say({"urgency": 4}), "We are sorry.", say({"reason": "", "met": True})]
    with ScriptedModel([*script, say({"todos": []}), "Six.", "Hello!"]) as model:
        os.environ.update(model.env)
        site.worker()
        brief = site.write("brief.md", examples("docs/agents.md", "markdown")[0])
        assert site.start(brief, {"letter": "It leaks."}).wait(60).output == "drafts/urgency-4.md"
        exec(examples("docs/agents.md", "python")[0], {})
    assert capsys.readouterr().out.splitlines()[-3:] == ["[('answer', 'done')]", "Six.", "Hello!"]


@pytest.mark.slow
def test_the_api_page_runs_as_written(empty_site):
    site = empty_site
    site.cli("init")
    with Web(site, "up", "--port", 0, token=None) as web:
        script = examples("docs/http-api.md", "sh")[0].replace("http://127.0.0.1:8700", web.url)
        said = site.cli(
            "-ec",
            script,
            program="/bin/bash",
            env={"no_proxy": "*", "PATH": f"{BIN}:{os.environ['PATH']}"},
        ).stdout
    assert "event: run_completed" in said
    assert json.loads(said.splitlines()[-1])["output"]["path"] == "drafts/hi.md"


def test_the_brief_of_built_in_tools_is_valid(empty_site):
    brief = examples("docs/built-in-tools.md", "markdown")[0]
    assert len(empty_site.client.validate(empty_site.write("brief.md", brief)).steps) == 3


def test_the_recipes_for_files_and_repeats_work(empty_site):
    site = empty_site
    recipes = examples("docs/deploy.md", "python") + examples("docs/guarantees.md", "python")
    site.write("tools.py", "\n".join(recipes))
    os.environ["SHARED_FOLDER"] = str(site.folder)
    refund = step("refund", "record_refund", {"order": "A1", "cents": 5})
    state = site.start(flow(refund, step("file", "export_rows", {"rows": ["a", "b"]}))).wait(60)
    assert (site.folder / state.output).read_text() == "a\nb"
    with closing(sqlite3.connect("refunds.db")) as database:
        assert database.execute("SELECT item, cents FROM refunds").fetchall() == [("A1", 5)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / file if file else page).read_text(errors="replace")
        headings = re.findall(r"^#+ (.*)", text, re.M)
        anchors = {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}
        assert not anchor or anchor in anchors, f"{file}#{anchor}"


def test_every_command_and_setting_is_in_the_reference():
    reference = (ROOT / "docs/commands.md").read_text()
    commands = typer.main.get_command(app).commands
    names = [
        *commands,
        *(
            f"{group} {name}"
            for group in ("workflow", "schedule")
            for name in commands[group].commands
        ),
    ]
    names += [f"BRIEFRUN_{name.upper()}" for name in Settings.model_fields]
    assert [name for name in names if f"| `{name}" not in reference] == []

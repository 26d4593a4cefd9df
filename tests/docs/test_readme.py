"""The examples in the README and the index that need no model run as written."""

import os

import pytest

from tests.support.manual import examples
from tests.support.site import BIN


def type_in(site, script):
    env = {"no_proxy": "*", "PATH": f"{BIN}:{os.environ['PATH']}"}
    return site.cli("-ec", script, program="/bin/bash", env=env).stdout


@pytest.mark.slow
def test_its_brief_and_its_python_run_as_written(empty_site, capsys):
    site = empty_site
    site.cli("init")
    site.client.add(site.write("brief.md", examples("README.md", "markdown")[1]))
    site.worker()
    for code in examples("README.md", "python"):
        exec(code, {})
    assert capsys.readouterr().out == "drafts/hi.md\n"


@pytest.mark.slow
def test_its_commands_run_a_job_and_schedule_it(empty_site):
    site = empty_site
    _, _, first_job, nightly = examples("README.md", "sh")
    assert "drafts/jobs-that-finish.md" in type_in(site, first_job[first_job.index("briefrun") :])
    site.worker()
    site.cli("compile", "brief.md")
    type_in(site, nightly)
    state = site.client.schedules.trigger("nightly").wait(60)
    assert state.output["path"].startswith("drafts/news-of-20")


@pytest.mark.slow
def test_the_brief_on_the_manuals_front_page_runs(empty_site):
    empty_site.cli("init")
    brief = empty_site.write("front.md", examples("docs/index.md", "markdown")[0])
    state = empty_site.start(brief, {"title": "Hi", "body": "A post."}).wait(60)
    assert state.output == "drafts/hi.md"

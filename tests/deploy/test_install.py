"""Briefrun as a newcomer gets it: the demo, and installs outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from tests.support import until
from tests.support.site import ROOT

pytestmark = pytest.mark.slow

PACKAGED = ("runner", "workers", "pyproject.toml", "README.md", ".gitignore")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_demo_survives_a_failing_step_and_a_killed_worker(empty_site):
    site = empty_site
    told = site.cli(ROOT / "examples/demo/demo.py", "demo", program="python").stdout
    assert "FileNotFoundError" in told and "kill -9" in told
    site.set(home="demo/.briefrun")
    [summary] = site.client.runs()
    words, _, draft, page = site.client.get(summary.id).state().steps
    assert (summary.status, len(words.attempts), page.crashes) == ("done", 1, 1)
    assert draft.retries >= 1
    assert page.attempts[0].worker != page.attempts[1].worker
    assert (site.folder / "demo/site/jobs-that-finish.html").read_text().count("<p>") == 3
    site.client.close()
    until(lambda: not site.processes(), "the demo's processes to leave")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.timeout(600)
def test_installed_from_a_wheel_or_from_git_init_and_run_work_and_leave_no_process(
    empty_site, tmp_path_factory
):
    site, elsewhere = empty_site, tmp_path_factory.mktemp("install")
    source, bin = elsewhere / "source", elsewhere / "venv/bin"
    source.mkdir()
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ("init", "add .", "commit --no-gpg-sign -m source"):
        run(*git, *command.split(), cwd=source)
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", elsewhere, cwd=source)
    run(sys.executable, "-m", "venv", "--without-pip", bin.parent)
    pip = [sys.executable, "-m", "pip", "--python", bin / "python"]

    for origin in (next(elsewhere.glob("*.whl")), f"git+{source.as_uri()}"):
        run(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", origin)
        bare = {"program": bin / "briefrun", "env": {"PATH": str(bin), "PYTHONPATH": ""}}
        site.cli("init", **bare)
        assert site.json("run", "brief.md", **bare)["output"]["words"] == 9
        until(lambda: not site.processes(), "the server and the temporary worker to leave")
        for made in ("drafts", ".briefrun"):
            shutil.rmtree(site.folder / made)
        run(*pip, "uninstall", "--yes", "briefrun")

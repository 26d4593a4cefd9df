"""The command line, the pages and the API show the start of a large value, and give all of it."""

import json
from pathlib import Path

import pytest

from runner.common.settings import Settings
from runner.operations.blob_checks import check_blob_store
from tests.docs.walkthrough import Walkthrough
from tests.support import flow, step
from tests.support.web import Web

JOB = flow(
    step("file", "export", {"text": "<script>é"}),
    step("load", "rows", {"count": 200, "note": "<é>"}),
)
ROWS = [{"id": n, "note": "<é>"} for n in range(200)]


@pytest.mark.slow
def test_on_the_command_line(data_site):
    site, run = data_site, data_site.finish(JOB).id
    shown = site.cli("status", run).stdout
    assert '[{"id":0,"note":"<é>"}' in shown and '"id":199' not in shown
    assert f"`briefrun output {run}` gives all of it" in shown
    assert site.json("status", run)["output"]["largeValue"] is True
    assert json.loads(site.cli("output", run, "load").stdout) == ROWS
    site.cli("output", run, "file", "--to", "saved.csv")
    assert Path("saved.csv").read_text() == "<script>é"
    assert "cannot write" in site.cli("output", run, "--to", "no/such", status=2).stderr


@pytest.mark.slow
def test_on_the_web(data_site):
    run = data_site.finish(JOB).id
    with Web(data_site) as web:
        assert web.get(f"/api/runs/{run}/output").json() == ROWS
        assert web.get(f"/api/runs/{run}/steps/load/output?part=3").json() == ROWS[3]
        file = web.get(f"/api/runs/{run}/steps/file/output")
        assert file.text == "<script>é" and "attachment" in file.headers["content-disposition"]
        assert (
            f'/api/runs/{run}/steps/file/output?part="' in web.get(f"/runs/{run}/steps/file").text
        )

        for blob in data_site.blobs():  # Nothing below may need the store.
            blob.unlink()
        assert web.get("/api/runs").json()["items"][0]["output"]["largeValue"] is True
        for page in (f"/runs/{run}", f"/runs/{run}/steps/load"):
            text = web.get(page).text
            assert "&lt;é&gt;" in text and f'href="/api{page}/output"' in text
        assert web.get(f"/api/runs/{run}/steps/file/output").status_code == 404


def test_doctor_tries_the_store(any_store):
    settings = Settings.load(blob_url=Settings.load().blob_url or str(any_store.folder / "b"))
    found, remedy = check_blob_store(settings, {"a", "b"})
    assert found.endswith("can be written and read") and "tester" not in found and not remedy


def test_doctor_warns_of_machines_that_share_no_store(site):
    assert check_blob_store(Settings.load(), {"a"})[1] is None
    assert "BRIEFRUN_BLOB_URL" in check_blob_store(Settings.load(), {"a", "b"})[1]


@pytest.mark.slow
def test_the_page_of_the_manual_runs_as_written(empty_site):
    Walkthrough(empty_site).follow("docs/topics/large-data.md")
    assert len(Path("orders.csv").read_text().splitlines()) == 5500

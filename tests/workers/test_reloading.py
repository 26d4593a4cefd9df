"""A worker loads changed tools without losing a step, or else says that its code is old."""

import sys

import pytest

from runner.common.settings import Settings
from tests.support import flow, step, until
from workers.loaded_files import LoadedFiles

TOOLS = """
import time
from pathlib import Path

from helpers import WORD
from runner import tool


@tool
def word(gate: str = "tools.py") -> str:
    with open("calls.log", "a") as log:
        print(WORD, file=log)
    while not Path(gate).exists():
        time.sleep(0.02)
    return WORD


@tool
def broken() -> str:
    raise ValueError("old line")
"""
FIXED = TOOLS.replace('raise ValueError("old line")', 'return "new line"')
BROKEN = flow(step("a", "broken", retry=0))


@pytest.fixture
def folder(empty_site):
    empty_site.write("helpers.py", "WORD = 'one'")
    return empty_site


def test_only_the_users_files_count_and_only_if_their_content_differs(folder, monkeypatch):
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path])
    monkeypatch.syspath_prepend(folder.folder)
    folder.write("faulty_helpers.py", "not python")
    files = LoadedFiles(Settings.load())
    with pytest.raises(NameError):
        import faulty_helpers  # noqa: F401
    folder.write("faulty_helpers.py", "not python")
    folder.write("helpers.py", "WORD = 'never imported'")
    assert files.changed() == []
    folder.write("tools.py", "")
    folder.write("faulty_helpers.py", "is_python = 1")
    assert files.changed() == ["tools.py", "faulty_helpers.py"]
    (folder.folder / "tools.py").unlink()
    assert files.changed() == ["faulty_helpers.py"]


@pytest.mark.slow
def test_up_finds_a_new_tools_file_and_a_retry_runs_the_fix(folder):
    up = folder.launch(command=("briefrun", "up", "--port", "0"))
    up.said("is ready")
    folder.write("tools.py", TOOLS)
    run = folder.start(BROKEN)
    assert run.wait(120).error.endswith("ValueError: old line")
    folder.write("tools.py", FIXED)
    assert run.retry().wait(120).output == "new line"
    assert up.stop() == 0


@pytest.mark.slow
def test_a_step_in_progress_ends_on_the_old_code_and_a_fault_only_delays_the_next(folder):
    folder.write("tools.py", TOOLS)
    worker = folder.worker("--reload")
    run = folder.start(flow(step("a", "word", {"gate": "g.open"}), step("b", "word")))
    until((folder.folder / "calls.log").exists)
    folder.write("helpers.py", "WORD = 'tw")
    worker.said("helpers.py:1: cannot load the tools: SyntaxError")
    folder.open("g")
    until(lambda: run.step("a").status == "done")
    folder.write("helpers.py", "WORD = 'two'")
    state = run.wait(120)
    assert [(one.output, len(one.attempts)) for one in state.steps] == [("one", 1), ("two", 1)]
    assert (folder.folder / "calls.log").read_text().split() == ["one", "two"]
    assert "starting another" not in worker.log.read_text()


@pytest.mark.slow
def test_without_reloading_the_old_code_is_named_in_three_places(folder):
    folder.write("tools.py", TOOLS)
    worker = folder.worker()
    folder.write("tools.py", FIXED)
    [attempt] = folder.start(BROKEN).wait(120).steps[0].attempts
    assert "tools.py changed after this worker loaded its tools" in attempt.error
    assert "--reload" in attempt.error
    assert 'raise ValueError("old line")' in attempt.traceback
    until(lambda: folder.client.workers()[0].changed_files == ["tools.py"])
    words = f"tools.py changed after worker {worker.state.id} loaded"
    assert words in folder.cli("workers").stderr
    assert [one.status for one in folder.client.doctor() if words in one.detail] == ["warning"]
    folder.write("tools.py", TOOLS)
    until(lambda: folder.client.workers()[0].changed_files == [])

"""The generated reference pages match the code, and leave nothing out."""

import inspect
import runpy

import pytest
import typer

import runner
from runner import Client, Run
from runner.cli import app
from runner.client.conversation import Conversation
from runner.client.schedules import Schedules
from runner.client.triggers import Triggers
from runner.common.settings import Settings
from runner.llm.model_settings import ModelSettings
from tests.support.site import ROOT
from workers.broker import DEFAULT_SLOTS

REFERENCE = ROOT / "docs/reference"


@pytest.mark.slow
def test_the_generated_pages_are_up_to_date():
    pages = runpy.run_path(ROOT / "docs/site/generate_reference.py")["pages"]()
    assert len(pages) == 3
    stale = [path.name for path, text in pages.items() if path.read_text() != text]
    assert not stale, "these pages no longer match the code: run `make reference`, and commit them"


@pytest.mark.parametrize(("prefix", "model"), [("BRIEFRUN_", Settings), ("LLM_", ModelSettings)])
def test_every_setting_is_described(prefix, model):
    page = (REFERENCE / "settings.md").read_text()
    rows = [line.split(" | ") for line in page.splitlines() if line.startswith(f"| `{prefix}")]
    described = sorted(name.strip("| `") for name, meaning, _ in rows if meaning)
    assert described == sorted(prefix + name.upper() for name in model.model_fields)


def test_every_exported_name_is_on_the_python_page():
    page = (REFERENCE / "python-api.md").read_text()
    assert [
        n for n in runner.__all__ if f"### `{n}`" not in page and f"\n| `{n}`" not in page
    ] == []


@pytest.mark.parametrize("kind", [Client, Run, Schedules, Triggers, Conversation])
def test_every_public_method_is_described(kind):
    page = (REFERENCE / "python-api.md").read_text()
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        if not name.startswith("_"):
            assert method.__doc__, f"{kind.__name__}.{name} needs a docstring"
            assert f"#### `{kind.__name__}.{name}`" in page


def test_every_command_is_on_the_commands_page():
    page = (REFERENCE / "commands.md").read_text()
    for name, command in typer.main.get_command(app).commands.items():
        for full_name in [f"{name} {one}" for one in getattr(command, "commands", ())] or [name]:
            assert f"### `briefrun {full_name}`" in page
    assert f"in each process.  [default: {DEFAULT_SLOTS}]" in page

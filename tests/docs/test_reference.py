"""The reference pages for commands and settings are complete."""

import typer

from runner.cli import app
from runner.common.settings import Settings
from tests.support.site import ROOT
from workers.broker import DEFAULT_SLOTS


def test_every_command_and_setting_is_in_the_reference():
    reference = (ROOT / "docs/reference/commands.md").read_text()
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
    assert f"`--concurrency` ({DEFAULT_SLOTS})" in reference

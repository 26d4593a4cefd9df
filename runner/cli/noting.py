"""The option `--note`, which every command that changes something takes."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Context, Option, Typer
from typer.core import TyperGroup
from typer.main import get_command

from runner.common.actors import attributed, through

CHANGING = {
    "": "compile revise freeze repair run retry try-now cancel undo skip send ask chat apply prune "
    "restore",
    "workflow": "add approve reject remove",
    "schedule": "add pause resume trigger backfill remove",
    "trigger": "add pause resume retry remove",
    "token": "add revoke link",
}
"""By group. `decide` has a `--note` of its own, which is also a part of the answer."""


class NotingGroup(TyperGroup):
    """The whole of `briefrun`. Its changes are recorded as made at the command line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        note = _note_option()
        for command in self._changing_commands():
            command.params.append(note)

    def invoke(self, ctx: Any) -> Any:
        with through("cli"):
            return super().invoke(ctx)

    def _changing_commands(self) -> Iterator[Any]:
        for name, verbs in CHANGING.items():
            commands = getattr(self.commands.get(name) if name else self, "commands", {})
            yield from (commands[verb] for verb in verbs.split() if verb in commands)


def _take_note(context: Context, note: str | None) -> None:
    context.with_resource(attributed(note=note))


def _note_option() -> Any:
    """Typer makes an option only from a function's parameter."""
    words = "Say why, for the audit log."
    option = Option("--note", metavar="TEXT", callback=_take_note, help=words)

    def takes(audit_note: Annotated[str | None, option] = None) -> None: ...

    (app := Typer(add_completion=False)).command()(takes)
    [made] = get_command(app).params
    made.expose_value = False
    return made

"""Asking before a command discards work or breaks something else."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Option

from runner.cli.output import confirm, has_terminal, note
from runner.common.errors import ConflictError, UnconfirmedError

if TYPE_CHECKING:
    from runner.common.guards import Guard

T = TypeVar("T")

Yes = Annotated[
    bool, Option("--yes", help="Go ahead even if that discards work or breaks something else.")
]


def confirmed(change: Callable[["Guard"], T], yes: bool) -> T:
    """Make a change. It is asked for again after a yes, so no lock is held while a person reads."""
    from runner.common.guards import Guard

    agreed: list[str] = []
    while True:
        try:
            return change(Guard(confirmed=yes or agreed))
        except UnconfirmedError as error:
            if not has_terminal():
                raise ConflictError(f"{error} To go ahead, add --yes.") from None
            note("\n".join(error.consequences.effects))
            if not confirm(error.consequences.question):
                raise ConflictError("nothing was changed") from None
            agreed.append(error.consequences.digest)

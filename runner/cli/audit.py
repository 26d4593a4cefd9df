"""The command that reads the audit log."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from runner.cli.options import Json, open_client
from runner.cli.output import note, one_line, say_json, say_table, when

if TYPE_CHECKING:
    from runner.state.audit_entries import AuditEntry

app = Typer()


@app.command()
def audit(
    subject: Annotated[
        str | None,
        Argument(
            metavar="[SUBJECT]",
            help="Show only the changes to what has this name or id, as in publish or "
            "schedule:nightly.",
        ),
    ] = None,
    run: Annotated[
        str | None,
        Option("--run", metavar="RUN", help="Show only the changes to this run, by its id or key."),
    ] = None,
    who: Annotated[
        str | None, Option(metavar="NAME", help="Show only the changes that this person made.")
    ] = None,
    action: Annotated[
        str | None,
        Option("--action", metavar="ACTION", help="Show only these, as in run.retry or schedule."),
    ] = None,
    since: Annotated[
        str | None,
        Option(metavar="WHEN", help="Show only the changes since then, as in 24h or 2030-01-31."),
    ] = None,
    limit: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="Show at most this many changes.")
    ] = 20,
    before: Annotated[
        str | None, Option(metavar="ID", help="Show the page that follows this entry.")
    ] = None,
    json: Json = False,
) -> None:
    """List who changed what, newest first."""
    with open_client() as client:
        found = client.audit(
            run=run,
            subject=subject,
            who=who,
            action=action,
            since=since,
            limit=limit + 1,
            before=before,
        )
    if json:
        say_json(found[:limit])
    else:
        header = ("WHEN", "WHO", "THROUGH", "WHAT", "NOTE")
        say_table(header, [*map(_row, found[:limit])], "No changes found.")
    if found[limit:]:
        note(f"For older ones, add --before {found[limit - 1].id}")


def _row(entry: "AuditEntry") -> tuple[str, ...]:
    from runner.runs.audit_words import FACES, deed, particulars, target

    more = ", ".join(f"{name}: {value}" for name, value in particulars(entry).items())
    what = ["" if entry.confirmed else "unconfirmed:", deed(entry), *target(entry)]
    who = f"{entry.who} (via {entry.via})" if entry.via else entry.who
    words = " ".join(filter(None, [*what, more and f"({one_line(more, 48)})"]))
    return when(entry.at), who, FACES[entry.face], words, entry.note or ""

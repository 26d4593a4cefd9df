"""The commands that send events and list them."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from runner.cli.options import Json, open_client, read_json_option
from runner.cli.output import one_line, say, say_json, say_table, when
from runner.common.json_output import as_json

if TYPE_CHECKING:
    from runner.state.run_views import InboxEvent

app = Typer()
MOST_TAKERS = 3


@app.command()
def send(
    event: Annotated[str, Argument(metavar="EVENT")],
    key: Annotated[
        str | None,
        Option("--key", metavar="K", help="Say what it is about, such as an order or a run's id."),
    ] = None,
    data: Annotated[
        str, Option(metavar="JSON|@FILE", help="Give waiting steps this as their result.")
    ] = "null",
    id: Annotated[
        str | None,
        Option("--id", metavar="ID", help="Make it safe to repeat: the same id is ignored."),
    ] = None,
    json: Json = False,
) -> None:
    """Send an event to waiting runs and to triggers.

    The event is kept, so a run that begins to wait for it later gets it too.
    """
    value = read_json_option("--data", data)
    with open_client() as client:
        sent = client.send(event, key=key, data=value, id=id)
    if json:
        say_json(sent)
    elif sent.is_repeat:
        say(f"Ignored {sent.event} {sent.id}, since it was sent before, at {when(sent.at)}.")
    else:
        say(
            f"Sent {sent.event} {sent.id}"
            + ("." if key else ", with no key for a step to wait for.")
        )


@app.command()
def inbox(
    event: Annotated[
        str | None, Argument(metavar="[EVENT]", help="Show only the events with this name.")
    ] = None,
    key: Annotated[
        str | None, Option("--key", metavar="K", help="Show only the events with this key.")
    ] = None,
    limit: Annotated[int, Option(metavar="N", help="Show at most this many events.")] = 20,
    json: Json = False,
) -> None:
    """List the events that were sent, and who took each."""
    with open_client() as client:
        found = client.inbox(event, key=key, limit=limit)
    if json:
        say_json(found)
    else:
        header = ("EVENT", "KEY", "ID", "SENT", "TAKEN BY", "DATA")
        say_table(header, [*map(_row, found)], "No events found.")


def _row(event: "InboxEvent") -> tuple[str, ...]:
    takers = [f"{one.run} {one.step}" for one in event.taken_by[:MOST_TAKERS]]
    if more := len(event.taken_by[MOST_TAKERS:]):
        takers.append(f"and {more:,} more")
    data = one_line(as_json(event.data, indent=None, ascii=False), 60)
    return (
        event.event,
        event.key or "",
        event.id,
        when(event.at),
        ", ".join(takers) or "nobody",
        data,
    )

"""What several commands share: their options, and the opening of a client."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from runner.client.client import Client

Json = Annotated[bool, Option("--json", help="Print the data as JSON; all else goes to stderr.")]
Tools = Annotated[
    str | None,
    Option("--tools", metavar="A,B", help="Modules or .py files with tools. Default: tools.py."),
]
Pairs = Annotated[
    list[str] | None, Option("-i", metavar="K=V", help="One input, converted to its declared type.")
]
WholeInput = Annotated[
    str | None, Option("--input", metavar="JSON|TEXT|@FILE", help="The whole input.")
]
Detach = Annotated[bool, Option("--detach", help="Return at once, without waiting.")]
Key = Annotated[str | None, Option("--key", metavar="KEY", help="The same key gives the same run.")]
RunId = Annotated[str, Argument(metavar="RUN", help="A run's id, or a unique beginning of it.")]
Reference = Annotated[str, Argument(metavar="NAME[@V]")]
OfWorkflow = Annotated[
    str | None, Option("--workflow", metavar="NAME[@V]", help="Only the runs of this workflow.")
]
InStatus = Annotated[
    str | None, Option("--status", metavar="STATUS", help="Only the runs in this status.")
]
Since = Annotated[
    str | None,
    Option("--since", metavar="WHEN", help="Only the runs created since, as in 24h or 2030-01-31."),
]


def open_client(tools: str | None = None) -> "Client":
    from runner.client.client import Client

    return Client(tools=tools)

"""The options and arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from runner.common.errors import InputError

if TYPE_CHECKING:
    from runner.client.client import Client

Json = Annotated[
    bool, Option("--json", help="Print the data as JSON, and everything else on stderr.")
]
Tools = Annotated[
    str | None,
    Option(
        "--tools",
        metavar="A,B",
        help="Load the tools from these modules or .py files, not from tools.py.",
    ),
]
Pairs = Annotated[
    list[str] | None,
    Option(
        "-i",
        metavar="K=V",
        help="Set one input, which is converted to its declared type. Repeat it for more.",
    ),
]
WholeInput = Annotated[
    str | None,
    Option(
        "--input",
        metavar="JSON|TEXT|@FILE",
        help="Set the whole input. Any -i overrides a part of it.",
    ),
]
Detach = Annotated[bool, Option("--detach", help="Return at once, without waiting.")]
Key = Annotated[
    str | None,
    Option(
        "--key",
        metavar="KEY",
        help="Make the start safe to repeat: the same key gives the same run.",
    ),
]
RunId = Annotated[
    str, Argument(metavar="RUN", help="Give the run's id, a unique beginning of it, or its key.")
]
Reference = Annotated[
    str, Argument(metavar="NAME[@V]", help="Without @V, the name means the current version.")
]
OfWorkflow = Annotated[
    str | None,
    Option("--workflow", metavar="NAME[@V]", help="Take only the runs of this workflow."),
]
InStatus = Annotated[
    str | None, Option("--status", metavar="STATUS", help="Take only the runs with this status.")
]
Since = Annotated[
    str | None,
    Option(
        "--since",
        metavar="WHEN",
        help="Take only the runs created since then, as in 24h or 2030-01-31.",
    ),
]
Until = Annotated[
    str | None, Option("--until", metavar="WHEN", help="Take only the runs created before then.")
]
OfCause = Annotated[
    str | None,
    Option("--cause", metavar="CAUSE", help="Take only this group of `briefrun failures`."),
]


def open_client(tools: str | None = None) -> "Client":
    from runner.client.client import Client

    return Client(tools=tools)


def read_json_option(option: str, text: str) -> Any:
    """The value of an option that takes JSON, or `@FILE` for a file of JSON."""
    from runner.common.settings import Settings
    from runner.compiler import read_text
    from runner.compiler.formats.json_reader import read_json
    from runner.compiler.formats.parsed import NotationError

    settings = Settings.load()
    if text.startswith("@"):
        text = read_text(Path(text[1:]), settings.max_payload_bytes, "BRIEFRUN_MAX_PAYLOAD_BYTES")
    try:
        return read_json(text, settings).document
    except NotationError as error:
        raise InputError(f"{option} is not JSON ({error}); text goes in double quotes") from None

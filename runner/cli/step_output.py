"""`briefrun output`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from runner.cli.options import RunId, open_client
from runner.cli.output import say
from runner.common.errors import InputError
from runner.common.file_values import write_whole
from runner.common.output_bytes import as_file, json_text, start_of, text_chunks

app = Typer()
LONGEST_SHOWN = 10_000


def output_lines(run: str, shown: Any) -> list[str]:
    """A run's output, or its start and how to get the rest."""
    text, size = start_of(shown, LONGEST_SHOWN)
    rest = f"That is the start of {size:,} bytes. `briefrun output {run}` gives all of it."
    return [text, rest] if size else [text]


@app.command()
def output(
    run: RunId,
    step: Annotated[
        str | None,
        Argument(metavar="STEP", help="A step, or an item such as sent.7. By default, the run."),
    ] = None,
    part: Annotated[
        str, Option(metavar="PATH", help="Give only this part of it, such as body or rows.0.")
    ] = "",
    to: Annotated[Path | None, Option(metavar="FILE", help="Write it to this file.")] = None,
    json: Annotated[
        bool, Option("--json", help="Give JSON even for a text, and describe a file.")
    ] = False,
) -> None:
    """Print all of the output of a run or a step, however large.

    A text is printed as it is, a file as its bytes, and anything else as JSON.
    """
    with open_client() as client:
        value = client.get(run).output(step, part=part)
    on_terminal = to is None and sys.stdout.isatty()
    if not json and (file := as_file(value)):
        if on_terminal:
            raise InputError(
                f'that is the file "{file.name}", of {file.size:,} bytes; save it with --to FILE'
            )
        chunks = file.chunks()
    else:
        is_text = isinstance(value, str) and not json
        text = value if is_text else json_text(value, 2 if on_terminal else None) + "\n"
        if on_terminal:
            say(text.removesuffix("\n"))
            return
        chunks = text_chunks(text)
    if to is None:
        sys.stdout.buffer.writelines(chunks)
        return
    try:
        if to.exists() and not to.is_file():
            raise InputError(f"{to} is not an ordinary file; give --to a file's name")
        write_whole(to.resolve(), chunks)
    except OSError as error:
        raise InputError(f"cannot write {to}: {error.strerror}") from None

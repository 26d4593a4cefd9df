"""The note that any request may give with its change: in a header, or in a form's field."""

from collections.abc import AsyncIterator
from contextlib import suppress
from urllib.parse import unquote

from fastapi import Request

from runner.common.actors import attributed

HEADER = "Briefrun-Note"


async def take_note(request: Request) -> AsyncIterator[None]:
    """It is async so that it runs in the request's own task, whose context the route gets."""
    header = request.headers.get(HEADER, "")
    with suppress(UnicodeError):
        header = header.encode("latin-1").decode()
    note = getattr(request.state, "form", {}).get("note") or unquote(header)
    with attributed(note=note):
        yield

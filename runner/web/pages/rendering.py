"""Rendering pages, with every value escaped, and redirecting after a form."""

import re
import secrets
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from runner.common.guards import expecting
from runner.common.json_output import as_json
from runner.common.output_bytes import start_of
from runner.common.references import files_in
from runner.common.wording import counted, format_duration
from runner.runs import descriptions
from runner.workflow.notify_targets import shown

FLASH = "briefrun-flash"
LONGEST_FLASH = 300


def url(*parts: object, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    path = "/" + "/".join(quote(str(part), safe="@") for part in parts)
    return f"{path}?{urlencode(given)}" if given else path


def as_text(value: Any, indent: int | None = 2) -> str:
    return value if isinstance(value, str) else as_json(value, indent, ascii=False)


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _ago(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"


def _tick_time(at: datetime) -> str:
    year = "" if at.year == datetime.now(at.tzinfo).year else " %Y"
    return at.strftime(f"%a %d %b{year} %H:%M{':%S' if at.second else ''}")


_templates = Environment(
    loader=PackageLoader("runner.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "once": lambda: f"dashboard:{secrets.token_hex(8)}",
    "setbacks": descriptions.setbacks,
    "tally": descriptions.tally,
    "url": url,
}
_templates.filters |= {
    "ago": _ago,
    "as_text": as_text,
    "as_json": lambda value, indent=None: as_json(value, indent, ascii=False),
    "clip": _clip,
    "counted": counted,
    "duration": format_duration,
    "expecting": expecting,
    "in_utc": lambda text: re.sub(r"^([\d-]{10})T([\d:]+)Z$", r"\1 \2 UTC", text),
    "number": "{:,}".format,
    "files_in": files_in,
    "sentence": lambda text: f"{text[:1].upper()}{text[1:]}{'.' if text[-1:].isalnum() else ''}",
    "start_of": start_of,
    "target": shown,
    "tick_time": _tick_time,
    "time_taken": descriptions.time_taken,
    "took": descriptions.took,
    "how_far": descriptions.how_far,
    "held_words": descriptions.held_words,
    "event_words": descriptions.event_words,
}


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    # A page that a script fetches must not take the message that is meant for the next one.
    flash = "" if "x-in-place" in request.headers else unquote(request.cookies.get(FLASH, ""))
    html = _templates.get_template(f"{template}.html").render(
        visitor=getattr(request.state, "visitor", None),
        section=request.scope["path"].split("/")[1:2],
        flash=flash,
        **values,
    )
    response = HTMLResponse(html.encode(errors="backslashreplace"), status)
    if flash:
        response.delete_cookie(FLASH)
    return response


def local_path(place: str) -> str:
    """`place` may come from a form, so only a path on this server is accepted."""
    return place if re.fullmatch(r"/(?![/\\])[!-~]*", place) else "/"


def go_to(place: str, flash: str = "") -> Response:
    response = RedirectResponse(local_path(place), 303)
    if flash:
        text = quote(_clip(flash, LONGEST_FLASH), safe="", errors="replace")
        response.set_cookie(FLASH, text, max_age=60, httponly=True)
    return response

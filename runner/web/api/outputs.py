"""The routes that give all of an output."""

from itertools import chain
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from runner.common.output_bytes import as_file, json_text, text_chunks
from runner.web.permissions import needs
from runner.web.routing import Briefrun, RunId, new_router

router = new_router("runs")

Part = Annotated[str, Query(description="Only this part of it, such as `body` or `rows.0`.")]
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"content": {"application/json": {}, "application/octet-stream": {}}}
}


@router.get("/runs/{run}/output", responses=_ANSWERS)
@needs("viewer")
def output(client: Briefrun, run: RunId, part: Part = "") -> Response:
    """Get all of a run's output: a file as its bytes, and anything else as JSON."""
    return _answer(client.get(run).output(part=part))


@router.get("/runs/{run}/steps/{step}/output", responses=_ANSWERS)
@needs("viewer")
def step_output(client: Briefrun, run: RunId, step: str, part: Part = "") -> Response:
    """Get all of the output of a step or an item, in the same way."""
    return _answer(client.get(run).output(step, part=part))


def _answer(value: Any) -> Response:
    if (file := as_file(value)) is None:
        return StreamingResponse(text_chunks(json_text(value)), media_type="application/json")
    chunks = file.chunks()
    first = next(chunks, b"")  # A store that lacks it must fail before the status is sent.
    # It is always a download, or a page that a run has fetched could act as the dashboard.
    name = quote(file.name[:200], safe="", errors="replace")
    headers = {"content-disposition": f"attachment; filename*=UTF-8''{name}"}
    return StreamingResponse(chain([first], chunks), 200, headers, "application/octet-stream")

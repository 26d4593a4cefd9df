"""The routes that read a run, wait for it or stream its events. Waiting holds no thread."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from runner.common.errors import BriefrunError
from runner.common.json_output import as_json
from runner.runs.handle import Run
from runner.state.events import Event
from runner.state.run_views import RunState
from runner.web.permissions import needs
from runner.web.routing import (
    Briefrun,
    Json,
    RunId,
    new_router,
)

router = new_router("runs")
KEEP_ALIVE = 15
_EVENTS_A_CHUNK = 200


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/runs/{run}", response_model=RunState)
@needs("viewer")
async def get(
    request: Request,
    client: Briefrun,
    run: RunId,
    wait: Annotated[float, Query(ge=0, le=300, description="Seconds to wait for its end.")] = 0,
    items: Annotated[
        int | None, Query(ge=0, le=10**9, description="The most under a step.")
    ] = None,
) -> Response:
    """Get the status of a run."""
    found = await run_in_threadpool(client.get, run)
    if wait:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait), aclosing(_watch(request, found.stream())) as moves:
                async for _ in moves:
                    pass
    return await run_in_threadpool(lambda: Json(found.state(most_items=items)))


@router.get(
    "/runs/{run}/events",
    responses={
        200: {"content": {"text/event-stream": {}}},
        204: {"description": "The run has ended, and has no later event."},
    },
    response_class=Response,
)
@needs("viewer")
def events(
    request: Request,
    client: Briefrun,
    run: RunId,
    after: Annotated[str, Query(description="The cursor of an event.")] = "",
    follow: bool = True,
    last_event_id: Annotated[str, Header(description="Wins over `after`.")] = "",
) -> Response:
    """Stream a run's events until it ends. Without `follow`, send only those that it has now."""
    found = client.get(run)
    has_ended = found.summary().finished_at is not None
    cursor = last_event_id or after or None
    stored = [*found.events(cursor)]
    if has_ended and not stored:
        return Response(status_code=204)  # This tells a browser not to connect again.
    chunks = [
        "".join(map(_framed, stored[first : first + _EVENTS_A_CHUNK]))
        for first in range(0, len(stored), _EVENTS_A_CHUNK)
    ]
    if has_ended or not follow:
        return EventStream(chunks)
    later = _later(request, chunks, found, stored[-1].cursor if stored else cursor)
    return EventStream(later, headers={"x-accel-buffering": "no"})


async def _later(
    request: Request, first: list[str], run: Run, after: str | None
) -> AsyncIterator[str]:
    while first:
        yield first.pop(0)
    try:
        async with aclosing(_watch(request, run.stream(after))) as moves:
            async for event in moves:
                yield _framed(event) if event else ": still here\n\n"
    except BriefrunError as error:  # The reader reconnects with the last id, and loses nothing.
        yield f": {as_json(str(error))}\n\n"


async def _watch(request: Request, stream: AsyncGenerator[Event]) -> AsyncGenerator[Event | None]:
    """Yield the events until the server shuts down, and `None` after each long silence."""
    closing = asyncio.ensure_future(request.app.state.closing.wait())
    coming = asyncio.ensure_future(anext(stream, None))
    try:
        while not closing.done():
            await asyncio.wait([coming, closing], timeout=KEEP_ALIVE, return_when="FIRST_COMPLETED")
            if not coming.done():
                yield None
            elif event := coming.result():
                coming = asyncio.ensure_future(anext(stream, None))
                yield event
            else:
                return
    finally:
        closing.cancel()
        coming.cancel()


def _framed(event: Event) -> str:
    return f"id: {event.cursor}\nevent: {event.type}\ndata: {as_json(event.flat(), None)}\n\n"

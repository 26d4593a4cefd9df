"""Cutting off a stream, a download or a long wait once its reader is no longer let in."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Send

from runner.common.errors import BriefrunError
from runner.web.error_responses import Refusal, refuse

QUICK = 0.1
"""Seconds within which a reply may begin without a second look at its reader."""
IDLE_CHECK = 2


def is_event_stream(start: Message) -> bool:
    return Headers(scope=start).get("content-type", "").startswith("text/event-stream")


class LongReply:
    """`admit` raises if the reader is not let in. It is asked before each piece of the reply."""

    def __init__(
        self, request: Request, send: Send, admit: Callable[[Request], Awaitable[object]]
    ) -> None:
        self._request, self._send, self._admit = request, send, admit
        self._began = time.monotonic()
        self._start: Message | None = None
        self._is_whole = False
        self._refusal: Exception | None = None

    async def get_from(self, app: ASGIApp, receive: Receive) -> None:
        scope = self._request.scope
        self._work = work = asyncio.ensure_future(app(scope, receive, self._send_if_admitted))
        try:
            while not (await asyncio.wait([work], timeout=IDLE_CHECK))[0]:
                await self._check()
        finally:
            work.cancel()
        if not self._refusal:
            work.result()
        elif not self._start:
            await refuse(self._request, self._refusal)(scope, receive, self._send)
        # A download is left unfinished, so that its first part cannot pass for the whole.
        elif is_event_stream(self._start) and not self._is_whole:
            await self._send({"type": "http.response.body"})

    async def _send_if_admitted(self, message: Message) -> None:
        is_start = message["type"] == "http.response.start"
        if message.get("more_body") or (is_start and time.monotonic() > self._began + QUICK):
            await self._check()
        if not self._refusal:
            self._start = self._start or message
            self._is_whole = not (is_start or message.get("more_body"))
            await self._send(message)

    async def _check(self) -> None:
        try:
            await self._admit(self._request)
        except (Refusal, BriefrunError) as refusal:
            self._refusal, self._request.state.visitor = refusal, None
            self._work.cancel()

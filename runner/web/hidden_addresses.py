"""Keeping webhook addresses, which are credentials, from everyone but authors. No route has to.

They are cut from what the client gives a route, before a page can clip or mark up the text. They
are cut again from the reply, which covers errors, streams and all that a run holds.
"""

import codecs
from functools import cache
from typing import Any

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from runner.client.server_records import ServerRecords
from runner.common.actors import shown_less
from runner.common.errors import ForbiddenError
from runner.common.guards import Guard
from runner.web.address_masks import AddressMasks, may_hold_address
from runner.web.long_replies import is_event_stream

HELD_BACK = 16_000
"""The characters at the end of a piece that wait for the next, as an address may lie across."""


class HidingMiddleware:
    def __init__(self, app: ASGIApp, records: ServerRecords) -> None:
        self._app, self._records = app, records

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if (visitor := request.state.visitor) and not visitor.may("author"):
            only_reads = request.method in ("GET", "HEAD")
            request.state.client = _HidingClient(
                request.app.state.client, self._records, only_reads
            )
            send = _HidingSender(send, self._records)
        await self._app(scope, receive, send)


class _HidingClient:
    """Stands for the client, or for one of its groups of methods, such as `schedules`."""

    def __init__(self, methods: object, records: ServerRecords, only_reads: bool) -> None:
        self._methods, self._records, self._only_reads = methods, records, only_reads

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._methods, name)
        if not callable(found):
            is_group = type(found).__module__.startswith("runner.client.")
            return _HidingClient(found, self._records, self._only_reads) if is_group else found

        def call(*arguments: Any, **options: Any) -> Any:
            if not self._only_reads:
                data = [value for name, value in options.items() if name != "error"]  # A filter.
                self._refuse_shortened([*arguments, *data])
            known = cache(self._records.webhook_addresses)
            if (guard := options.get("guard")) and guard.expect:
                known()  # Now, and not within a transaction.
            with shown_less(AddressMasks(known).in_value):
                result = found(*arguments, **options)
            return AddressMasks(self._records.webhook_addresses).in_value(result)

        return call

    def _refuse_shortened(self, arguments: list[Any]) -> None:
        """A form may have been filled in with one, and a run would take it for the real address."""
        given = repr([one for one in arguments if not isinstance(one, Guard)])
        if shortened := AddressMasks(self._records.webhook_addresses).shortened_in(given):
            raise ForbiddenError(
                f"the address {shortened} is shortened, since only an author may see it. Type the "
                "whole address, or leave the field empty if it has a default"
            )


class _HidingSender:
    def __init__(self, send: Send, records: ServerRecords) -> None:
        self._send, self._records = send, records
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._is_text, self._most_held, self._held = False, 0, ""
        self._start: Message | None = None
        """The start of a reply that states its length, which is not known yet."""

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            self._is_text = headers.get("content-type", "").startswith(
                ("text/", "application/json")
            )
            self._most_held = 0 if is_event_stream(message) else HELD_BACK
            if self._is_text and "content-length" in headers:
                self._start = message
                return
        elif self._is_text:
            is_last = not message.get("more_body")
            message["body"] = body = await self._next_piece(message.get("body", b""), is_last)
            if start := self._start:
                self._start, headers = None, MutableHeaders(scope=start)
                del headers["content-length"]
                headers.update({"content-length": str(len(body))} if is_last else {})
                await self._send(start)
        await self._send(message)

    async def _next_piece(self, body: bytes, is_last: bool) -> bytes:
        text = self._held + self._decoder.decode(body, is_last)
        if may_hold_address(text):
            masks = AddressMasks(self._records.webhook_addresses)
            text = await run_in_threadpool(masks.in_text, text)
        end = len(text) if is_last else max(len(text) - self._most_held, 0)
        self._held = text[end:]
        return text[:end].encode(errors="surrogateescape")

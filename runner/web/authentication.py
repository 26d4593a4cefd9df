"""Authenticating and bounding every request. It refuses by default, so new routes are safe."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from runner.common.actors import acting
from runner.common.errors import BriefrunError, UnreachableError
from runner.common.settings import Limits
from runner.web.credentials import Keys, Visitor, same
from runner.web.error_responses import WEBHOOKS, Refusal, is_for_programs, refuse
from runner.web.long_replies import LongReply

ENVELOPE = 64 * 1024
"""The bytes that a body may have beyond the input or workflow in it."""
MOST_FIELDS = 10_000
_SIGN_IN = ("/sign-in", "/sign-in/provider", "/sign-in/callback")
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "font-src 'self'; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}


class AuthenticationMiddleware:
    def __init__(self, app: ASGIApp, keys: Keys, limits: Limits) -> None:
        self._app, self._keys, self._most_for_webhook = app, keys, limits.max_webhook_bytes
        self._most = max(
            limits.max_payload_bytes, limits.max_workflow_bytes, limits.max_brief_bytes
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, is_static = Request(scope, receive), scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"cache-control": "no-cache" if is_static else "no-store"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
                # A script cannot read a redirect, and following it would render the page twice.
                if message["status"] == 303 and "x-in-place" in request.headers:
                    message["status"] = 200
            await send(message)

        try:
            body = await self._admit(request, is_static)
        except (Refusal, BriefrunError) as refusal:
            await refuse(request, refusal)(scope, receive, send_with_headers)
            return
        except ClientDisconnect:
            return
        unread = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        visitor: Visitor | None = request.state.visitor
        with acting(visitor):
            if visitor and visitor.is_revocable and _only_reads(request):
                reply = LongReply(request, send_with_headers, self._require_visitor)
                await reply.get_from(self._app, receive_again)
            else:
                await self._app(scope, receive_again, send_with_headers)

    async def _admit(self, request: Request, is_static: bool) -> bytes:
        """Check the sender, and only then read the body, which is returned."""
        path, request.state.visitor = request.scope["path"], None
        if path.startswith(WEBHOOKS):
            if request.method != "POST":
                raise Refusal(405, "a webhook is sent with POST")
            # Its route checks the signature, for which it needs the body.
            return await _read(request, self._most_for_webhook, "BRIEFRUN_MAX_WEBHOOK_BYTES allows")
        is_open = is_static or path == "/healthz" or path in _SIGN_IN
        if not is_open:
            request.state.visitor = await self._require_visitor(request)
        if _only_reads(request):
            return b""
        body = await self._read_body(request, is_open)
        if not is_for_programs(request):
            request.state.form = form = _parse_form(body)
            is_foreign = request.headers.get("sec-fetch-site", "none") not in (
                "same-origin",
                "none",
            )
            wanted = not is_open and request.state.visitor.csrf
            if is_foreign or (wanted and not same(form.get("csrf", ""), wanted)):
                raise Refusal(403, "this form is out of date, or from another site; load it anew")
        return body

    async def _require_visitor(self, request: Request) -> Visitor:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        visitor = None
        with facing_strangers():
            if scheme.lower() == "bearer":
                visitor = await self._keys.by_token(token.strip(), address_of(request))
            # Another site can make a browser send its cookie, so a cookie may not write through
            # the API.
            elif _only_reads(request) or not is_for_programs(request):
                visitor = await self._keys.by_cookie(request.cookies.get(self._keys.cookie, ""))
        if not visitor:
            raise Refusal(401, "give a valid token, as in `Authorization: Bearer TOKEN`")
        return visitor

    async def _read_body(self, request: Request, is_open: bool) -> bytes:
        # A form may encode one byte as three.
        most = ENVELOPE + (0 if is_open else self._most * (1 if is_for_programs(request) else 3))
        settings = "BRIEFRUN_MAX_PAYLOAD_BYTES and BRIEFRUN_MAX_WORKFLOW_BYTES allow"
        return await _read(request, most, settings)


@contextmanager
def facing_strangers() -> Iterator[None]:
    """The database's own error names its address, and the sender is not known yet."""
    try:
        yield
    except UnreachableError:
        raise UnreachableError(
            "the database, which knows who may come in, does not answer"
        ) from None


def address_of(request: Request) -> str:
    """Behind a proxy that is trusted, uvicorn has put the address from `X-Forwarded-For` here."""
    return request.client.host if request.client else ""


def _only_reads(request: Request) -> bool:
    return request.method in ("GET", "HEAD")


async def _read(request: Request, most: int, what_allows: str) -> bytes:
    refusal = Refusal(413, f"the body is larger than {most:,} bytes, the most that {what_allows}")
    if int(request.headers.get("content-length", 0)) > most:
        raise refusal
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise refusal
    return bytes(body)


def _parse_form(body: bytes) -> ImmutableMultiDict[str, str]:
    try:
        fields = parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=MOST_FIELDS)
    except ValueError:
        raise Refusal(400, "the body is not a form") from None
    return ImmutableMultiDict([(name, text.replace("\r\n", "\n")) for name, text in fields])

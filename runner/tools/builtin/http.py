"""`http_request`. It is async, so that a timeout or a cancel ends it wherever it is."""

import asyncio
import re
import ssl
import time
from collections.abc import Awaitable
from contextlib import aclosing, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from typing_extensions import TypedDict

from runner.common.errors import CallError, InputError, PermanentError, RetryAfter, ToolError
from runner.common.file_values import File
from runner.common.settings import Settings
from runner.common.text import decode_text
from runner.common.wording import shorten
from runner.llm.model_errors import seconds_to_wait
from runner.tools.builtin.hosts import is_allowed, is_link_local
from runner.tools.builtin.json_numbers import parse_exactly
from runner.tools.builtin.transfers import Upload, receive
from runner.tools.builtin.workspace import Workspace
from runner.tools.context import ToolContext
from runner.tools.effects import has_own_key
from runner.workflow.values import most_read, too_large

if TYPE_CHECKING:
    import httpx

MOST_REDIRECTS = 10
_LONGEST_ERROR_BODY = 500
_HEADERS_FOR_ANY_HOST = ("accept", "content-type", "user-agent")
_IF_NOT_TEXT = 'Give its "encoding", or "download" to get it as a file.'

Scalar = str | int | float | bool | None


class Response(TypedDict):
    status: int
    headers: dict[str, str]
    body: Any


async def http_request(
    settings: Settings,
    url: str,
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] = "GET",
    params: dict[str, Scalar | list[Scalar]] | None = None,
    headers: dict[str, str | int | None] | None = None,
    json: Any = None,
    body: str | None = None,
    encoding: str | None = None,
    idempotent: bool = False,
    download: bool | str = False,
    upload: str | File | None = None,
    form_field: str | None = None,
    *,
    ctx: ToolContext,
) -> Response:
    """Fetch a web address, or call an HTTP API, and return the response.

    Args:
        url: The http:// or https:// address.
        method: The HTTP method.
        params: Query parameters to add to the address. Those that are null are left out.
        headers: Request headers. Those that are null are left out.
        json: A value to send as JSON.
        body: Text to send as it is.
        encoding: That of the answer, as in "cp1252", if it states none or a wrong one.
        idempotent: True if a POST or PATCH is safe to repeat, as a search is.
        download: True to get the answer as a file, or a path in the workspace to save it at.
        upload: A file to send: a path in the workspace, or a file that a step has given.
        form_field: Send that file as this field of a form, as a browser would.

    Returns:
        The status, the headers with their names in lower case, and the body as JSON or text.
        With `download`, the body is the file, or its path.
    """
    import httpx

    own = {name.lower(): str(v) for name, v in (headers or {}).items() if v is not None}
    ours = {"user-agent": "briefrun", "idempotency-key": ctx.idempotency_key}
    query = {name: value for name, value in (params or {}).items() if value is not None}
    progress = _Progress(settings.http_timeout)
    try:
        if sum(one is not None for one in (json, body, upload)) > 1:
            raise InputError('give only one of "json", "body" and "upload"')
        if form_field is not None and upload is None:
            raise InputError('"form_field" needs a file in "upload"')
        if isinstance(download, str):
            Workspace(settings).check_writable(download)
        file = None if upload is None else Workspace(settings).file(upload)
        sent = file and Upload(file, form_field, progress.moved)
        decode_text(b"", "the answer", encoding)  # A wrong name must fail before the request acts.
        address = httpx.URL(url)
        client = httpx.AsyncClient(verify=_tls(), timeout=None)
        request = client.build_request(
            method,
            address.copy_merge_params(query) if query else address,
            headers=ours | (sent.headers if sent else {}) | own,
            json=json,
            content=sent or body,
            extensions={"trace": progress.trace},
        )
    except CallError as error:
        error.had_no_effect = True
        raise
    # The last two come from the worker's settings for proxies and certificates.
    except (InputError, httpx.InvalidURL, ValueError, ImportError, OSError) as error:
        raise PermanentError(f"the request cannot be made: {error}", had_no_effect=True) from None
    async with client:
        what = f"{method} {_shown(request.url)}"
        try:
            response, data = await _exchange(
                what,
                _follow(client, request, own, settings, progress, download is not False),
                progress,
            )
        except CallError as error:
            error.had_no_effect = not progress.may_have_acted
            raise
    # A repeat of a request with a key may meet the first, which the server is still working on.
    is_keyed = has_own_key(headers) or (ctx.attempt > 1 and (idempotent or method != "POST"))
    answer: Any = data
    if isinstance(data, bytes):
        _check_status(what, response, data, is_keyed, response.request.method == method)
        answer = _body(what, response, data, encoding)
    elif isinstance(download, str):
        answer = await asyncio.to_thread(Workspace(settings).write, download, data, ctx)
    return {"status": response.status_code, "headers": dict(response.headers), "body": answer}


class _Progress:
    """Follows the trace events of httpx, to know whether the server can have got the request."""

    def __init__(self, patience: float) -> None:
        self.may_have_acted = False
        self.patience, self.timeout = patience, asyncio.timeout(patience)

    def moved(self) -> None:
        """A file may take any time, so long as it keeps moving."""
        if not self.timeout.expired():
            self.timeout.reschedule(asyncio.get_running_loop().time() + self.patience)

    async def trace(self, event: str, info: dict[str, Any]) -> None:
        await _check_peer(event, info)
        if event.endswith("send_request_headers.started") and info["request"].method != b"CONNECT":
            self.may_have_acted = True
        elif event.endswith("send_request_headers.failed"):
            # The library refuses a bad header, such as one with a line break, before it sends any.
            self.may_have_acted = type(info["exception"]).__name__ != "LocalProtocolError"


async def _exchange(
    what: str, exchange: "Awaitable[tuple[httpx.Response, bytes | File]]", progress: _Progress
) -> "tuple[httpx.Response, bytes | File]":
    import httpx

    try:
        async with progress.timeout:
            progress.moved()
            return await exchange
    except TimeoutError:
        raise ToolError(
            f"{what} took over {progress.patience:g}s; BRIEFRUN_HTTP_TIMEOUT allows more"
        ) from None
    except (httpx.LocalProtocolError, httpx.InvalidURL) as error:
        raise PermanentError(f"{what} cannot be sent: {error}") from None
    except (httpx.HTTPError, ssl.SSLError) as error:
        raise ToolError(f"{what} failed: {str(error) or type(error).__name__}") from None


@cache
def _tls() -> ssl.SSLContext:
    """Made once, as loading the certificates takes longer than most requests."""
    import httpx

    return httpx.create_ssl_context()


async def _follow(
    client: "httpx.AsyncClient",
    request: "httpx.Request",
    own: dict[str, str],
    settings: Settings,
    progress: _Progress,
    as_file: bool,
) -> "tuple[httpx.Response, bytes | File]":
    first, method = request.url, request.method
    for _ in range(MOST_REDIRECTS + 1):
        await _check_address(request.url, settings)
        async with aclosing(await client.send(request, stream=True)) as response:
            if response.next_request is None:
                _check_compression(response)
                if as_file and response.is_success and method != "HEAD":
                    return response, await receive(
                        response, settings.max_file_bytes, progress.moved
                    )
                return response, await _read(response, most_read(settings))
        following = response.next_request
        if following.method != request.method and response.status_code != 303:
            # Many servers answer 302 after doing the work, but 301 only gives a new address.
            progress.may_have_acted = response.status_code != 301
            raise PermanentError(
                f"{request.method} {_shown(request.url)} answered {response.status_code}, and "
                f"following that would make it a GET. The new address is {_shown(following.url)}"
            )
        if (
            following.method == request.method == method
        ):  # The server has only named another address.
            progress.may_have_acted = False
        request = following
        is_no_less_safe = request.url.scheme in (first.scheme, "https")
        if not (request.url.netloc == first.netloc and is_no_less_safe):
            # httpx drops only `Authorization`, but a key may be in any header.
            for name in own.keys() - _HEADERS_FOR_ANY_HOST:
                request.headers.pop(name, None)
    raise PermanentError(f"{_shown(first)} redirects more than {MOST_REDIRECTS} times")


async def _check_address(url: "httpx.URL", settings: Settings) -> None:
    port = url.port or (443 if url.scheme == "https" else 80)
    if url.scheme not in ("http", "https") or not url.host or not 0 < port < 65536:
        raise PermanentError(f'"{_shown(url)}" is not an http:// or https:// address')
    if not is_allowed(url.host, port, settings.http_hosts):
        raise PermanentError(f"{url.netloc.decode()} is not in BRIEFRUN_HTTP_HOSTS")
    refuse_link_local(url.host, url.host)
    try:
        found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, port)
    except (OSError, UnicodeError):
        return  # A proxy may know the name. If not, connecting will fail.
    for *_, address in found:
        refuse_link_local(url.host, str(address[0]))


async def _check_peer(event: str, info: dict[str, Any]) -> None:
    """A name may resolve differently the second time, so look again before anything is sent."""
    if event == "connection.connect_tcp.complete":
        stream = info["return_value"]
        try:
            refuse_link_local("the server", stream.get_extra_info("server_addr")[0])
        except PermanentError:
            await stream.aclose()
            raise


def refuse_link_local(host: str, address: str) -> None:
    if is_link_local(address):
        raise PermanentError(f"{host} has a link-local address, and those are never requested")


def _check_compression(response: "httpx.Response") -> None:
    if "," in response.headers.get("content-encoding", ""):
        # One small piece of it could unpack to gigabytes before it is counted.
        raise PermanentError(f"the answer of {_shown(response.url)} is compressed more than once")


async def _read(response: "httpx.Response", most: int) -> bytes:
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if response.is_error and len(data) > _LONGEST_ERROR_BODY:
            break
        if len(data) > most:
            limit = too_large(most, "BRIEFRUN_MAX_RESULTS_BYTES")
            raise PermanentError(
                f'the answer of {_shown(response.url)} is {limit}. "download" gets it as a file'
            )
    return bytes(data)


def _check_status(
    what: str, response: "httpx.Response", data: bytes, is_keyed: bool, is_original: bool
) -> None:
    """`is_original` is false if a 303 led on to a GET, by which time the work had been done."""
    if (status := response.status_code) < 400:
        return
    detail = shorten(" ".join(data.decode(errors="replace").split()), _LONGEST_ERROR_BODY)
    message = f"{what} answered {status} {response.reason_phrase}".strip()
    message += f": {detail}" if detail else ""
    wait = _retry_delay(response)
    is_refusal = is_original and (status < 500 or (status == 503 and wait is not None))
    is_transient = status in (408, 425, 429) or status >= 500 or (status == 409 and is_keyed)
    if not (is_transient or (status in (403, 409) and wait is not None)):
        raise PermanentError(message, had_no_effect=is_refusal)
    if wait is None:
        raise ToolError(message, had_no_effect=is_refusal)
    raise RetryAfter(wait, message, had_no_effect=is_refusal)


def _retry_delay(response: "httpx.Response") -> float | None:
    """The seconds in `Retry-After`, or until a used-up rate limit resets, as GitHub gives it."""
    headers, wait = response.headers, seconds_to_wait(response.headers)
    reset = headers.get("x-ratelimit-reset", "")
    if (
        wait is None
        and headers.get("x-ratelimit-remaining") == "0"
        and re.fullmatch(r"\d{10}", reset)
    ):
        return max(int(reset) - time.time(), 0)
    return wait


def _body(what: str, response: "httpx.Response", data: bytes, encoding: str | None) -> Any:
    stated = encoding or (response.charset_encoding and response.encoding)
    try:
        text = decode_text(data, f"the answer of {what}", stated, remedy=_IF_NOT_TEXT)
    except InputError as error:
        raise PermanentError(str(error)) from None
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind.endswith(("/json", "+json")):
        with suppress(ValueError):
            return parse_exactly(text) if text.strip() else None
    return text


def _shown(url: "httpx.URL") -> str:
    """The URL for a message. The login and the query are left out, as they may contain keys."""
    return shorten(str(url.copy_with(userinfo=b"", query=None, fragment=None)), 200)

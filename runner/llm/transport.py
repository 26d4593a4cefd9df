"""HTTP requests that can be given up at any moment."""

import queue
import re
import socket
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from runner.common.settings import MIB
from runner.llm.endpoint import Endpoint
from runner.llm.model_errors import Failure, StoppedError, refusal

if TYPE_CHECKING:
    import ssl

    import httpx

_CONNECT_TIMEOUT = 10
_LOOK_AT_STOP_EVERY = 0.05
_LARGEST_RESPONSE = 128 * MIB
_LARGEST_ERROR = MIB // 4
_TLS_MISMATCH = re.compile(
    r"CERTIFICATE|WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE|PROTOCOL_VERSION|UNSUPPORTED_PROTOCOL"
    r"|HANDSHAKE_FAILURE|UNRECOGNIZED_NAME"
)
"""OpenSSL's words for two sides that cannot agree. Any other handshake was only interrupted."""


class Transport:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None

    def fetch(
        self,
        path: str,
        body: bytes | None,
        timeout: float,
        stop: threading.Event,
        authorization: dict[str, str] | None = None,
    ) -> Generator[bytes, None, None]:
        """The chunks of a successful response, or `Failure`. Closing this hangs up."""
        download = _Download()
        headers = authorization or self._endpoint.authorization
        arguments = (self._open(), self._endpoint.url(path), headers, body, timeout)
        deadline = time.monotonic() + timeout
        threading.Thread(target=download.run, args=arguments, name="model", daemon=True).start()
        try:
            while not stop.is_set():
                if time.monotonic() > deadline:
                    advice = "If it is only slow, raise LLM_TIMEOUT."
                    raise Failure(f"did not finish within {timeout:g}s", advice=advice)
                try:
                    item = download.items.get(timeout=_LOOK_AT_STOP_EVERY)
                except queue.Empty:
                    continue
                if item is None:
                    return
                if isinstance(item, Failure):
                    raise item
                yield item
            raise StoppedError
        finally:
            download.hang_up()

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client:
            client.close()

    def _open(self) -> "httpx.Client":
        import httpx

        # A connection for each request: one from a pool would not tell us its socket.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        with self._lock:
            try:
                self._client = self._client or httpx.Client(
                    headers={"Content-Type": "application/json"},
                    limits=limits,
                    verify=_certificates(),
                )
            except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
                advice = "Check the environment's proxy and certificate settings."
                cause = f"cannot be called: {type(error).__name__}"
                raise Failure(cause, advice=advice, permanent=True) from None
            return self._client


@cache
def _certificates() -> "ssl.SSLContext":
    """Loading these takes longer than a request to a local server, so a process does it once."""
    import httpx

    return httpx.create_ssl_context()


class _Download:
    """One request, on a thread of its own because nothing else interrupts a blocked read."""

    def __init__(self) -> None:
        self.items: queue.SimpleQueue[bytes | Failure | None] = queue.SimpleQueue()
        self._socket: socket.socket | None = None
        self._unwanted = False

    def run(
        self,
        client: "httpx.Client",
        url: str,
        headers: dict[str, str],
        body: bytes | None,
        timeout: float,
    ) -> None:
        import httpx

        try:
            with client.stream(
                "GET" if body is None else "POST",
                url,
                headers=headers,
                content=body,
                timeout=httpx.Timeout(timeout + 1, connect=_CONNECT_TIMEOUT),
                extensions={"trace": self._note_socket},
            ) as response:
                self._read(response)
            self.items.put(None)
        except Failure as failure:
            self.items.put(failure)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            permanent = isinstance(error, httpx.InvalidURL) or bool(
                _TLS_MISMATCH.search(str(error))
            )
            advice = "Check LLM_BASE_URL, and that the server is running."
            self.items.put(Failure(f"is unreachable: {error}", advice=advice, permanent=permanent))
        except Exception as error:
            self.items.put(Failure(f"ended its reply before it was complete: {error}"))

    def hang_up(self) -> None:
        """End the read, and let the server know that it can stop writing."""
        self._unwanted = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _read(self, response: "httpx.Response") -> None:
        if not response.is_success:
            body = b""
            for chunk in response.iter_bytes():
                if len(body := body + chunk) > _LARGEST_ERROR:
                    break
            raise refusal(response.status_code, body.decode(errors="replace"), response.headers)
        size = 0
        for chunk in response.iter_bytes():
            if (size := size + len(chunk)) > _LARGEST_RESPONSE:
                cause = f"sent over {_LARGEST_RESPONSE // MIB} MiB"
                raise Failure(cause, advice="Set LLM_MAX_TOKENS.", permanent=True)
            self.items.put(chunk)

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            if self._unwanted:
                self.hang_up()

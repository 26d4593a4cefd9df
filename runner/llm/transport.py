"""HTTP requests to the model's server, which can be cancelled at any moment."""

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
from runner.llm.model_errors import RequestFailure, StoppedError, failure_from_response

if TYPE_CHECKING:
    import ssl

    import httpx

_CONNECT_TIMEOUT = 10
_STOP_POLL_SECONDS = 0.05
_LARGEST_RESPONSE = 128 * MIB
_LARGEST_ERROR = MIB // 4
_TLS_MISMATCH = re.compile(
    r"CERTIFICATE|WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE|PROTOCOL_VERSION|UNSUPPORTED_PROTOCOL"
    r"|HANDSHAKE_FAILURE|UNRECOGNIZED_NAME"
)
"""OpenSSL errors that a retry cannot fix. Any other failed handshake was only interrupted."""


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
        """Yield the chunks of a successful response. Closing this closes the connection."""
        download = _Download()
        headers = authorization or self._endpoint.authorization
        arguments = (self._open(), self._endpoint.url(path), headers, body, timeout)
        deadline = time.monotonic() + timeout
        threading.Thread(target=download.run, args=arguments, name="model", daemon=True).start()
        try:
            while not stop.is_set():
                if time.monotonic() > deadline:
                    advice = "If it is only slow, raise LLM_TIMEOUT."
                    raise RequestFailure(f"did not finish within {timeout:g}s", advice=advice)
                try:
                    item = download.items.get(timeout=_STOP_POLL_SECONDS)
                except queue.Empty:
                    continue
                if item is None:
                    return
                if isinstance(item, RequestFailure):
                    raise item
                yield item
            raise StoppedError
        finally:
            download.cancel()

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client:
            client.close()

    def _open(self) -> "httpx.Client":
        import httpx

        # Each request gets a new connection, because a pooled one does not expose its socket.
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
                raise RequestFailure(cause, advice=advice, permanent=True) from None
            return self._client


@cache
def _certificates() -> "ssl.SSLContext":
    """Loading these takes longer than a request to a local server, so a process does it once."""
    import httpx

    return httpx.create_ssl_context()


class _Download:
    """One request, on a thread of its own because nothing else interrupts a blocked read."""

    def __init__(self) -> None:
        self.items: queue.SimpleQueue[bytes | RequestFailure | None] = queue.SimpleQueue()
        self._socket: socket.socket | None = None
        self._is_cancelled = False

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
                extensions={"trace": self._remember_socket},
            ) as response:
                self._read(response)
            self.items.put(None)
        except RequestFailure as failure:
            self.items.put(failure)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            permanent = isinstance(error, httpx.InvalidURL) or bool(
                _TLS_MISMATCH.search(str(error))
            )
            advice = "Check LLM_BASE_URL, and that the server is running."
            self.items.put(
                RequestFailure(f"is unreachable: {error}", advice=advice, permanent=permanent)
            )
        except Exception as error:
            self.items.put(RequestFailure(f"ended its reply before it was complete: {error}"))

    def cancel(self) -> None:
        """End the read, and let the server know that it can stop writing."""
        self._is_cancelled = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _read(self, response: "httpx.Response") -> None:
        if not response.is_success:
            body = b""
            for chunk in response.iter_bytes():
                if len(body := body + chunk) > _LARGEST_ERROR:
                    break
            raise failure_from_response(
                response.status_code, body.decode(errors="replace"), response.headers
            )
        size = 0
        for chunk in response.iter_bytes():
            if (size := size + len(chunk)) > _LARGEST_RESPONSE:
                cause = f"sent over {_LARGEST_RESPONSE // MIB} MiB"
                raise RequestFailure(cause, advice="Set LLM_MAX_TOKENS.", permanent=True)
            self.items.put(chunk)

    def _remember_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            if self._is_cancelled:
                self.cancel()

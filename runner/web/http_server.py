"""The HTTP server, which listens on a port until it gets a signal."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from runner.client.client import Client
from runner.common.errors import InputError
from runner.common.settings import Settings
from runner.web.app import make_app
from runner.web.credentials import Keys

SHUTDOWN_TIMEOUT = 10
"""Seconds that requests in progress get at a shutdown."""


class WebServer(uvicorn.Server):
    """It binds its port at once, so that a link to it can be printed before it serves."""

    def __init__(self, client: Client, settings: Settings, host: str, port: int) -> None:
        self._app = make_app(client, settings)
        self.keys: Keys = self._app.state.keys
        self._socket = _listen(host, port)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}"
        config = uvicorn.Config(
            self._app,
            log_config=None,
            access_log=False,  # A sign-in link is a secret.
            forwarded_allow_ips=settings.trusted_proxies,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT,
        )
        super().__init__(config)

    def serve_while(self, is_wanted: Callable[[], bool] = lambda: True) -> None:
        self._is_wanted = is_wanted
        self.run([self._socket])

    async def on_tick(self, counter: int) -> bool:
        if is_over := await super().on_tick(counter) or not self._is_wanted():
            self._app.state.closing.set()
        return is_over

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise the signal again on exit, but `up` has workers to wait for."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.handle_exit)
        yield


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"cannot listen on {host} port {port}: {cause}; give another --port or --host"
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, replies lag by 40 ms.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening

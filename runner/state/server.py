"""Connecting to Redis, embedded or configured, and calling scripts on it."""

import json
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import redis
from redis.connection import UnixDomainSocketConnection, parse_url
from redis.exceptions import NoScriptError

from runner.common.errors import InputError, UnreachableError
from runner.common.settings import Settings, without_password
from runner.state.command_sender import Batcher, CommandSender
from runner.state.embedded import EmbeddedServer, socket_path
from runner.state.pubsub import Channel, subscribe
from runner.state.scripts import script

FORMAT = 1
TIMEOUT = 5
_CANNOT_WRITE = ("BUSY", "MISCONF", "OOM", "READONLY", "MASTERDOWN", "NOREPLICAS", "NOPERM")
_CANNOT_WRITE_ERRORS = (
    redis.exceptions.OutOfMemoryError,
    redis.exceptions.ReadOnlyError,
    redis.exceptions.NoPermissionError,
    redis.exceptions.MasterDownError,
)


class Reply(NamedTuple):
    answer: dict[str, Any]
    payloads: list[str]


def redis_url(settings: Settings) -> str:
    return settings.redis_url or "unix://" + quote(str(socket_path(settings.home)))


def connection_options(settings: Settings) -> dict[str, Any]:
    """The parts of the Redis URL, under redis-py's names."""
    url = redis_url(settings)
    try:
        options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        if "path" not in options:
            int(urlsplit(url).path.strip("/") or 0)  # redis-py would take database 0 instead.
        options.get("connection_class", redis.Connection)(
            **{name: value for name, value in options.items() if name != "connection_class"}
        )
    except (ValueError, TypeError, redis.RedisError):
        # The library's own message may quote a part of the password.
        raise InputError(
            f"BRIEFRUN_REDIS_URL: {without_password(url)} is not an address such as "
            "redis://:password@host:6379/0, rediss://… or unix:///path/to.sock"
        ) from None
    return options


class Server:
    """A connection to a Redis that answers and has our data format. Safe across threads."""

    def __init__(self, settings: Settings) -> None:
        self.prefix = settings.redis_prefix
        self.address = without_password(redis_url(settings))
        options = {
            "socket_timeout": TIMEOUT,
            "socket_connect_timeout": TIMEOUT - 2,
            "max_connections": 100_000,
            **connection_options(settings),
            "decode_responses": True,
            "protocol": 2,
        }
        self._embedded = None if settings.redis_url else EmbeddedServer(settings.make_home())
        if self._embedded:
            options["connection_class"] = _reviving_connection(self._embedded)
        # redis-py types every reply as perhaps awaitable, which would need a cast at each call.
        self.redis: Any = redis.Redis.from_pool(pool := redis.ConnectionPool(**options))
        self._sender = CommandSender(pool)
        self._batcher = Batcher(self._sender)
        try:
            if self._embedded:
                self._embedded.start()
            self._check()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.redis.close()
        if self._embedded:
            self._embedded.close()

    def key(self, *parts: str) -> str:
        return ":".join((self.prefix, *parts))

    def call(self, name: str, payloads: Sequence[str] = (), /, **request: Any) -> Reply:
        """Run `lua/<name>.lua`. A part of the request that is `None` arrives as nil."""
        return self._call(self._sender, name, payloads, request)

    def call_batched(self, name: str, payloads: Sequence[str], /, **request: Any) -> Reply:
        """Like `call`, but sent in one batch with the calls that other threads make meanwhile."""
        return self._call(self._batcher, name, payloads, request)

    def send(self, *command: str) -> Any:
        """Send one command. It costs less CPU time than `self.redis`."""
        return self._send(self._sender, command)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Turn the ways in which Redis can be out of service into `UnreachableError`."""
        try:
            yield
        except (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse) as error:
            raise UnreachableError(f"cannot reach Redis at {self.address}: {error}") from None
        except redis.ResponseError as error:
            words = str(error).replace("-", " ").split()
            if isinstance(error, _CANNOT_WRITE_ERRORS) or not set(words).isdisjoint(_CANNOT_WRITE):
                raise UnreachableError(f"Redis at {self.address} refuses: {error}") from None
            raise

    @contextmanager
    def subscription(self, *parts: str) -> Iterator[Channel]:
        """Subscribe to a channel. It is active by the time it is yielded. A part may be `*`."""
        pool, name = self.redis.connection_pool, self.key(*parts)
        with self.reaching(), subscribe(pool, name, is_pattern="*" in parts) as channel:
            yield channel

    def _call(
        self,
        way: CommandSender | Batcher,
        name: str,
        payloads: Sequence[str],
        request: dict[str, Any],
    ) -> Reply:
        source, sha = script(name)
        given = {field: value for field, value in request.items() if value is not None}
        arguments = ("0", self.prefix, json.dumps(given), *payloads)
        try:
            answer, *returned = self._send(way, ("EVALSHA", sha, *arguments))
        except NoScriptError:
            answer, *returned = self._send(way, ("EVAL", source, *arguments))
        return Reply(json.loads(answer), returned)

    def _send(self, way: CommandSender | Batcher, command: tuple[str, ...]) -> Any:
        try:
            return way.send(command)
        except redis.RedisError:
            with self.reaching():
                raise

    def _check(self) -> None:
        try:
            with self.reaching():
                self._refuse_cluster()
                found = self.redis.get(self.key("format"))
                if found is None:
                    self.redis.set(self.key("format"), FORMAT, nx=True)
        except redis.ResponseError as error:
            raise UnreachableError(f"Redis at {self.address} refuses: {error}") from None
        if found not in (None, str(FORMAT)):
            raise InputError(
                f"Redis at {self.address} holds state of format {found}, and this Briefrun "
                f"reads format {FORMAT}: upgrade Briefrun, or set another BRIEFRUN_REDIS_PREFIX"
            )

    def _refuse_cluster(self) -> None:
        with suppress(redis.ResponseError):  # Some hosted servers turn INFO off.
            if self.redis.info("cluster").get("cluster_enabled"):
                raise InputError(
                    f"BRIEFRUN_REDIS_URL: {self.address} is a Redis Cluster, which Celery "
                    "cannot use; give the address of a single server"
                )


def _reviving_connection(server: EmbeddedServer) -> type[UnixDomainSocketConnection]:
    """A kind of connection that starts the embedded server again if it has died."""

    class RevivingConnection(UnixDomainSocketConnection):
        def _connect(self) -> socket.socket:
            server.start()
            return super()._connect()  # type: ignore[no-untyped-call, no-any-return]

    return RevivingConnection

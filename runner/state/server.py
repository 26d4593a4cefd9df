"""Connecting to Redis, embedded or configured, and calling scripts on it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import redis
from redis.exceptions import NoScriptError

from runner.common.errors import InputError, UnreachableError
from runner.common.settings import Settings
from runner.state.command_sender import Batcher, CommandSender
from runner.state.connections import make_pool, read_address
from runner.state.embedded import EmbeddedServer
from runner.state.pubsub import Channel, subscribe
from runner.state.scripts import script
from runner.state.server_checks import check_server

FORMAT = 1
# A full Redis lets a script write once it has deleted, and a worker must be able to start then.
_SET_IF_ABSENT = (
    "redis.call('DEL', KEYS[2]) redis.call('SET', KEYS[1], ARGV[1], 'NX') "
    "return redis.call('GET', KEYS[1])"
)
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


def namespace(settings: Settings) -> str:
    """What the name of every key and channel begins with, Celery's included."""
    return settings.redis_prefix


class Server:
    """A connection to a Redis that answers and has our data format. Safe across threads."""

    def __init__(self, settings: Settings) -> None:
        address = read_address(settings)
        self.prefix, self.address = namespace(settings), address.shown
        self._acl_prefix = settings.redis_prefix
        self._embedded = None if settings.redis_url else EmbeddedServer(settings.make_home())
        self._pool = pool = make_pool(address, self._embedded, decode_responses=True)
        # redis-py types every reply as perhaps awaitable, which would need a cast at each call.
        self.redis: Any = redis.Redis.from_pool(pool)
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
        # An ACL allows a pattern only if it has the very same one, so the channel filters this one.
        pattern = f"{self._acl_prefix}:*" if "*" in parts else None
        with self.reaching(), subscribe(self._pool, self.key(*parts), pattern=pattern) as channel:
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
        key = self.key("format")
        try:
            with self.reaching():
                found = check_server(self._sender, self._pool, self.address, self._acl_prefix, key)
                if found is None:
                    found = self.redis.eval(_SET_IF_ABSENT, 2, key, self.key("nothing"), FORMAT)
        except redis.ResponseError as error:
            raise UnreachableError(f"Redis at {self.address} refuses: {error}") from None
        if found != str(FORMAT):
            raise InputError(
                f"Redis at {self.address} holds state of format {found}, and this Briefrun "
                f"reads format {FORMAT}: upgrade Briefrun, or set another BRIEFRUN_REDIS_PREFIX"
            )

"""Connecting to Redis, embedded or configured, and calling scripts on it."""

import copy
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import redis
from redis.exceptions import NoScriptError

from runner.common.errors import InputError, UnreachableError
from runner.common.settings import Settings
from runner.state.command_sender import CommandSender, ask
from runner.state.connections import make_pool, read_address
from runner.state.embedded import EmbeddedServer
from runner.state.pubsub import Channel, subscribe
from runner.state.scripts import script
from runner.state.server_checks import check_server

FORMAT = 2
_OLDEST_FORMAT = 1
_UNNAMED = "a server that does not give its name"
_ASK_FOR_NAME = [("INFO", "server"), ("INFO", "replication")]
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


class UncheckedError(UnreachableError):
    """Redis may have lost writes, and must be checked against SQL before it is used."""

    def __init__(self, address: str) -> None:
        super().__init__(f"Redis at {address} has yet to be restored from the database")


def namespace(settings: Settings) -> str:
    """What the name of every key and channel begins with, Celery's included."""
    return f"{settings.redis_prefix}:v{FORMAT}"


class Server:
    """A connection to a Redis that answers and has our data format. Safe across threads.

    `check` must return only once Redis has all that SQL has. It is called when a connection reaches
    a server process that nobody has checked, and when a script is refused for that reason. A server
    without it is for doing the checking.
    """

    def __init__(self, settings: Settings, check: Callable[[], None] | None = None) -> None:
        address = read_address(settings)
        self.prefix, self.address, self._namespace = (
            settings.redis_prefix,
            address.shown,
            namespace(settings),
        )
        self.format_key = f"{self.prefix}:format"
        self._check = check
        self._in_every_request: dict[str, Any] = {} if check else {"isChecking": True}
        self._embedded = None if settings.redis_url else EmbeddedServer(settings.make_home())
        self._pool = pool = make_pool(
            address,
            self._embedded,
            decode_responses=True,
            redis_connect_func=self._check_connection if check else None,
        )
        # redis-py types every reply as perhaps awaitable, which would need a cast at each call.
        self.redis: Any = redis.Redis.from_pool(pool)
        self._sender = CommandSender(pool)
        try:
            if self._embedded:
                self._embedded.start()
            self._check_kind_and_format()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.redis.close()
        if self._embedded:
            self._embedded.close()

    def key(self, *parts: str) -> str:
        return ":".join((self._namespace, *parts))

    def run_key(self, kind: str, run: str) -> str:
        return f"{self._namespace}:{kind}:{{{run}}}"

    def adding(self, **request: Any) -> Self:
        """The same server, with more in the request of every script."""
        other = copy.copy(self)
        other._in_every_request = self._in_every_request | request
        return other

    def call(self, name: str, payloads: Sequence[str] = (), /, **request: Any) -> Reply:
        """Run `lua/<name>.lua`, and the follow-ups that it leaves. `None` arrives as nil."""
        return self._settled(self._call(name, payloads, request))

    def call_each(self, name: str, requests: Sequence[dict[str, Any]]) -> list[Reply]:
        """Like `call` for each request, in one round trip. A busy Redis makes each trip slow."""
        commands = [("EVALSHA", script(name).sha, *self._arguments(one, ())) for one in requests]
        with self.reaching():
            results = self._sender.send_all(commands)
        return [
            self.call(name, **request)
            if isinstance(result, Exception)
            else self._settled(Reply(json.loads(result[0]), result[1:]))
            for request, result in zip(requests, results, strict=True)
        ]

    def call_only(self, name: str, payloads: Sequence[str] = (), /, **request: Any) -> Reply:
        """Like `call`, but without doing the follow-ups."""
        return self._call(name, payloads, request)

    def wait_until_checked(self) -> None:
        """Scripts do this by themselves, and plain commands do not."""
        if self._check and not self.send("EXISTS", self.key("checked")):
            self._check()

    def replace_connections(self) -> None:
        generations = self._pool.connection_kwargs["generations"]
        generations.end(generations.current)

    def process_name(self) -> str:
        """A name that changes when the server restarts, or another takes its place."""
        with self.reaching():
            return _process_name(self._sender.send_all(_ASK_FOR_NAME))

    def send(self, *command: str) -> Any:
        """Send one command. It costs less CPU time than `self.redis`."""
        try:
            return self._sender.send(command)
        except redis.RedisError:
            with self.reaching():
                raise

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
        pattern = f"{self.prefix}:*" if "*" in parts else None
        with self.reaching(), subscribe(self._pool, self.key(*parts), pattern=pattern) as channel:
            yield channel

    def _call(self, name: str, payloads: Sequence[str], request: dict[str, Any]) -> Reply:
        source, sha = script(name)
        command, arguments = ("EVALSHA", sha), self._arguments(request, payloads)
        while True:
            try:
                answer, *returned = self.send(*command, *arguments)
                return Reply(json.loads(answer), returned)
            except NoScriptError:
                command = "EVAL", source
            except redis.ResponseError as error:
                if "INCOMPLETE" in str(error):
                    raise UnreachableError(f"Redis at {self.address} has just lost data") from None
                if "UNCHECKED" not in str(error):
                    raise
                if not self._check:
                    raise UncheckedError(self.address) from None
                self._check()

    def _arguments(self, request: dict[str, Any], payloads: Sequence[str]) -> tuple[str, ...]:
        given = {field: value for field, value in request.items() if value is not None}
        return "0", self._namespace, json.dumps(given | self._in_every_request), *payloads

    def _settled(self, reply: Reply) -> Reply:
        latest = reply
        while latest.answer.pop("unsettled", False):
            try:
                latest = self.call_only("settle")
            except UnreachableError:
                if not self._check:  # A restore must not finish with work left over.
                    raise
                break  # The transition has been made, and housekeeping does the rest.
        return reply

    def _check_connection(self, connection: Any) -> None:
        try:
            connection.on_connect()
            *about, checked = ask(connection, [*_ASK_FOR_NAME, ("GET", self.key("checked"))])
            is_known = checked == _process_name(about) != _UNNAMED
            if self._check and not is_known:
                self._check()
        except BaseException:
            connection.disconnect()
            raise

    def _check_kind_and_format(self) -> None:
        try:
            with self.reaching():
                found = check_server(
                    self._sender, self._pool, self.address, self.prefix, self.format_key
                )
        except redis.ResponseError as error:
            raise UnreachableError(f"Redis at {self.address} refuses: {error}") from None
        if found not in (None, *map(str, range(_OLDEST_FORMAT, FORMAT + 1))):
            raise InputError(
                f"Redis at {self.address} holds state of format {found}, and this Briefrun "
                f"reads format {FORMAT}: upgrade Briefrun, or set another BRIEFRUN_REDIS_PREFIX"
            )


def _process_name(replies: Sequence[Any]) -> str:
    """The second id changes when a replica is promoted. Some hosted servers turn INFO off."""
    found = re.findall(r"^(?:run_id|master_replid):(\w+)", "".join(map(str, replies)), re.MULTILINE)
    return " ".join(found) or _UNNAMED

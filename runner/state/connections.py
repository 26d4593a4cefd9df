"""Reading the address of Redis, and making a pool of connections to it."""

import re
import socket
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

import redis
from redis.connection import SSLConnection, UnixDomainSocketConnection, parse_url

from runner.common.errors import InputError
from runner.common.settings import Settings, without_password
from runner.state.embedded import EmbeddedServer, socket_path
from runner.state.failover import RESEND, FollowsPrimary, Generations
from runner.state.sentinels import FollowsSentinels, SentinelPool, Sentinels

TIMEOUT = 5
SENTINEL_TIMEOUT = 1
SENTINEL_PORT = 26379
MOST_CONNECTIONS = 100_000

_SENTINEL_URL = re.compile(
    r"(?P<scheme>rediss?)\+sentinel://(?P<login>[^/?#]*@)?(?P<hosts>[^/?#@]+)"
    r"/(?P<service>[\w.-]+)(?P<rest>(?:/\d*)?(?:\?[^#]*)?)",
    re.ASCII | re.IGNORECASE,
)
_HOST = re.compile(r"(?:([\w.-]+)|\[([\da-fA-F:.]+)\])(?::(\d+))?", re.ASCII)
_FORMS = "redis://:password@host:6379/0, rediss://…, unix:///path/to.sock or redis+sentinel://…"
_SENTINEL_FORM = "redis+sentinel://:password@host1:26379,host2:26379/service/0?sentinel_password=…"


@dataclass(frozen=True)
class Address:
    shown: str
    """It has no password, and no options, since a mistyped one may hold a password."""
    options: dict[str, Any] = field(repr=False)
    """The options of a connection to the primary, under redis-py's names."""
    sentinels: tuple[tuple[str, int], ...] = ()
    service: str = ""
    sentinel_login: dict[str, str] = field(default_factory=dict, repr=False)


def read_address(settings: Settings) -> Address:
    url = settings.redis_url or "unix://" + quote(str(socket_path(settings.home)))
    has_sentinels = "sentinel" in url.partition(":")[0].lower()
    shown = without_password(url).partition("?")[0]
    try:
        address = _sentinel_address(url, shown) if has_sentinels else Address(shown, _options(url))
        options = dict(address.options)
        options.pop("connection_class", redis.Connection)(**options)
    except (ValueError, TypeError, redis.RedisError):
        # No part of it is quoted, as nobody can tell where the password of a bad address ends.
        raise InputError(
            f"BRIEFRUN_REDIS_URL is not an address such as "
            f"{_SENTINEL_FORM if has_sentinels else _FORMS}. Check the names of its options, "
            "and percent-encode the signs in a password"
        ) from None
    return address


def make_pool(
    address: Address, embedded: EmbeddedServer | None = None, **extra: Any
) -> redis.ConnectionPool:
    """A pool whose connections lead to the primary, and start `embedded` again if it has died.

    `extra` are redis-py's connection options. A `redis_connect_func` takes the place of the
    handshake, so it must begin by calling the connection's `on_connect()`.
    """
    options = {
        "socket_timeout": TIMEOUT,
        "socket_connect_timeout": TIMEOUT - 2,
        "max_connections": MOST_CONNECTIONS,
        **address.options,
        "protocol": 2,
        "retry": RESEND,
        "retry_on_timeout": False,
        "generations": Generations(),
        **extra,
    }
    plain = options.pop("connection_class", redis.Connection)
    if address.sentinels:
        kind = _SentinelTlsConnection if plain is SSLConnection else FollowsSentinels
        return SentinelPool(address.service, _sentinels(address), connection_class=kind, **options)  # type: ignore[no-untyped-call]
    return redis.ConnectionPool(_reviving(embedded) if embedded else _FOLLOWING[plain], **options)


def _options(url: str) -> dict[str, Any]:
    options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
    if "path" not in options:
        int(urlsplit(url).path.strip("/") or 0)  # redis-py would take database 0 instead.
    return options


def _sentinel_address(url: str, shown: str) -> Address:
    if not (parts := _SENTINEL_URL.fullmatch(url)):
        raise ValueError
    options = _options(f"{parts['scheme']}://{parts['login'] or ''}primary{parts['rest']}")
    del options["host"]
    login = {
        name: options.pop(f"sentinel_{name}")
        for name in ("username", "password")
        if f"sentinel_{name}" in options
    }
    sentinels = tuple(map(_host_and_port, parts["hosts"].split(",")))
    return Address(shown, options, sentinels, parts["service"], login)


def _host_and_port(text: str) -> tuple[str, int]:
    if not (parts := _HOST.fullmatch(text)):
        raise ValueError
    if not 0 < (port := int(parts[3] or SENTINEL_PORT)) < 65536:
        raise ValueError
    return parts[1] or parts[2], port


def _sentinels(address: Address) -> Sentinels:
    options = {
        "socket_timeout": SENTINEL_TIMEOUT,
        "socket_connect_timeout": SENTINEL_TIMEOUT,
        "max_connections": MOST_CONNECTIONS,
        "protocol": 2,
        "ssl": address.options.get("connection_class") is SSLConnection,
        **{name: value for name, value in address.options.items() if name.startswith("ssl_")},
        **address.sentinel_login,
    }
    return Sentinels(address.sentinels, sentinel_kwargs=options)


class _TcpConnection(FollowsPrimary, redis.Connection):
    pass


class _TlsConnection(FollowsPrimary, SSLConnection):
    pass


class _UnixConnection(FollowsPrimary, UnixDomainSocketConnection):
    pass


class _SentinelTlsConnection(FollowsSentinels, SSLConnection):
    pass


_FOLLOWING: dict[type, Any] = {
    redis.Connection: _TcpConnection,
    SSLConnection: _TlsConnection,
    UnixDomainSocketConnection: _UnixConnection,
}


def _reviving(server: EmbeddedServer) -> Any:
    class RevivingConnection(_UnixConnection):
        def _connect(self) -> socket.socket:
            server.start()
            return super()._connect()  # type: ignore[no-untyped-call, no-any-return]

    return RevivingConnection

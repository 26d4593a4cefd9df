"""Finding the primary through Redis Sentinel, and leaving it when the sentinels name another."""

import time
from contextlib import suppress
from typing import Any

import redis
from redis.sentinel import (
    MasterNotFoundError,
    Sentinel,
    SentinelConnectionPool,
    SentinelManagedConnection,
)

from runner.state.failover import ROLE_TRUSTED_FOR, FollowsPrimary


class NoSentinelError(redis.ConnectionError):
    """No sentinel that answers knows the service, so there is no failover to wait for."""


class Sentinels(Sentinel):
    sentinels: list[Any]
    ask_again_at = 0.0

    def discover_master(self, service_name: str) -> tuple[str, int]:
        """redis-py's own can drop a sentinel from its list when two threads reorder it, and its
        error is a dump of every connection option.
        """
        began, asked = time.monotonic(), self.sentinels
        faults, is_known = [], False
        for sentinel in asked:
            try:
                state = sentinel.sentinel_masters().get(service_name)
            except redis.RedisError as error:
                faults.append(f"{_name(sentinel)}: {_explain(error)}")
                continue
            if state and self.check_master_state(state, service_name):  # type: ignore[no-untyped-call]
                self.sentinels = [sentinel, *(one for one in asked if one is not sentinel)]
                self.ask_again_at = time.monotonic() + ROLE_TRUSTED_FOR
                return state["ip"], state["port"]
            is_known |= bool(state)
            fault = "the primary is down" if state else f'no service is named "{service_name}"'
            faults.append(f"{_name(sentinel)}: {fault}")
        # Sentinels that time out must not hold up the work on a primary that answers.
        now = time.monotonic()
        self.ask_again_at = now + max(ROLE_TRUSTED_FOR, 10 * (now - began))
        kind = MasterNotFoundError if is_known else NoSentinelError
        raise kind(f"no sentinel names a primary ({'; '.join(faults)})")


class SentinelPool(SentinelConnectionPool):
    def close(self) -> None:
        super().close()
        self.sentinel_manager.close()


class FollowsSentinels(FollowsPrimary, SentinelManagedConnection):
    def _may_be_failover(self, error: redis.RedisError) -> bool:
        is_away = isinstance(error, redis.ConnectionError | redis.TimeoutError)
        return is_away and not isinstance(error, NoSentinelError | redis.AuthenticationError)

    def _has_lost_primary(self) -> bool:
        # A replaced primary goes on taking writes for some seconds, and they are all lost.
        pool, now = self.connection_pool, time.monotonic()
        if now >= pool.sentinel_manager.ask_again_at:
            pool.sentinel_manager.ask_again_at = now + ROLE_TRUSTED_FOR
            with suppress(redis.ConnectionError):
                pool.get_master_address()
        return pool.master_address != (self.host, self.port) or super()._has_lost_primary()


def _name(sentinel: redis.Redis) -> str:
    return "{host}:{port}".format_map(sentinel.connection_pool.connection_kwargs)


def _explain(error: redis.RedisError) -> str:
    if isinstance(error, redis.AuthenticationError):
        return "it refuses the login, so check the address's option sentinel_password"
    return str(error).rstrip(".")

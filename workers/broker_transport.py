"""Kombu's Redis transport, on the same kind of connections as the rest of Briefrun.

So Celery follows a failover, with or without Sentinel, by the same rules as the scripts do.
"""

from typing import Any

import redis
from kombu.transport import redis as kombu_redis

from runner.state.connections import make_pool


class Channel(kombu_redis.Channel):  # type: ignore[misc]
    def _get_pool(self, asynchronous: bool = False) -> redis.ConnectionPool:
        # Without `retry`, since Celery starts its consumer again after any error.
        pool = make_pool(self.connection.client.transport_options["address"], retry=None)
        # Kombu derives a class that tells its event loop when a socket closes.
        self.connection_class = pool.connection_class
        pool.connection_class = self._connparams(asynchronous)["connection_class"]
        return pool

    def _disconnect_pools(self) -> None:
        pools = [pool for pool in (self._pool, self._async_pool) if pool]
        super()._disconnect_pools()
        for pool in pools:
            pool.close()  # This also closes its connections to the sentinels.

    def _queue_bind(self, *_: Any) -> None:
        """Store nothing. The scripts push straight to a queue, and a full Redis would refuse."""

    def _size(self, queue: str) -> Any:
        # Kombu uses a transaction, in which a full Redis refuses even a read.
        with self.conn_or_acquire() as client:
            return client.llen(queue)


class Transport(kombu_redis.Transport):  # type: ignore[misc]
    Channel = Channel
    can_parse_url = True

    def as_uri(self, *_: Any) -> Any:
        """The address in Celery's banner and logs."""
        return self.client.transport_options["address"].shown

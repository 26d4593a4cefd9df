"""Celery's consumer, made quick to start and quick to come back."""

from typing import Any

from celery.worker.consumer import Consumer as CeleryConsumer
from celery.worker.state import maybe_shutdown

RECONNECT_INTERVAL = 0.25


class Consumer(CeleryConsumer):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Workers find each other in our registry. Celery's mingling would delay each start by 1 s.
        alone = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        # One task is the slots' watchdog, and the other waits for a free slot. See `Slots.advance`.
        most = {"initial_prefetch_count": min(kwargs["initial_prefetch_count"], 2)}
        super().__init__(*args, **kwargs | alone | most)

    def ensure_connected(self, conn: Any) -> Any:
        """Retry often and for ever. Celery's own pauses grow to 30 s, and then it gives up."""
        conn.ensure_connection(
            interval_start=RECONNECT_INTERVAL,
            interval_step=0,
            interval_max=RECONNECT_INTERVAL,
            callback=maybe_shutdown,
        )
        # Heartbeats replace lost wake-ups. Kombu would put them back, and in an outage dump them.
        conn.default_channel.do_restore = False
        self.first_connection_attempt = False
        return conn

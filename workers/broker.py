"""Celery's settings. A message is only a wake-up, so none of them guards against losing one."""

from typing import Any

from runner.common.settings import Settings
from runner.state.connections import read_address
from runner.state.server import namespace

DEFAULT_SLOTS = 100
LONGEST_SILENCE = 2
"""Kombu looks this often for a BRPOP whose reply is this many seconds late, and reconnects."""


def celery_settings(settings: Settings) -> dict[str, Any]:
    return {
        "broker_transport": "workers.broker_transport:Transport",
        # The transport takes its address from the options, so no password is in a URL.
        "broker_read_url": "redis://",
        "broker_write_url": "redis://",
        "broker_transport_options": {
            "address": read_address(settings),
            "global_keyprefix": f"{namespace(settings)}:celery:",
            # With emulated acks, a Redis restart in mid-task makes the worker exit.
            "ack_emulation": False,
            "priority_steps": [0],
            "health_check_interval": LONGEST_SILENCE,
        },
        "broker_channel_error_retry": True,
        "task_default_queue": "default",
        "task_ignore_result": True,
        # Together, these make a worker take a wake-up only when it has a free slot.
        "task_acks_late": True,
        "worker_prefetch_multiplier": 1,
        "worker_enable_prefetch_count_reduction": False,
        "worker_cancel_long_running_tasks_on_connection_loss": False,
        "worker_pool": "threads",
        "worker_concurrency": DEFAULT_SLOTS,
        "worker_consumer": "workers.consumer:Consumer",
        "worker_enable_remote_control": False,
        "worker_redirect_stdouts": False,
    }

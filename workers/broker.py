"""Celery's settings. A message is only a wake-up, so none of them guards against losing one."""

import ssl
from typing import Any
from urllib.parse import quote

from redis.connection import SSLConnection

from runner.common.settings import Settings
from runner.state.server import TIMEOUT, connection_options

DEFAULT_SLOTS = 100


def celery_settings(settings: Settings) -> dict[str, Any]:
    options = connection_options(settings)
    url = _broker_url(options)
    return {
        "broker_read_url": url,
        "broker_write_url": url,
        "broker_use_ssl": _tls(options),
        "broker_transport_options": {
            "global_keyprefix": f"{settings.redis_prefix}:celery:",
            # With emulated acks, a Redis restart in mid-task makes the worker exit.
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": TIMEOUT,
            "socket_connect_timeout": TIMEOUT,
            "health_check_interval": TIMEOUT,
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


def _broker_url(options: dict[str, Any]) -> str:
    user, password = (quote(options.get(name, ""), safe="") for name in ("username", "password"))
    login = f"{user}:{password}@" if user or password else ""
    database = options.get("db", 0)
    if "path" in options:
        return f"redis+socket://{login}{quote(options['path'])}?virtual_host={database}"
    host = options.get("host", "localhost")
    host = f"[{host}]" if ":" in host else host
    return f"redis://{login}{host}:{options.get('port', 6379)}/{database}"


def _tls(options: dict[str, Any]) -> dict[str, Any] | None:
    if options.get("connection_class") is not SSLConnection:
        return None
    given = {name: value for name, value in options.items() if name.startswith("ssl_")}
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, **given}

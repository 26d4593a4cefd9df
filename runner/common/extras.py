"""Saying what to install, where something needs an optional package."""

from contextlib import suppress
from importlib.util import find_spec

from runner.common.errors import InputError

_BRINGS = {"mcp": "mcp", "otel": "opentelemetry.exporter.otlp.proto.http"}


def require_extra(name: str, what: str) -> None:
    with suppress(ModuleNotFoundError):
        if find_spec(_BRINGS[name]):
            return
    raise InputError(f'{what} needs the "{name}" extra: pip install "briefrun[{name}]"')

"""Checking that an optional dependency is installed, and saying how to install it if not."""

from contextlib import suppress
from importlib.util import find_spec

from runner.common.errors import InputError

_MODULE_OF_EXTRA = {
    "mcp": "mcp",
    "oidc": "authlib",
    "otel": "opentelemetry.exporter.otlp.proto.http",
    "s3": "obstore",
}


def require_extra(name: str, what: str) -> None:
    with suppress(ModuleNotFoundError):
        if find_spec(_MODULE_OF_EXTRA[name]):
            return
    raise InputError(f'{what} needs the "{name}" extra: pip install "briefrun[{name}]"')

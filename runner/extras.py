"""Saying what to install, where something needs an optional package."""

from importlib.util import find_spec

from runner.errors import InputError


def require_extra(name: str, what: str) -> None:
    """`name` is that of both the extra and the package that it brings."""
    if find_spec(name) is None:
        raise InputError(f'{what} needs the "{name}" extra: pip install "briefrun[{name}]"')

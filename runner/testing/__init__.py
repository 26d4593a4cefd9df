"""Testing workflows on the real engine, with no server to set up. See `Harness`.

pytest imports this package at each of its starts, so the package loads nothing until it is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner.testing.harness import Harness
    from runner.testing.harness_run import HarnessRun
    from runner.testing.stand_ins import NotSuppliedError, ToolCall

__all__ = ["Harness", "HarnessRun", "NotSuppliedError", "ToolCall"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("runner.testing.harness"), name)
    raise AttributeError(f"module 'runner.testing' has no attribute {name!r}")

"""Tools that hold the GIL. They are added to the tests' usual ones."""

import ctypes
import re
import time

from runner import ToolContext, tool
from tests.support.tools import gate, write


@tool(concurrency=1)
def hold_gil(name: str, ctx: ToolContext) -> None:
    """Hold the GIL until the gate is opened, using no CPU time."""
    write(ctx, "begin")
    ctypes.PyDLL(None).system(f"touch held; until [ -e {name}.open ]; do sleep 0.05; done".encode())


@tool
def match_for_ever(ctx: ToolContext) -> None:
    write(ctx, "begin")
    re.match("(a+)+$", "a" * 100 + "b")


@tool
def hold_gil_again_and_again(ctx: ToolContext) -> None:
    write(ctx, "begin")
    while not ctx.cancelled:
        ctypes.PyDLL(None).sleep(2)


@tool(at_most_once=True)
def work_after_gate(name: str, ctx: ToolContext) -> None:
    gate(name, ctx)
    time.sleep(0.2)


@tool
def sleep_for_ever(ctx: ToolContext) -> None:
    write(ctx, "begin")
    time.sleep(3600)

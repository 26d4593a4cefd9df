import time

from runner import PermanentError, ToolContext, tool


@tool
def add_one(n: int, seconds: float = 0) -> int:
    if seconds:
        time.sleep(seconds)
    return n + 1


@tool
def fail() -> None:
    raise PermanentError("as planned")


@tool
def chatter(lines: int, ctx: ToolContext) -> None:
    for n in range(lines):
        ctx.log(f"line {n}".ljust(200))


@tool
def text(size: int) -> str:
    return "x" * size

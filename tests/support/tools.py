"""Tools for the tests. Each call writes to a ledger, so a test need not take the engine's word."""

import asyncio
import json
import logging
import multiprocessing
import os
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from runner import PermanentError, RetryAfter, ToolContext, tool


def write(ctx, what, **more):
    entry = {
        "at": time.time(),
        "what": what,
        "run": ctx.run_id,
        "step": ctx.step_id,
        "attempt": ctx.attempt,
        "key": ctx.idempotency_key,
        "pid": os.getpid(),
        **more,
    }
    with Path("ledger.jsonl").open("a") as ledger:
        ledger.write(json.dumps(entry) + "\n")


def block_until_open(name):
    while not Path(f"{name}.open").exists():
        time.sleep(0.01)


@tool
def echo(ctx: ToolContext, value=None):
    """Return the value."""
    write(ctx, "begin")
    return value


@tool
def add_one(n: int, ctx: ToolContext, seconds: float = 0) -> int:
    write(ctx, "begin")
    time.sleep(seconds)
    write(ctx, "end")
    return n + 1


@tool
def flaky(failures: int, ctx: ToolContext) -> str:
    write(ctx, "begin")
    ctx.log(f"try {ctx.attempt}")
    if ctx.attempt <= failures:
        raise ConnectionError(f"failure {ctx.attempt}")
    return "worked"


@tool
def fails_until(name: str, ctx: ToolContext) -> str:
    write(ctx, "begin")
    if not Path(f"{name}.open").exists():
        raise OSError(f"{name} is not fixed")
    return "mended"


@tool
def raises(kind: str, ctx: ToolContext, text: str = "no use"):
    write(ctx, "begin")
    if kind == "later" and ctx.attempt > 1:
        return "now"
    errors = {"permanent": PermanentError(text), "later": RetryAfter(0.3), "exit": SystemExit(3)}
    raise errors[kind]


def gate(name: str, ctx: ToolContext) -> int:
    """Block until the gate is opened, cancelled or not. Returns the attempt's number."""
    write(ctx, "begin")
    block_until_open(name)
    write(ctx, "end", cancelled=ctx.cancelled)
    return ctx.attempt


thread_gate = tool(gate)
isolated_gate = tool(gate, name="isolated_gate", isolated=True)
gate_once = tool(gate, name="gate_once", at_most_once=True)
raises_once = tool(raises, name="raises_once", at_most_once=True)
fails_once_until = tool(fails_until, name="fails_once_until", at_most_once=True)
isolated_flaky = tool(flaky, name="isolated_flaky", isolated=True)


@tool
async def async_gate(name: str, ctx: ToolContext) -> str:
    write(ctx, "begin")
    try:
        while not Path(f"{name}.open").exists():
            await asyncio.sleep(0.01)
    except asyncio.CancelledError:
        write(ctx, "interrupted")
        raise
    return "through"


@tool(side_effects=True)
async def async_charge(name: str, ctx: ToolContext) -> str:
    return await async_gate(name, ctx)


isolated_charge = tool(gate, name="isolated_charge", isolated=True, side_effects=True)


@tool
def kill_own_process(ctx: ToolContext):
    write(ctx, "begin")
    os.kill(os.getpid(), signal.SIGKILL)


@tool
def tell_the_key(ctx: ToolContext, by_raising: bool = False) -> str:
    ctx.log(words := f"key: {os.environ['LLM_API_KEY']}")
    if by_raising:
        raise ValueError(words)
    return words


@tool(at_most_once=True)
def add_once(n: int, ctx: ToolContext, seconds: float = 0) -> int:
    return add_one(n, ctx, seconds)


@tool
def use_a_pool() -> int:
    for _ in range(10):
        with multiprocessing.Pool(2) as pool:
            total = sum(pool.map(abs, range(10)))
    return total


@tool
def fork(ending: str) -> int | str:
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if ending != "return":
        raise SystemExit(3) if ending == "exit" else ValueError()
    return "the child"


@tool
def rotate_secret(token: str) -> None:
    Path(".env").write_text(f"BRIEFRUN_SECRET_TOKEN={token}")


def program(name: str, ctx: ToolContext):
    """Run a program that ends when the gate is opened."""
    waiting = subprocess.Popen(
        ["sh", "-c", 'until [ -e "$0" ]; do sleep 0.05; done', f"{name}.open"]
    )
    write(ctx, "begin", program=waiting.pid)
    return waiting.wait()


thread_program = tool(program)
isolated_program = tool(program, name="isolated_program", isolated=True)


@tool
async def stuck_in_a_pool(ctx: ToolContext):
    write(ctx, "begin")
    await asyncio.to_thread(block_until_open, "never")


@dataclass
class HalfMade:
    unset: int = field(init=False)


def odd_value(kind):
    return {
        "nul": lambda: "a\0b",
        "surrogate": lambda: "a\ud800b",
        "big integer": lambda: 10**400 + 1,
        "empty": lambda: [[], {}, "", None, 0.1, "{{ 1 }}"],
        "nan": lambda: {"x": float("nan")},
        "bytes": lambda: b"\xff",
        "vast integer": lambda: 10**5000,
        "half made": HalfMade,
        "500 kB": lambda: "x" * 500_000,
        "100 MB": lambda: "x" * 100_000_000,
    }[kind]()


odd = tool(odd_value, name="odd")


@tool
def use_secret(token: str, ctx: ToolContext, by_raising: bool = False) -> dict:
    """Be as careless with a secret as a tool can be."""
    write(ctx, "begin", token=token)
    ctx.log(f"logged {token}")
    logging.getLogger("careless").warning("warned %s", token)
    print(f"printed {token}\n", end="", flush=True)  # In one write, so no log line splits it.
    if by_raising:
        raise ValueError(f"{token!r} was rejected")
    return {"header": f"Bearer {token}", token: 1}


isolated_secret = tool(use_secret, name="isolated_secret", isolated=True)


@tool
def take_last(values: list, ctx: ToolContext):
    return values.pop()


@tool(concurrency=3)
def three_at_a_time(ctx: ToolContext, seconds: float = 0.05) -> None:
    write(ctx, "begin")
    time.sleep(seconds)
    write(ctx, "end")


@tool(concurrency=1)
def alone(name: str, ctx: ToolContext) -> None:
    write(ctx, "begin")
    block_until_open(name)
    write(ctx, "end")


@tool(rate="10/s")
def paced(ctx: ToolContext) -> None:
    write(ctx, "begin")


@tool
def note(ctx: ToolContext, value=None):
    """Return the value, and put it into the ledger."""
    write(ctx, "begin", value=value)
    return value


@tool
def fails_for(value, bad: list, ctx: ToolContext):
    """Turn down each bad value until the gate with its name is opened."""
    write(ctx, "begin", value=value)
    if value in bad and not Path(f"{value}.open").exists():
        raise PermanentError(f"{value} is bad")
    return value


@tool(concurrency=1, limit_key="account")
def one_for_each(account: str, name: str, ctx: ToolContext) -> None:
    write(ctx, "begin", account=account)
    block_until_open(name)
    write(ctx, "end", account=account)


@tool(rate="5/s", limit_key="{{ to.host }}")
def paced_for_each(to: dict, ctx: ToolContext) -> None:
    write(ctx, "begin", host=to["host"])


@tool
def loses_its_reply(name: str, error: str, ctx: ToolContext) -> str:
    """Until the gate is opened, raise an error of its own, caused by one with this name."""
    write(ctx, "begin")
    if not Path(f"{name}.open").exists():
        raise RuntimeError("the service failed") from type(error, (Exception,), {})()
    return "found"

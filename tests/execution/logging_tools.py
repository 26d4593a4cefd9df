"""Tools that log, and report their progress."""

import asyncio
import logging
import os
import signal
import time
from pathlib import Path

import httpx

from runner import ToolContext, tool


def speak(ctx):
    ctx.log("by ctx")
    logging.info("by %s", "logging")
    logging.getLogger("shop").debug("too fine")
    logging.getLogger("shop").warning("careful")
    ctx.progress(1, 4)


def talk(ctx: ToolContext):
    speak(ctx)
    while not Path("go.open").exists():
        time.sleep(0.01)
    ctx.log("through")


in_thread = tool(talk, name="in_thread")
isolated = tool(talk, name="isolated", isolated=True)


@tool
async def on_loop(ctx: ToolContext):
    speak(ctx)
    while not Path("go.open").exists():
        await asyncio.sleep(0.01)
    ctx.log("through")


@tool
def chatter(lines: int, ctx: ToolContext, width: int = 0, fails: bool = False, pause: float = 0):
    for n in range(lines):
        ctx.log(f"{ctx.step_id} {n}".ljust(width, "."))
        ctx.progress(n + 1, lines)
        time.sleep(pause)
    if fails:
        raise ValueError("as planned")


@tool
def fetch(url: str):
    httpx.get(url, trust_env=False)
    logging.info("the token is %s", os.environ["BRIEFRUN_SECRET_TOKEN"])
    try:
        raise OSError("no postgresql://me:p@ss@db/shop or https://x.test/a?page=2&api_key=abc")
    except OSError:
        logging.exception("failed")


@tool
def count(previous: int | None, ctx: ToolContext) -> int:
    ctx.log(f"after {previous}")
    return (previous or 0) + 1


@tool(isolated=True)
def die(ctx: ToolContext):
    ctx.log("last words")
    os.kill(os.getpid(), signal.SIGKILL)

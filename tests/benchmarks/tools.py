import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import closing
from typing import Annotated

from runner import PermanentError, ToolContext, resource, tool


@tool
def add_one(n: int, seconds: float = 0) -> int:
    if seconds:
        time.sleep(seconds)
    return n + 1


@tool
async def add_later(n: int, seconds: float = 0.01) -> int:
    await asyncio.sleep(seconds)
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


_replies: dict[int, asyncio.Future[int]] = {}


@resource
async def service() -> AsyncIterator[asyncio.StreamWriter]:
    """One connection to the server of `many_waits.py`, which all calls share."""

    async def pass_on_replies() -> None:
        async for line in reader:
            number, reply = map(int, line.split())
            _replies.pop(number).set_result(reply)

    reader, writer = await asyncio.open_connection("127.0.0.1", int(os.environ["SERVICE_PORT"]))
    reading = asyncio.create_task(pass_on_replies())
    yield writer
    reading.cancel()
    writer.close()


@tool
async def ask_service(n: int, connection: Annotated[asyncio.StreamWriter, service]) -> int:
    _replies[n] = reply = asyncio.get_running_loop().create_future()
    connection.write(b"%d\n" % n)
    return await reply


@tool
async def connect_to_service(n: int) -> int:
    reader, writer = await asyncio.open_connection("127.0.0.1", int(os.environ["SERVICE_PORT"]))
    with closing(writer):
        writer.write(b"%d\n" % n)
        return int((await reader.readline()).split()[1])

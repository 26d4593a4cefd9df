"""Reaching a server over stdio or HTTP."""

import os
import shutil
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from runner.common.masking import mask
from runner.tools.mcp.config import ServerConfig

_LAUNCHER = Path(__file__).with_name("server_launcher.py")
_CONNECT_TIMEOUT = 30
_LONGEST_LINE = 1_000_000


@asynccontextmanager
async def transport(config: ServerConfig, on_end: Callable[[], None]) -> AsyncIterator[Any]:
    """The streams to a server. `on_end` is called when it hangs up, even between calls."""
    async with AsyncExitStack() as stack:
        if config.url is None:
            streams = stdio_client(_process(config), stack.enter_context(_masked_stderr()))
        elif config.type == "sse":
            streams = sse_client(config.url, config.headers, timeout=_CONNECT_TIMEOUT)
        else:
            # There is no read timeout, because the step's timeout limits the call.
            timeout = httpx2.Timeout(_CONNECT_TIMEOUT, read=None)
            http = httpx2.AsyncClient(headers=config.headers, timeout=timeout)
            await stack.enter_async_context(http)
            streams = streamable_http_client(config.url, http_client=http, max_sse_event_size=None)
        source, sink = await stack.enter_async_context(streams)
        forward, incoming = anyio.create_memory_object_stream[Any]()

        async def relay() -> None:
            with forward, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in source:
                    await forward.send(message)
            on_end()

        tasks = await stack.enter_async_context(anyio.create_task_group())
        tasks.start_soon(relay)
        with incoming:
            yield incoming, sink
        tasks.cancel_scope.cancel()


def _masked_stderr() -> TextIO:
    """A pipe that leads to our stderr. A server may well log the token that we gave it."""
    reading, writing = os.pipe()

    def copy_lines() -> None:
        with os.fdopen(reading, encoding="utf-8", errors="backslashreplace") as lines:
            while line := lines.readline(_LONGEST_LINE):
                with suppress(OSError, ValueError):  # If we stopped reading, it would block.
                    sys.stderr.write(mask(line))

    threading.Thread(target=copy_lines, name="mcp-stderr", daemon=True).start()
    return os.fdopen(writing, "w")


def _process(config: ServerConfig) -> StdioServerParameters:
    command = str(Path(config.command or "").expanduser())
    command = str(config.cwd / command) if "/" in (config.command or "") else command
    if not shutil.which(command, path=config.env.get("PATH")):
        raise FileNotFoundError(f'no program "{command}"')
    return StdioServerParameters(
        command=sys.executable,
        args=["-I", str(_LAUNCHER), str(os.getpid()), command, *config.args],
        # If the server is `briefrun mcp`, it must not read this file and start itself again.
        env={"BRIEFRUN_MCP_SERVERS": os.devnull, **config.env},
        cwd=config.cwd,
    )

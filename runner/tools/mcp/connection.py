"""The connection to one server. All calls in a process share it, and it reconnects if lost."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar, cast

from mcp import Client, MCPError, types

from runner.common.errors import PermanentError, ToolError
from runner.common.wording import quoted
from runner.tools.mcp.config import ServerConfig
from runner.tools.mcp.transports import transport

T = TypeVar("T")

IDEMPOTENCY_KEY = "briefrun/idempotencyKey"
_MOST_PAGES = 1000
# An HTTP server that has restarted and forgotten our session answers INVALID_REQUEST.
_LOST = (types.CONNECTION_CLOSED, types.INVALID_REQUEST)


class _Session:
    """The SDK's client must be opened and closed by the same task, so it gets its own."""

    def __init__(self, config: ServerConfig) -> None:
        self.ended = asyncio.Event()
        self.client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.task = asyncio.create_task(self._stay_open(config))

    async def _stay_open(self, config: ServerConfig) -> None:
        fault: Exception = ConnectionError("it was closed")
        try:
            async with asyncio.timeout(config.start_timeout) as starting:
                streams = transport(config, self.ended.set)
                async with Client(streams, cache=None, validate_tool_results=False) as client:
                    starting.reschedule(None)
                    self.client.set_result(client)
                    await self.ended.wait()
        except TimeoutError:
            fault = TimeoutError(f'no answer within its "startTimeout", {config.start_timeout:g}s')
        except Exception as error:
            fault = error
        finally:
            self.ended.set()
            if not self.client.done():
                self.client.set_exception(fault)


class Connection:
    """It has its own event loop, because an attempt's loop ends with the attempt."""

    def __init__(self, name: str, config: ServerConfig) -> None:
        self.subject, self._config = f"the MCP server {quoted(name)}", config
        self._sessions: list[_Session] = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="mcp", daemon=True)
        self._thread.start()

    def list_tools(self) -> Future[list[types.Tool]]:
        async def pages(client: Client) -> list[types.Tool]:
            tools, cursor = list[types.Tool](), None
            async with asyncio.timeout(self._config.start_timeout):
                for _ in range(_MOST_PAGES if client.server_capabilities.tools else 0):
                    page = await client.list_tools(cursor=cursor)
                    tools += page.tools
                    if not (cursor := page.next_cursor):
                        break
            return tools

        return asyncio.run_coroutine_threadsafe(self._use(pages), self._loop)

    def call(self, tool: str, args: dict[str, Any], key: str) -> Future[types.CallToolResult]:
        """Cancelling the future cancels the call at the server."""
        meta = cast(types.RequestParamsMeta, {IDEMPOTENCY_KEY: key})
        work = self._use(lambda client: client.call_tool(tool, args, meta=meta))
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def close(self) -> None:
        if self._loop.is_closed():
            return
        asyncio.run_coroutine_threadsafe(self._end(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _use(self, work: Callable[[Client], Awaitable[T]]) -> T:
        self._sessions = [one for one in self._sessions if not one.task.done()]
        if not self._sessions or self._sessions[-1].ended.is_set():
            self._sessions.append(_Session(self._config))
        session = self._sessions[-1]
        try:
            client = await asyncio.shield(session.client)
        except Exception as error:
            raise ToolError(f"{self.subject} cannot be reached: {_cause(error)}") from None
        try:
            return await work(client)
        except Exception as error:
            code = error.code if isinstance(error, MCPError) else None
            if code in _LOST:
                session.ended.set()
            is_permanent = code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
            message = f"{self.subject}: {_cause(error)}"
            raise (PermanentError if is_permanent else ToolError)(message) from None

    async def _end(self) -> None:
        for session in self._sessions:
            session.ended.set()
            if not session.client.done():
                session.task.cancel()
            with suppress(asyncio.CancelledError):
                await session.task


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return (error.message if isinstance(error, MCPError) else str(error)) or type(error).__name__

"""Making the methods of `Client`, and of what it returns, awaitable."""

import asyncio
import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from runner.runs.handle import Run
from runner.state.run_views import fetched

if TYPE_CHECKING:
    from runner.client.async_client import AsyncClient, AsyncConversation, AsyncRun
    from runner.client.conversation import Conversation

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")

Method = Callable[Concatenate[Any, P], R]
AsyncMethod = Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]


class Counterpart(Generic[S]):
    """The async side of a blocking object. It gets that in a thread, as doing so may block too."""

    def __init__(self, client: "AsyncClient", blocking: Callable[[], S]) -> None:
        self._client, self._blocking = client, blocking

    async def _call(self, name: str, /, *args: Any, **options: Any) -> Any:
        loop = asyncio.get_running_loop()
        options = {
            option: _on(loop, value) if option.startswith("on_") and value else value
            for option, value in options.items()
        }
        found = await self._client._threads.call(
            lambda: fetched(getattr(self._blocking(), name)(*args, **options))
        )
        return self._client._async_form(found)


@overload
def awaitable(method: Method[P, Run]) -> AsyncMethod[P, "AsyncRun"]: ...
@overload
def awaitable(method: Method[P, Run | None]) -> AsyncMethod[P, "AsyncRun | None"]: ...
@overload
def awaitable(method: Method[P, list[Run]]) -> AsyncMethod[P, list["AsyncRun"]]: ...
@overload
def awaitable(method: Method[P, "Conversation"]) -> AsyncMethod[P, "AsyncConversation"]: ...
@overload
def awaitable(method: Method[P, R]) -> AsyncMethod[P, R]: ...
def awaitable(method: Callable[..., Any]) -> Any:
    """The same method, with its signature and docstring, for a `Counterpart`."""

    @functools.wraps(method)
    async def call(self: Counterpart[Any], /, *args: Any, **options: Any) -> Any:
        return await self._call(method.__name__, *args, **options)

    return call


def iterable(method: Method[P, Iterator[R]]) -> Method[P, AsyncGenerator[R]]:
    """The same for a method that gives an iterator, to be used with `async for`."""

    @functools.wraps(method)
    async def iterate(self: Counterpart[Any], /, *args: Any, **options: Any) -> AsyncGenerator[R]:
        items = await self._call(method.__name__, *args, **options)
        while (item := await self._client._threads.call(next, items, None)) is not None:
            yield item

    return iterate


async def notify(callback: Callable[..., object], *args: object) -> None:
    if inspect.isawaitable(result := callback(*args)):
        await result


def _on(loop: asyncio.AbstractEventLoop, callback: Callable[..., object]) -> Callable[..., None]:
    return lambda *args: asyncio.run_coroutine_threadsafe(notify(callback, *args), loop).result()

"""Opening each resource once in a process, and closing them all at its end."""

import asyncio
import atexit
import inspect
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from typing import Any

from runner.common.errors import CallError, ToolError
from runner.tools.awaiting import POLL, Awaiting, TimeLimit
from runner.tools.event_loop import current_owner
from runner.tools.resources import Resource

CLOSING_TIME = 10.0

logger = logging.getLogger("briefrun.worker")


@dataclass
class _Open:
    value: Any
    close: Callable[[], object]
    is_usable: Callable[[], bool] = lambda: True


class _Resources:
    def __init__(self) -> None:
        self._open: dict[Resource, _Open] = {}
        self._inherited: list[object] = []
        self._begin_process()
        os.register_at_fork(after_in_child=self._begin_process)
        # `atexit` comes after Python has waited for threads, which only closing a pool may end.
        getattr(threading, "_register_atexit", atexit.register)(self.close)

    def given_to(
        self, call: partial[Any], stop: threading.Event, limit: TimeLimit | None = None
    ) -> partial[Any]:
        """The call, with the value of each resource among its arguments."""

        def fill(value: Any) -> Any:
            return self._get(value, stop, limit).value if isinstance(value, Resource) else value

        named = {name: fill(value) for name, value in call.keywords.items()}
        return partial(call.func, *map(fill, call.args), **named)

    def close(self) -> None:
        """Close them, newest first. One that hangs does not keep the process from ending."""
        with self._changed:
            opened, self._open = self._open, {}
        for resource, one in reversed(opened.items()):
            closing = threading.Thread(target=_close, args=[resource, one], daemon=True)
            closing.start()
            closing.join(CLOSING_TIME)
            if closing.is_alive():
                logger.warning("%s did not close within %gs", resource, CLOSING_TIME)

    def _get(self, resource: Resource, stop: threading.Event, limit: TimeLimit | None) -> _Open:
        needs = {name: self._get(one, stop, limit) for name, one in resource.needs.items()}
        with self._changed:
            # An opening that has hung past its own attempt is not waited for.
            while (other := self._openers.get(resource)) and not (other.is_set() or stop.is_set()):
                self._changed.wait(POLL)
            if found := self._usable(resource):
                return found
            if stop.is_set():
                raise ToolError(f"the call was stopped before {resource} was open")
            self._openers[resource] = stop
        try:
            return self._keep(resource, _open(resource, needs, stop, limit))
        finally:
            with self._changed:
                if self._openers.get(resource) is stop:
                    del self._openers[resource]
                self._changed.notify_all()

    def _usable(self, resource: Resource) -> _Open | None:
        return found if (found := self._open.get(resource)) and found.is_usable() else None

    def _keep(self, resource: Resource, opened: _Open) -> _Open:
        with self._changed:
            if not (earlier := self._usable(resource)):
                self._open.pop(resource, None)
                self._open[resource] = opened
                return opened
        _close(resource, opened)
        return earlier

    def _begin_process(self) -> None:
        # A fork keeps its parent's, since collecting them would close the parent's connections.
        self._inherited.append(self._open)
        self._open = {}
        self._openers: dict[Resource, threading.Event] = {}
        self._changed = threading.Condition()


def _open(
    resource: Resource, needs: dict[str, _Open], stop: threading.Event, limit: TimeLimit | None
) -> _Open:
    make = partial(resource.function, **{name: one.value for name, one in needs.items()})
    written = inspect.unwrap(resource.function)
    try:
        if inspect.iscoroutinefunction(written) or inspect.isasyncgenfunction(written):
            opening = _open_async(resource, _async_life(make(), written))
            opened: _Open = Awaiting(str(resource), stop, limit).on_shared_loop(opening)
        else:
            stack = ExitStack()
            opened = _Open(stack.enter_context(_life(resource, make(), written)), stack.close)
    except CallError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        raise ToolError(f"{resource} could not be opened: {cause}") from error
    parts = [opened.is_usable, *(one.is_usable for one in needs.values())]
    return _Open(opened.value, opened.close, lambda: all(part() for part in parts))


@contextmanager
def _life(resource: Resource, made: Any, written: Callable[..., Any]) -> Iterator[Any]:
    if inspect.isgeneratorfunction(written):
        with contextmanager(lambda: made)() if inspect.isgenerator(made) else made as value:
            yield value
        return
    yield made
    if inspect.isawaitable(closing := _closer(made)()):
        Awaiting(str(resource), threading.Event()).on_shared_loop(closing)


@asynccontextmanager
async def _async_life(made: Any, written: Callable[..., Any]) -> AsyncIterator[Any]:
    if inspect.isasyncgenfunction(written):
        manager = asynccontextmanager(lambda: made)() if inspect.isasyncgen(made) else made
        async with manager as value:
            yield value
        return
    yield (value := await made)
    if inspect.isawaitable(closing := _closer(value)()):
        await closing


async def _open_async(resource: Resource, life: Any) -> _Open:
    """One task enters and leaves it, as task groups and cancel scopes require."""
    loop = asyncio.get_running_loop()
    entered, leave = loop.create_future(), asyncio.Event()

    async def hold() -> None:
        async with life as value:
            entered.set_result(value)
            await leave.wait()

    async def close() -> None:
        leave.set()
        await holder

    def is_on_live_loop() -> bool:
        return not (getattr(loop, "is_abandoned", False) or loop.is_closed())

    def close_from_thread() -> None:
        if is_on_live_loop():
            Awaiting(str(resource), threading.Event()).on_shared_loop(close())

    # It outlives the attempt that opens it, so it takes nothing else from that one's context.
    context = Context()
    context.run(current_owner.set, current_owner.get())
    holder = loop.create_task(hold(), context=context)
    try:
        await asyncio.wait([entered, holder], return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        holder.cancel()
        raise
    if holder.done():
        holder.result()
    return _Open(
        entered.result(), close_from_thread, lambda: is_on_live_loop() and not holder.done()
    )


def _closer(value: Any) -> Callable[[], object]:
    methods = (getattr(value, name, None) for name in ("aclose", "close", "dispose"))
    return next(filter(callable, methods), lambda: None)


def _close(resource: Resource, opened: _Open) -> None:
    try:
        opened.close()
    except BaseException:
        logger.exception("%s could not be closed", resource)


resources = _Resources()

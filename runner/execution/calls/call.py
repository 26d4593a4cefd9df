"""One call of a tool, in whichever thread or process it runs, and its result."""

import asyncio
import inspect
import os
import re
import sys
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from runner.blobs.run_blobs import RunBlobs
from runner.common.errors import CallError, InputError, PermanentError, RetryAfter, UnreachableError
from runner.common.settings import LONGEST_DURATION, Limits
from runner.common.text import storable
from runner.tools import Tool, ToolContext
from runner.workflow import encode_value

_NEVER_SENT = re.compile("(Connect|Connection|Pool)Timeout")
_NO_REPLY = re.compile("Timeout|ConnectionReset|Disconnected|ReadError|RemoteProtocol")
_OWN_FRAMES = (str(Path(__file__).parents[2]), str(Path(asyncio.__file__).parent))


@dataclass(frozen=True)
class Result:
    kind: Literal["done", "failed", "timed_out", "crashed", "waiting", "declined"]
    output: str = "null"
    error: str | None = None
    traceback: str | None = None
    permanent: bool = False
    retry_after: float | None = None
    harmless: bool = False
    """The tool was not called, or said that it did nothing."""
    is_unanswered: bool = False
    """The tool raised since a service gave it no reply, so it cannot know whether that acted."""
    reason: str | None = None
    """Why a failure is final, or what is waited for."""
    question: str | None = None
    due_in: float | None = None
    """Seconds until its wait ends or times out."""
    limit: str | None = None
    """It was declined, since it needs a permit from the limit with this name."""


def timed_out(seconds: float) -> Result:
    return Result("timed_out", error=f"timed out after {seconds:g}s")


class Call:
    blobs: RunBlobs | None = None
    """Without it, the tool can neither take nor give a file."""

    def __init__(
        self,
        tool: Tool,
        args: dict[str, Any],
        ctx: ToolContext,
        limits: Limits,
        may_begin: Callable[[], bool] = lambda: True,
    ) -> None:
        self.tool, self.args, self.ctx, self.may_begin = tool, args, ctx, may_begin
        self._limits = limits
        self._cancel_task: Callable[[], object] | None = None

    def run(self) -> Result:
        try:
            blobs, schema = self.blobs, self.tool.spec.parameters
            call = self.tool.bind(
                blobs.arguments(self.args, schema) if blobs else self.args, self.ctx
            )
        except UnreachableError as error:
            return Result("failed", error=str(error), retry_after=5, harmless=True)
        except BaseException as error:
            return replace(failure(error), harmless=True)
        try:
            value = self._value_of(call)
        except RetryAfter as error:
            delay = min(error.seconds, LONGEST_DURATION)
            return Result(
                "failed", error=_describe(error), retry_after=delay, harmless=error.had_no_effect
            )
        except BaseException as error:  # A tool's sys.exit() ends its attempt, not its worker.
            return failure(error)
        what = f'the output of tool "{self.tool.name}"'
        try:
            if blobs:
                return Result("done", blobs.encode_patiently(value, what, self.ctx.stop))
            return Result("done", encode_value(value, self._limits, what))
        except InputError as error:
            return Result("failed", error=storable(str(error)), permanent=True)
        except BaseException as error:  # From the output's own code, such as a property.
            return replace(failure(error), error=f"{what}: {_describe(error)}", permanent=True)

    def abandon(self) -> None:
        """Signal that the result is no longer wanted. Only an async tool can be forced to stop."""
        self.ctx.stop.set()
        self.interrupt()

    def interrupt(self) -> None:
        """Cancel the task of an async tool, if the call's `stop` is set."""
        if not self.ctx.cancelled:
            return
        # It is cancelled only once. A second cancel would interrupt its `finally` blocks.
        cancel, self._cancel_task = self._cancel_task, None
        if cancel:
            with suppress(RuntimeError):  # Its event loop has closed already.
                cancel()

    def _value_of(self, call: Callable[[], Any]) -> Any:
        process = os.getpid()
        try:
            value = call()
            return asyncio.run(self._await(value)) if inspect.isawaitable(value) else value
        finally:
            if os.getpid() != process:  # The tool forked, and its child must not go on as a worker.
                os._exit(_exit_status(sys.exception()))

    async def _await(self, awaitable: Awaitable[Any]) -> Any:
        task, loop = asyncio.ensure_future(awaitable), asyncio.get_running_loop()
        self._cancel_task = lambda: loop.call_soon_threadsafe(task.cancel)
        if self.ctx.cancelled:
            task.cancel()
        return await task


def failure(error: BaseException) -> Result:
    final = isinstance(error, PermanentError)
    words, harmless = _describe(error), isinstance(error, CallError) and error.had_no_effect
    result = Result("failed", "null", words, _traceback(error), final, harmless=harmless)
    return replace(result, is_unanswered=not (final or harmless) and _is_for_lack_of_reply(error))


def _is_for_lack_of_reply(error: BaseException | None) -> bool:
    """Libraries share no base class for these errors, but name them much alike."""
    for _ in range(10):
        if error is None or _NEVER_SENT.search(type(error).__name__):
            return False
        if any(_NO_REPLY.search(kind.__name__) for kind in type(error).__mro__):
            return True
        error = error.__cause__ or error.__context__
    return False


def _exit_status(error: BaseException | None) -> int:
    cause = error.code if isinstance(error, SystemExit) else error
    return cause & 0xFF if isinstance(cause, int) else int(cause is not None)


def _describe(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        message = ""
    return storable(f"{type(error).__name__}: {message}" if message else type(error).__name__)


def _traceback(error: BaseException) -> str:
    """The traceback, starting at the tool's own first frame."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OWN_FRAMES):
        frames = frames.tb_next
    return storable("".join(traceback.format_exception(type(error), error, frames)))

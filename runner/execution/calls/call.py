"""One call of a tool, in whichever thread or process it runs, and its result."""

import asyncio
import inspect
import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from runner.blobs.places import BlobsUnreachableError
from runner.blobs.run_blobs import RunBlobs
from runner.common.errors import CallError, InputError, PermanentError, RetryAfter, ToolError
from runner.common.settings import LONGEST_DURATION, Limits
from runner.common.text import storable
from runner.execution.calls.call_clock import current_timeout
from runner.tools import Tool, ToolContext
from runner.tools.awaiting import Awaiting, ForksExit, LoopBlocked
from runner.tools.django_connections import call_with_fresh_connections
from runner.tools.open_resources import resources
from runner.workflow import encode_value

_NEVER_SENT = re.compile("(Connect|Connection|Pool)Timeout")
_NO_REPLY = re.compile("Timeout|ConnectionReset|Disconnected|ReadError|RemoteProtocol")
_OWN_FRAMES = (str(Path(__file__).parents[2]), str(Path(asyncio.__file__).parent))


@dataclass(slots=True)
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
        self.awaiting: Awaiting | None = None
        self.is_opening = False
        """It waits for its resources. If it is abandoned now, its tool is never called."""
        self.is_under_way = False
        """An earlier attempt has made it, and this one only looks for its result."""

    def run(self) -> Result:
        return self.begin() or self.wait()

    def begin(self) -> Result | None:
        """Make the call. `None` if it goes on on the shared event loop, and must be waited for."""
        try:
            call = self._prepare()
        except BlobsUnreachableError as error:
            return Result("failed", error=str(error), retry_after=5, harmless=True)
        except BaseException as error:
            return replace(_raised(error), harmless=True, is_unanswered=False)
        try:
            with ForksExit():
                value = call_with_fresh_connections(call)
            if inspect.isawaitable(value):
                name = f'tool "{self.tool.name}"'
                self.awaiting = Awaiting(name, self.ctx.stop, current_timeout.get())
                if not self.tool.spec.is_built_in:
                    self.awaiting.begin(value)
                    return None
                value = self.awaiting.on_own_loop(value)  # So that no tool can hold it up.
        except BaseException as error:  # A tool's sys.exit() ends its attempt, not its worker.
            return _raised(error)
        return self._done(value)

    def wait(self) -> Result:
        assert self.awaiting
        try:
            value = self.awaiting.wait()
        except BaseException as error:
            return _raised(error)
        return self._done(value)

    def _done(self, value: Any) -> Result:
        what = f'the output of tool "{self.tool.name}"'
        try:
            if self.blobs:
                return Result("done", self.blobs.encode_patiently(value, what, self.ctx.stop))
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
        if self.awaiting:
            self.awaiting.interrupt()

    def _prepare(self) -> partial[Any]:
        blobs, schema = self.blobs, self.tool.spec.parameters
        call = self.tool.bind(blobs.arguments(self.args, schema) if blobs else self.args, self.ctx)
        if not self.tool.takes_resources:
            return call
        self.is_opening = True
        call = resources.given_to(call, self.ctx.stop, current_timeout.get())
        self.is_opening = False
        if self.ctx.cancelled:  # Its attempt may have been recorded as harmless by now.
            raise ToolError("the call was stopped while its resources were being opened")
        return call


def _raised(error: BaseException) -> Result:
    if isinstance(error, RetryAfter):
        delay = min(error.seconds, LONGEST_DURATION)
        return Result(
            "failed", error=_describe(error), retry_after=delay, harmless=error.had_no_effect
        )
    if isinstance(error, LoopBlocked):
        harmless = error.had_no_effect
        return Result("declined", error=str(error), harmless=harmless, is_unanswered=not harmless)
    return failure(error)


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

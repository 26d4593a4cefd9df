"""Running a tool in a child process, which can be killed, and whose crash harms no other step."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from runner.common.processes import describe_exit, process_group, python_command
from runner.common.settings import Settings
from runner.execution.calls.call import Call, Result, timed_out
from runner.execution.calls.isolated_blobs import describe_call
from runner.execution.calls.memory_guard import TOOL_PROCESS, MemoryGuard, own_cgroup
from runner.execution.calls.tool_replies import ToolReplies

POLL = 0.02
START_TIMEOUT = 120


class ToolProcesses:
    """Parent and child talk through temporary files, because a pipe can fill up and block."""

    def __init__(self, settings: Settings, cgroup: Path | None = None) -> None:
        self._settings = settings
        self._memory = MemoryGuard(cgroup or own_cgroup())
        self._folder = Path.cwd()

    def run(self, call: Call, timeout: float) -> Result | None:
        """The result of a call; `None` if the attempt was stopped first."""
        if not call.may_begin():
            return None
        with tempfile.TemporaryFile("w+") as request, tempfile.TemporaryFile("w+") as replies:
            json.dump(_request(call), request)
            request.seek(0)
            reader = ToolReplies(replies.fileno(), call.ctx)
            with process_group() as group:
                child = subprocess.Popen(
                    python_command(TOOL_PROCESS, replies.fileno()),
                    stdin=request,
                    pass_fds=[replies.fileno()],
                    cwd=self._folder,
                    env=os.environ | self._settings.to_environment(),
                    process_group=group,
                )
                cut_short = self._wait(child, group, call, reader, timeout)
            child.kill()  # It may have left the group.
            child.wait()
            result = reader.result()
        if result or call.ctx.cancelled:
            return result
        ending = describe_exit(child.returncode)
        return cut_short or Result("crashed", error=f"the tool's process {ending}")

    def _wait(
        self,
        child: subprocess.Popen[bytes],
        group: int,
        call: Call,
        replies: ToolReplies,
        timeout: float,
    ) -> Result | None:
        """The failure, if the child must be killed. Its timeout starts once it has its tools."""
        deadline, started = time.monotonic() + START_TIMEOUT, False
        while child.poll() is None:
            if replies.read_some() and not started:
                deadline, started = time.monotonic() + timeout, True
            if why := self._memory.reason_to_kill(group):
                return Result("crashed", error=why)
            if call.ctx.stop.wait(POLL) or time.monotonic() > deadline:
                return timed_out(timeout)
        return None


def _request(call: Call) -> dict[str, object]:
    names = ("run_id", "step_id", "attempt", "idempotency_key")
    context = {name: getattr(call.ctx, name) for name in names}
    return {"tool": call.tool.name, "context": context, **describe_call(call)}

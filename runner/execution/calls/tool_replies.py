"""Reading what a tool's process writes to its file of replies, while it is still writing."""

import json
import os

from runner.execution.calls.call import Result
from runner.tools import ToolContext

_AT_ONCE = 256 * 1024


class ToolReplies:
    def __init__(self, descriptor: int, ctx: ToolContext) -> None:
        self._descriptor, self._ctx = descriptor, ctx
        self._offset, self._begun = 0, bytearray()
        self._result: Result | None = None

    def read_some(self) -> bool:
        """Pass some on to the context, so little that a timeout is not missed. False at the end."""
        # The two processes share the file's position, so this must not move it.
        data = os.pread(self._descriptor, _AT_ONCE, self._offset)
        self._offset += len(data)
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._begun += end
            self._take(json.loads(self._begun))
            self._begun.clear()
        self._begun += rest
        return bool(data)

    def result(self) -> Result | None:
        """For when the process has ended."""
        while self.read_some():
            pass
        return self._result

    def _take(self, reply: object) -> None:
        match reply:
            case {"log": message}:
                self._ctx.log(message)
            case {"record": [level, message]}:
                self._ctx.on_record(level, message)
            case {"progress": [done, total]}:
                self._ctx.on_progress(done, total)
            case {"tokens": tokens}:
                self._ctx.on_model_call(*tokens)
            case {"result": fields}:
                self._result = self._result or Result(**fields)

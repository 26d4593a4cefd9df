"""Sending a Celery task to the application's workers, or looking whether it has ended.

Between two looks the step waits for a time, and holds no slot. What it has sent is recorded in the
run, so any worker can take the next look.
"""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

from runner.common.errors import PermanentError, ToolError
from runner.common.file_values import File, replace_within
from runner.common.text import storable
from runner.execution.attempt import Attempt
from runner.execution.calls.call import Call, Result, failure, timed_out
from runner.state.sent_tasks import SentTask, SentTasks
from runner.state.snapshot import Todo
from runner.tools import Tool, ToolContext
from runner.tools.celery_tasks import Ending, RemoteTool, is_sent_away, pause_after, task_id
from runner.workflow import Step

_LONGEST_SHOWN = 1000
_WITHIN_A_TRY = ("waiting", "lost", "crashed", "declined")

logger = logging.getLogger("briefrun.worker")


def new_call(attempt: Attempt[Step], tool: Tool, args: dict[str, Any], ctx: ToolContext) -> Call:
    if is_sent_away(tool):
        return TaskCall(attempt, tool, args, ctx)
    return Call(tool, args, ctx, attempt.worker.settings, attempt.lease.is_valid)


class TaskCall(Call):
    def __init__(
        self, attempt: Attempt[Step], tool: RemoteTool, args: dict[str, Any], ctx: ToolContext
    ) -> None:
        super().__init__(tool, args, ctx, attempt.worker.settings, attempt.lease.is_valid)
        claim, key = attempt.claim, ctx.idempotency_key
        self._attempt, self._remote = attempt, tool.remote
        self._now = claim.todo.attempts[-1].started_at
        self._records = SentTasks(attempt.storage, (attempt.repeats or claim).step)
        id = task_id(key, claim.step, _first_of_try(claim.todo))
        self._task = self._records.get(key) or SentTask(id=id, tool=tool.name, at=self._now)
        self.is_under_way = self._task.is_sent

    def begin(self) -> Result:
        return self._look() if self.is_under_way else self._send()

    def _send(self) -> Result:
        try:
            call = self._prepare()
            replace_within([[*call.args], call.keywords], _refuse_file)
            self._remote.check_backend()
            # It may have been sent by a worker that was killed, or before Redis lost the record.
            is_known = self._remote.look(self._task.id)
        except Exception as error:
            return replace(failure(error), harmless=True, is_unanswered=False)
        self._task = self._task.model_copy(update={"at": self._now})
        self._records.put(self.ctx.idempotency_key, self._task)  # So that a cancel revokes it.
        if not is_known:
            try:
                self._publish(call)
            except Exception as error:
                return failure(error)
            self.ctx.log(f"sent task {self._remote.name} with the id {self._task.id}")
        self._record(self._task.model_copy(update={"is_sent": True}))
        return self._wait()

    def _publish(self, call: partial[Any]) -> None:
        # Celery's logs and monitors show `kwargsrepr`. A task that no worker has taken by the
        # timeout expires, since a worker that is down does not hear of a revoke.
        shown = repr(self._attempt.worker.secrets.mask_value(self.args))[:_LONGEST_SHOWN]
        options = {"argsrepr": "()", "kwargsrepr": shown, "expires": self._attempt.step.time_limit}
        self._remote.send(self._task.id, call.args, call.keywords, **options)

    def _look(self) -> Result:
        trouble = ""
        try:
            found = self._remote.look(self._task.id)
        except ToolError as error:  # The task is not to blame, and may well be running.
            found, trouble = False, f": {error}"
            logger.warning("%s", error)
        is_late = self._waited >= (limit := self._attempt.step.time_limit)
        if isinstance(found, Ending) and not (found.is_revoked and is_late):
            self._record(None)
            return self._result_of(found)
        if not is_late:
            return self._wait()
        self._remote.revoke(self._task.id)
        self._record(None)
        waiting = f'waiting for task "{self._remote.name}" ({self._task.id}){trouble}'
        return Result("timed_out", error=storable(f"{timed_out(limit).error} {waiting}"))

    @property
    def _waited(self) -> float:
        todo = self._attempt.claim.todo  # A `retry` or an undo begins with the whole timeout.
        since = max(self._task.at, todo.attempts[todo.attempts_forgiven].started_at)
        return (self._now - since) / 1000

    def _wait(self) -> Result:
        left = self._attempt.step.time_limit - self._waited
        return Result("waiting", reason="time", due_in=min(pause_after(self._waited), left))

    def _result_of(self, ending: Ending) -> Result:
        if ending.error is None:
            return self._done(ending.value)
        traceback = ending.traceback and storable(ending.traceback)
        return replace(failure(ending.error), traceback=traceback)

    def _record(self, task: SentTask | None) -> None:
        self._records.put(self.ctx.idempotency_key, task, after_cancel=True)


def _refuse_file(value: dict[str, Any]) -> dict[str, Any]:
    if isinstance(value, File):
        raise PermanentError(
            f'the file "{value.name}" cannot be sent to a Celery task, whose worker has no blob '
            "store. Annotate the task's parameter with bytes, or call the task in Briefrun's worker"
        )
    return value


def _first_of_try(todo: Todo) -> int:
    """The attempt that began this try. A failure, a timeout or a `retry` ends a try."""
    first = len(todo.attempts) - 1
    while first > todo.attempts_forgiven and todo.attempts[first - 1].outcome in _WITHIN_A_TRY:
        first -= 1
    return first

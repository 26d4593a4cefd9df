"""What one attempt needs in order to talk to a model, and the storing of its sessions."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic

from runner.agent_loop import AgentError, AgentEvent, AgentResult, run_agent
from runner.agent_loop.stored_state import StoredMemory
from runner.agent_loop.tool_results import abridged
from runner.agent_loop.transcript import PROMPT, SUMMARY
from runner.common.errors import UnreachableError
from runner.execution.agent_step.mask_guard import MaskGuard
from runner.execution.agent_step.model_job import ModelJob
from runner.execution.attempt import Attempt, S
from runner.execution.calls.call import Result
from runner.llm import Message
from runner.state.claimed import Claim
from runner.state.hash_storage import NewEvent, RunStorage, Write
from runner.state.snapshot import Usage, work_of

LONGEST_IN_EVENT = 2000


class RunMemory(StoredMemory):
    """Stores each message with its usage and its event. It can cache, as it is the only writer."""

    def __init__(self, storage: RunStorage, claim: Claim) -> None:
        super().__init__(storage)
        self._claim = claim
        self._sessions: dict[str, list[Message]] = {}

    def load(self, session_id: str) -> list[Message]:
        if session_id not in self._sessions:
            self._sessions[session_id] = super().load(session_id)
        return list(self._sessions[session_id])

    def append(self, session_id: str, message: Message) -> None:
        earlier, usage = self.load(session_id), None
        is_the_models = message.role == "assistant" or message.kind == SUMMARY
        if is_the_models and any(one.kind == PROMPT for one in earlier):
            usage = Usage(model_calls=1, **dict(message.usage or {}))
        events = [self._tool_end(message, earlier)] if message.role == "tool" else []
        name, line = f"said:{session_id}", message.to_json()
        self._storage.append(name, line, events, usage, after_cancel=message.role == "tool")
        self._sessions[session_id].append(message)

    def clear(self, session_id: str) -> None:
        super().clear(session_id)
        self._sessions[session_id] = []

    def _tool_end(self, result: Message, earlier: list[Message]) -> NewEvent:
        calls = (call for message in reversed(earlier) for call in message.tool_calls)
        call = next(call for call in calls if call.id == result.tool_call_id)
        text = abridged(result.content, LONGEST_IN_EVENT)
        outcome = {"outcome": "failed", "error": text} if result.is_error else {"result": text}
        about = about_call(self._claim, call.name, call.id)
        return "tool_end", {**about, "outcome": "done", "error": None, **outcome}


def about_call(claim: Claim, tool: str, call: str) -> dict[str, Any]:
    worker = claim.todo.attempts[-1].worker
    return {
        "id": claim.step,
        "tool": tool,
        "attempt": claim.attempt,
        "worker": worker,
        "call": call,
    }


class AgentContext(Generic[S]):
    def __init__(self, attempt: Attempt[S]) -> None:
        assert attempt.worker.model  # The executor has checked.
        self.attempt, self.storage, self.claim = attempt, attempt.storage, attempt.claim
        self.workflow, self.step = attempt.workflow, attempt.step
        self.secrets, self.item_cache = attempt.worker.secrets, attempt.worker.item_cache
        self.tool_context = attempt.tool_context(attempt.idempotency_key({}))
        self.work = work_of(self.step.id, self.claim.todo)
        """`<step>:<generation>`, which also names the step's main session."""
        self.memory = RunMemory(self.storage, self.claim)
        self.mask_guard = MaskGuard(self.storage, self.work, attempt.worker)
        self._model = attempt.worker.model
        self._may_publish = True

    def has_begun(self, session: str) -> bool:
        return any(message.kind == PROMPT for message in self.memory.load(session))

    def run_session(self, session: str, prompt: str, **options: Any) -> AgentResult:
        """Run a session to its answer, from wherever an earlier attempt left it."""
        try:
            return run_agent(
                self._model,
                prompt=None if self.has_begun(session) else self.mask_guard.show_text(prompt),
                memory=self.memory,
                session_id=session,
                stop=self.tool_context.stop,
                **options,
            )
        except AgentError as error:
            self.record_failure(session, str(error))
            raise

    def record_failure(self, session: str, reason: str) -> None:
        """Add a failure to the transcript as a new prompt, which resets the loop's limits."""
        reason = self.mask_guard.show_text(reason)
        text = f"That attempt failed: {reason}\nTry again, and mend that."
        self.memory.append(session, Message(role="user", content=text, kind=PROMPT))

    def on_event(self, event: AgentEvent) -> None:
        if event.type == "tool_start":
            about = about_call(self.claim, event.data["tool"], event.data["id"])
            args = event.data["args"]
            shown = args if len(repr(args)) <= LONGEST_IN_EVENT else None
            self.storage.write(Write(events=[("tool_start", {**about, "args": shown})]))
        elif event.type != "tool_end" and self._may_publish:
            # After one failure it stops trying, or an outage would slow every token.
            self._may_publish = False
            with suppress(UnreachableError):
                self.storage.publish((event.type, {"id": self.step.id, **event.data}))
                self._may_publish = True


def run_with_model(
    attempt: Attempt[S], work: Callable[[AgentContext[S], ModelJob], Result]
) -> Result | None:
    """Do the work in a thread of its own, for the rest of the attempt's time."""
    context = AgentContext(attempt)
    job = ModelJob(context.tool_context, lambda job: work(context, job))
    return attempt.worker.threads.run(job, attempt.time_left, is_awaited=attempt.lease.is_awaited)

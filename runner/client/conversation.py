"""A named conversation with the model, as used by `briefrun chat`."""

from collections.abc import Callable
from typing import Any

from runner.agent_loop import TodoItem
from runner.agent_loop.session_storage import SessionStorage
from runner.agent_loop.stored_state import Session
from runner.agent_loop.tool_results import abridged, excerpt
from runner.agent_loop.transcript import PROMPT
from runner.common.errors import ConflictError, NotFoundError
from runner.llm import Message
from runner.records.sessions import SessionRecords
from runner.runs.auditing import audited_in_sql
from runner.runs.handle import Run, RunServices
from runner.state.hash_storage import Write
from runner.state.run_views import RunState
from runner.state.snapshot import ENDED, work_of
from runner.workflow.one_off_tasks import Task, check_name

EXCHANGES_SHOWN = 20
LONGEST_SHOWN = 8000
_SESSION = "chat"


class Conversation:
    """A conversation with the model, which `Client.chat` returns.

    Each message is answered by a run of its own. That run is given the earlier messages, the plan
    and the scratchpad, which are kept in the database.
    """

    def __init__(
        self,
        name: str,
        services: RunServices,
        ask: Callable[[Task], Run],
        check: Callable[[], None],
    ) -> None:
        self.check = check
        """Call it to raise an error if no model is available to answer."""
        self.name = check_name(name, "conversation")
        self._services, self._ask = services, ask
        self._storage = SessionStorage(SessionRecords(services.stores.database, f"chat:{name}"))
        session = Session(self._storage)
        self._memory, self._todos, self._scratchpad = (
            session.memory,
            session.todos,
            session.scratchpad,
        )

    def send(self, text: str) -> Run:
        """Start the run that answers a message, and return it.

        If the previous message's run has not ended, this raises `ConflictError`.
        """
        if unfinished := self.unfinished():
            raise ConflictError(
                f'conversation "{self.name}" is still on run {unfinished.id}; '
                "wait for that, or cancel it"
            )
        history = [
            {"role": message.role, "content": abridged(message.content, LONGEST_SHOWN)}
            for message in self._memory.load(_SESSION)[-2 * EXCHANGES_SHOWN :]
        ]
        plan = [item.model_dump() for item in self._todos.items()]
        run = self._ask(
            Task(task=text, history=history, plan=plan, scratchpad=self._scratchpad.read())
        )
        exchanges = len(self._memory.load(_SESSION)) // 2
        self._storage.write(Write({"latest": f"{run.id} {exchanges}"}))
        return run

    def unfinished(self) -> Run | None:
        """Return the run of the latest message if it is still going, and otherwise `None`.

        If that run has ended, its answer is added to the conversation.
        """
        latest = self._storage.read("latest")[0]
        if latest is None:
            return None
        id, exchanges = latest.split()
        run = Run(id, self._services)
        try:
            state = run.state()
        except NotFoundError:  # The run was pruned before its answer was read.
            pass
        else:
            if state.status not in ENDED:
                return run
            self._record_answer(state, int(exchanges))
        self._storage.write(Write({"latest": None}))
        return None

    def messages(self) -> list[dict[str, Any]]:
        """List the messages so far, oldest first, each with its `role` and `content`."""
        self.unfinished()
        return [{"role": m.role, "content": m.content} for m in self._memory.load(_SESSION)]

    def plan(self) -> list[TodoItem]:
        """List the todos of the model's current plan."""
        self.unfinished()
        return self._todos.items()

    @audited_in_sql("conversation.clear")
    def clear(self) -> None:
        """Forget the messages, the plan and the scratchpad. The runs are kept."""
        self._storage.delete()

    def _record_answer(self, state: RunState, exchanges_before: int) -> None:
        """Add an ended run to the conversation. It is safe to repeat after a crash midway."""
        [step] = state.steps
        answer = excerpt(state.output, LONGEST_SHOWN) if state.status == "done" else "(no answer)"
        exchange = [Message(role="user", content=state.input["task"])]
        exchange.append(Message(role="assistant", content=answer))
        for message in exchange[len(self._memory.load(_SESSION)) - 2 * exchanges_before :]:
            self._memory.append(_SESSION, message)
        snapshot = self._services.history.snapshot(state.id)
        working = snapshot.lines(f"said:{work_of(step.id, snapshot.todo(step.id))}")
        # If the model never began the task, say because its plan was refused, keep the old plan.
        if any(Message.from_json(line).kind == PROMPT for line in working):
            own = [{**dict(sub), "id": sub.id.removeprefix(f"{step.id}.")} for sub in step.subtasks]
            self._todos.change(lambda _: [TodoItem.model_validate(item) for item in own])
            self._scratchpad.write(state.scratchpad)

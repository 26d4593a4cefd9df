"""The subtasks that a model keeps under its step, and the two lists in which it sees them."""

from collections.abc import Iterator
from itertools import groupby

from runner.agent_loop import TodoError, TodoItem, TodoList
from runner.agent_loop.stored_state import StoredTodoList
from runner.agent_loop.todo_list import Edit
from runner.state.hash_storage import NewEvent, Storage, Write
from runner.state.items import split_item_id
from runner.state.snapshot import Todo
from runner.workflow import Workflow
from runner.workflow.kinds.agent import AgentStep

MOST_SUBTASKS = 100
STEPS_SHOWN = 15
"""How many steps the model sees before its own, and how many after."""


class Subtasks(StoredTodoList):
    """Their stored ids begin with the step's id, as `status` and the events show them."""

    def __init__(self, storage: Storage, step: AgentStep, work: str) -> None:
        super().__init__(storage, f"subtasks:{work}")
        self.step = step

    def _events_for(self, before: list[TodoItem], after: list[TodoItem]) -> list[NewEvent]:
        return [*self._item_events(before, after), *self._progress_events(before, after)]

    def _item_events(self, before: list[TodoItem], after: list[TodoItem]) -> Iterator[NewEvent]:
        known = {item.id: item for item in before}
        if known.keys() - {item.id for item in after}:
            yield "todos_cleared", {"parent": self.step.id}
            known = {}
        added = (item for item in after if item.id not in known)
        for parent, items in groupby(added, lambda item: item.parent):
            yield "subtasks_added", {"parent": parent, "todos": [_shown(item) for item in items]}
        for item in after:
            if known.get(item.id, item) != item:
                blank = {"reason": None, "crashes": 0, "error": None, "nextAttemptAt": None}
                yield "todo_updated", {**_shown(item), **blank, "parent": item.parent}

    def _progress_events(self, before: list[TodoItem], after: list[TodoItem]) -> Iterator[NewEvent]:
        were_closed, closed = (
            {item.id for item in items if item.status in ("done", "cancelled")}
            for items in (before, after)
        )
        newly = sorted(closed - were_closed)
        if newly and self.step.planning and self.step.planning.progress:
            counts = {"done": len(closed), "total": len(after), "parent": self.step.id}
            percentage = 100 * len(closed) // len(after)
            yield "progress", {"percentage": percentage, "step": newly[-1], **counts}
        if newly and len(closed) == len(after):
            yield "todos_completed", {"parent": self.step.id}


def _shown(item: TodoItem) -> dict[str, object]:
    return item.model_dump(include={"id", "content", "status", "retries", "done_when"})


class PlanTodos(TodoList):
    """The subtasks as a list of their own, for a step that is a whole task."""

    def __init__(self, subtasks: Subtasks, max_items: int) -> None:
        super().__init__(max_items=max_items)
        self._subtasks, self._prefix = subtasks, f"{subtasks.step.id}."

    def items(self) -> list[TodoItem]:
        return self._own(self._subtasks.items())

    def change(self, edit: Edit) -> None:
        self._subtasks.change(
            lambda stored: [_renamed(i, self._prefix + i.id) for i in edit(self._own(stored))]
        )

    def update(
        self,
        id: str,
        content: str | None = None,
        status: str | None = None,
        done_when: str | None = None,
    ) -> TodoItem:
        settled = next((item.done_when for item in self.items() if item.id == id), None)
        if settled and done_when not in (None, settled):
            raise TodoError("a doneWhen cannot be changed. Meet it, or cancel the todo.")
        return super().update(id, content, status, done_when)

    def _own(self, stored: list[TodoItem]) -> list[TodoItem]:
        return [_renamed(item, item.id.removeprefix(self._prefix)) for item in stored]


def _renamed(item: TodoItem, id: str) -> TodoItem:
    return item.model_copy(update={"id": id})


class WorkflowTodos(TodoList):
    """The workflow's steps, which the model may only read, with the subtasks under its own."""

    def __init__(self, storage: Storage, workflow: Workflow, subtasks: Subtasks, work: str) -> None:
        self._storage, self._subtasks, self._own = storage, subtasks, subtasks.step.id
        self._claim_field = f"claimed:{work}"
        # An item takes the place of its step in the list.
        place = [step.id for step in workflow.steps].index(split_item_id(self._own)[0])
        before, after = workflow.steps[:place], workflow.steps[place + 1 :]
        self._steps = (*before[-STEPS_SHOWN:], subtasks.step, *after[:STEPS_SHOWN])
        self._all_ids = {step.id for step in workflow.steps}
        super().__init__(max_items=len(self._steps) + MOST_SUBTASKS)

    @property
    def claimed_status(self) -> str:
        """The status that the model last gave its own step. The step's real todo is not changed."""
        return self._storage.read(self._claim_field)[0] or "in_progress"

    def forget_claim(self) -> None:
        self._storage.write(Write({self._claim_field: None}))

    def items(self) -> list[TodoItem]:
        return self._with_steps(self._subtasks.items())

    def change(self, edit: Edit) -> None:
        self._subtasks.change(
            lambda subtasks: [i for i in edit(self._with_steps(subtasks)) if self._is_mine(i.id)]
        )

    def append(
        self, id: str, content: str, status: str = "pending", done_when: str | None = None
    ) -> TodoItem:
        if not self._is_mine(id):
            raise TodoError(f'you may add only subtasks of your step, such as "{self._own}.1"')
        return super().append(id, content, status, done_when)

    def update(
        self,
        id: str,
        content: str | None = None,
        status: str | None = None,
        done_when: str | None = None,
    ) -> TodoItem:
        if id in self._all_ids and id != self._own:
            raise TodoError(f'"{id}" is not your step. Do only "{self._own}", and then answer.')
        item = super().update(id, content, status, done_when)
        if id == self._own:
            self._storage.write(Write({self._claim_field: item.status}))
        return item

    def _is_mine(self, id: str) -> bool:
        return id.startswith(f"{self._own}.")

    def _with_steps(self, subtasks: list[TodoItem]) -> list[TodoItem]:
        stored = self._storage.read(*(f"todo:{step.id}" for step in self._steps))
        items = []
        for step, text in zip(self._steps, stored, strict=True):
            todo = Todo.model_validate_json(text or "{}")
            own = step.id == self._own
            status = self.claimed_status if own else todo.status
            content = step.content or step.title
            item = {"id": step.id, "content": content, "status": status}
            items += [TodoItem.model_validate(item), *(subtasks if own else ())]
        return items

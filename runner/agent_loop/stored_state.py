"""The agent loop's transcript, scratchpad and to-do list, kept in a run or a session."""

import json
from collections.abc import Sequence

from runner.agent_loop import TodoItem, TodoList
from runner.agent_loop.session_storage import SessionStorage
from runner.agent_loop.todo_list import Edit
from runner.llm import Message
from runner.state.hash_storage import NewEvent, Storage, Write


class StoredMemory:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def load(self, session_id: str) -> list[Message]:
        return [Message.from_json(line) for line in self._storage.lines(f"said:{session_id}")]

    def append(self, session_id: str, message: Message) -> None:
        self._storage.append(f"said:{session_id}", message.to_json())

    def clear(self, session_id: str) -> None:
        self._storage.erase_lines(f"said:{session_id}")


class StoredScratchpad:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def read(self) -> str:
        return str(json.loads(self._storage.read("scratchpad")[0] or '""'))

    def write(self, content: str) -> None:
        self._storage.write(Write({"scratchpad": json.dumps(content)}))


class StoredTodoList(TodoList):
    def __init__(
        self, storage: Storage, field: str = "todos", *, max_items: int | None = None
    ) -> None:
        super().__init__(max_items=max_items)
        self._storage, self._field = storage, field

    def items(self) -> list[TodoItem]:
        return _decode(self._storage.read(self._field)[0])

    def change(self, edit: Edit) -> None:
        def write(text: str | None) -> Write:
            before = _decode(text)
            after = edit(before)
            stored = json.dumps([item.model_dump() for item in after])
            return Write({self._field: stored}, self._events_for(before, after))

        self._storage.change(self._field, write)

    def _events_for(self, before: list[TodoItem], after: list[TodoItem]) -> Sequence[NewEvent]:
        """The events to store with a change."""
        return ()


class Session:
    """The loop's three stores, under one name. They stay until they are deleted."""

    def __init__(self, storage: SessionStorage) -> None:
        self.memory = StoredMemory(storage)
        self.todos = StoredTodoList(storage)
        self.scratchpad = StoredScratchpad(storage)
        self.delete = storage.delete


def _decode(text: str | None) -> list[TodoItem]:
    return [TodoItem.model_validate(item) for item in json.loads(text or "[]")]

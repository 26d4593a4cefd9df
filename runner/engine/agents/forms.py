"""The Redis forms of the agent loop's stores, each kept in a notebook."""

import json
from collections.abc import Sequence

from runner.agent import TodoItem, TodoList
from runner.agent.todos import Edit
from runner.llm import Message
from runner.state.notebook import Note, Notebook, SessionNotebook, Told


class RedisSessionMemory:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook

    def load(self, session_id: str) -> list[Message]:
        return [Message.from_json(line) for line in self._notebook.lines(f"said:{session_id}")]

    def append(self, session_id: str, message: Message) -> None:
        self._notebook.append(f"said:{session_id}", message.to_json())

    def clear(self, session_id: str) -> None:
        self._notebook.erase_lines(f"said:{session_id}")


class RedisScratchpad:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook

    def read(self) -> str:
        return str(json.loads(self._notebook.read("scratchpad")[0] or '""'))

    def write(self, content: str) -> None:
        self._notebook.write(Note({"scratchpad": json.dumps(content)}))


class RedisTodoStore(TodoList):
    def __init__(
        self, notebook: Notebook, field: str = "todos", *, max_items: int | None = None
    ) -> None:
        super().__init__(max_items=max_items)
        self._notebook, self._field = notebook, field

    def items(self) -> list[TodoItem]:
        return _decode(self._notebook.read(self._field)[0])

    def change(self, edit: Edit) -> None:
        def note(text: str | None) -> Note:
            before = _decode(text)
            after = edit(before)
            stored = json.dumps([item.model_dump() for item in after])
            return Note({self._field: stored}, self._tell(before, after))

        self._notebook.change(self._field, note)

    def _tell(self, before: list[TodoItem], after: list[TodoItem]) -> Sequence[Told]:
        """The events to store with a change."""
        return ()


class Session:
    """The loop's three stores in Redis, under one name. They stay until they are deleted."""

    def __init__(self, notebook: SessionNotebook) -> None:
        self.memory = RedisSessionMemory(notebook)
        self.todos = RedisTodoStore(notebook)
        self.scratchpad = RedisScratchpad(notebook)
        self.delete = notebook.delete


def _decode(text: str | None) -> list[TodoItem]:
    return [TodoItem.model_validate(item) for item in json.loads(text or "[]")]

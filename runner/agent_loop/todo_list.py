"""A model's to-do list, and every rule for changing it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, Literal, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from runner.agent_loop.agent_errors import TodoError
from runner.common.wording import choices, listing, quoted, spell_place

TodoStatus: TypeAlias = Literal["pending", "in_progress", "done", "failed", "cancelled"]
STATUSES: tuple[TodoStatus, ...] = get_args(TodoStatus)
MAX_RETRIES = 3
ESCALATE = "stop and escalate: say what went wrong and what you need."

_LONGEST_ID = 200
_LONGEST_TEXT = 2000
_CONFIG = ConfigDict(
    frozen=True, alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
)


class TodoItem(BaseModel):
    model_config = _CONFIG

    id: str
    """The id of a subtask is its parent's id, a dot and a name."""
    content: str
    status: TodoStatus = "pending"
    retries: int = 0
    done_when: str | None = None
    failed_before: bool = Field(default=False, exclude_if=lambda flag: not flag)
    """It left `failed` for some other state, so its next start is still a retry."""

    @property
    def parent(self) -> str | None:
        return self.id.rpartition(".")[0] or None

    @property
    def is_open(self) -> bool:
        return self.status in ("pending", "in_progress")


class PlannedTodo(BaseModel):
    """An entry in a list that replaces the whole to-do list."""

    model_config = _CONFIG

    task: str
    status: str = "pending"
    done_when: str | None = None
    subtasks: tuple["PlannedTodo", ...] = ()


Edit: TypeAlias = Callable[[list[TodoItem]], list[TodoItem]]


class TodoList(ABC):
    """Subclasses store the list, through `items` and `change`. A broken rule raises `TodoError`."""

    max_items: int | None = None

    def __init__(self, *, max_items: int | None = None) -> None:
        self.max_items = max_items

    @abstractmethod
    def items(self) -> list[TodoItem]:
        """The list in order, each subtask after its parent."""

    @abstractmethod
    def change(self, edit: Edit) -> None:
        """Replace the list with `edit(list)`, atomically. `edit` is pure and may be run again."""

    def append(
        self, id: str, content: str, status: str = "pending", done_when: str | None = None
    ) -> TodoItem:
        new = _revised(TodoItem(id=_checked_id(id), content=""), content, status, done_when)

        def edit(items: list[TodoItem]) -> list[TodoItem]:
            if any(item.id == id for item in items):
                raise TodoError(
                    f"there is a todo {quoted(id)} already. Update it, or use a new id."
                )
            place = _place_for(new, items)
            return [*items[:place], new, *items[place:]]

        self._apply(edit)
        return new

    def update(
        self,
        id: str,
        content: str | None = None,
        status: str | None = None,
        done_when: str | None = None,
    ) -> TodoItem:
        """Change what is given, and keep the rest."""

        def edit(items: list[TodoItem]) -> list[TodoItem]:
            revised = _revised(_find(id, items), content, status, done_when)
            return [revised if item.id == id else item for item in items]

        return _find(id, self._apply(edit))

    def replace(self, todos: Iterable[PlannedTodo | Mapping[str, Any]]) -> list[TodoItem]:
        """Set the whole list. An entry with a known text keeps its id, retries and "done when"."""
        planned = [_checked_entry(todo) for todo in todos]
        return self._apply(lambda items: _with_one_in_progress(list(_merged(planned, items, None))))

    def clear(self) -> None:
        self.change(lambda items: [])

    def _apply(self, edit: Edit) -> list[TodoItem]:
        """Make a change within `max_items`, and return the list as that change left it."""
        after: list[TodoItem] = []

        def checked(items: list[TodoItem]) -> list[TodoItem]:
            after[:] = edit(items)
            if self.max_items is not None and len(after) > max(self.max_items, len(items)):
                raise TodoError(f"the list may hold {self.max_items} todos. Plan in fewer steps.")
            return list(after)

        self.change(checked)
        return after


class InMemoryTodoStore(TodoList):
    """A list that lasts as long as the process."""

    def __init__(self, *, max_items: int | None = None) -> None:
        super().__init__(max_items=max_items)
        self._items: list[TodoItem] = []
        self._lock = threading.Lock()

    def items(self) -> list[TodoItem]:
        return list(self._items)

    def change(self, edit: Edit) -> None:
        with self._lock:
            self._items = list(edit(list(self._items)))


def _find(id: str, items: list[TodoItem]) -> TodoItem:
    by_id = {item.id: item for item in items}
    if id not in by_id:
        raise TodoError(f"no todo {quoted(id)}.{choices(id, by_id, 'Todos')}")
    return by_id[id]


def _place_for(new: TodoItem, items: list[TodoItem]) -> int:
    if new.parent is None:
        return len(items)
    if not any(item.id == new.parent for item in items):
        raise TodoError(
            f"{quoted(new.id)} would be a subtask of {quoted(new.parent)}, which is not a todo. "
            "Add that first, or use an id with no dot."
        )
    return 1 + max(n for n, item in enumerate(items) if _is_within(item.id, new.parent))


def _is_within(id: str, ancestor: str) -> bool:
    return f"{id}.".startswith(f"{ancestor}.")


def _revised(
    item: TodoItem, content: str | None, status: str | None, done_when: str | None
) -> TodoItem:
    changes = {} if status is None else _transition(item, _checked_status(status))
    if content is not None:
        if not content.strip():
            raise TodoError("a todo needs some text")
        changes["content"] = _checked_text(content)
    if done_when is not None:
        changes["done_when"] = _checked_text(done_when) or None
    return item.model_copy(update=changes)


def _transition(item: TodoItem, status: TodoStatus) -> dict[str, Any]:
    if item.status != "failed" and not item.failed_before:
        return {"status": status}
    if status in ("pending", "in_progress") and item.retries >= MAX_RETRIES:
        raise TodoError(f"todo {quoted(item.id)} has used its {MAX_RETRIES} retries, so {ESCALATE}")
    if status == "in_progress":
        return {"status": status, "retries": item.retries + 1, "failed_before": False}
    return {"status": status, "failed_before": status != "failed"}


def _merged(
    planned: Sequence[PlannedTodo], items: list[TodoItem], parent: str | None
) -> Iterator[TodoItem]:
    known = {_normalised(item.content): item for item in items if item.parent == parent}
    taken = {item.id for item in items}
    numbered = (f"{parent}.{n}" if parent else str(n) for n in count(1))
    free_ids = (id for id in numbered if id not in taken)
    seen = set()
    for todo in planned:
        if (key := _normalised(todo.task)) in seen:
            raise TodoError(f"{quoted(todo.task)} is in the list twice. Give each its own text.")
        seen.add(key)
        item = known.get(key) or TodoItem(id=next(free_ids), content="")
        yield _revised(item, todo.task, todo.status, todo.done_when)
        yield from _merged(todo.subtasks, items, item.id)


def _with_one_in_progress(items: list[TodoItem]) -> list[TodoItem]:
    """A todo and its own subtask count as one."""
    active = [item for item in items if item.status == "in_progress"]
    if not all(_is_within(active[-1].id, item.id) for item in active):
        names = listing([quoted(item.content) for item in active])
        raise TodoError(f"only one todo may be in_progress at a time, not {names}")
    return items


def _normalised(text: str) -> str:
    return " ".join(text.casefold().split())


def _checked_id(id: str) -> str:
    parts = id.split(".")
    is_valid = id.isprintable() and all(part and part == part.strip() for part in parts)
    if not is_valid or len(id) > _LONGEST_ID:
        raise TodoError(f'{quoted(id)} is not an id. Use a short name: "draft", or "draft.title".')
    return id


def _checked_status(status: str) -> TodoStatus:
    if status not in STATUSES:
        raise TodoError(f"no status {quoted(status)}.{choices(status, STATUSES, 'Statuses')}")
    return status


def _checked_text(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        raise TodoError(f"a todo's text may have {_LONGEST_TEXT:,} characters, not {len(text):,}")
    return text.strip().encode(errors="replace").decode()


def _checked_entry(todo: PlannedTodo | Mapping[str, Any]) -> PlannedTodo:
    try:
        return PlannedTodo.model_validate(todo)
    except ValidationError as error:
        fault = error.errors()[0]
        raise TodoError(f"{spell_place(('todo', *fault['loc']))}: {fault['msg']}") from None

"""Adding to each event the run's whole to-do list as it stood at that moment."""

from typing import Any

from runner.state.events import Event
from runner.state.run_views import SubtaskState


class TodosSoFar:
    def __init__(self) -> None:
        self._todos: dict[str, SubtaskState] = {}

    def add_to(self, event: Event) -> Event:
        """Call it with each event of one run, from the first on."""
        todos, data = self._todos, event.data
        match event.type:
            case "todos_added" | "subtasks_added":
                todos = _with_added(todos, data.get("parent"), data["todos"])
            case "todos_cleared":
                beneath = f"{data['parent']}." if "parent" in data else ""
                todos = {id: todo for id, todo in todos.items() if not id.startswith(beneath)}
            case "todo_updated" if known := todos.get(data["id"]):
                todos[known.id] = SubtaskState.model_validate({"content": known.content, **data})
        self._todos = todos
        return event.model_copy(update={"todos": tuple(todos.values())})


def _with_added(
    todos: dict[str, SubtaskState], parent: str | None, added: list[dict[str, Any]]
) -> dict[str, SubtaskState]:
    new = {todo["id"]: SubtaskState.model_validate({"status": "pending", **todo}) for todo in added}
    kept = [(id, todo) for id, todo in todos.items() if id not in new]
    siblings = [n for n, (id, _) in enumerate(kept, 1) if f"{id}.".startswith(f"{parent}.")]
    place = siblings[-1] if parent and siblings else len(kept)
    return dict([*kept[:place], *new.items(), *kept[place:]])

"""The Celery tasks that a step has sent and waits for, and those that are to be revoked.

When a step ends without its tasks' results, `set_status` in `lua/shared/todo.lua` moves their ids
to a set for each tool, since only a worker with that tool can reach the application's broker.
"""

import json
from collections.abc import Callable
from typing import cast

from runner.state.hash_storage import Storage, Write
from runner.state.server import Server
from runner.state.snapshot import Stored

_BATCH = 100


class SentTask(Stored):
    id: str
    tool: str
    at: int
    is_sent: bool = False
    """False from just before it is sent, until the broker is known to have it."""


class SentTasks:
    """One step's tasks, by the idempotency keys of their calls. An agent may have several."""

    def __init__(self, storage: Storage, step: str) -> None:
        self._storage, self._field = storage, f"sent:{step}"

    def exist(self) -> bool:
        """Whether a task is known to have been sent, and has not been seen to end."""
        return any(SentTask.model_validate(one).is_sent for one in self._read().values())

    def get(self, key: str) -> SentTask | None:
        found = self._read().get(key)
        return SentTask.model_validate(found) if found else None

    def put(self, key: str, task: SentTask | None, *, after_cancel: bool = False) -> None:
        def edit(text: str | None) -> Write:
            tasks = {name: one for name, one in json.loads(text or "{}").items() if name != key}
            # A cancel takes the record away, and an attempt that it awaits must not bring it back.
            if task and (text or not after_cancel):
                tasks[key] = task.model_dump(by_alias=True)
            fields = {self._field: json.dumps(tasks) if tasks else None}
            return Write(fields, after_cancel=after_cancel)

        self._storage.change(self._field, edit)

    def _read(self) -> dict[str, object]:
        return dict(json.loads(self._storage.read(self._field)[0] or "{}"))


def revoke_unwanted(server: Server, tool: str, revoke: Callable[[str], bool]) -> bool:
    """Revoke a batch of a tool's tasks. True if there may be more."""
    key = server.key("unwanted_tasks", tool)
    with server.reaching():
        ids = cast(list[str], server.redis.srandmember(key, _BATCH))
        for id in ids:
            if not revoke(id):
                return False
            server.redis.srem(key, id)
    return len(ids) == _BATCH

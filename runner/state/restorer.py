"""Redis's side of a restore: replacing runs, and rebuilding the lists that span them."""

import json
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, NamedTuple

from runner.common.errors import UnreachableError
from runner.state.batching import BATCH, batches
from runner.state.large_values import field_by_reference
from runner.state.plan import Plan
from runner.state.run_monitor import NoticeCause
from runner.state.server import FORMAT, Server
from runner.state.snapshot import Header, Snapshot
from runner.state.todo_store import TodoStore

LOCK_FOR = 3.0
"""Seconds after which another process takes over from a restorer that has stopped."""

_REBUILT = frozenset(
    {"ready", "blocked", "leases", "claims", "awaited_calls", "approvals", "expiries", "deadlines"}
    | {"going", "successes", "children", "leaving", "reviews", "keys", "ended", "unsaved", "lock"}
    | {"timers", "groups", "group", "blocked_keys", "turns", "admitted", "listeners"}
)
"""The kinds of key that `relist_runs.lua` and the follow-up `resume` fill again."""


class _Part(NamedTuple):
    about: dict[str, Any]
    payloads: list[str]


class Restorer:
    """What a process may do while it has the lock to restore Redis."""

    def __init__(self, server: Server) -> None:
        self.server, self.todos = server, TodoStore(server)

    def counters(self) -> tuple[int, int] | None:
        """The latest checkpoint that Redis knows SQL to have, and the latest that was read."""
        confirmed, read = self.server.send(
            "HMGET", self.server.key("checkpoint"), "confirmed", "read"
        )
        return None if read is None else (int(confirmed), int(read))

    def headers(self) -> dict[str, Header]:
        """The runs that Redis has, once the transitions that it was in are finished."""
        self.todos.settle()
        return {header.id: header for header in self.todos.newest_first()}

    def clear(self, runs: Set[str]) -> None:
        """Delete these runs, and all that will be rebuilt from the runs."""
        server, start = self.server, len(self.server.key(""))
        for some in batches(runs, len, 200):
            parts = [_Part({"id": id, "isFirst": True}, []) for id in some]
            server.call("restore_runs", parts=[_described(part) for part in parts])

        def is_rebuilt(key: str) -> bool:
            kind, _, name = key[start:].partition(":")
            return kind in _REBUILT or (kind == "open" and name[1:].partition("}")[0] in runs)

        with server.reaching():
            keys = filter(is_rebuilt, server.redis.scan_iter(server.key("*"), count=2 * BATCH))
            for some in batches(keys, len):
                server.call("command", ["UNLINK", *some])

    def write(self, plan: Plan, snapshots: Iterable[Snapshot]) -> None:
        """Store runs of one plan."""
        parts = chain.from_iterable(_parts_of(self.server, one, plan) for one in snapshots)
        for some in batches(parts, lambda part: sum(len(text) + 1000 for text in part.payloads)):
            payloads = [text for part in some for text in part.payloads]
            self.todos.call_with_plan(
                "restore_runs", plan, payloads, parts=[*map(_described, some)]
            )

    def resume(self, runs: Sequence[str], lease: float) -> None:
        """Settling waits for all the runs, because a parent looks for its children in the lists."""
        for some in batches(runs, len, 200):
            self.server.call_only("relist_runs", ids=some, lease=int(lease * 1000))
        self.todos.settle()

    def announce(self, causes: Iterable[NoticeCause]) -> None:
        for some in batches((cause.to_json() for cause in causes), len):
            self.server.call("command", ["RPUSH", self.server.key("notice_causes"), *some])

    def finish(self, counter: int) -> None:
        self.server.call("command", ["SET", self.server.format_key, str(FORMAT)])
        self.server.call("lock_restore", counter=counter, server=self.server.process_name())


@contextmanager
def locked_for_restore(server: Server) -> Iterator[Restorer | None]:
    """Stop all other scripts until the restorer finishes. `None` if another has the lock."""
    request = {"lock": secrets.token_hex(8), "lockFor": int(LOCK_FOR * 1000)}
    if not server.call("lock_restore", **request).answer["locked"]:
        yield None
        return
    own, is_over = server.adding(restorer=request["lock"]), threading.Event()

    def renew() -> None:
        while not is_over.wait(LOCK_FOR / 6):
            with suppress(UnreachableError):
                own.call("lock_restore", **request)

    threading.Thread(target=renew, name="restore-lock", daemon=True).start()
    try:
        yield Restorer(own)
    finally:
        is_over.set()
        with suppress(UnreachableError):  # It has finished, or the lock will expire.
            own.call("command", ["DEL", server.key("restorer")])


def _described(part: _Part) -> dict[str, Any]:
    return {"fields": 0, "entries": 0, "open": [], **part.about}


def _parts_of(server: Server, snapshot: Snapshot, plan: Plan) -> Iterator[_Part]:
    """The header comes last, so that a run which was written only in part does not exist."""
    id, fields = snapshot.header.id, dict(snapshot.fields)
    header = json.dumps(json.loads(fields.pop("run")) | {"plan": plan.id})
    yield _Part({"id": id, "isFirst": True}, [])
    stored = ((name, field_by_reference(server, name, text)) for name, text in fields.items())
    for pairs in batches(stored, lambda pair: len(pair[1])):
        is_open = (name[5:] for name, text in pairs if _is_open_item(name, text))
        yield _Part({"id": id, "fields": 2 * len(pairs), "open": [*is_open]}, [*chain(*pairs)])
    for entries in batches(snapshot.journal, len):
        yield _Part({"id": id, "entries": len(entries)}, entries)
    yield _Part({"id": id, "fields": 2, "createdAt": snapshot.header.created_at}, ["run", header])


def _is_open_item(name: str, text: str) -> bool:
    return name.startswith("todo:") and '"isOpen"' in text and json.loads(text).get("isOpen", False)

"""Reading what was stored in format 1. Nothing else in the engine knows that format.

`runs/upgrading.py` moves a Redis of format 1 once. Archived runs are converted as they are read,
since rewriting a large archive would hold up the upgrade.
"""

import json
from collections.abc import Iterator, Set
from functools import cached_property
from itertools import chain
from typing import Any

from runner.state.batching import BATCH, batches
from runner.state.server import FORMAT, Server
from runner.state.snapshot import ENDED, Snapshot
from runner.state.worker_registry import SILENCE

Record = dict[str, Any]

_KINDS = frozenset(
    {"run", "journal", "plan", "ready", "leases", "claims", "workers", "worker", "runs", "ended"}
    | {"cancelling", "keys", "hold", "approvals", "expiries", "open", "children", "leaving"}
    | {"lingering", "permits", "held", "permit_leases", "blocked", "pace", "going", "deadlines"}
    | {"news", "successes", "watch", "watching", "draft", "session", "killer", "counters"}
    | {"queues", "database", "celery"}
)
_ANY = _KINDS | {"format", f"v{FORMAT}"}
_CLOSED = ("runs", "cancelling", "approvals")
_KEPT = {
    "news": "notice_causes",
    "counters": "counters",
    "queues": "queues",
    "watching": "watching",
}
_WAIT_KINDS = {"timer": "time", "delegates": "child"}
_RENAMED_IN_HEADER = {"tidies": "hasCleanUps", "heard": "usagePassedOn"}
_GONE_FROM_HEADER = (
    *(
        "status",
        "waiting",
        "asking",
        "gathering",
        "cancelled",
        "cancelFrom",
        "cancelAll",
        "refused",
    ),
    *("mayFinish", "cancelledItems", "troubled", "mayTidy", "lingering", "children"),
)


def upgraded(snapshot: Snapshot, open_items: Set[str] = frozenset()) -> Snapshot:
    """The run in today's format. It may have only some of its fields."""
    header = json.loads(snapshot.fields["run"])
    if "phase" in header:
        return snapshot
    fields = dict(snapshot.fields)
    todos = {
        name[5:]: json.loads(text) for name, text in fields.items() if name.startswith("todo:")
    }
    for step, todo in todos.items():
        _upgrade_todo(todo, is_open=step in open_items)
    _upgrade_delegations(fields, todos)
    fields["run"] = _text(_upgraded_header(header, todos))
    fields |= {f"todo:{step}": _text(todo) for step, todo in todos.items()}
    return Snapshot(fields, snapshot.journal)


def _text(record: Record) -> str:
    given = {name: value for name, value in record.items() if value is not None}
    return json.dumps(given, separators=(",", ":"))


def _upgrade_todo(todo: Record, *, is_open: bool) -> None:
    kind, question = todo.pop("waitingFor", None), todo.pop("question", None)
    times = [todo.pop(name, None) for name in ("nextAttemptAt", "wakeAt", "expiresAt")]
    if kind or times[0]:
        wait = {
            "kind": _WAIT_KINDS.get(kind, kind) or "time",
            "due": max(filter(None, times), default=None),
        }
        wait["key"] = todo.get("child") if kind == "child" else question
        todo["wait"] = json.loads(_text(wait))
    todo["isInJournal"], todo["isOpen"] = todo.pop("told", None), is_open or None
    for attempt in todo.get("attempts", ()):
        attempt.pop("notes", None)


def _upgrade_delegations(fields: dict[str, str], todos: dict[str, Record]) -> None:
    """A todo now lists its calls' runs, and only a run that is done leaves an answer."""
    for name, child in [(name, text) for name, text in fields.items() if name.startswith("child:")]:
        _, step, generation, _ = name.split(":", 3)
        if int(generation) == todos[step].get("generation", 0):
            todos[step].setdefault("children", []).append(child)
        if json.loads(fields.pop(f"outcome:{child}", "{}")).get("status") != "done":
            fields.pop(f"answer:{child}", None)


def _upgraded_header(old: Record, todos: dict[str, Record]) -> Record:
    new = {_RENAMED_IN_HEADER.get(k, k): v for k, v in old.items() if k not in _GONE_FROM_HEADER}
    status, is_cancelled = old["status"], old.get("cancelled") or "cancelFrom" in old
    if status in ENDED:
        new |= {"phase": "ended", "outcome": status, "deadline": None}
    elif is_cancelled:
        new |= {"phase": "closing", "outcome": "cancelled"}
    else:
        new["phase"] = "queued" if status == "pending" else "active"
        new["outcome"] = "cancelled" if old.get("refused") else None
    if is_cancelled:
        is_under_way = "cancelFrom" in old
        stops_all = old.get("cancelAll") or (
            is_under_way and (old.get("cancelled") or status == "pending")
        )
        flags = {
            "isUnderWay": is_under_way,
            "stopsAll": stops_all,
            "mayFinish": old.get("mayFinish"),
        }
        new["cancel"] = {name: True for name, is_set in flags.items() if is_set}
    if old.get("parent") and not old.get("depth"):
        new |= {"call": "delegated", "depth": 1, "isAbandoned": is_cancelled or None}

    waits: dict[str, int] = {}
    awaited: dict[str, str] = {}
    for step, todo in todos.items():
        if todo["status"] == "in_progress" and "wait" in todo:
            waits[todo["wait"]["kind"]] = waits.get(todo["wait"]["kind"], 0) + 1
        tokens = (attempt["token"] for attempt in todo.get("attempts", ()))
        awaited |= {token: step for token in tokens if token in old.get("lingering", ())}
    return new | {"waits": waits or None, "awaitedCalls": awaited or None}


class Format1Store:
    """The keys of format 1, which have no `v2` after their prefix."""

    def __init__(self, server: Server) -> None:
        self._server, self._redis = server, server.redis
        self._upgrading = server.key("upgrading")

    def exists(self) -> bool:
        """Whether there is anything to upgrade, or an upgrade to finish."""
        found, upgrading = self._server.send("MGET", self._server.format_key, self._upgrading)
        return found == "1" or upgrading is not None

    def database(self) -> str | None:
        """The identity of the database that these keys belong to."""
        found = self._server.send("MGET", self._upgrading, self._key("database"))
        return next(filter(None, found), None)

    def has_runs(self) -> bool:
        return self.exists() and bool(self._server.send("EXISTS", self._key("runs")))

    def live_workers(self) -> list[str]:
        with self._server.reaching():
            seen = self._redis.zrange(self._key("workers"), 0, -1, withscores=True)
            since = (self._redis.time()[0] - SILENCE) * 1000
            return [
                worker
                for worker, at in seen
                if at >= since or self._redis.pubsub_numsub(self._key("worker", worker))[0][1]
            ]

    def close(self, database: str) -> None:
        """Begin the upgrade. From here on, an earlier release refuses to start.

        Its clients that are already running fail to start, cancel or decide, because a key that
        they must write now has the wrong type. They would otherwise be told that it had worked.
        """
        marks = {self._server.format_key: str(FORMAT), self._upgrading: database}
        marks |= {self._key(kind): f"moved to format {FORMAT}" for kind in _CLOSED}
        self._server.call("command", ["MSET", *chain(*marks.items())])

    def runs(self) -> Iterator[Snapshot]:
        """Each run, in today's format."""
        with self._server.reaching():
            for key in self._own_keys("run", "*"):
                if self._redis.hexists(key, "run"):  # A start that failed leaves only its input.
                    yield self._run(key.rpartition(":")[2])

    def sessions(self) -> Iterator[tuple[str, dict[str, str]]]:
        with self._server.reaching():
            for key in self._own_keys("session", "*"):
                yield key.removeprefix(self._key("session", "")), self._redis.hgetall(key)

    def remove(self) -> None:
        """End the upgrade: keep what is the same in both formats, and delete the rest."""
        server = self._server
        with server.reaching():
            for old, new in _KEPT.items():
                if self._redis.exists(self._key(old)):
                    server.call("command", ["RENAME", self._key(old), server.key(new)])
            closed = [self._key(kind) for kind in _CLOSED]
            for some in batches((key for key in self._own_keys("*") if key not in closed), len):
                server.call("command", ["UNLINK", *some])
        # `runs` stays closed, since nothing would ever run what an old client started.
        closed.remove(self._key("runs"))
        server.call("command", ["UNLINK", *closed, self._upgrading])

    def _own_keys(self, *pattern: str) -> Iterator[str]:
        """Not those of an installation whose prefix begins with ours, such as `briefrun:news`."""
        own, others = self._key(""), self._longer_prefixes
        for key in self._redis.scan_iter(self._key(*pattern), count=2 * BATCH):
            if _kind(key, own) in _KINDS and not any(_kind(key, one) in _ANY for one in others):
                yield key

    @cached_property
    def _longer_prefixes(self) -> list[str]:
        found = self._redis.scan_iter(self._key("*", "format"), count=2 * BATCH)
        return [key.removesuffix("format") for key in found if self._redis.type(key) == "string"]

    def _run(self, id: str) -> Snapshot:
        redis = self._redis
        fields = dict(redis.hscan_iter(self._key("run", id), count=BATCH))
        lists = [
            name[5:]
            for name, text in fields.items()
            if name.startswith("todo:") and '"cursor"' in text
        ]
        open_items = {
            item for step in lists for item in redis.sscan_iter(self._key("open", id, step))
        }
        run = upgraded(Snapshot(fields, redis.lrange(self._key("journal", id), 0, -1)), open_items)
        header = json.loads(run.fields["run"])
        if "deadline" in header and redis.zscore(self._key("deadlines"), id) is None:
            del header["deadline"]  # It has been reported.
        if "parent" in header and redis.sismember(self._key("leaving", header["parent"]), id):
            header["isAbandoned"] = True
        return Snapshot(run.fields | {"run": _text(header)}, run.journal)

    def _key(self, *parts: str) -> str:
        return ":".join((self._server.prefix, *parts))


def _kind(key: str, prefix: str) -> str | None:
    return key.removeprefix(prefix).partition(":")[0] if key.startswith(prefix) else None

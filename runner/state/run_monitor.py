"""Reading what `lua/shared/run_monitor.lua` records about runs, for schedules and notices."""

from collections.abc import Sequence
from typing import Literal

from runner.state.batching import BATCH
from runner.state.server import Server
from runner.state.snapshot import Header, Stored
from runner.state.todo_store import TodoStore

LONGEST_GAP = 5
"""If no worker checks the schedules for this many seconds, that counts as downtime."""


class NoticeCause(Stored):
    kind: Literal["done", "failed", "approval", "deadline", "restored"]
    at: int
    run: str
    revision: int
    workflow: str
    version: int
    schedule: str | None = None
    scheduled_for: str | None = None
    step: str | None = None
    error: str | None = None
    question: str | None = None
    attempt: int | None = None
    """The attempt that asked the question."""
    asker: str | None = None
    """The run of the sub-workflow that asked, if one did."""
    deadline: int | None = None
    runs: int | None = None
    """How many runs of the workflow were restored."""


class RunMonitor:
    def __init__(self, server: Server) -> None:
        self._server, self._redis = server, server.redis

    def now(self) -> int:
        with self._server.reaching():
            seconds, microseconds = self._redis.time()
        return int(seconds * 1000 + microseconds // 1000)

    def mark_scheduler_alive(self) -> tuple[int, int]:
        """Returns the time now, and the time since which the schedules have had no downtime."""
        answer = self._server.call("mark_scheduler_alive", gap=LONGEST_GAP * 1000).answer
        return answer["now"], answer["since"]

    def mark_sql_needed(self) -> None:
        """Record that SQL has schedules or notices, so that new workers read it at once."""
        self._server.call("command", ["SET", self._server.key("watching"), "1"])

    def is_sql_needed(self) -> bool:
        with self._server.reaching():
            return bool(
                self._redis.exists(self._server.key("watching"), self._server.key("notice_causes"))
            )

    def unfinished_runs(self, schedule: str) -> list[Header]:
        """A schedule's unfinished runs, except those that only wait for a person."""
        going = self._members(self._server.key("going", schedule))
        return [run for run in going if not self._only_asks(run)]

    def _only_asks(self, run: Header) -> bool:
        if run.status != "waiting" or run.waits.keys() & {"time", "event"}:
            return False
        return all(map(self._only_asks, self._members(self._server.run_key("children", run.id))))

    def _members(self, key: str) -> list[Header]:
        with self._server.reaching():
            runs = self._redis.smembers(key)
        return list(TodoStore(self._server).headers(sorted(runs)).values())

    def successes(self, scope: str, before: int | None) -> list[str]:
        """The ids of the latest runs that were done and are not yet archived, newest first."""
        key, latest = (
            self._server.key("successes", scope),
            "+inf" if before is None else f"({before}",
        )
        with self._server.reaching():
            return list(self._redis.zrevrangebyscore(key, latest, "-inf", 0, BATCH))

    def report_overdue(self) -> None:
        while self._server.call("report_overdue", batch=BATCH).answer["overdue"]:
            pass

    def notice_causes(self) -> dict[str, NoticeCause]:
        """The oldest causes, keyed by their stored text. Each stays until it is dismissed."""
        with self._server.reaching():
            texts = self._redis.lrange(self._server.key("notice_causes"), 0, BATCH - 1)
        return {text: NoticeCause.model_validate_json(text) for text in texts}

    def dismiss(self, texts: Sequence[str]) -> None:
        with self._server.reaching(), self._redis.pipeline(transaction=False) as each:
            for text in texts:
                each.lrem(self._server.key("notice_causes"), 1, text)
            each.execute()

"""What a client does in Redis: start, read, cancel, skip and reopen runs."""

import json
import secrets
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

from runner.state.batching import BATCH, BATCH_BYTES, batches, read_ended, stage_run
from runner.state.plan import Plan
from runner.state.retrying import Reopening
from runner.state.run_views import milliseconds
from runner.state.server import Server
from runner.state.snapshot import Header, Snapshot, TickFields, Todo, input_scope, summary_fields

ID_LENGTH = 20
LARGEST_AT_ONCE = 4 * BATCH
"""A run with more fields than this is too large for one script to copy."""


class NameLock(NamedTuple):
    """The run's id if Redis has the run, or else the token of the lock. See `lock_name.lua`."""

    run: str | None = None
    token: str | None = None


class StartOptions(NamedTuple):
    """What is fixed when a run starts, besides its version and its input."""

    last: str | None = None
    """The last success as JSON, if the plan reads it. Only one input may be given with it."""
    pins: dict[str, int] | None = None
    origin: TickFields | None = None
    try_out: bool = False


_PLAIN = StartOptions()


def _new_id() -> str:
    return secrets.token_hex(ID_LENGTH // 2)


def _fields(texts: Iterator[str], count: int) -> dict[str, str]:
    """A hash, from the next `count` of its names and values."""
    pairs = islice(texts, count)
    return dict(zip(pairs, pairs, strict=True))


class TodoStore:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._redis = server.redis

    def start(
        self, plan: Plan, version: int, inputs: Sequence[str], start_options: StartOptions = _PLAIN
    ) -> list[str]:
        """Create a run for each input, which is JSON text."""
        most, extra = max(1, BATCH // len(plan.roots)), len(start_options.last or "")
        ids = []
        for batch in batches(inputs, lambda input: len(input) + extra, most):
            ids += self._start(plan, version, batch, start_options) or []
        return ids

    def start_keyed(
        self,
        plan: Plan,
        version: int,
        input: str,
        key: str,
        lock: str,
        start_options: StartOptions = _PLAIN,
    ) -> str | None:
        """Create the run for a key. Returns `None` if the lock was lost."""
        ids = self._start(plan, version, [input], start_options, key=key, lock=lock)
        return ids[0] if ids else None

    def start_child(
        self,
        fence: dict[str, object],
        plan: Plan,
        version: int,
        input: str,
        last: str | None,
        time: datetime,
    ) -> bool:
        """Start a step's sub-workflow, unless it has one. False if the attempt lost its step."""
        request = {"workflow": plan.workflow.name, "version": version, "child": _new_id(), **fence}
        request |= {"scheduledFor": time.isoformat(), "time": milliseconds(time)}
        request |= {} if last is None else {"inputScope": input_scope(plan.workflow.name, input)}
        payloads = [input] if last is None else [input, last]
        return self._call_with_plan("start_child", plan, payloads, **request) == "started"

    def lock_name(self, name: str) -> NameLock:
        answer = self._server.call("lock_name", name=name, lock=secrets.token_hex(8)).answer
        return NameLock(answer.get("run"), answer.get("lock"))

    def unlock_name(self, name: str) -> None:
        """Delete a lock that was not used. Other callers that share it will take a new one."""
        with self._server.reaching():
            self._redis.delete(self._server.key("hold", name))

    def restore(self, snapshot: Snapshot, plan: Plan, lock: str) -> None:
        """Put an archived run back into Redis, unless the lock was lost."""
        staging = stage_run(self._server, snapshot)
        sizes = {"fields": len(snapshot.fields), "entries": len(snapshot.journal)}
        self._call_with_plan(
            "restore", plan, [], run=snapshot.header.id, lock=lock, staging=staging, **sizes
        )

    def cancel(self, run: str, *, resume: bool = False) -> bool:
        """Cancel a run. False if it had already ended."""
        result = "more"
        while result == "more":
            reply = self._server.call("cancel", run=run, batch=BATCH, resume=resume)
            result = reply.answer["result"]
            if result == "ended" and not resume:
                return False
            resume = True
        return True

    def finish_cancels(self) -> None:
        """Finish the cancels that were begun, since their callers may have died midway."""
        while True:  # Each cancel may begin more, for its sub-workflows.
            with self._server.reaching():
                runs = self._redis.srandmember(self._server.key("cancelling"), BATCH)
            if not runs:
                return
            for run in runs:
                self.cancel(run, resume=True)

    def skip(self, run: str, step: str, output: str) -> str:
        """Mark a step done with the given output. Returns the result of `skip.lua`."""
        result = "more"
        while result == "more":
            reply = self._server.call("skip", [output], run=run, step=step, batch=BATCH)
            result = reply.answer["result"]
        return result

    def decide(
        self, run: str, step: str, approved: bool, note: str | None, attempt: int | None = None
    ) -> bool:
        """Answer an approval. False if the step is not waiting, or now asks something else."""
        output = json.dumps({"approved": approved, "note": note}, separators=(",", ":"))
        request = {"run": run, "step": step, "approved": approved, "note": note, "attempt": attempt}
        return bool(self._server.call("decide", [output], **request).answer["decided"])

    def expire_approvals(self) -> None:
        """End the waits, for approvals and sub-workflows, whose timeouts have passed."""
        while self._server.call("expire_wait").answer["expired"]:
            pass

    def awaiting_approval(self) -> list[tuple[str, str, int]]:
        """The run id, step and start time of each wait for approval, oldest first."""
        with self._server.reaching():
            found = self._redis.zrange(self._server.key("approvals"), 0, -1, withscores=True)
        return [(ref[:ID_LENGTH], ref[ID_LENGTH + 1 :], int(since)) for ref, since in found]

    def reopen(
        self, header: Header, plan: Plan, version: int, reopening: Reopening, input: str
    ) -> bool:
        """Restart an ended run. False if it has changed since `header` was read."""
        fields = {f"todo:{step}": todo.to_json() for step, todo in reopening.todos.items()}
        fields |= {} if reopening.last is None else {"last": reopening.last}
        result = self._call_with_plan(
            "reopen",
            plan,
            [json.dumps(reopening.events), "input", input, *chain.from_iterable(fields.items())],
            run=header.id,
            revision=header.revision,
            version=version,
            done=reopening.done,
            dropOutputs=reopening.discarded,
            changed=reopening.changed,
            ready=reopening.ready,
            pins=reopening.pins or None,
        )
        return result == "reopened"

    def header(self, run: str) -> Header | None:
        text = self._server.send("HGET", self._server.key("run", run), "run")
        return Header.model_validate_json(text) if text else None

    def todo(self, run: str, step: str) -> Todo:
        with self._server.reaching():
            text = self._redis.hget(self._server.key("run", run), f"todo:{step}")
        return Todo.model_validate_json(text or "{}")

    def snapshot(self, run: str) -> Snapshot | None:
        """A run without its journal."""
        texts = self._server.send("HGETALL", self._server.key("run", run))
        return Snapshot(_fields(iter(texts), len(texts))) if texts else None

    def ended_snapshots(self, runs: Sequence[str]) -> list[Snapshot | None]:
        """Snapshots of the first few runs, up to one that is live. `None` if it is not in Redis."""
        answer, payloads = self._server.call(
            "read_ended", ids=runs, bytes=BATCH_BYTES, fields=LARGEST_AT_ONCE
        )
        texts = iter(payloads)
        return [Snapshot(_fields(texts, size)) if size else None for size in answer["sizes"]]

    def journal(self, run: str, start: int) -> tuple[Header, list[str]] | None:
        """The entries from `start` on, and the header as it stood at the last of them."""
        answer, entries = self._server.call("read_journal", run=run, start=start)
        return (Header.model_validate_json(answer["header"]), entries) if answer else None

    def journal_lengths(self, runs: Sequence[str]) -> dict[str, int]:
        with self._server.reaching(), self._redis.pipeline(transaction=False) as each:
            for run in runs:
                each.llen(self._server.key("journal", run))
            return dict(zip(runs, each.execute(), strict=True))

    def headers(self, runs: Sequence[str]) -> dict[str, Header]:
        """The headers of those of `runs` that are in Redis."""
        with self._server.reaching(), self._redis.pipeline(transaction=False) as each:
            for run in runs:
                each.hget(self._server.key("run", run), "run")
            texts = each.execute()
        return {run: Header.model_validate_json(t) for run, t in zip(runs, texts, strict=True) if t}

    def summary(self, header: Header) -> Snapshot | None:
        names = summary_fields(header)
        with self._server.reaching():
            values = self._redis.hmget(self._server.key("run", header.id), names)
        fields = {name: value for name, value in zip(names, values, strict=True) if value}
        return Snapshot(fields) if fields else None

    def newest_first(self, until: int | None = None) -> Iterator[Header]:
        """All runs in Redis. It pages by creation time, so evictions cannot make it skip any."""
        key, latest = self._server.key("runs"), "+inf" if until is None else str(until)
        while True:
            with self._server.reaching():
                page = self._redis.zrevrangebyscore(key, latest, "-inf", 0, BATCH, withscores=True)
                if not page:
                    return
                earliest = int(page[-1][1])
                runs = [run for run, created_at in page if created_at > earliest]
                runs += self._redis.zrevrangebyscore(key, earliest, earliest)
            yield from self.headers(runs).values()
            latest = f"({earliest}"

    def ended_newest_first(self) -> list[Header]:
        """The runs that await archiving. This is quick however many runs are live."""
        with self._server.reaching():
            runs = self._redis.zrange(self._server.key("ended"), 0, -1)
        found = (one for some in batches(runs, len) for one in self.headers(some).values())
        return sorted(found, key=lambda header: (header.created_at, header.id), reverse=True)

    def ids_beginning(self, prefix: str) -> set[str]:
        with self._server.reaching():
            found = self._redis.zscan_iter(self._server.key("runs"), f"{prefix}*", count=5000)
            return {run for run, _ in found}

    def take_ended(self, age: float, batch: int, hide_for: float) -> list[Snapshot]:
        """Whole copies of runs that ended `age` seconds ago or more, for the archive."""
        request = {"age": int(age * 1000), "batch": batch, "hideFor": int(hide_for * 1000)}
        answer, payloads = self._server.call(
            "take_ended", bytes=BATCH_BYTES, fields=LARGEST_AT_ONCE, **request
        )
        texts, snapshots = iter(payloads), []
        for in_hash, in_journal in answer["sizes"]:
            snapshots.append(Snapshot(_fields(texts, in_hash), list(islice(texts, in_journal))))
        if "large" in answer:
            snapshots.append(read_ended(self._server, answer["large"]))
        return [snapshot for snapshot in snapshots if snapshot.fields]

    def evict(self, headers: Sequence[Header]) -> int:
        revisions = {header.id: header.revision for header in headers}
        return int(self._server.call("evict", revisions=revisions).answer["evicted"])

    def _start(
        self,
        plan: Plan,
        version: int,
        inputs: Sequence[str],
        start_options: StartOptions,
        **keyed: str,
    ) -> list[str] | None:
        ids, origin = [_new_id() for _ in inputs], start_options.origin
        header = origin.model_dump(by_alias=True, exclude_none=True) if origin else {}
        header |= {"pins": start_options.pins} if start_options.pins else {}
        header |= {"tryOut": True} if start_options.try_out else {}
        if start_options.last is not None:
            header["inputScope"] = input_scope(plan.workflow.name, inputs[0])
        request = {"workflow": plan.workflow.name, "version": version, "ids": ids, **keyed}
        payloads = inputs if start_options.last is None else [*inputs, start_options.last]
        result = self._call_with_plan("start", plan, payloads, header=header, **request)
        return ids if result == "started" else None

    def _call_with_plan(
        self, name: str, plan: Plan, payloads: Sequence[str], /, **request: Any
    ) -> str:
        while True:
            result: str = self._server.call(name, payloads, plan=plan.id, **request).answer[
                "result"
            ]
            if result != "no_plan":
                return result
            fields = [*chain.from_iterable(plan.fields().items())]
            queues = sorted({step.queue for step in plan.workflow.steps})
            self._server.call("put_plan", fields, plan=plan.id, queues=queues)

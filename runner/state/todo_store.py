"""What a client does in Redis: start, read, cancel, skip and reopen runs."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from types import MappingProxyType
from typing import Any, NamedTuple

from runner.common.errors import UnreachableError
from runner.state.batching import BATCH, BATCH_BYTES, batches, field_batches, stage
from runner.state.claimed import Claim
from runner.state.large_values import by_reference, field_by_reference, is_reference, value_of
from runner.state.plan import Plan
from runner.state.retrying import Reopening
from runner.state.server import Server
from runner.state.snapshot import (
    Cancel,
    Header,
    Snapshot,
    TickFields,
    Todo,
    input_scope,
    summary_fields,
    work_of,
)
from runner.state.turns import turn_of
from runner.state.worker_registry import SILENCE

ID_LENGTH = 20
LARGEST_AT_ONCE = 4 * BATCH
"""A run with more fields than this is too large for one script to copy."""
MOST_STARTS = 200
"""How many first steps one script queues."""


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
    header: Mapping[str, object] = MappingProxyType({})
    """More of its header, such as its `priority`."""
    entry: str | None = None
    """For the audit log, if it is a client that starts it."""


class KeyedRun(NamedTuple):
    key: str
    input: str
    lock: str


class Started(NamedTuple):
    ids: list[str]
    is_unattended: bool = False
    """No worker is alive, so none will copy these runs to SQL."""
    unsaved: int = 0
    """How many runs in all have changes that SQL lacks."""


class ChildStart(NamedTuple):
    """The answer of `start_child.lua`."""

    result: str
    child: str = ""


_PLAIN = StartOptions()


def _new_id() -> str:
    return secrets.token_hex(ID_LENGTH // 2)


def _most_starts(plan: Plan) -> int:
    return max(1, MOST_STARTS // len(plan.roots))


class TodoStore:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._redis = server.redis

    def start(
        self, plan: Plan, version: int, inputs: Sequence[str], start_options: StartOptions = _PLAIN
    ) -> Iterator[Started]:
        """Create a run for each input, which is JSON text, a batch at a time."""
        most, extra = _most_starts(plan), len(start_options.last or "")
        for batch in batches(inputs, lambda input: len(input) + extra, most):
            yield self._start(plan, version, batch, start_options)

    def start_keyed(
        self, plan: Plan, version: int, runs: Sequence[KeyedRun], start_options: StartOptions
    ) -> Iterator[tuple[str, str]]:
        """Create runs that are held until they are saved. Yields the key and the id of each.

        A batch in which any lock was lost is left out.
        """
        most, extra = _most_starts(plan), len(start_options.last or "")
        for batch in batches(runs, lambda run: len(run.input) + extra, most):
            keys, inputs, locks = zip(*batch, strict=True)
            started = self._start(plan, version, inputs, start_options, keys=keys, locks=locks)
            yield from zip(keys, started.ids, strict=False)

    def start_child(
        self,
        claim: Claim,
        payloads: Sequence[str],
        *,
        plan: Plan | None = None,
        header: dict[str, object] | None = None,
        call: str | None = None,
        most: int | None = None,
        has_undos: bool = False,
    ) -> ChildStart:
        """Start the child of a step or of its agent's `call`. With no `plan`, it has its parent's.

        Its id follows from its place, so its calls keep their idempotency keys if Redis loses it.
        """
        place = f"{claim.run} {work_of(claim.step, claim.todo)} {call}"
        child = hashlib.sha256(place.encode()).hexdigest()[:ID_LENGTH]
        request = {
            "child": child,
            "header": header or {},
            "call": call,
            "most": most,
            "hasUndos": has_undos or None,
            **claim.fence,
        }
        payloads = self._by_reference(payloads)
        if plan is None:
            return ChildStart(**self._server.call("start_child", payloads, **request).answer)
        return ChildStart(**self.call_with_plan("start_child", plan, payloads, **request))

    def lock_name(self, name: str) -> NameLock:
        return self.lock_names([name])[0]

    def lock_names(self, names: Sequence[str]) -> list[NameLock]:
        answer = self._server.call("lock_name", names=names, lock=secrets.token_hex(8)).answer
        return [NameLock(**found) for found in answer["found"]]

    def unlock_names(self, names: Sequence[str]) -> None:
        """Delete locks that were not used. Other callers that share them will take new ones."""
        if names:
            self._server.send("DEL", *(self._server.key("lock", name) for name in names))

    def ids_of_keys(self, workflow: str, keys: Sequence[str]) -> dict[str, str]:
        names = (f"{workflow}/{key}" for key in keys)
        found = self._server.send("HMGET", self._server.key("keys"), *names)
        return {key: run for key, run in zip(keys, found, strict=True) if run}

    def unarchive(self, snapshot: Snapshot, plan: Plan, lock: str) -> None:
        """Put an archived run back into Redis, unless the lock was lost."""
        fields = {k: field_by_reference(self._server, k, v) for k, v in snapshot.fields.items()}
        large = [text for pair in fields.items() if is_reference(pair[1]) for text in pair]
        pairs = ([*chain(*some.items())] for some in field_batches(fields.items()))
        entries = batches(snapshot.journal, len)
        staged = {
            "run": (stage(self._server, "HSET", pairs), len(snapshot.fields)),
            "journal": (stage(self._server, "RPUSH", entries), len(snapshot.journal)),
        }
        self.call_with_plan(
            "unarchive", plan, large, run=snapshot.header.id, lock=lock, staged=staged
        )

    def cancel(self, run: str, spares_clean_ups: bool = False) -> Cancel | None:
        """Cancel a run. `None` if it had already ended."""
        answer = self._server.call("cancel", run=run, sparesCleanUps=spares_clean_ups).answer
        return Cancel(stops_all="stopsAll" in answer) if answer["cancelled"] else None

    def undo(self, run: str, plan: Plan, version: int, clears: str | None) -> str:
        """Give up an ended run, and undo it. Returns the result of `undo.lua`."""
        return str(
            self.call_with_plan("undo", plan, [], run=run, version=version, clears=clears)["result"]
        )

    def settle(self) -> None:
        """Do the follow-ups of transitions whose callers died before they could."""
        self._server.call("settle")

    def skip(self, run: str, step: str, output: str) -> str:
        """Mark a step done with the given output. Returns the result of `skip.lua`."""
        result, output = "again", by_reference(self._server, output)
        while result == "again":
            result = self._server.call("skip", [output], run=run, step=step).answer["result"]
        return result

    def end_back_off(self, run: str, step: str) -> bool:
        return bool(self._server.call("end_back_off", run=run, step=step).answer["ended"])

    def decide(
        self,
        run: str,
        step: str,
        approved: bool,
        note: str | None,
        attempt: int | None = None,
        *,
        by: str | None = None,
        version: int | None = None,
    ) -> int | None:
        """Answer an approval, and return the attempt that asked. `None` if that is not possible."""
        output = json.dumps({"approved": approved, "note": note}, separators=(",", ":"))
        request = {"run": run, "step": step, "approved": approved, "note": note, "attempt": attempt}
        request |= {"by": by, "version": version}
        return self._server.call("decide", [output], **request).answer.get("attempt")

    def expire_waits(self) -> None:
        """End the waits whose timeouts have passed, and the delays of runs that are due."""
        while self._server.call("expire_waits").answer["more"]:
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
        follow_ups = reopening.follow_ups()
        answer = self.call_with_plan(
            "reopen",
            plan,
            [json.dumps(reopening.events), *self._by_reference([input, reopening.last])],
            run=header.id,
            revision=header.revision,
            version=version,
            done=reopening.done,
            pins=reopening.pins or None,
            turn=turn_of(plan.workflow, input),
            staging=stage(self._server, "RPUSH", batches(follow_ups, len)),
            followUps=len(follow_ups),
        )
        return bool(answer["result"] == "reopened")

    def header(self, run: str) -> Header | None:
        text = self._read_run("HGET", run, "run")
        return Header.model_validate_json(text) if text else None

    def todo(self, run: str, step: str) -> Todo:
        with self._server.reaching():
            text = self._redis.hget(self._server.run_key("run", run), f"todo:{step}")
        return Todo.model_validate_json(text or "{}")

    def snapshot(self, run: str) -> Snapshot | None:
        """A run without its journal."""
        texts = self._read_run("HGETALL", run)
        return self._snapshot_of(run, texts) if texts else None

    def ended_snapshots(self, runs: Sequence[str]) -> list[Snapshot | None]:
        """Snapshots of the first few runs, up to one that is live. `None` if it is not in Redis."""
        answer, payloads = self._server.call(
            "read_ended", ids=runs, bytes=BATCH_BYTES, fields=LARGEST_AT_ONCE
        )
        texts = iter(payloads)
        sizes = zip(runs, answer["sizes"], strict=False)
        return [self._snapshot_of(run, [*islice(texts, n)]) if n else None for run, n in sizes]

    def journal(self, run: str, start: int) -> tuple[Header, list[str]] | None:
        """The entries from `start` on, and the header as it stood at the last of them."""
        answer, entries = self._server.call("read_journal", run=run, start=start)
        return (Header.model_validate_json(answer["header"]), entries) if answer else None

    def journal_lengths(self, runs: Sequence[str]) -> dict[str, int]:
        with self._server.reaching(), self._redis.pipeline(transaction=False) as each:
            for run in runs:
                each.llen(self._server.run_key("journal", run))
            return dict(zip(runs, each.execute(), strict=True))

    def headers(self, runs: Sequence[str]) -> dict[str, Header]:
        """The headers of those of `runs` that are in Redis."""
        with self._server.reaching(), self._redis.pipeline(transaction=False) as each:
            for run in runs:
                each.hget(self._server.run_key("run", run), "run")
            texts = each.execute()
        return {run: Header.model_validate_json(t) for run, t in zip(runs, texts, strict=True) if t}

    def fields(self, run: str, *names: str) -> dict[str, str]:
        """Those of these fields that it has. None of them may be a large value."""
        texts = self._server.send("HMGET", self._server.run_key("run", run), *names)
        return {name: text for name, text in zip(names, texts, strict=True) if text}

    def summary(self, header: Header) -> Snapshot | None:
        return next(iter(self.summaries([header])), None)

    def summaries(self, headers: Sequence[Header]) -> list[Snapshot]:
        """The summaries of those runs that are still in Redis."""
        with self._server.reaching(), self._redis.pipeline(transaction=False) as each:
            for header in headers:
                each.hmget(self._server.run_key("run", header.id), summary_fields(header))
            replies = each.execute()
        found = []
        for header, values in zip(headers, replies, strict=True):
            pairs = zip(summary_fields(header), values, strict=True)
            texts = [text for pair in pairs if pair[1] for text in pair]
            found.append(self._snapshot_of(header.id, texts) if texts else None)
        return [*filter(None, found)]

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
        return self._newest_first_of(runs)

    def with_key_newest_first(self, key: str) -> list[Header]:
        """The runs of any workflow that have this key, and perhaps some whose keys end with it."""
        pattern = "*/" + re.sub(r"[*?\[\]\\]", r"\\\g<0>", key)
        with self._server.reaching():
            found = dict(self._redis.hscan_iter(self._server.key("keys"), pattern, count=5000))
        return self._newest_first_of([*found.values()])

    def _newest_first_of(self, runs: Sequence[str]) -> list[Header]:
        found = (one for some in batches(runs, len) for one in self.headers(some).values())
        return sorted(found, key=lambda header: (header.created_at, header.id), reverse=True)

    def ids_beginning(self, prefix: str) -> set[str]:
        with self._server.reaching():
            found = self._redis.zscan_iter(self._server.key("runs"), f"{prefix}*", count=5000)
            return {run for run, _ in found}

    def call_with_plan(
        self, name: str, plan: Plan, payloads: Sequence[str], /, **request: Any
    ) -> dict[str, Any]:
        """Run a script that needs a plan, and store the plan first if Redis lacks it."""
        while True:
            answer = self._server.call(name, payloads, plan=plan.id, **request).answer
            if answer["result"] != "no_plan":
                return answer
            fields = [*chain.from_iterable(plan.fields().items())]
            queues = sorted({step.queue for step in plan.workflow.steps})
            self._server.call("put_plan", fields, plan=plan.id, queues=queues)

    def _by_reference(self, texts: Sequence[str | None]) -> list[str]:
        return [by_reference(self._server, text) for text in texts if text is not None]

    def _snapshot_of(self, run: str, names_and_texts: Iterable[str]) -> Snapshot | None:
        """`None` if the run has left Redis meanwhile, and taken its large values along."""
        server, pairs = self._server, iter(names_and_texts)
        try:
            return Snapshot({k: value_of(server, v) for k, v in zip(pairs, pairs, strict=True)})
        except UnreachableError:
            if self.header(run):
                raise
            return None

    def _read_run(self, command: str, run: str, *arguments: str) -> Any:
        """A run may be missing only because Redis has just been emptied, or is being restored."""
        whole = (command, self._server.run_key("run", run), *arguments)
        if found := self._server.send(*whole):
            return found
        self._server.wait_until_checked()
        return self._server.send(*whole)

    def _start(
        self,
        plan: Plan,
        version: int,
        inputs: Sequence[str],
        start_options: StartOptions,
        **keyed: Sequence[str],
    ) -> Started:
        # Lists break ties by id, so the runs of one script stay in the order of their inputs.
        ids, origin = sorted(_new_id() for _ in inputs), start_options.origin
        header = origin.model_dump(by_alias=True, exclude_none=True) if origin else {}
        header |= start_options.header
        header |= {"pins": start_options.pins} if start_options.pins else {}
        header |= {"tryOut": True} if start_options.try_out else {}
        if start_options.last is not None:
            header["inputScope"] = input_scope(plan.workflow.name, inputs[0])
        request = {"workflow": plan.workflow.name, "version": version, "ids": ids, **keyed}
        request |= {"header": header, "silence": SILENCE * 1000, "entry": start_options.entry}
        if plan.workflow.concurrency and "error" not in header:
            request["turns"] = [turn_of(plan.workflow, input) for input in inputs]
        payloads = self._by_reference([*inputs, start_options.last])
        answer = self.call_with_plan("start", plan, payloads, **request)
        if answer["result"] != "started":
            return Started([])
        return Started(ids, answer["isUnattended"], answer["unsaved"])

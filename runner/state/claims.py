"""What a worker does in Redis: claim a step, renew its lease, and commit its outcome."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from runner.common.settings import Settings
from runner.state.attempt_log import Unsent
from runner.state.claimed import Claim, Item, LogSource, Outcome
from runner.state.large_values import by_reference, is_reference, value_of
from runner.state.server import Server
from runner.state.snapshot import Place, Stored, Todo
from runner.state.worker_registry import SILENCE
from runner.workflow import ToolSpec, Workflow
from runner.workflow.document import Block
from runner.workflow.names import is_block

FORGET_AFTER = 600
"""Seconds after which a silent worker with no claims is removed, even if it is subscribed."""
LONGEST_TODO_ERROR = 500
MOST_COMMITTED_BYTES = 256 * 1024


class NextStep(NamedTuple):
    """A slot's next claim or, if no step is due, the seconds until one is."""

    claim: Claim | None
    due_in: float | None


class Commit(NamedTuple):
    """An outcome to record, and what its slot wants next."""

    claim: Claim
    outcome: Outcome
    queue: str
    next_token: str | None
    """Given if the slot wants another step."""
    same_run: bool = True
    """That may be a step which this one releases."""
    any_run: bool = True
    """It may be the queue's next."""


class Committed(NamedTuple):
    accepted: bool
    """False if the attempt had lost its step, and the outcome was rejected."""
    next_step: NextStep


class CommitError(Exception):
    """The script has met something unforeseen in one commit's run."""


class IssuedTokens(NamedTuple):
    """The serial of a worker's latest token, and the tokens that it has not finished with."""

    latest: int
    in_use: list[str]


class HeartbeatReply(Stored):
    """The answer to a heartbeat; see `heartbeat.lua`."""

    now: int
    lost: list[str]
    finishing: list[str]
    disowned: list[str]
    due_in: int | None = None
    known: bool
    subscribed: bool
    overdue: bool


class Claims:
    """Every call here is safe to repeat after a lost reply, and gives the same answer."""

    def __init__(self, server: Server, settings: Settings, tools: Iterable[ToolSpec] = ()) -> None:
        """A step whose tool is among `tools` is claimed only within that tool's limits."""
        self._server = server
        self._limits = {
            tool.name: {
                "most": tool.concurrency or 0,
                "gap": 1000 / tool.rate if tool.rate else 0,
                "isKeyed": bool(tool.limit_key),
            }
            for tool in tools
            if tool.concurrency or tool.rate
        } or None
        self._lease = int(settings.lease * 1000)
        self._crash_budget = settings.crash_budget

    def claim(self, queue: str, token: str) -> NextStep:
        return self._whole(self.claim_share(queue, [token])[0][0])

    def claim_share(self, queue: str, tokens: Sequence[str]) -> tuple[list[NextStep], bool]:
        """Claim this worker's share of the due steps. True if that is more than it was given."""
        request = {"queue": queue, "tokens": tokens, "lease": self._lease, "limits": self._limits}
        answer, payloads = self._server.call("claim", **request)
        texts = iter(payloads)
        found = zip(answer["answers"], tokens, strict=False)
        return [_next_step(one, texts, token) for one, token in found], bool(answer.get("more"))

    def take_permit(self, tool: str, permit: str) -> float:
        """0 if the permit is granted, or else the seconds after which to ask again."""
        request = {"tool": tool, "permit": permit, "lease": self._lease, "limits": self._limits}
        return float(self._server.call("take_permit", **request).answer["wait"] / 1000)

    def release_permit(self, permit: str) -> None:
        self._server.call("release_permit", permit=permit, limits=self._limits)

    def commit(
        self, claim: Claim, outcome: Outcome, queue: str, next_token: str | None, **wishes: bool
    ) -> Committed:
        [reply] = self.commit_some([Commit(claim, outcome, queue, next_token, **wishes)])
        if isinstance(reply, CommitError):
            raise reply
        return reply._replace(next_step=self._whole(reply.next_step))

    def commit_some(self, commits: Sequence[Commit]) -> list[Committed | CommitError]:
        """Make as many of the commits as one script has room for, and at least the first."""
        requests, payloads, size = [], list[str](), 0
        for commit in commits:
            request, texts = self._describe(commit)
            requests.append(request)
            payloads += texts
            if (
                size := size + len(commit.outcome.output) + sum(map(len, texts[1:]))
            ) > MOST_COMMITTED_BYTES:
                break
        answer, payloads = self._server.call(
            "commit",
            payloads,
            commits=requests,
            crashBudget=self._crash_budget,
            lease=self._lease,
            limits=self._limits,
        )
        values = iter(payloads)
        return [
            CommitError(one["fault"])
            if "fault" in one
            else Committed(
                "isRejected" not in one, _next_step(one, values, commit.next_token, commit.claim)
            )
            for one, commit in zip(answer["answers"], commits, strict=False)
        ]

    def _describe(self, commit: Commit) -> tuple[dict[str, object], list[str]]:
        """A commit as its script takes it, with its payloads."""
        claim, outcome, queue, next_token, same_run, any_run = commit
        texts, request = [by_reference(self._server, outcome.output)], claim.fence
        request["outcome"], request["queue"] = outcome.kind, queue
        if next_token:
            request["nextToken"] = next_token
        if not (same_run and any_run):
            request["notSameRun"], request["notAnyRun"] = not same_run, not any_run
        if outcome.kind != "done" or outcome.reason or outcome.round or outcome.harmless:
            request |= _details_of(outcome)
        if report := outcome.report:
            whole = report.to_json()
            has_both = report.log and report.error
            bare = report.model_copy(update={"log": []}).to_json() if has_both else ""
            texts += (by_reference(self._server, text) for text in (whole, bare))
            request["hasReport"] = True
            if report.log:
                request["reportBytes"] = len(whole.encode()) - len(bare.encode())
        if unsent := claim.log.close():
            request["log"] = unsent.request()
            texts += unsent.payloads(claim.log_source.of_lines)
        return request, texts

    def with_values(self, claim: Claim) -> Claim:
        """Read a claim's large values. That is left to its own step, so that no other waits."""
        if not claim.has_references:
            return claim
        read = partial(value_of, self._server)
        return replace(
            claim,
            input=read(claim.input),
            outputs={name: read(text) for name, text in claim.outputs.items()},
            item=claim.item and replace(claim.item, value=read(claim.item.value)),
            has_references=False,
        )

    def _whole(self, step: NextStep) -> NextStep:
        return step._replace(claim=step.claim and self.with_values(step.claim))

    def write_log(self, source: LogSource, unsent: Unsent) -> bool:
        """Store lines and progress before the commit. False if the attempt has lost its step."""
        news = {"id": source.shown_step, "attempt": source.attempt, "progress": unsent.progress}
        line = unsent.batches[-1][-1].text if unsent.batches else None
        reply = self._server.call(
            "write_log",
            [json.dumps(("tool_update", news | {"line": line})), *unsent.payloads(source.of_lines)],
            run=source.run,
            step=source.step,
            attempt=source.attempt,
            token=source.token,
            log=unsent.request(),
        )
        return bool(reply.answer["accepted"])

    def end_cancelled_call(self, token: str, *, harmless: bool = False) -> None:
        """Report that an attempt has ended with no outcome. A clean-up may be waiting for that."""
        self._server.call("end_cancelled_call", token=token, harmless=harmless or None)

    def is_current(self, claim: Claim) -> bool:
        return bool(self._server.call("check_attempt", **claim.fence).answer["isCurrent"])

    def renew(self, token: str) -> bool:
        """Renew one lease. False if its step was cancelled or rescued."""
        return bool(self._server.call("renew", token=token, lease=self._lease).answer["renewed"])

    def heartbeat(
        self,
        worker: str,
        tokens: Sequence[str],
        queues: Sequence[str],
        idle: int,
        draining: bool,
        permits: Sequence[str] = (),
        issued: IssuedTokens | None = None,
    ) -> HeartbeatReply:
        request = {"tokens": tokens, "queues": queues, "idle": idle, "draining": draining}
        request |= {"permits": permits, "limits": self._limits, "silence": SILENCE * 1000}
        request |= {"issued": issued.latest, "inUse": issued.in_use} if issued else {}
        answer = self._server.call("heartbeat", worker=worker, lease=self._lease, **request).answer
        lists = {name: list(answer[name]) for name in ("lost", "finishing", "disowned")}
        return HeartbeatReply.model_validate(answer | lists)

    def rescue(self, silence: float = SILENCE) -> list[str]:
        """Take back the steps of workers that are gone. Returns them as `<run>/<step>`."""
        return self._take_back(
            "rescue", silence=int(silence * 1000), forgetAfter=FORGET_AFTER * 1000
        )

    def retire(self, worker: str) -> list[str]:
        """Remove a worker that has stopped. Returns the steps that it had claimed."""
        return self._take_back("retire", worker=worker)

    def disown(self, tokens: Sequence[str]) -> list[str]:
        """Give up claims that a heartbeat has found left over. Returns their steps."""
        return self._take_back("disown", tokens=tokens) if tokens else []

    def _take_back(self, script: str, **request: object) -> list[str]:
        rescued: list[str] = []
        while True:
            answer = self._server.call(script, crashBudget=self._crash_budget, **request).answer
            rescued += answer["rescued"]
            if not answer["more"]:
                return rescued

    def workflow(self, plan: str) -> Workflow | None:
        """The workflow of a plan; `None` if its last run has ended and been archived."""
        with self._server.reaching():
            document = self._server.redis.hget(self._server.key("plan", plan), "document")
        if not (fields := document and json.loads(document)):
            return None
        return (Block if is_block(fields["name"]) else Workflow).model_validate(fields)


def _details_of(outcome: Outcome) -> dict[str, Any]:
    """What an outcome may have besides a plain result."""
    error = outcome.report and outcome.report.error
    details = {
        "reason": outcome.reason,
        "harmless": outcome.harmless or None,
        "error": error[:LONGEST_TODO_ERROR] if error else None,
        "retryIn": None if outcome.retry_in is None else int(outcome.retry_in * 1000),
        "question": outcome.question,
        "items": outcome.items and outcome.items.model_dump(by_alias=True),
        "dueIn": None if outcome.due_in is None else math.ceil(outcome.due_in * 1000),
        "round": outcome.round,
        "limit": outcome.limit,
        "isUnanswered": outcome.is_unanswered or None,
        "deferred": outcome.deferred or None,
    }
    return {name: one for name, one in details.items() if one is not None}


def _next_step(
    answer: dict[str, Any], texts: Iterator[str], token: str | None, earlier: Claim | None = None
) -> NextStep:
    """Takes the claim's payloads from `texts`. One with no context is in the `earlier` run."""
    if not (token and (found := answer.get("claim"))):
        return NextStep(None, answer["dueIn"] / 1000 if "dueIn" in answer else None)
    todo, input, reads = Todo.model_validate_json(next(texts)), next(texts), found.get("reads", ())
    unread = tuple(reads) if "omitsOutputs" in found else ()
    outputs = {} if unread else {name: next(texts) for name in reads}
    if item := found.get("item"):
        item = Item(**{**item, "shares": tuple(item["shares"])}, value=next(texts))
    if context := found.get("context"):
        run, plan, created_at = context["run"], context["plan"], context["createdAt"]
        place = Place(**context["place"]) if "place" in context else None
        scheduled_for = context.get("scheduledFor")
    else:
        assert earlier
        run, plan, created_at = earlier.run, earlier.plan, earlier.created_at
        place, scheduled_for = earlier.place, earlier.scheduled_for
    claim = Claim(
        token=token,
        run=run,
        step=found["step"],
        plan=plan,
        created_at=created_at,
        todo=todo,
        input=input,
        kills="kills" in found,
        item=item,
        scheduled_for=scheduled_for,
        reads_last="readsLast" in found,
        place=place,
        outputs=outputs,
        unread=unread,
        has_references=any(
            map(is_reference, [input, *outputs.values(), item.value if item else ""])
        ),
    )
    return NextStep(claim, None)

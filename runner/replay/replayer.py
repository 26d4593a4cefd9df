"""Replaying a version against past runs.

A run stores the results of its calls, and not their arguments. So its own version is replayed
first, which gives those back. Then the new version is, and the two lists of calls are compared.
"""

import json
import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from runner.common.errors import BriefrunError, ConflictError, InputError, WaitTimeoutError
from runner.common.masking import Secrets, mask_marks
from runner.common.references import as_shown, decode
from runner.common.wording import counted
from runner.records.version_view import Version
from runner.replay.call_matching import Gaps, Matcher, ReplayedCall
from runner.replay.differences import differences
from runner.replay.past_run import PastRun
from runner.replay.replaying_executor import ReplayingExecutor
from runner.runs import version_pins
from runner.runs.history import History
from runner.runs.replay_views import CallChange, RecentReplays, Replay, Unknown
from runner.runs.run_filter import RunFilter
from runner.runs.starting import encode_input
from runner.runs.stores import Stores
from runner.sandbox.private_stores import PrivateStores
from runner.sandbox.simulated_worker import scheduled_for
from runner.state.plan import START, Plan
from runner.state.run_views import describe_failure, time_of
from runner.state.snapshot import ENDED, Header, RunStatus
from runner.state.todo_store import StartOptions
from runner.workflow import Workflow

RECENT_RUNS = 7
REVIEW_SECONDS = 5
MOST_CHANGES = 200
_MOST_SEARCHED = 100
"""How many successes are looked at, to find those that were not mere trials."""

logger = logging.getLogger("briefrun.replay")


@dataclass(frozen=True)
class _Played:
    """What one version did."""

    calls: list[ReplayedCall]
    gaps: Gaps
    status: RunStatus
    error: str | None
    output: str | None = None
    """`None` if it has none, or that is not known."""


class Replayer:
    def __init__(self, stores: Stores) -> None:
        self._stores, self._history, self._secrets = stores, History(stores), Secrets()

    def replay(self, run: str, number: int | None, deadline: float = math.inf) -> Replay:
        """With no `number`, the version is the current one."""
        snapshot = self._history.snapshot(run)
        header, past = snapshot.header, PastRun(self._stores, snapshot)
        _check_replayable(header)
        versions, name = self._stores.versions, header.workflow
        version = versions.find(name if number is None else f"{name}@{number}")
        workflow, input = versions.workflow(name, version.version), past.value(snapshot, "input")
        pins = version_pins.pin_versions(workflow, self._stores, header.pins)
        steps = set(self._step_names(workflow, pins))

        before = self._play(past, header.version, input, header.pins, None, deadline)
        matcher = Matcher(before.calls, steps)
        try:
            input = encode_input(workflow, decode(input), self._stores.settings)
        except InputError as error:
            after = _Played([], Gaps(), "failed", describe_failure(START, str(error)))
        else:
            after = self._play(past, version.version, input, pins, matcher, deadline)
        matcher.pair_the_rest(after.calls)

        changed = [*_changed(before, after, steps)]
        if before.status == "failed" != header.status:  # So it lacks some of the past calls.
            changed = [pair for pair in changed if pair[0]]
        outputs = [json.loads(one.output) for one in (before, after) if one.output is not None]
        return Replay(
            run=header.id,
            workflow=name,
            scheduled_for=time_of(header.scheduled_for, header.created_at),
            past_version=header.version,
            version=version.version,
            past_status=header.status,
            status=header.status if after.status == before.status else after.status,
            error=after.error and self._secrets.mask(after.error),
            same=sum(_is_as_it_was(call) for call in after.calls),
            changed=len(changed),
            changes=[self._describe(*pair) for pair in changed[:MOST_CHANGES]],
            unknown=[*_unknown(header, before, after)],
            output=differences(*self._secrets.mask_value(outputs)) if len(outputs) == 2 else [],
        )

    def recent(self, version: Version, count: int, seconds: float) -> RecentReplays | None:
        """`None` if the workflow has had no success. A run that cannot be replayed is left out."""
        if not (runs := [*islice(self._successes(version.name), count)]):
            return None
        PrivateStores(
            self._stores.settings
        ).close()  # The server's start should not use up the time.
        deadline, replays, left_out = time.monotonic() + seconds, [], []
        for position, run in enumerate(runs):
            try:
                replays.append(self.replay(run, version.version, deadline))
            except WaitTimeoutError:
                left_out.append(
                    f"{counted(len(runs) - position, 'run')} did not fit into {seconds:g} seconds. "
                    f"`briefrun replay {run} --version {version.version}` has no such limit."
                )
                break
            except BriefrunError as error:
                left_out.append(self._secrets.mask(f"Run {run}: {error}"))
        return RecentReplays.of(replays, left_out)

    def for_review(self, version: Version) -> RecentReplays | None:
        """Like `recent`, but it never raises, since a review must be shown whatever goes wrong."""
        try:
            return self.recent(version, RECENT_RUNS, REVIEW_SECONDS)
        except Exception as error:
            logger.debug("the replays of %s failed", version, exc_info=True)
            cause = str(error) if isinstance(error, BriefrunError) else repr(error)
            return RecentReplays.of([], [self._secrets.mask(cause)])

    def _successes(self, name: str) -> Iterator[str]:
        found = self._history.each_run(RunFilter.parse(name, "done", None), _MOST_SEARCHED)
        return (run.id for run in found if not self._history.header(run.id).try_out)

    def _play(
        self,
        past: PastRun,
        version: int,
        input: str,
        pins: dict[str, int],
        matcher: Matcher | None,
        deadline: float,
    ) -> _Played:
        header = past.snapshot.header
        plan = Plan(self._stores.versions.workflow(header.workflow, version))
        when = scheduled_for(time_of(header.scheduled_for, header.created_at))
        options = StartOptions("null" if plan.reads_last else None, pins, header=when)
        with closing(PrivateStores(self._stores.settings)) as stores:
            stores.versions = self._stores.versions  # They are only read.
            executor = ReplayingExecutor(stores, past, matcher.recorded_for if matcher else None)
            run = next(stores.todos.start(plan, version, [input], options)).ids[0]
            executor.simulation.work(run, deadline=deadline)
            ended = (history := History(stores)).summary(run)
            has_output = ended.status == "done" and executor.knows_output_of(run)
            output = _output_of(history, run) if has_output else None
        return _Played(executor.calls, executor.gaps, ended.status, ended.error, output)

    def _step_names(
        self, workflow: Workflow, pins: Mapping[str, int], above: tuple[str, ...] = ()
    ) -> Iterator[str]:
        for step in workflow.steps:
            yield from (one.id for one in (step, step.undo_step) if one)
            inner: Workflow | None = workflow.block(step) if step.inner_steps else None
            reference = step.sub_workflow
            if reference and reference not in above:
                inner = version_pins.pinned_workflow(reference, pins[reference], self._stores)
            names = self._step_names(inner, pins, (*above, reference or "")) if inner else ()
            yield from (f"{step.id}.{name}" for name in names)

    def _describe(self, before: ReplayedCall | None, after: ReplayedCall | None) -> CallChange:
        call = after or before
        assert call
        sides: list[dict[str, Any]] = [one.args if one else {} for one in (before, after)]
        if before and after and before.tool != after.tool:
            sides = [{"(tool)": one.tool} | one.args for one in (before, after)]
        return CallChange(
            kind="changed" if before and after else "added" if after else "removed",
            step=call.path,
            tool=call.tool,
            differences=differences(*self._secrets.mask_value(sides)),
        )


def _output_of(history: History, run: str) -> str:
    """Its files are compared by their digests, since only the past run's store has them."""
    snapshot = history.snapshot(run)
    text = snapshot.fields.get(f"output:{snapshot.header.result}", "null")
    return mask_marks(as_shown(history.blobs.expand(text)))


def _check_replayable(run: Header) -> None:
    if run.place:
        raise ConflictError(
            f"run {run.id} is the item {run.place.step} of run {run.place.run}; replay that"
        )
    if run.call:
        raise ConflictError(f"run {run.id} is a task that an agent delegated, and has no versions")
    if run.status not in ENDED:
        raise ConflictError(f"run {run.id} is still {run.status}; replay it once it has ended")
    if run.failed_step == START:
        raise ConflictError(f"run {run.id} never started, so it has no results to replay")


def _is_as_it_was(call: ReplayedCall) -> bool:
    return bool(call.counterpart and call.counterpart.content == call.content)


def _changed(
    before: _Played, after: _Played, steps_now: set[str]
) -> Iterator[tuple[ReplayedCall | None, ReplayedCall | None]]:
    for call in after.calls:
        if not (_is_as_it_was(call) or (not call.counterpart and before.gaps.cover(call))):
            yield call.counterpart, call
    for call in before.calls:
        is_gone = call.recorded and not call.counterpart
        if is_gone and not after.gaps.cover(call, may_be_renamed=call.name not in steps_now):
            yield call, None


def _unknown(past: Header, before: _Played, after: _Played) -> Iterator[Unknown]:
    if before.status != past.status:
        yield Unknown(
            step=None,
            reason=f"the past run ended as {past.status}, but its own version replays as "
            f"{before.status}. Someone may have stepped in, or it hung on a secret's value",
        )
    for step, reason in (before.gaps.reasons | after.gaps.reasons).items():
        yield Unknown(step=step, reason=reason)

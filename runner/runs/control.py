"""Retrying, skipping, cancelling and undoing runs, whether live or archived.

Wherever a step is named, it may be one within an item of a block, such as `each.3.pay`.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.common.errors import ConflictError, NotFoundError
from runner.common.guards import UNGUARDED, Guard
from runner.common.masking import keep_marks
from runner.common.references import decode
from runner.runs import last_success, version_pins
from runner.runs.approvers import Approvers
from runner.runs.consequences import Repeats, repeats_of, skip_words
from runner.runs.descriptions import undo_advice
from runner.runs.history import History
from runner.runs.inspection import check_item, check_step
from runner.runs.starting import check_approved, encode_input
from runner.runs.stores import Stores
from runner.state.plan import START, Plan
from runner.state.redoing import differs_only_in_undos
from runner.state.retrying import reopen
from runner.state.run_views import milliseconds, time_of
from runner.state.snapshot import ENDED, Header, Place, Snapshot, input_scope, schedule_scope
from runner.workflow import encode_value
from runner.workflow.names import split_path
from runner.workflow.step import UNDO

if TYPE_CHECKING:
    from runner.records.version_view import Version

StartAfresh = Callable[[Header, int | None], tuple["Version", str]]
"""Gives the version and input to use when retrying a tick whose run could not start."""


class _Move(NamedTuple):
    """The plan that a run has, and the plan, version and input with which a retry goes on."""

    old: Plan
    new: Plan
    version: int
    input: str


class RunControl:
    def __init__(
        self, stores: Stores, history: History, start_afresh: StartAfresh | None = None
    ) -> None:
        self._stores, self._start_afresh = stores, start_afresh
        self._history = history
        self._plan = lru_cache(maxsize=64)(self._load_plan)

    def check_retry(self, header: Header, from_step: str | None, version: int | None) -> None:
        """Raise what can be told beforehand to stand against retrying a run that has ended."""
        if header.status in ENDED and from_step and from_step.endswith(UNDO):
            target, step = self._history.locate(header.id, from_step)
            _check_is_failed_undo(self._history.header(target), step, from_step)
            return
        _check_retryable(header, bool(from_step), version)
        Approvers(self._stores).check_move(header, version)
        if header.failed_step == START and self._start_afresh:
            version = self._start_afresh(header, version)[0].version
        elif version not in (None, header.version):
            check_approved(self._stores.versions.find(f"{header.workflow}@{version}"))
        if from_step is not None:
            plan = self._plan(header.workflow, version or header.version)
            check_step(plan.workflow, split_path(from_step)[0])

    def repeats(self, run: str, from_step: str | None, version: int | None) -> Repeats:
        """The finished work that a retry would do again."""
        header = self._history.header(run)
        if (from_step or "").endswith(UNDO) or not (from_step or version or header.has_undone):
            return Repeats()
        if header.status not in ENDED:
            target, from_step = self._history.locate(run, from_step or "")
            if target == run:  # The retry will be refused.
                return Repeats()
            run, version = target, None
        snapshot = self._history.snapshot(run)
        return self._repeats(snapshot, self._move(snapshot, from_step, version), from_step)

    def _repeats(self, run: Snapshot, move: _Move, from_step: str | None) -> Repeats:
        def in_child(id: str, step: str | None) -> Repeats:
            if not (child := self._child(id)):
                return Repeats()
            header = child.header
            number = move.version if header.place else header.version
            before, after = (self._plan(header.workflow, n) for n in (header.version, number))
            return self._repeats(child, _Move(before, after, number, child.fields["input"]), step)

        return repeats_of(run, move.old, move.new, from_step, move.input, in_child)

    def _child(self, id: str) -> Snapshot | None:
        with suppress(NotFoundError):  # It has been pruned.
            return self._history.snapshot(id)
        return None

    def retry_ending(
        self, run: str, ended_at: int, from_step: str | None, version: int | None
    ) -> None:
        """Retry a run unless it has been since it ended at that time, and have SQL store that."""
        try:
            if self._history.header(run).finished_at == ended_at:
                self._retry(run, from_step, version, ended_at)  # It was checked for who asked.
        except ConflictError:
            if self._history.header(run).finished_at == ended_at:  # Else another was faster.
                raise
        self._stores.checkpointer.save(run)

    def retry(
        self, run: str, from_step: str | None, version: int | None, ended_at: int | None = None
    ) -> None:
        Approvers(self._stores).check_move(self._history.header(run), version)
        self._retry(run, from_step, version, ended_at)

    def _retry(
        self, run: str, from_step: str | None, version: int | None, ended_at: int | None
    ) -> None:
        """A failed item of a block is retried by itself, so its run need not have ended."""
        target, step = self._history.locate(run, from_step) if from_step else (run, None)
        header = self._history.header(target)
        if step and step.endswith(UNDO):
            _check_is_failed_undo(header, step, from_step)
            self.give_up(target, version, clears=step)
            self._undo_above(header, version)
        elif header.place and version is None and self._is_failed_item(header):
            self.reopen(target, step)
        elif header.place:
            if step is None:
                raise _is_an_item(run, header.place, "retry")
            self._check_names(header, step)
            self.reopen(header.place.run, f"{header.place.step}.{step}", version, ended_at=ended_at)
        else:
            if target != run:
                self._check_names(header, step or "")
            self.reopen(run, from_step, version, ended_at=ended_at)

    def reopen(
        self,
        run: str,
        from_step: str | None = None,
        version: int | None = None,
        new_input: str | None = None,
        ended_at: int | None = None,
    ) -> None:
        """Retry this very run. `new_input` is for the item of a block."""
        while True:
            snapshot = self._history.snapshot(run)
            header = snapshot.header
            if ended_at not in (None, header.finished_at):
                return
            old, new, number, input = self._move(snapshot, from_step, version, new_input)
            reopening = reopen(snapshot, old, new, from_step, input)
            if "last" not in snapshot.fields or header.failed_step == START:
                reopening.last = self._last_success(new, input, header)
            reopening.pins = version_pins.pin_versions(new.workflow, self._stores, header.pins)
            self._unarchive(header)
            if self._stores.todos.reopen(header, new, number, reopening, input):
                # If Redis lost the retry, it ends as before.
                saved = self._history.saved_header(run)
                if not saved or saved.finished_at != header.finished_at:
                    return

    def _move(
        self,
        snapshot: Snapshot,
        from_step: str | None,
        version: int | None,
        new_input: str | None = None,
    ) -> _Move:
        header = snapshot.header
        _check_retryable(header, bool(from_step or new_input), version)
        old = new = self._plan(header.workflow, header.version)
        input = new_input or snapshot.fields["input"]
        if header.failed_step == START and self._start_afresh:
            started, input = self._start_afresh(header, version)
            new, version = self._plan(started.name, started.version), started.version
        elif header.place:
            new = self._plan(header.workflow, version or header.version)
        elif version not in (None, header.version):
            check_approved(self._stores.versions.find(f"{header.workflow}@{version}"))
            new = self._plan(header.workflow, version)
            checked = encode_input(
                new.workflow, decode(self._history.blobs.expand(input)), self._stores.settings
            )
            input = keep_marks(checked, input)
        if from_step is not None:
            check_step(new.workflow, named := split_path(from_step)[0])
            check_item(snapshot, named)
        _check_no_effect_is_dropped(snapshot, old, new)
        return _Move(old, new, version or header.version, input)

    def try_now(self, run: str, step: str) -> None:
        target, name = self._history.locate(run, step)
        check_step(self._history.workflow(self._history.header(target)), name.removesuffix(UNDO))
        if not self._stores.todos.end_back_off(target, name):
            raise ConflictError(f'step "{step}" of run {run} is not waiting for its next attempt')

    def skip(self, run: str, step: str, output: Any, guard: Guard = UNGUARDED) -> None:
        text = encode_value(output, self._stores.settings, "the output")
        target, name = self._history.locate(run, step)
        if guard.may_ask:
            todo = self._history.todo(target, name)
            child = self._child(todo.child) if todo.child else None
            is_going = todo.status == "in_progress"  # Then its numbers change by the second.
            guard.ask(f'Skip "{step}"?', skip_words(step, todo, child), [run] if is_going else [])
        while True:
            check_step(
                self._history.workflow(header := self._history.header(target)),
                name.removesuffix(UNDO),
            )
            if header.failed_step == START:
                raise ConflictError(f"run {run} never started; fix the cause, and retry it")
            Approvers(self._stores).check_skip(target, name)
            self._unarchive(header)
            match self._stores.todos.skip(target, name, text):
                case "skipped":
                    self._stores.checkpointer.save(target)
                    if self._history.todo(target, name).status == "done":
                        return self._undo_above(header) if name.endswith(UNDO) else None
                case "done":
                    raise ConflictError(f'step "{step}" of run {run} is done already')
                case "no_item":
                    check_item(self._history.snapshot(target), name)
                case "no_undo" | "no_step":
                    raise ConflictError(f'"{step}" is not an undo that is under way or has failed')
                case "undone":
                    raise ConflictError(
                        f'step "{step}" of run {run} cannot be skipped, since the steps before it '
                        f"are given up. `briefrun retry {run}` does them again"
                    )

    def undo(self, run: str, version: int | None = None) -> None:
        header = self._history.header(run)
        if header.place:
            raise _is_an_item(run, header.place, "undo")
        if header.parent and header.status == "done" and self._history.statuses([header.parent]):
            raise ConflictError(f"run {header.parent} has used the result of run {run}; undo that")
        self.give_up(run, version)

    def give_up(self, run: str, version: int | None = None, clears: str | None = None) -> None:
        """Have a run undo its effects, and end as cancelled. It is safe to do twice."""
        self._stores.recovery.check()
        while True:
            header = self._history.header(run)
            if header.phase != "ended":
                if version not in (None, header.version):
                    raise ConflictError(
                        f"run {run} is still {header.status}, so it cannot move to another version"
                    )
                if header.cancel or self.cancel(run):
                    return None
                continue
            ended, plan = self._history.snapshot(run), self._plan_to_undo(header, version)
            self._unarchive(header)
            match self._stores.todos.undo(run, plan, version or header.version, clears):
                case "begun":
                    saved = self._history.saved_header(run)
                    if not saved or saved.finished_at != header.finished_at:
                        return self._stores.archive.forget_successes(last_success.rows_of([ended]))
                case "nothing" if header.status == "done":
                    raise ConflictError(f"run {run} is done, and none of its steps has an undo")
                case "nothing":
                    return None

    def cancel(self, run: str, spares_clean_ups: bool = False) -> bool:
        self._stores.recovery.check()  # If SQL is down, this fails before anything has changed.
        while True:
            asked = self._stores.todos.cancel(run, spares_clean_ups)
            header = self._history.saved_header(run)
            if not header or header.phase == "ended":
                return bool(asked)
            if header.cancel and asked and header.cancel.stops_all >= asked.stops_all:
                return True
            if not asked:  # It was about to fail.
                self._stores.todos.settle()

    def _plan_to_undo(self, run: Header, version: int | None) -> Plan:
        old = self._plan(run.workflow, run.version)
        if version in (None, run.version):
            return old
        check_approved(
            found := self._stores.versions.find(f"{run.workflow.partition('/')[0]}@{version}")
        )
        new = self._plan(run.workflow, found.version)
        if not differs_only_in_undos(old.workflow, new.workflow):
            raise ConflictError(
                f"the steps of {found} differ from those of the run in more than their undos"
            )
        return new

    def _check_names(self, header: Header, step: str) -> None:
        check_step(self._history.workflow(header), step)
        check_item(self._history.snapshot(header.id), step)

    def _is_failed_item(self, child: Header) -> bool:
        """Whether its block would wait for it again. See `resume_run` in `run_lifecycle.lua`."""
        if not (child.parent and child.parent_step and child.place):
            return True
        parent = self._history.header(child.parent)
        item = self._history.todo(parent.id, child.parent_step)
        block = self._history.todo(parent.id, child.parent_step.partition(".")[0])
        is_given_up = parent.outcome == "cancelled" or parent.cancel or parent.has_undone
        if is_given_up or item.status != "failed" or item.tolerated or block.tolerated:
            return False
        return parent.phase != "ended" or self._is_failed_item(parent)

    def _undo_above(self, child: Header, version: int | None = None) -> None:
        """Go on with the undo of a block's run, which this item's undo had stopped."""
        if child.place and (self._history.header(child.place.run).failed_step or "").endswith(UNDO):
            self.give_up(child.place.run, version)

    def _last_success(self, plan: Plan, input: str, run: Header) -> str | None:
        if run.place or not plan.reads_last:
            return None
        name, schedule = plan.workflow.name, run.schedule
        scope = schedule_scope(name, schedule) if schedule else input_scope(name, input)
        before = milliseconds(time_of(run.scheduled_for, run.created_at))
        return last_success.last_success(self._stores, scope, before)

    def _unarchive(self, run: Header) -> None:
        """Bring an archived run back to Redis, with those of the blocks that it is within.

        It may be evicted again at once, so callers loop.
        """
        if run.place and run.parent:
            self._unarchive(self._history.header(run.parent))
        if run.is_unsaved and run.fires_triggers and self._stores.triggers.follow(run.workflow):
            self._stores.checkpointer.save(run.id)  # Or reopening it would hide its ending.
        if lock := self._stores.todos.lock_name(run.id).token:
            snapshot = self._history.archived(run.id)
            plan = self._plan(snapshot.header.workflow, snapshot.header.version)
            self._stores.todos.unarchive(snapshot, plan, lock)

    def _load_plan(self, name: str, version: int) -> Plan:
        return Plan(self._stores.versions.workflow(name, version))


def _is_an_item(run: str, place: Place, action: str) -> ConflictError:
    return ConflictError(f"run {run} is the item {place.step} of run {place.run}; {action} that")


def _check_is_failed_undo(run: Header, step: str, as_named: str | None) -> None:
    if step != run.failed_step:
        raise ConflictError(f'"{as_named}" is not an undo that has failed')


def _check_no_effect_is_dropped(snapshot: Snapshot, old: Plan, new: Plan) -> None:
    for step in old.steps.keys() - new.steps.keys() if snapshot.header.effects else ():
        entries = (id for name, id in snapshot.fields.items() if name.startswith("effect:"))
        if any(
            id.partition(".")[0] == step and snapshot.todo(id).status == "done" for id in entries
        ):
            raise ConflictError(
                f'that version lacks the step "{step}", which could then never be undone. '
                f"First `briefrun undo {snapshot.header.id}`"
            )


def _check_retryable(header: Header, may_redo: bool, version: int | None) -> None:
    if header.status not in ENDED:
        raise ConflictError(
            f"run {header.id} is still {header.status}; wait for it to end, or cancel it first"
        )
    if header.failed_step and header.failed_step.endswith(UNDO):
        run, undo = header.id, header.failed_step
        if header.place:
            run, undo = header.place.run, f"{header.place.step}.{undo}"
        raise ConflictError(f"run {run} is only partly undone. {undo_advice(run, undo)}")
    if header.status == "done" and not may_redo and version in (None, header.version):
        raise ConflictError(f"run {header.id} is done; to run steps again, give --from STEP")

"""Keeping an approval to the people that it names: its answer, and every way around that."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from runner.common.actors import attribution, is_among
from runner.common.errors import ForbiddenError
from runner.common.wording import alternatives
from runner.runs.history import History
from runner.runs.stores import Stores
from runner.runs.version_pins import pin_versions, pinned_workflow
from runner.state.items import item_id, split_item_id
from runner.state.plan import START
from runner.state.snapshot import Header
from runner.workflow import Step
from runner.workflow.graph import Graph, references_in
from runner.workflow.step import UNDO


class Gate(NamedTuple):
    """An approval that names who may answer."""

    within: tuple[Step, ...]
    """The blocks and sub-workflow steps that it is within, outermost first."""
    step: Step

    @property
    def outermost(self) -> str:
        return (*self.within, self.step)[0].id

    @property
    def path(self) -> str:
        return ".".join(one.id for one in (*self.within, self.step))

    @property
    def conditions(self) -> list[list[str | None]]:
        """The templates that decide whether it is asked, for each step on its path."""
        steps = (*self.within, self.step)
        return [[one.when, one.for_each, one.where, one.waived_if] for one in steps]


def check_may_answer(who: str, step: Step) -> None:
    if not is_among(who, step.answered_only_by):
        raise _forbidden(who, Gate((), step))


class Approvers:
    def __init__(self, stores: Stores) -> None:
        self._stores, self._history = stores, History(stores)
        self._who = attribution(stores.settings.user).who

    def check_skip(self, run: str, id: str) -> None:
        """A skip gives any result, which could pass for consent, or have an approval waived."""
        if id.endswith(UNDO):
            return
        header = self._history.header(run)
        for gate in self._open_gates(header, id):
            raise _forbidden(self._who, gate, f', or skip "{id}"')
        while True:
            for gate in self._gates_decided_by(header, split_item_id(id)[0]):
                raise _forbidden(self._who, gate, f', or skip "{id}", whose result bears on it')
            parent, step = header.parent, header.parent_step
            if not (parent and step and self._history.statuses([parent])):
                return
            header, id = self._history.header(parent), step

    def check_move(self, header: Header, version: int | None) -> None:
        """In another version, an approval may be gone, open to others, or asked less often."""
        if version in (None, header.version) or header.failed_step == START:
            return
        if header.place:
            header = self._history.header(header.place.run)
        if not (barred := [*self._gates(self._history.workflow(header).steps, header.pins)]):
            return
        self._stores.versions.find(f"{header.workflow}@{version}")
        new = self._stores.versions.workflow(header.workflow, version)
        pins = pin_versions(new, self._stores, header.pins)
        successors = {gate.path: gate for gate in self._all_gates(new.steps, pins)}
        for gate in barred:
            if not ((kept := successors.get(gate.path)) and self._may_replace(gate, kept)):
                deed = f", or move the run to version {version}, which changes that approval"
                raise _forbidden(self._who, gate, deed)

    def _may_replace(self, old: Gate, new: Gate) -> bool:
        """Whoever an author has named since may take over from someone who has left."""
        before, after = (set(one.step.answered_only_by or ()) for one in (old, new))
        is_as_strict = after <= before and new.conditions == old.conditions
        return is_as_strict or is_among(self._who, after)

    def _open_gates(self, header: Header, id: str) -> Iterator[Gate]:
        """The gates that a step or an item is or holds, and that have yet to be passed."""
        name, index = split_item_id(id)
        step = next(one for one in self._history.workflow(header).steps if one.id == name)
        if not (gates := [*self._gates([step], header.pins)]):
            return
        snapshot = self._history.snapshot(header.id)
        if (todo := snapshot.todo(id)).counts_as_done:
            return
        ids = [id]
        if index is None and todo.items:
            ids = [item_id(name, one) for one in range(todo.items.total)]
        for own in (one for one in map(snapshot.todo, ids) if not one.counts_as_done):
            if not (own.child and self._history.statuses([own.child])):
                yield from gates
                continue
            child = self._history.header(own.child)
            for inner in self._history.workflow(child).steps:
                for gate in self._open_gates(child, inner.id):
                    yield Gate((step, *gate.within), gate.step)

    def _gates_decided_by(self, header: Header, name: str) -> Iterator[Gate]:
        """The open gates that a step's result may keep from being asked, or may speak for."""
        workflow = self._history.workflow(header)
        if not (gates := [*self._gates(workflow.steps, header.pins)]):
            return
        graph, snapshot = Graph(workflow), self._history.snapshot(header.id)
        for gate in gates:
            todo = snapshot.todo(gate.outermost)
            if todo.counts_as_done and todo.reason not in ("refused", "expired"):
                continue
            deciding = _with_sources(_read_by_conditions(gate, graph), graph)
            if name in deciding or gate.outermost in _with_sources(graph.reads[name], graph):
                yield gate

    def _gates(self, steps: Iterable[Step], pins: Mapping[str, int]) -> Iterator[Gate]:
        """Those that the person who acts may not answer."""
        gates = self._all_gates(steps, pins)
        return (gate for gate in gates if not is_among(self._who, gate.step.answered_only_by))

    def _all_gates(self, steps: Iterable[Step], pins: Mapping[str, int]) -> Iterator[Gate]:
        pending, seen = [Gate((), step) for step in steps], set[tuple[str, str]]()
        for within, step in pending:
            if step.answered_only_by:
                yield Gate(within, step)
            inner, called = step.inner_steps, step.sub_workflow or ""
            # A workflow may call itself.
            if called in pins and (call := (Gate(within, step).outermost, called)) not in seen:
                seen.add(call)
                inner = pinned_workflow(called, pins[called], self._stores).steps
            pending += [Gate((*within, step), one) for one in inner]


def _read_by_conditions(gate: Gate, graph: Graph) -> Iterable[str]:
    outer, *inner = gate.conditions
    if any(map(any, inner)):
        return graph.reads[gate.outermost]
    named = {key if name == "steps" else name for name, key in references_in(outer)}
    return [name for name in graph.reads[gate.outermost] if name in named]


def _with_sources(steps: Iterable[str], graph: Graph) -> set[str]:
    """These steps, and all those whose results reach them."""
    found, pending = set[str](), [*steps]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += graph.reads[name]
    return found


def _forbidden(who: str, gate: Gate, other_deed: str = "") -> ForbiddenError:
    names = alternatives(gate.step.answered_only_by or ())
    return ForbiddenError(f'only {names} may answer step "{gate.path}"{other_deed}; you are {who}')

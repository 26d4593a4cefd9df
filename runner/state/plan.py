"""A plan is a workflow in the form that Redis keeps, so that no step has to wait for SQL.

Lua knows a plan only as a graph of nodes. A workflow's `output` template is one more node, after
all the others. So a worker renders it, and it is retried or rescued like a step.
"""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from runner.workflow import Graph, Step, Workflow
from runner.workflow.graph import reads_last_success
from runner.workflow.values import digest_of

OUTPUT = "$output"
START = "$start"
"""The name of the failed step, in the run of a tick that could not start."""
LONGEST_INLINE = 16
"""A longer list is kept out of a node or an outline, which scripts load again and again."""


@dataclass(frozen=True)
class Each:
    """How the items of a `forEach` step run."""

    tool: str | None
    concurrency: int
    shares: tuple[str, ...]
    """The steps whose outputs they all read, and perhaps "input"."""
    undo: str | None


@dataclass(frozen=True)
class Node:
    id: str
    queue: str
    tool: str | None
    needs: tuple[str, ...]
    dependents: tuple[str, ...]
    reads: tuple[str, ...]
    reads_input: bool
    gates: tuple[str, ...] = ()
    """The approvals whose answers decide whether it runs."""
    waits_for: str | None = None
    each: Each | None = None
    reads_last: bool = False
    always: bool = False
    tolerates: bool = False
    """The run goes on past its failure."""
    is_unawaited: bool = False
    """The workflow has clean-ups, and none comes after it."""
    is_computed: bool = False
    """Its output comes from a template, with no call."""
    undo: str | None = None
    """The tool that reverses it."""
    undoes_run: bool = False
    """Its failure has the whole run undone."""
    handlers: tuple[str, ...] = ()
    """The steps whose `onFailure` names it."""
    recovers: bool = False


class Plan:
    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow.with_result_of_fallbacks()

    @cached_property
    def id(self) -> str:
        """A digest of all its fields, so that no run starts on a plan from an older release."""
        return digest_of(self.fields())

    @cached_property
    def steps(self) -> dict[str, Step]:
        return {step.id: step for step in self.workflow.steps}

    @cached_property
    def gates(self) -> dict[str, tuple[str, ...]]:
        """The approvals that decide whether each step runs. Empty if the workflow has none."""
        has_approvals = any(step.waits_for == "approval" for step in self.workflow.steps)
        return Graph(self.workflow).gates if has_approvals else {}

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """The nodes by id, each after all that it needs."""
        graph, steps = Graph(self.workflow), self.steps
        last = (OUTPUT,) if self.workflow.has_output else ()

        clean_ups = {step.id for step in self.workflow.steps if step.always}
        awaited = set[str]()
        for name in reversed(graph.order if clean_ups else ()):
            awaited.update(graph.needs[name] if name in awaited or name in clean_ups else ())

        handlers = defaultdict(list)
        for step in self.workflow.steps:
            for name in step.on_failure or ():
                handlers[name].append(step.id)

        def node(step: Step) -> Node:
            undo = step.undo.tool if step.undo else None
            needs, shares = graph.needs[step.id], graph.item_reads.get(step.id)
            return Node(
                id=step.id,
                queue=step.queue,
                tool=step.tool if shares is None else None,
                needs=needs,
                dependents=graph.dependents[step.id] or last,
                reads=graph.reads[step.id],
                reads_input=step.id in graph.reads_input,
                gates=graph.gates[step.id],
                waits_for=step.waits_for,
                each=None if shares is None else Each(step.tool, step.concurrency, shares, undo),
                reads_last=reads_last_success(step.templates),
                always=step.always,
                tolerates=step.on_error == "continue",
                is_unawaited=bool(clean_ups) and step.id not in awaited,
                is_computed=step.result_template is not None,
                undo=undo if shares is None else None,
                undoes_run=step.on_error == "undo",
                handlers=tuple(handlers[step.id]),
                recovers=bool(step.on_failure) and step.recovers,
            )

        nodes = {name: node(steps[name]) for name in graph.order}
        if last:
            nodes[OUTPUT] = Node(
                id=OUTPUT,
                queue=self.workflow.steps[-1].queue,
                tool=None,
                needs=tuple(name for name in graph.order if not graph.dependents[name]),
                dependents=(),
                reads=graph.output_reads,
                reads_input=True,
                reads_last=reads_last_success(self.workflow.output),
                is_unawaited=bool(clean_ups),
                is_computed=True,
            )
        return nodes

    @cached_property
    def roots(self) -> list[Node]:
        return [node for node in self.nodes.values() if not node.needs]

    @cached_property
    def reads_last(self) -> bool:
        return any(node.reads_last for node in self.nodes.values())

    @cached_property
    def has_children(self) -> bool:
        """Whether it runs other stored workflows."""
        return any(step.sub_workflow for step in self.workflow.all_steps())

    @cached_property
    def has_undos(self) -> bool:
        return any(step.undo for step in self.workflow.all_steps())

    def fields(self) -> dict[str, str]:
        """The plan's hash in Redis."""
        order = list(self.nodes)
        roots = [{"id": node.id, "queue": node.queue} for node in self.roots]
        outline = {
            "first": order[0],
            "roots": roots if len(roots) <= LONGEST_INLINE else None,
            "size": len(order),
            "total": len(self.workflow.steps),
            "result": OUTPUT if self.workflow.has_output else self.workflow.steps[-1].id,
            "hasCleanUps": any(step.always for step in self.workflow.steps) or None,
            "notifies": bool(self.workflow.notify) or None,
            "priority": self.workflow.priority or None,
            "deadline": self.workflow.deadline and round(self.workflow.deadline * 1000),
        }
        fields = {"document": json.dumps(self.workflow.to_document()), "outline": _json(outline)}
        for node, following in zip(self.nodes.values(), [*order[1:], None], strict=True):
            lists: dict[str, Any] = {
                "dependents": node.dependents,
                "reads": [*dict.fromkeys(node.reads + node.gates)],
            }
            for name in [name for name in lists if len(lists[name]) > LONGEST_INLINE]:
                fields[f"{name}:{node.id}"] = json.dumps(lists.pop(name))
            fields[f"node:{node.id}"] = _json(
                {
                    "id": node.id,
                    "queue": node.queue,
                    "tool": node.tool,
                    "needs": len(node.needs),
                    **lists,
                    "approval": node.waits_for == "approval" or None,
                    "each": node.each and _given(asdict(node.each)),
                    "readsInput": node.reads_input,
                    "readsLast": node.reads_last or None,
                    "always": node.always or None,
                    "tolerates": node.tolerates or None,
                    "sleep": node.waits_for == "time" or None,
                    "unawaited": node.is_unawaited or None,
                    "computed": node.is_computed or None,
                    "undo": node.undo,
                    "undoesRun": node.undoes_run or None,
                    "handlers": node.handlers or None,
                    "recovers": node.recovers or None,
                    "next": following,
                }
            )
        return fields


def _json(fields: dict[str, Any]) -> str:
    return json.dumps(_given(fields))


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    # In Lua, JSON's null is a value and counts as true.
    return {name: value for name, value in fields.items() if value is not None}

"""Where the order of the steps is not the order of the words."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from runner.compiler.prose import clauses, cues
from runner.compiler.prose.outlining import Outliner, Task
from runner.compiler.shortlist import parameters_of
from runner.compiler.words import terms_of
from runner.workflow import ToolSpec


def in_working_order(
    tasks: list[Task], tools: Mapping[str, ToolSpec], inputs: Collection[str]
) -> Iterator[Task]:
    """A step whose tool takes a `slug` waits for the step that makes one."""
    left = list(tasks)

    def waits(task: Task) -> bool:
        taken = parameters_of(tools[task.choice.tool]) if task.choice.tool in tools else {}
        made = {other.choice.noun for other in left if other is not task}
        return bool(made.intersection(taken).difference(inputs))

    while left:
        yield (ready := next((task for task in left if not waits(task)), left[0]))
        left.remove(ready)


def place_approvals(outliner: Outliner, *, written_steps: int) -> None:
    """Put each approval before the step that it is about, wherever the brief mentions it."""
    tasks = outliner.tasks
    for approval in [task for task in tasks if task.clause.kind == "approval"]:
        if about := _subject(approval, outliner, written_steps):
            tasks.remove(approval)
            approval.passage = replace(approval.passage, position=about.passage.position)
            tasks.insert(tasks.index(about), approval)
    for first, second in list(pairwise(tasks)):
        are_neighbours = first.passage.position == second.passage.position
        is_plain = not (first.clause.condition or first.clause.is_otherwise)
        if first.clause.kind == second.clause.kind == "approval" and are_neighbours and is_plain:
            tasks.remove(second)


def _subject(approval: Task, outliner: Outliner, written_steps: int) -> Task | None:
    """`None` if it is about whatever follows it."""
    clause, tasks = approval.clause, outliner.tasks
    index, said = tasks.index(approval), terms_of(clause.before)
    earlier, later = (
        [one for one in part if one.clause.kind == "action"]
        for part in (tasks[:index], tasks[index:])
    )
    meant = outliner.chooser.named_by(clause.before)
    if alike := [task for task in [*later, *earlier] if task.choice.tool in meant]:
        return max(alike, key=lambda task: len(said & terms_of(task.clause.text)))
    if meant and clause.before.partition(" ")[0].endswith("ing"):
        # Nothing but `Ask me before watering it` says to water it.
        action = replace(clause, text=f"Go on with {clause.before}.", kind="action", condition="")
        tasks.insert(index + 1, Task(action, approval.passage, outliner.choose(clause.before)))
        return None
    if not earlier:
        return None
    if not later and approval.passage.position == written_steps:
        return max(reversed(earlier), key=lambda task: len(said & terms_of(task.clause.text)))
    ends_its_item = earlier[-1].passage is approval.passage and not (
        later and later[0].passage is approval.passage
    )
    return earlier[-1] if ends_its_item and clauses.has(cues.ASKS_FIRST, clause.text) else None

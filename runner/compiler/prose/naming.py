"""Giving steps their ids."""

from collections.abc import Collection, Iterator
from itertools import count, zip_longest
from typing import Any

from runner.compiler.prose.choosing import AGENT, APPROVAL, Choice
from runner.compiler.prose.outlining import Task
from runner.compiler.words import as_name, plural, terms_of

_MAKES = terms_of("create new make")


class Namer:
    """`wanted` are the names that steps with a call read, and that nothing has yet."""

    def __init__(self, taken: Collection[str], wanted: list[str]) -> None:
        self._taken, self._wanted = set(taken), wanted

    def name_all(
        self, tasks: dict[str, Task], earlier: dict[str, list[dict[str, Any]]]
    ) -> Iterator[str]:
        """A name for each task. Both they and the steps of last time are under their memo keys.

        A step keeps its id, and one that was reworded takes the id that its tool had.
        """
        kept = {key: earlier[key][-1]["id"] for key in tasks if earlier.get(key)}
        spare = [steps[-1] for key, steps in earlier.items() if steps and key not in kept]
        for key in (key for key in tasks if key not in kept):
            if same := [step for step in spare if step.get("tool") == tasks[key].choice.tool]:
                kept[key] = same[0]["id"]
                spare.remove(same[0])
        kept = {key: name for key, name in kept.items() if name not in self._taken}
        self._taken.update(
            kept.values(), (one["id"] for key in tasks for one in earlier.get(key, ()))
        )

        following = [task.passage for task in tasks.values()][1:]
        for (key, task), next_passage in zip_longest(tasks.items(), following):
            if task.clause.kind not in ("action", "approval"):
                yield ""
            elif "id" in task.passage.fields and next_passage is not task.passage:
                yield task.passage.fields["id"]
            else:
                choice = Choice(APPROVAL, "") if task.clause.kind == "approval" else task.choice
                yield kept.get(key) or self.name(choice, task.clause.text)

    def name(self, choice: Choice, text: str = "") -> str:
        name = next(one for one in self._candidates(choice, text) if one and one not in self._taken)
        self._taken.add(name)
        return name

    def _candidates(self, choice: Choice, text: str) -> Iterator[str]:
        tool, noun = choice.tool, choice.noun
        yield from (name for name in self._wanted if terms_of(name) <= terms_of(f"{text} {noun}"))
        if plural(noun) not in self._taken:  # Or it would be taken for an item of that list.
            yield noun
        if noun and terms_of(tool) & _MAKES:
            yield f"new_{noun}"
        yield (fallback := "answer" if tool == AGENT else as_name(tool) or "result")
        yield from (f"{fallback}_{number}" for number in count(2))

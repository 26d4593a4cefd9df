"""What a clean-up sees of a step that has no output, although some of its calls have finished.

Such a step was cancelled, skipped or failed part of the way through its items or its rounds, or
its result came too late. `lua/shared/cancelled_calls.lua` stores those results.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from runner.common.errors import InputError
from runner.common.masking import Secrets, missing_secrets
from runner.common.settings import Limits
from runner.state.batching import BATCH
from runner.state.items import item_id
from runner.state.plan import Plan
from runner.state.snapshot import Todo, work_of
from runner.workflow import Scope, Step, make_scope, render
from runner.workflow.values import encode_result


@dataclass(frozen=True)
class FinishedCalls:
    """All outputs here are JSON, as it is stored."""

    plan: Plan
    run_id: str
    scheduled_for: datetime
    read: Callable[..., list[str | None]]
    """Reads fields of the run's hash."""
    secrets: Secrets

    def outputs(self, steps: Iterable[str]) -> dict[str, str]:
        """The outputs that a clean-up sees in place of the stored ones, where the two differ."""
        found = {name: self._of_step(self.plan.steps[name]) for name in steps}
        return {name: output for name, output in found.items() if output}

    def _of_step(self, step: Step) -> str | None:
        stored, output = self.read(f"todo:{step.id}", f"output:{step.id}")
        todo = Todo.model_validate_json(stored or "{}")
        has_gaps = todo.items and (todo.items.skipped or todo.items.tolerated)
        if output not in (None, "null") and (todo.reason == "skipped" or not has_gaps):
            return None
        return self._of_items(step, todo) if step.has_items else self._of_call(step, step.id, todo)

    def _of_items(self, step: Step, parent: Todo) -> str | None:
        """The items' results, with null for each that has none. `None` if no item has one."""
        if not parent.items:
            return None
        ids = [item_id(step.id, index) for index in range(parent.items.total)]
        todos = self._read_all([f"todo:{id}" for id in ids])
        outputs = self._read_all([f"output:{id}" for id in ids])
        results: list[str | None] = []
        for id, stored, output in zip(ids, todos, outputs, strict=True):
            todo = Todo.model_validate_json(stored or "{}")
            if todo.edition != parent.items.edition:
                results.append(None)
            elif todo.status == "done" and (todo.reason != "skipped" or output != "null"):
                results.append(output)
            else:
                results.append(self._of_call(step, id, todo))
        return f"[{','.join(one or 'null' for one in results)}]" if any(results) else None

    def _of_call(self, step: Step, id: str, todo: Todo) -> str | None:
        if not todo.attempts or (todo.status == "done" and todo.reason != "skipped"):
            return None
        late, answer = self.read(f"late:{work_of(id, todo)}", f"answer:{todo.child}")
        if late and not todo.child and todo.attempts[-1].outcome == "done":
            return late  # A worker committed it as the output of the whole step.
        latest = None if todo.rounds and todo.rounds.is_between else late or answer
        count = todo.rounds.done if todo.rounds else 0
        if not (step.repeat and step.repeat.collect):
            return latest or self.read(f"round:{id}:{count}")[0]
        rounds = self._read_all([f"round:{id}:{number}" for number in range(1, count + 1)])
        if not (outputs := [*filter(None, [*rounds, latest])]):
            return None
        if step.repeat.collect is not True:
            with suppress(InputError):  # The clean-up must run, even if `collect` fails.
                collected = self._collect(step, id, step.repeat.collect, outputs)
                if not missing_secrets(collected):
                    return self.secrets.seal(encode_result(collected, Limits(), "it"))
        return f"[{','.join(outputs)}]"

    def _collect(self, step: Step, id: str, template: str, outputs: list[str]) -> list[Any]:
        scope, previous = self._scope(step, id), None
        collected: list[Any] = []
        for output in map(self.secrets.unseal, outputs):
            part = render(template, {**scope, "output": output, "previous": previous})
            collected += part if isinstance(part, list) else [part]
            previous = output
        return collected

    def _scope(self, step: Step, id: str) -> Scope:
        names = self.plan.nodes[step.id].reads
        texts = self.read("input", "last", f"item:{id}", *(f"output:{name}" for name in names))
        input, last, item, *outputs = (self.secrets.unseal(text or "null") for text in texts)
        scope = make_scope(
            self.plan.workflow,
            input=input,
            outputs=dict(zip(names, outputs, strict=True)),
            run_id=self.run_id,
            scheduled_for=self.scheduled_for,
            last_success=last,
        )
        return {**scope, "item": item} if step.has_items else scope

    def _read_all(self, fields: Sequence[str]) -> list[str | None]:
        starts = range(0, len(fields), BATCH)
        return [text for start in starts for text in self.read(*fields[start : start + BATCH])]

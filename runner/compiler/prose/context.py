"""What exists before a step, and what a task has come to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from runner.compiler import stated
from runner.compiler.asking import Asker
from runner.compiler.loading import names_wanted
from runner.compiler.prose.choosing import Chooser, declared_noun
from runner.compiler.prose.conditions import Condition
from runner.compiler.prose.naming import Namer
from runner.compiler.shortlist import parameters_of
from runner.compiler.words import plural, terms_of
from runner.workflow import Step, ToolSpec
from runner.workflow.drift import step_misfits
from runner.workflow.kinds import Kind, result_of
from runner.workflow.schemas import Schema
from runner.workflow.templates.syntax import is_template


@dataclass
class Built:
    """It is JSON, for the memo."""

    steps: list[dict[str, Any]] = field(default_factory=list)
    own: Any = None
    """The `Condition` that its own words make."""
    condition: Any = None
    """The one that it runs under, which also allows for an `otherwise`."""
    output: Any = None
    inputs: list[str] = field(default_factory=list)
    """Those that were added for it."""
    warnings: list[str] = field(default_factory=list)


@dataclass
class Context:
    tools: Mapping[str, ToolSpec]
    asker: Asker
    chooser: Chooser
    namer: Namer
    background: str
    """The prose that is in no step, and may state a constant."""
    is_english: bool
    inputs: dict[str, Kind]
    may_add_inputs: bool
    results: dict[str, Kind] = field(default_factory=dict)
    unoffered: set[str] = field(default_factory=set)
    """Results that add nothing, as when a tool changes a thing and returns it."""
    branches: dict[str, Condition] = field(default_factory=dict)
    """The conditions of the latest `if` and of each `otherwise if` after it, by their words."""

    def add(self, step: dict[str, Any]) -> None:
        kind = result_of(Step.model_validate(step), self.tools)
        spec, content = self.tools.get(step.get("tool", "")), step.get("content", "")
        about = f"{spec.name} {spec.summary}" if spec else content
        if kind.main == "array":
            about += f" {content} {' '.join(map(str, step.get('args', {}).values()))}"
        if "approval" in step or (spec and self._is_echo(spec)):
            self.unoffered.add(step["id"])
        self.results[step["id"]] = replace(kind, description=f"{kind.description} {about}")

    def still_holds(self, built: Built, words: str, old_background: str) -> bool:
        """Whether what these words came to last time can stand."""
        if built.inputs and not self.may_add_inputs:
            return False
        known = {name: Kind() for name in built.inputs} | self.inputs | self.results
        reads = [built.output, built.condition and f"{{{{ {built.condition[0] or 0} }}}}"]
        if names_wanted({"steps": built.steps, "inputs": known, "output": reads}):
            return False
        steps = list(map(Step.model_validate, built.steps))
        constants = _constants([reads, *([s.args, s.for_each, s.done_when] for s in steps)])
        borrowed = (one for one in constants if not stated.is_stated(one, words))
        if old_background != self.background and any(
            stated.is_stated(one, old_background) for one in borrowed
        ):
            return False
        return not any(self._misfits(step, known) for step in steps)

    def _misfits(self, step: Step, known: dict[str, Kind]) -> bool:
        if step.tool is None:
            return False
        if (spec := self.tools.get(step.tool)) is None:
            return True
        mismatches = Schema(spec.parameters).mismatches(step.args, templated=True)
        return bool(mismatches) or any(step_misfits(step, known, self.tools))

    def _is_echo(self, spec: ToolSpec) -> bool:
        noun = declared_noun(spec)
        takes_one = any(terms_of(noun) <= terms_of(name) for name in parameters_of(spec))
        return bool(noun and takes_one and {noun, plural(noun)} & self.results.keys())


def _constants(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _constants(part)
    elif isinstance(value, str) and is_template(value):
        yield from stated.marked(value)
    elif value is not None:
        yield value

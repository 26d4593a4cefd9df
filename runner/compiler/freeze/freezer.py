"""Replacing each agent step by the calls that it made, if those are right for any input."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from runner.common.errors import CompileError
from runner.common.wording import quoted
from runner.compiler.freeze.known_values import Source, days_around, expression_for, with_parts
from runner.compiler.freeze.model_decisions import (
    MANY,
    has,
    is_english,
    is_one_of_several,
    reasons_not_to_freeze,
)
from runner.compiler.freeze.provenance import Tracer, Untraceable, expressions_for, same
from runner.compiler.freeze.recording import Call, Recording
from runner.compiler.freeze.word_matching import as_name
from runner.compiler.generate.tool_listing import signature
from runner.compiler.model_requests import ModelRequester, one_of
from runner.llm import ModelError
from runner.workflow import Graph, Step, TemplateError, ToolSpec, make_scope, render
from runner.workflow.kinds import kind_of
from runner.workflow.static_types import parameters_of
from runner.workflow.value_types import ValueType

_KEPT_FIELDS = ("content", "when", "always", "retry", "timeout", "onError", "queue")
_CHOOSING_A_SOURCE = (
    "You are given a step of a job, the tool that it calls, and choices for one argument. Pick the "
    "choice that the step means, or null if it does not say. Answer with JSON alone."
)


@dataclass(frozen=True)
class FrozenStep:
    """One tool step, with the calls that it stands for."""

    step: dict[str, Any]
    calls: Sequence[Call]

    @property
    def result(self) -> Any:
        results = [call.result for call in self.calls]
        return results if "forEach" in self.step else results[0]


class Freezer:
    """`text` is what a person wrote beside the steps. With `trusts_steps`, they wrote those too."""

    def __init__(
        self,
        recording: Recording,
        tools: Mapping[str, ToolSpec],
        requester: ModelRequester,
        text: str,
        *,
        trusts_steps: bool,
    ) -> None:
        self.warnings: list[str] = []
        self._recording, self._tools, self._requester = recording, tools, requester
        self._text, self._trusts_steps = text, trusts_steps
        self._workflow, self._graph = recording.workflow, Graph(recording.workflow)
        self._outputs = dict(recording.outputs)
        self._made_of: dict[str, list[str]] = {}
        self._about = {step.id: f"{step.tool} {step.content}" for step in self._workflow.steps}

    def freeze(self, calls: Mapping[str, list[Call]]) -> dict[str, Any]:
        """The workflow's document. `calls` are those of each agent step."""
        document = self._workflow.to_document()
        written = {step["id"]: step for step in document["steps"]}
        steps = {name: [step] for name, step in written.items()}
        by_id = {step.id: step for step in self._workflow.steps}
        for step in (by_id[name] for name in self._graph.order if by_id[name].worked_by_model):
            try:
                steps[step.id] = self._as_tool_steps(step, written[step.id], calls.get(step.id, []))
            except Untraceable as why:
                self._outputs[step.id] = self._recording.outputs.get(step.id)
                self.warnings.append(f"Step {quoted(step.id)} stays an agent step: {why}.")
        document["steps"] = [one for made in steps.values() for one in made]
        if not any(kind_of(step).worked_by_model for step in document["steps"]):
            document.pop("instructions", None)
            document.pop("toolNames", None)
        return document

    def _as_tool_steps(
        self, step: Step, written: dict[str, Any], calls: list[Call]
    ) -> list[dict[str, Any]]:
        self._check_freezable(step, calls)
        made: list[FrozenStep] = []
        groups = list(self._grouped(step, calls))
        for group in groups:
            name = step.id if group is groups[-1] else self._new_name(group[0].tool)
            earlier = [one.step["id"] for one in made]
            sources = list(self._sources(step, earlier))
            call = self._loop(step, group, sources) or self._single(step, group, sources)
            kept = {key: written[key] for key in _KEPT_FIELDS if key in written}
            needs = {"needs": written["needs"]} if "needs" in written and not made else {}
            made.append(FrozenStep({"id": name, **kept, **call, **needs}, group))
            self._replay(made[-1])
            self._outputs[name], self._about[name] = (
                made[-1].result,
                f"{group[0].tool} {step.content}",
            )

        is_read = any(step.id in reads for reads in self._graph.reads.values())
        is_read |= self._workflow.has_output and step.id in self._graph.output_reads
        if (is_read or step.done_when) and not same(
            made[-1].result, self._recording.outputs[step.id]
        ):
            raise Untraceable("its answer is used, and is not simply what its last call returned")
        made[-1].step.update({key: written[key] for key in ("doneWhen", "judge") if key in written})
        self._made_of[step.id] = [one.step["id"] for one in made]
        return [one.step for one in made]

    def _check_freezable(self, step: Step, calls: list[Call]) -> None:
        if step.for_each or step.repeat:
            raise Untraceable("it is worked once for each item or round")
        if not calls:
            raise Untraceable("it called no tool in this run")
        if unknown := [call.tool for call in calls if call.tool not in self._tools]:
            raise Untraceable(f"it called {unknown[0]}, which no tool step can")
        rules = f"{self._workflow.goal}\n{self._workflow.instructions}"
        listed = " ".join(self._about[name] for name in self._graph.ancestors(step.id))
        for why in reasons_not_to_freeze(step.content, rules, calls, listed):
            raise Untraceable(why)
        if not is_english(step.content):
            self.warnings.append(
                f"Check that step {quoted(step.id)} has no condition; only English is read."
            )

    def _grouped(self, step: Step, calls: list[Call]) -> Iterator[list[Call]]:
        """Group calls into steps. Calls of one tool that go through a list form a single step."""
        sources, looped = list(self._sources(step, [])), set()
        for call in calls:
            alike = [other for other in calls if other.tool == call.tool]
            sources += with_parts(Source("earlier", call.result))
            if call.tool in looped:
                continue
            if has(MANY, step.content) or any(self._lists_behind(alike, sources)):
                looped.add(call.tool)
                yield alike
            else:
                yield [call]

    def _sources(self, step: Step, own: list[str]) -> Iterator[Source]:
        given, inputs = self._recording.input, self._workflow.inputs
        roots = [Source(expression_for(name, "input"), given[name]) for name in inputs or ()]
        roots += [Source("input", given)] if inputs is None and given is not None else []
        seen = [
            name for one in self._graph.ancestors(step.id) for name in self._made_of.get(one, [one])
        ]
        for name in (name for name in [*seen, *own] if self._outputs.get(name) is not None):
            roots.append(
                Source(expression_for(name, "steps"), self._outputs[name], self._about[name])
            )
        yield from (part for root in roots for part in with_parts(root))
        yield from days_around(self._recording.started_at.date())

    def _lists_behind(self, calls: list[Call], sources: list[Source]) -> Iterator[Source]:
        """The lists with one item per call, where each item supplied an argument of its call."""
        for source in sources:
            is_candidate = isinstance(source.value, list) and " | " not in source.expression
            if (
                is_candidate
                and len(source.value) == len(calls) > 1
                and any(self._from_items(name, calls, source) for name in calls[0].args)
            ):
                yield source

    def _from_items(self, name: str, calls: list[Call], items: Source) -> list[str]:
        """The expressions over `item` that give every call its value of an argument."""
        found = [
            expressions_for(name, call.args.get(name), list(with_parts(Source("item", item, name))))
            for call, item in zip(calls, items.value, strict=True)
        ]
        return [one for one in found[0] if all(one in others for others in found)]

    def _loop(self, step: Step, calls: list[Call], sources: list[Source]) -> dict[str, Any] | None:
        lists = list(self._lists_behind(calls, sources))
        if len(calls) == 1 and has(MANY, step.content):
            lists = list(
                self._lists_behind(
                    calls * 2,
                    [
                        Source(s.expression, s.value * 2)
                        for s in sources
                        if isinstance(s.value, list)
                    ],
                )
            )
            lists = [Source(one.expression, one.value[:1]) for one in lists]
        if not lists:
            return None
        spec, args = self._tools[calls[0].tool], dict[str, Any]()
        chosen = self._choose(step, spec, "the list", [one.expression for one in lists])
        items = next(one for one in lists if one.expression == chosen)
        for name in dict.fromkeys(name for call in calls for name in call.args):
            varies = not all(same(call.args.get(name), calls[0].args.get(name)) for call in calls)
            found = self._from_items(name, calls, items)
            if varies and not found:
                raise Untraceable(f"its argument {quoted(name)} does not follow from each item")
            if not varies:
                if not found:
                    args |= self._traced(step, spec, {name: calls[0].args[name]}, sources)
                    continue
                found += expressions_for(name, calls[0].args[name], sources)
            args[name] = f"{{{{ {self._choose(step, spec, name, found)} }}}}"
        return {"tool": spec.name, "args": args, "forEach": f"{{{{ {items.expression} }}}}"}

    def _single(self, step: Step, calls: list[Call], sources: list[Source]) -> dict[str, Any]:
        if calls[1:]:
            raise Untraceable(
                f"it called {calls[0].tool} {len(calls)} times, and no list says how often"
            )
        spec = self._tools[calls[0].tool]
        return {"tool": spec.name, "args": self._traced(step, spec, calls[0].args, sources)}

    def _traced(
        self, step: Step, spec: ToolSpec, args: dict[str, Any], sources: list[Source]
    ) -> dict[str, Any]:
        text = f"{step.content if self._trusts_steps else ''}\n{self._text}"
        sample = [self._recording.input, list(self._outputs.values())]
        tracer = Tracer(
            sources, text, sample, lambda name, found: self._ask_for_source(step, spec, name, found)
        )
        kinds = parameters_of(spec)
        traced = {
            name: tracer.trace(name, value, kinds.get(name, ValueType()))
            for name, value in args.items()
            if not _is_default(spec, name, value) or expressions_for(name, value, sources)
        }
        for constant in tracer.constants:
            if is_one_of_several(constant, f"{step.content}\n{text}"):
                raise Untraceable(f"its text leaves a choice, and {constant!r} was this run's")
        return traced

    def _choose(self, step: Step, spec: ToolSpec, name: str, found: list[str]) -> str:
        chosen = found[0] if len(found) == 1 else self._ask_for_source(step, spec, name, found)
        if chosen is None:
            raise Untraceable(f"{quoted(name)} could be {' or '.join(found[:4])}")
        return chosen

    def _ask_for_source(
        self, step: Step, spec: ToolSpec, name: str, found: list[str]
    ) -> str | None:
        """Ask the model which source is meant, where several held the same value."""
        if not self._requester.is_configured:
            return None
        question = (
            f"Step: {step.content}\nCall: {signature(spec)}\nChoices for {name}: {', '.join(found)}"
        )
        with suppress(ModelError, CompileError):
            about = f"the source of {quoted(name)}"
            if chosen := self._requester.ask(
                _CHOOSING_A_SOURCE, [question], {name: one_of([*found, None])}, about
            )[name]:
                others = " and ".join(one for one in found if one != chosen)
                self.warnings.append(
                    f"In step {quoted(step.id)}, the model chose {chosen} for {name}; "
                    f"{others} held the same value."
                )
                return str(chosen)
        return None

    def _replay(self, frozen: FrozenStep) -> None:
        """Check that the frozen step's templates reproduce the recorded calls."""
        recording, step = self._recording, frozen.step
        spec = self._tools[step["tool"]]
        scope = make_scope(
            self._workflow,
            input=recording.input,
            outputs=self._outputs,
            run_id=recording.run,
            scheduled_for=recording.started_at,
        )
        try:
            items = render(step["forEach"], scope) if "forEach" in step else [None]
            replayed = [render(step["args"], {**scope, "item": item}) for item in items]
        except TemplateError as error:
            raise Untraceable(f"its bindings do not replay: {error}") from None
        recorded = [
            {k: v for k, v in call.args.items() if k in step["args"] or not _is_default(spec, k, v)}
            for call in frozen.calls
        ]
        if not same(replayed, recorded):
            raise Untraceable("its bindings do not give the recorded calls again")

    def _new_name(self, tool: str) -> str:
        taken = {*self._about, *(self._workflow.inputs or ())}
        names = (f"{as_name(tool)}_{number}" for number in count(1))
        return next(name for name in names if name not in taken)


def _is_default(spec: ToolSpec, name: str, value: Any) -> bool:
    schema = spec.parameters.get("properties", {}).get(name)
    return isinstance(schema, dict) and "default" in schema and same(schema["default"], value)

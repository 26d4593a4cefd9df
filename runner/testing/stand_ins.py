"""What a test supplies in place of tools and the model, and the record of the calls."""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, Generic, TypeVar

from runner.common.errors import PermanentError
from runner.common.wording import quoted, spell_place
from runner.llm import Message
from runner.testing.step_names import given_for, names_of
from runner.tools import Tool, ToolContext
from runner.tools.celery_tasks import is_sent_away
from runner.tools.parameters import Parameters
from runner.workflow import Step
from runner.workflow.schemas import Schema

T = TypeVar("T")

STAYING_INSIDE = frozenset({"read_file", "write_file", "list_files", "read_csv", "write_csv"})
"""The built-in tools that reach only the workspace, which is a temporary folder in a test."""
_KEPT_OPTIONS = {"name", "description", "parameters", "returns", "category", "side_effects"}
_KEPT_OPTIONS |= {"at_most_once", "concurrency", "rate", "limit_key"}


class NotSuppliedError(AssertionError):
    """A run needs an approval, an event, an answer or a replaced tool that the test lacks."""


@dataclass
class ToolCall:
    """One call of a tool, real or replaced. Each retry is another call."""

    tool: str
    step: str
    """Such as `pay`, `sent.3` for an item, `each.3.pay` within a block, or `pay.undo`."""
    args: dict[str, Any]
    attempt: int
    at: timedelta = field(repr=False)
    """The simulated time since the run started."""
    idempotency_key: str = field(repr=False)
    result: Any = None
    error: str | None = None
    """Why the attempt failed, if it did."""


class InTurn(Generic[T]):
    """Gives its values one after another, and then stays with the last."""

    def __init__(self, values: Sequence[T]) -> None:
        self._values = list(values)

    def __call__(self) -> T:
        return self._values.pop(0) if len(self._values) > 1 else self._values[0]


@dataclass
class Failure:
    error: BaseException | type[BaseException]
    step: str | None
    times: int | None


@dataclass
class StandIns:
    replacements: dict[str, dict[str, Callable[..., Any]]] = field(default_factory=dict)
    """By tool, and then by step. The empty name stands for any step."""
    failures: dict[str, list[Failure]] = field(default_factory=dict)
    allowed: set[str] = field(default_factory=set)
    answers: dict[str, InTurn[Any]] = field(default_factory=dict)
    verdicts: dict[str, InTurn[bool]] = field(default_factory=dict)
    mistake: BaseException | None = None
    """An error of the test itself. The engine would take it for a tool's failure, and retry."""

    def tool_for(self, real: Tool, path: str, on_call: Callable[..., None]) -> Tool:
        """The tool for one attempt. `on_call` gets the arguments and the context of its call."""
        function = self._stand_in(real, path)
        if function is None:
            return replace(real, _parameters=_Watched(real._parameters, on_call))
        spec = type(real.spec).model_construct(**{n: getattr(real.spec, n) for n in _KEPT_OPTIONS})
        return Tool(spec, function, _Watched(real._parameters, on_call, is_replaced=True))

    def _stand_in(self, real: Tool, path: str) -> Callable[..., Any] | None:
        name, names = real.name, [None, *names_of(path)]
        for failure in self.failures.get(name, ()):
            if failure.step in names and failure.times != 0:
                return lambda *_: _fail(failure)
        replaced = self.replacements.get(name, {})
        if function := given_for(path, replaced) or replaced.get(""):
            return lambda values, ctx: self._call(name, function, values, ctx)
        if is_sent_away(real) or (
            real.spec.is_built_in and name not in STAYING_INSIDE | self.allowed
        ):
            return lambda *_: self.refuse(
                NotSuppliedError(
                    f"step {quoted(path)} calls {name}, which would reach outside the test. "
                    f'Replace it, as in replace("{name}", returns=…)'
                )
            )
        return None

    def refuse(self, mistake: BaseException) -> Any:
        self.mistake = self.mistake or mistake
        raise PermanentError("the test has failed")

    def _call(
        self, tool: str, function: Callable[..., Any], values: dict[str, Any], ctx: ToolContext
    ) -> Any:
        taken = inspect.signature(function).parameters
        takes_all = any(one.kind is one.VAR_KEYWORD for one in taken.values())
        args = {name: value for name, value in values.items() if takes_all or name in taken}
        args |= {"ctx": ctx} if "ctx" in taken else {}
        try:
            inspect.signature(function).bind(**args)
        except TypeError as error:
            given = ", ".join([*values, "ctx"])
            self.refuse(TypeError(f"the replacement of {tool}: {error}. It can take: {given}"))
        with self._passing_on_assertions():
            result = function(**args)
        return self._await(result) if inspect.isawaitable(result) else result

    async def _await(self, result: Awaitable[Any]) -> Any:
        with self._passing_on_assertions():
            return await result

    @contextmanager
    def _passing_on_assertions(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # What `pytest.fail` and `pytest.skip` raise shares no base with an assertion.
            if isinstance(error, AssertionError) or hasattr(error, "pytrace"):
                self.refuse(error)
            raise


def _fail(failure: Failure) -> None:
    failure.times = failure.times and failure.times - 1
    raise failure.error


class _Watched:
    """A tool's own parameters, which report each call whose arguments they accept."""

    takes_context = True

    def __init__(
        self, real: Parameters, on_call: Callable[..., None], *, is_replaced: bool = False
    ) -> None:
        self.schema = real.schema
        self._real, self._on_call, self._is_replaced = real, on_call, is_replaced

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def bind(self, args: dict[str, Any], ctx: ToolContext) -> tuple[list[Any], dict[str, Any]]:
        positional, named = self._real.bind(args, ctx)
        self._on_call(args, ctx)
        if not self._is_replaced:
            return positional, named
        declared = self.schema.get("properties", {})
        values = args | {name: one for name, one in named.items() if name in declared}
        return [values, ctx], {}


class SuppliedModel:
    """A model that says what the test has supplied, for one attempt at a step."""

    name = "supplied"

    def __init__(self, stand_ins: StandIns, step: Step, path: str) -> None:
        self._stand_ins, self._step, self._path = stand_ins, step, path

    def complete(
        self, messages: Sequence[Message], *, schema: dict[str, Any] | None = None, **_: Any
    ) -> Message:
        question = f"The requirement: {self._step.judge}\nIs it met?"
        is_judging = any(question in message.content for message in messages)
        return Message(role="assistant", content=self._verdict() if is_judging else self._answer())

    def _verdict(self) -> str:
        verdict = self._given(self._stand_ins.verdicts, "a judge's verdict", 'judge("{}", True)')
        return json.dumps({"reason": "the test says so", "met": verdict})

    def _answer(self) -> str:
        answer = self._given(self._stand_ins.answers, "a model's answer", 'answer("{}", …)')
        schema = getattr(self._step, "output_schema", None)
        for place, problem in Schema(schema or {"type": "string"}).mismatches(answer):
            where = f" at {spell_place(place)}" if place else ""
            self._stand_ins.refuse(
                AssertionError(f"the answer for step {quoted(self._path)}{where}: {problem}")
            )
        return json.dumps(answer) if schema else str(answer)

    def _given(self, given: dict[str, InTurn[Any]], what: str, example: str) -> Any:
        if supply := given_for(self._path, given):
            return supply()
        advice = example.format(names_of(self._path)[-1])
        return self._stand_ins.refuse(
            NotSuppliedError(f"step {quoted(self._path)} needs {what}. Supply it with {advice}")
        )

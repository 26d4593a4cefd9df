"""The fields that all steps share, and the interface that each kind of step implements.

The kinds are the subclasses in `kinds/`. Other code does not know those classes. It asks a step
only what is declared here, such as what it waits for or which tools it calls.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    field_validator,
)
from pydantic.alias_generators import to_camel

from runner.common.errors import Fault
from runner.common.settings import Duration
from runner.workflow import names
from runner.workflow.field_types import (
    Condition,
    Count,
    DocumentModel,
    ToolName,
    not_blank,
    one_or_many,
    tidy_expression,
)
from runner.workflow.step_options import RepeatOption, Retry, RetryOption, Undo
from runner.workflow.templates import respace
from runner.workflow.toolspec import ToolSpec
from runner.workflow.value_types import ValueType

if TYPE_CHECKING:
    from runner.workflow.document import Workflow
    from runner.workflow.validation import Checker

DEFAULT_TIMEOUT = 3600.0
CALL_OPTIONS = frozenset(
    {"for_each", "where", "concurrency", "repeat", "done_when", "judge", "retry", "timeout"}
)
OPTIONS = CALL_OPTIONS | {"tool", "args", "undo"}
"""The shared fields that a kind takes only if it lists them in `options`."""
UNDO = ".undo"
"""It follows the id of a step or an item, to make the id of its undo."""

_ItemsAtOnce = Annotated[Count, Field(le=100_000)]
WaitingItems = Annotated[_ItemsAtOnce, Field(default=1000)]
"""The `concurrency` of a kind whose items mostly wait, and then hold no slot."""
StepIds = Annotated[tuple[str, ...] | None, BeforeValidator(one_or_many)]


class TemplateField(NamedTuple):
    """Says of a field that it holds templates."""

    is_condition: bool = False
    """It must be exactly one `{{ … }}`, which is true or false."""
    stored_as: str | None = None
    """If the field's value gets stored, what to call it in the message that refuses a secret."""


class WrittenCall(NamedTuple):
    """A step as a brief writes it in backticks: `name(first, **args)`."""

    name: str | None
    """`None` stands for an expression with no call around it."""
    first: Any = None
    args: Mapping[str, Any] = MappingProxyType({})


def _check_on_error(word: str) -> str:
    if word not in ("fail", "continue", "undo"):
        raise ValueError(f'must be "fail", "continue" or "undo", not {word!r}')
    return word


class Step(DocumentModel):
    """`needs` is as it was written. `Graph` works out what the step really waits for."""

    kind: ClassVar[str]
    """The field that marks the kind, and the name of its call in a brief."""
    noun: ClassVar[str]
    """What messages call it, such as "an approval"."""
    usage: ClassVar[str | None] = None
    """What its call takes, for messages. A kind with none takes only named arguments."""
    named_arguments: ClassVar[bool] = False
    """Its call may have some after the first, although it has no `args`."""
    options: ClassVar[frozenset[str]] = frozenset()
    template_fields: ClassVar[Mapping[str, TemplateField]] = {}
    waits_for: ClassVar[Literal["approval", "time", "child", "event"] | None] = None
    """What ends it, if it waits and holds no slot meanwhile."""
    worked_by_model: ClassVar[bool] = False
    """Its `content` is a prompt, and the model is shown the results of all earlier steps."""

    id: Annotated[str, AfterValidator(names.check_step_id)]
    content: str = ""
    tool: ToolName | None = None
    args: Annotated[dict[str, Any], AfterValidator(respace)] = Field(default={})
    needs: StepIds = None
    when: Condition = None
    always: StrictBool = False
    repeat: RepeatOption | None = None
    for_each: Annotated[str | None, BeforeValidator(tidy_expression)] = None
    where: Condition = None
    concurrency: _ItemsAtOnce = 16
    done_when: Condition = None
    judge: Annotated[str, AfterValidator(not_blank)] | None = None
    retry: RetryOption = Retry()
    timeout: Annotated[Duration, Field(gt=0)] | None = None
    on_error: Annotated[str, AfterValidator(_check_on_error)] = "fail"
    undo: Undo | None = None
    on_failure: Annotated[StepIds, Field(min_length=1)] = None
    recovers: StrictBool = True
    queue: Annotated[str, AfterValidator(names.check_queue_name)] = "default"

    @classmethod
    def key(cls) -> str:
        """The key that marks the kind in a document."""
        return to_camel(cls.kind)

    # Validating.

    def faults(self, checker: "Checker") -> Iterator[Fault]:
        """What is wrong beyond its fields' types and templates. Paths start within the step."""
        yield from ()

    def output_type(self, tools: Mapping[str, ToolSpec]) -> ValueType:
        """What it gives, for one item and in one round."""
        return ValueType()

    # Reading and printing a brief.

    @classmethod
    def fields_of_call(cls, call: WrittenCall) -> dict[str, Any]:
        """Raises `ValueError` if the call does not fit the kind."""
        return {cls.key(): call.first} | ({"args": call.args} if call.args else {})

    def as_call(self) -> WrittenCall:
        return WrittenCall(self.kind, self.to_document()[self.key()], self.args)

    # Previewing.

    @property
    def title(self) -> str:
        return self.kind

    @property
    def arguments(self) -> dict[str, Any]:
        """What `run --dry-run` and the dashboard show as its arguments."""
        return {self.kind: getattr(self, self.kind), **self.args}

    @property
    def waived_if(self) -> str | None:
        """A condition under which it is done at once, with no wait."""
        return None

    @property
    def answered_only_by(self) -> tuple[str, ...] | None:
        """The people who may answer its question, if not everyone may."""
        return None

    # What it needs in order to run.

    def tools_in(self, workflow: "Workflow") -> tuple[str, ...]:
        """The tools that it may call."""
        return ()

    @property
    def needs_model(self) -> bool:
        return self.worked_by_model or self.judge is not None

    @property
    def sub_workflow(self) -> str | None:
        """The workflow that it runs, as `NAME` or `NAME@V`."""
        return None

    @property
    def inner_steps(self) -> tuple["Step", ...]:
        """The steps that each of its items goes through, if it is a block."""
        return ()

    @property
    def result_template(self) -> Any:
        """The templates that give its result, if it is worked out with no call."""
        return None

    def identity(self, workflow: "Workflow") -> list[Any]:
        """All that decides its result. `retry --version` runs a step again if this changes."""
        templates = comparable({"args": self.args}), comparable({"args": self.own_templates})
        own = self.model_dump(include={self.kind})
        checks = self.when, self.for_each, self.where, self.done_when, self.judge
        return [self.kind, own, *templates, *checks, self.call_templates["repeat"], self.on_failure]

    # The same for every kind.

    @property
    def has_items(self) -> bool:
        """Whether each item of its `forEach` is a todo. A result template maps a list in one go."""
        return self.for_each is not None and self.result_template is None

    @property
    def own_templates(self) -> dict[str, Any]:
        """The values of its kind's `template_fields`."""
        return {to_camel(name): getattr(self, name) for name in self.template_fields}

    @property
    def call_templates(self) -> dict[str, Any]:
        """The fields with templates that each item of a `forEach` renders for itself."""
        rounds = self.repeat and {"until": self.repeat.until, "collect": self.repeat.collect}
        return {
            **self.own_templates,
            "args": self.args,
            "doneWhen": self.done_when,
            "repeat": rounds,
        }

    @property
    def templates(self) -> dict[str, Any]:
        """All the fields that may hold templates."""
        choosing = {"when": self.when, "forEach": self.for_each, "where": self.where}
        return choosing | self.call_templates | {"undo": self.undo and {"args": self.undo.args}}

    @property
    def undo_step(self) -> "Step | None":
        """Its `undo`, as a step that calls a tool."""
        from runner.workflow.kinds import KIND_KEYS  # The kinds are built on this module.

        if not self.undo:
            return None
        return KIND_KEYS["tool"].model_construct(
            id=self.id + UNDO, queue=self.queue, **dict(self.undo)
        )

    def with_inner_steps(self) -> Iterator["Step"]:
        """This step, and all those within it at any depth."""
        yield self
        for step in self.inner_steps:
            yield from step.with_inner_steps()

    @property
    def failure_names(self) -> tuple[str, ...]:
        """The names under which it sees the failure that it runs for."""
        return ("error", "failed_step") if self.on_failure else ()

    @property
    def time_limit(self) -> float:
        """The seconds that one attempt has. A wait with no `timeout` has no end."""
        return self.timeout or DEFAULT_TIMEOUT

    def without_descriptions(self) -> Self:
        """The same step with only the `content` that a model is given."""
        inner = tuple(step.without_descriptions() for step in self.inner_steps)
        content = self.content if self.worked_by_model else ""
        return self.model_copy(update={"content": content, **({"steps": inner} if inner else {})})

    def to_document(self) -> dict[str, Any]:
        return self.written_fields()

    def written_fields(self) -> dict[str, Any]:
        fields = super().written_fields()
        return {key: fields[key] for key in ("id", "content", self.key()) if key in fields} | fields

    @field_validator("needs", "on_failure")
    @classmethod
    def _sort_needs(cls, needs: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return needs and tuple(sorted(set(needs)))

    @field_validator("timeout")
    @classmethod
    def _drop_default_timeout(cls, timeout: float | None) -> float | None:
        limits_a_wait = cls.waits_for and "timeout" in cls.options  # A wait has no default limit.
        return None if timeout == DEFAULT_TIMEOUT and not limits_a_wait else timeout


def default_needs(steps: Sequence[Step]) -> Iterator[tuple[str, ...]]:
    """What each step waits for if it sets no `needs`, which is the step before it.

    A step with `onFailure` waits only for those that it names. So the next one waits for it, and
    also for the step before it.
    """
    before: tuple[str, ...] = ()
    for step in steps:
        yield () if step.on_failure else before
        before = (*before, step.id) if step.on_failure else (step.id,)


def drop_default_needs(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    return tuple(
        step.model_copy(update={"needs": None}) if step.needs == tuple(sorted(default)) else step
        for step, default in zip(steps, default_needs(steps), strict=True)
    )


def comparable(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a workflow or a step, in a form that may be compared with its keys sorted.

    Within data the order of keys counts, as it may be that of a file's columns.
    """
    data: dict[str, Any] = {
        name: json.dumps(fields[name]) for name in ("value", "output") if name in fields
    }
    for name in fields.keys() & {"undo"}:
        data[name] = comparable(fields[name])
    for name in fields.keys() & {"steps"}:
        data[name] = [*map(comparable, fields[name])]
    parts = {"args": fields.get("args"), "schedule": fields.get("schedule")}
    parts["inputs"] = {
        name: [json.dumps(schema.get("default")), json.dumps(schema, sort_keys=True)]
        for name, schema in fields.get("inputs", {}).items()
    }
    for name, part in parts.items():
        data |= {name: {key: json.dumps(one) for key, one in part.items()}} if part else {}
    return fields | data

"""The models of a workflow. They check its shape; `validate` also checks its meaning."""

import copy
import json
import random
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from runner.common.settings import Duration, parse_duration
from runner.workflow import cron_syntax, names, notify_targets
from runner.workflow.templates import respace
from runner.workflow.values import digest_of

FORMAT = 1
KINDS = ("approval", "sleep", "workflow", "value", "tool")
AGENT_FIELDS = ("tool_names", "output_schema", "max_turns", "max_tokens", "planning")
DEFAULT_TIMEOUT = 3600.0
_JITTER = 0.1


def _condition(value: Any) -> Any:
    if isinstance(value, bool):
        return "{{ true }}" if value else "{{ false }}"
    return _expression(value)


def _expression(value: Any) -> Any:
    return respace(value.strip()) if isinstance(value, str) else value


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


def _joined(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _flag_or_text(value: Any) -> Any:
    if not isinstance(value, bool | str):
        raise ValueError("must be true, false, or one {{ … }} that gives a list")
    return value


def _pause(value: Any) -> float | str:
    return respace(value) if isinstance(value, str) and "{{" in value else parse_duration(value)


def _until_or_rounds(value: Any) -> Any:
    return {"until": value} if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _limit_or_policy(value: Any) -> Any:
    return {"limit": value} if type(value) in (int, float) else value


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _fail_or_continue(word: str) -> str:
    if word not in ("fail", "continue"):
        raise ValueError(f'must be "fail" or "continue", not {word!r}')
    return word


def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


_Count = Annotated[StrictInt, Field(ge=1, le=1_000_000_000), BeforeValidator(_whole)]
_Condition = Annotated[str | None, BeforeValidator(_condition)]
_ToolName = Annotated[str, AfterValidator(names.check_tool_name)]
_ToolNames = Annotated[
    tuple[_ToolName, ...], BeforeValidator(_one_or_many), AfterValidator(_each_once)
]


def comparable(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a workflow or a step, in a form that may be compared with its keys sorted.

    Within data the order of keys counts, as it may be that of a file's columns.
    """
    data: dict[str, Any] = {
        name: json.dumps(fields[name]) for name in ("value", "output") if name in fields
    }
    parts = {"args": fields.get("args"), "schedule": fields.get("schedule")}
    parts["inputs"] = {
        name: [json.dumps(schema.get("default")), json.dumps(schema, sort_keys=True)]
        for name, schema in fields.get("inputs", {}).items()
    }
    for name, part in parts.items():
        data |= {name: {key: json.dumps(one) for key, one in part.items()}} if part else {}
    return fields | data


class _Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True
    )

    def _written_fields(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as a document spells them."""
        return {
            field.alias or name: _written(value)
            for name, field in type(self).model_fields.items()
            if (value := getattr(self, name)) != field.default
        }


def _written(value: Any) -> Any:
    match value:
        case Retry():
            fields = value._written_fields()
            return value.limit if fields.keys() <= {"limit"} else fields
        case _Model():
            return value._written_fields()
        case tuple():
            return [_written(item) for item in value]
    return copy.deepcopy(_whole(value))


class Retry(_Model):
    """How often a failed step is tried again, and after how long."""

    limit: Annotated[StrictInt, Field(ge=0, le=1_000_000), BeforeValidator(_whole)] = 3
    delay: Duration = 1.0
    factor: Annotated[float, Field(ge=1, le=1000, strict=True)] = 2.0
    max_delay: Duration = 300.0

    @model_validator(mode="after")
    def _check_delays(self) -> Self:
        if "max_delay" in self.model_fields_set and self.max_delay < self.delay:
            raise ValueError("maxDelay is shorter than delay")
        return self

    def delay_after(self, failures: int) -> float:
        """Seconds to wait after the n-th failure, counted from 1."""
        # A long first delay is not cut short by a maximum that nobody asked for.
        longest = max(self.max_delay, self.delay)
        try:
            delay = self.delay * self.factor ** (failures - 1)
        except OverflowError:
            delay = longest if self.delay else 0.0
        return min(delay, longest) * random.uniform(1, 1 + _JITTER)


class Repeat(_Model):
    """Rounds of one step, until a condition over a round's `output` holds."""

    until: Annotated[str, BeforeValidator(_condition)]
    every: Duration = 0.0
    limit: Annotated[_Count, Field(le=1_000_000)] = 1000
    collect: Annotated[Any, BeforeValidator(_expression), AfterValidator(_flag_or_text)] = False
    """True for a list of the rounds' outputs, or an expression whose lists are joined."""


class Planning(_Model):
    """Makes an agent step a task of its own, which the model may plan. `ask` writes these."""

    mode: Literal["direct", "plan", "plan-direct"] = "plan"
    max_steps: Annotated[_Count, Field(le=1000)] = 20
    prompt: str = ""
    require_approval: StrictBool = False
    progress: StrictBool = True

    @model_validator(mode="after")
    def _check_approval(self) -> Self:
        if self.require_approval and self.mode == "direct":
            raise ValueError("the mode direct makes no plan, so there is none to approve")
        return self


class Notify(_Model):
    """Where to send notices, and on which occasions. A target may be a template over `secrets`."""

    on: Annotated[
        tuple[Annotated[str, AfterValidator(notify_targets.check_occasion)], ...],
        BeforeValidator(_one_or_many),
        AfterValidator(_each_once),
        Field(min_length=1),
    ] = notify_targets.TROUBLES
    webhook: Annotated[str, AfterValidator(notify_targets.check_url)] | None = None
    slack: Annotated[str, AfterValidator(notify_targets.check_url)] | None = None
    email: (
        Annotated[str, BeforeValidator(_joined), AfterValidator(notify_targets.check_emails)] | None
    ) = None

    @model_validator(mode="after")
    def _check_one_target(self) -> Self:
        if len(self._given()) != 1:
            raise ValueError('needs exactly one of "webhook", "slack" and "email"')
        return self

    @property
    def target(self) -> tuple[str, str]:
        """Its channel and its address."""
        return self._given()[0]

    def _given(self) -> list[tuple[str, str]]:
        return [
            (name, to)
            for name in notify_targets.CHANNELS
            if (to := getattr(self, name)) is not None
        ]


class WorkflowSchedule(_Model):
    """When a workflow runs by itself. The version that becomes current sets the schedule."""

    cron: Annotated[str, AfterValidator(cron_syntax.check_cron)]
    tz: Annotated[str, AfterValidator(cron_syntax.check_zone)] = "UTC"
    input: Annotated[Any, AfterValidator(respace)] = None

    def in_words(self) -> str:
        return cron_syntax.in_words(self.cron, self.tz)


NotifyList = Annotated[tuple[Notify, ...], BeforeValidator(_listed)]
Deadline = Annotated[Duration, Field(gt=0)]


class Step(_Model):
    """A call of a tool or a workflow, a value, a question, a sleep, or else a task for a model.

    `needs` is as written; `Graph` has what the step really waits for.
    """

    id: Annotated[str, AfterValidator(names.check_step_id)]
    content: str = ""
    tool: _ToolName | None = None
    args: Annotated[dict[str, Any], AfterValidator(respace)] = {}
    value: Annotated[Any, AfterValidator(_whole), AfterValidator(respace)] = None
    approval: Annotated[str, AfterValidator(_not_blank), AfterValidator(respace)] | None = None
    unless: _Condition = None
    sleep: Annotated[float | str, BeforeValidator(_pause)] | None = None
    workflow: Annotated[str, AfterValidator(names.check_reference)] | None = None
    needs: Annotated[tuple[str, ...] | None, BeforeValidator(_one_or_many)] = None
    when: _Condition = None
    always: StrictBool = False
    repeat: Annotated[Repeat, BeforeValidator(_until_or_rounds)] | None = None
    for_each: Annotated[str | None, BeforeValidator(_expression)] = None
    where: _Condition = None
    concurrency: Annotated[_Count, Field(le=100_000)] = 16
    done_when: _Condition = None
    judge: Annotated[str, AfterValidator(_not_blank)] | None = None
    retry: Annotated[Retry, BeforeValidator(_limit_or_policy)] = Retry()
    timeout: Annotated[Duration, Field(gt=0)] | None = None
    on_error: Annotated[str, AfterValidator(_fail_or_continue)] = "fail"
    queue: Annotated[str, AfterValidator(names.check_queue_name)] = "default"

    tool_names: _ToolNames | None = None
    output_schema: dict[str, Any] | None = None
    max_turns: _Count = 20
    max_tokens: _Count | None = None
    planning: Planning | None = None

    @property
    def kind(self) -> str:
        return next((name for name in KINDS if getattr(self, name) is not None), "agent")

    @property
    def is_agent(self) -> bool:
        return self.tool is None and self.kind == "agent"

    @property
    def has_items(self) -> bool:
        """Whether each item of its `forEach` is a todo. A value maps its list in one go."""
        return self.for_each is not None and self.value is None

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of its call, or its value, or its question, or how long it sleeps."""
        own = {"value": self.value, "question": self.approval, "duration": self.sleep}
        return {name: value for name, value in own.items() if value is not None} or self.args

    @property
    def call_templates(self) -> dict[str, Any]:
        """The fields with templates that each item of a `forEach` renders for itself."""
        rounds = self.repeat and {"until": self.repeat.until, "collect": self.repeat.collect}
        return {"args": self.args, "doneWhen": self.done_when, "repeat": rounds}

    @property
    def templates(self) -> dict[str, Any]:
        """All the fields that may hold templates."""
        choosing = {"when": self.when, "forEach": self.for_each, "where": self.where}
        asking = {"unless": self.unless, "approval": self.approval}
        return {
            **choosing,
            **asking,
            "value": self.value,
            "sleep": self.sleep,
            **self.call_templates,
        }

    @property
    def time_limit(self) -> float:
        """The seconds that one attempt has. A wait with no `timeout` has no end."""
        return self.timeout or DEFAULT_TIMEOUT

    @property
    def needs_model(self) -> bool:
        return self.is_agent or self.judge is not None or self.tool == "ask_model"

    @property
    def states_retry(self) -> bool:
        """A step that runs a workflow has no retries unless it does."""
        return "retry" in self.model_fields_set

    def to_document(self) -> dict[str, Any]:
        return self._written_fields()

    def _written_fields(self) -> dict[str, Any]:
        stated = {"retry": _written(self.retry)} if self.workflow and self.states_retry else {}
        return super()._written_fields() | stated

    @field_validator("needs")
    @classmethod
    def _sort_needs(cls, needs: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return needs and tuple(sorted(set(needs)))

    @field_validator("timeout")
    @classmethod
    def _drop_default_timeout(cls, timeout: float | None, info: ValidationInfo) -> float | None:
        waits = info.data.get("approval") or info.data.get("workflow")
        return None if timeout == DEFAULT_TIMEOUT and not waits else timeout


class Workflow(_Model):
    """A named list of steps, with the inputs that it takes and the output that it gives."""

    format: Annotated[StrictInt, BeforeValidator(_whole)] = FORMAT
    name: Annotated[str, AfterValidator(names.check_workflow_name)]
    goal: str = ""
    instructions: str = ""
    tool_names: _ToolNames = ()
    inputs: dict[str, dict[str, Any]] | None = None
    steps: Annotated[tuple[Step, ...], Field(min_length=1)]
    output: Annotated[Any, AfterValidator(respace)] = None
    deadline: Deadline | None = None
    notify: NotifyList = ()
    schedule: WorkflowSchedule | None = None

    @field_validator("format")
    @classmethod
    def _check_format(cls, number: int) -> int:
        if number != FORMAT:
            raise ValueError(f"this release reads format {FORMAT}, not {number}")
        return number

    @field_validator("steps")
    @classmethod
    def _drop_default_needs(cls, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        defaults = [(), *((step.id,) for step in steps)]
        return tuple(
            step.model_copy(update={"needs": None}) if step.needs == default else step
            for step, default in zip(steps, defaults, strict=False)
        )

    @property
    def has_output(self) -> bool:
        """Whether `output` was given, even as null. If not, a run's output is the last step's."""
        return "output" in self.model_fields_set

    def tools_of(self, step: Step) -> tuple[str, ...]:
        """The tool that a step calls, or those that its model may."""
        if not step.is_agent:
            return () if step.tool is None else (step.tool,)
        return self.tool_names if step.tool_names is None else step.tool_names

    def to_document(self) -> dict[str, Any]:
        """The canonical document: defaults left out, durations in seconds."""
        document = {"format": FORMAT, **self._written_fields()}
        if self.has_output:
            document["output"] = copy.deepcopy(self.output)
        return document

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the canonical document."""
        document = self.to_document()
        steps = [comparable(step) for step in document["steps"]]
        return digest_of(comparable(document) | {"steps": steps})

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy that works out its own digest."""
        changed = super().model_copy(update=update, deep=deep)
        vars(changed).pop("digest", None)
        return changed

"""What a workflow can know about a tool without importing it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    model_validator,
)
from pydantic.alias_generators import to_camel

from runner.common.wording import choices, quoted
from runner.workflow.names import check_tool_name
from runner.workflow.templates import TemplateError, parse
from runner.workflow.values import digest_of

BUILT_IN = "built-in"
"""The category of the tools that come with Briefrun."""

_UNITS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_UNITS |= {"h": 3600, "hour": 3600, "d": 86400, "day": 86400}


def _per_second(rate: object) -> float:
    written = re.fullmatch(r"\s*([\d.]+)\s*/\s*([\d.]*)\s*([a-z]+)\s*", str(rate))
    with suppress(ValueError, KeyError, TypeError, ZeroDivisionError):
        if written:
            unit = _UNITS[written[3] if written[3] == "s" else written[3].removesuffix("s")]
            rate = float(written[1]) / (float(written[2] or 1) * unit)
        if isinstance(rate, int | float) and not isinstance(rate, bool) and 1e-8 < rate < 1e9:
            return float(rate)
    raise ValueError('must be calls a second, or text such as "10/s", "100/m" or "5/10m"')


def _as_template(key: str) -> str:
    try:
        parse(template := key if "{{" in key else f"{{{{ {key} }}}}")
    except TemplateError as error:
        raise ValueError(str(error)) from None
    return template


if TYPE_CHECKING:
    from runner.workflow.document import Workflow


class ToolSpec(BaseModel):
    """A tool's name, arguments and options, as workers advertise them."""

    model_config = ConfigDict(
        defer_build=True,
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    name: Annotated[str, AfterValidator(check_tool_name)]
    description: str = ""
    parameters: dict[str, Any] = {"type": "object"}
    """The JSON Schema of the object of arguments."""
    returns: dict[str, Any] = {}
    """The JSON Schema of its result, as far as that is known. It is never enforced."""
    category: str | None = None
    isolated: bool = False
    at_most_once: bool = False
    side_effects: bool | None = None
    """Whether a call changes anything; `None` if the tool does not say."""
    concurrency: Annotated[StrictInt, Field(ge=1, le=1_000_000)] | None = None
    """The most calls at a time, across all workers."""
    rate: Annotated[float, BeforeValidator(_per_second)] | None = None
    """The most calls that begin in a second, across all workers."""
    limit_key: Annotated[str, AfterValidator(_as_template)] | None = None
    """A template over its arguments. `concurrency` and `rate` then hold for each of its values."""

    @model_validator(mode="after")
    def _check_limit_key(self) -> Self:
        if not self.limit_key:
            return self
        if not (self.concurrency or self.rate):
            raise ValueError("limit_key: is for a tool with concurrency or rate")
        known = self.parameters.get("properties", {})
        for name in (name for name, _ in parse(self.limit_key).references if name not in known):
            hint = choices(name, known, "Arguments")
            raise ValueError(f"limit_key: no argument {quoted(name)}.{hint}")
        return self

    @property
    def may_change_things(self) -> bool:
        """Whether the tool declares side effects. Its name is never taken as evidence."""
        return self.at_most_once if self.side_effects is None else self.side_effects

    @property
    def is_built_in(self) -> bool:
        return self.category == BUILT_IN

    @property
    def summary(self) -> str:
        """The first paragraph of the description, on one line."""
        return " ".join(self.description.partition("\n\n")[0].split())


def fingerprint(workflow: "Workflow", tools: Mapping[str, ToolSpec]) -> str:
    """A hash of the schemas of the tools that a workflow calls."""
    used = workflow.tools_used()
    known = {name: [tools[name].parameters, tools[name].returns] for name in used & tools.keys()}
    return digest_of(dict.fromkeys(used) | known)

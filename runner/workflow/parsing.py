"""A document as models, with its faults of shape, even where it does not fit them."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from runner.common.errors import Fault
from runner.common.wording import Place, choices, describe, quoted
from runner.workflow.document import (
    KINDS,
    Notify,
    Planning,
    Repeat,
    Retry,
    Step,
    Workflow,
    WorkflowSchedule,
)

M = TypeVar("M", bound=BaseModel)

_WANTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "dict_type": "an object",
    "tuple_type": "a list",
    "model_type": "a number or an object",
    "greater_than": "more than {gt:,.0f}",
    "greater_than_equal": "at least {ge:,.0f}",
    "less_than_equal": "at most {le:,.0f}",
}
_PARTS: dict[str | int, type[BaseModel]] = {
    "retry": Retry,
    "planning": Planning,
    "notify": Notify,
    "repeat": Repeat,
    "schedule": WorkflowSchedule,
}


class KeyFault(Fault):
    """A fault whose message already names the last key of its path."""


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def read_shape(document: dict[str, Any]) -> tuple[Workflow, list[Fault]]:
    """Return the workflow and its faults.

    If there are any, the workflow is what could be saved, fit only for finding more of them:
    a step that has no usable id or tool has an empty one.
    """
    faults: list[Fault] = []
    written = document.get("steps")
    if isinstance(written, list):
        steps = [_read_step(step, ("steps", index), faults) for index, step in enumerate(written)]
        document = document | {"steps": steps}
    return _salvage(Workflow, document, (), faults, {"name": "", "steps": ()}), faults


def _read_step(written: Any, path: Place, faults: list[Fault]) -> Step:
    if not isinstance(written, dict):
        faults.append(Fault(f"must be an object with an id, not {describe(written)}", path))
        return Step.model_construct(id="", tool="")
    name = written.get("id")
    blanks: dict[str, Any] = {"id": name if isinstance(name, str) else "", "tool": ""}
    if kind := next((one for one in KINDS[:-1] if written.get(one) is not None), None):
        blanks |= {"tool": None, kind: ""}
    elif written.get("tool") is None:
        # A slip must not turn a tool step into one that calls a model.
        content = written.get("content", "")
        if "tool" in written or "args" in written:
            faults.append(KeyFault('"tool" is missing', (*path, "tool")))
        elif "approval" in written:
            faults.append(Fault("must be a question, not null", (*path, "approval")))
        elif blank := written.keys() & KINDS:
            faults.append(Fault("must not be null", (*path, blank.pop())))
        elif isinstance(content, str) and not content.strip():
            faults.append(Fault('needs a "tool" to call, or "content": a task for a model', path))
    return _salvage(Step, written, path, faults, blanks)


def _salvage(
    model: type[M],
    written: dict[str, Any],
    path: Place,
    faults: list[Fault],
    blanks: dict[str, Any],
) -> M:
    """Validate a model, or else make one from its sound fields and `blanks`."""
    try:
        return model.model_validate(written)
    except ValidationError as error:
        details = error.errors(include_url=False)
    faults += [fault_of(model, path, detail) for detail in details]
    known = {*keys_of(model), *model.model_fields}
    sound = {key: value for key, value in written.items() if key in known}
    for key, *within in (detail["loc"] for detail in details if detail["loc"]):
        if key == "inputs" and within:
            sound["inputs"] = sound["inputs"] | {within[0]: {}}
        else:
            sound.pop(str(key), None)
    for key in ("needs", "toolNames"):
        if (names := sound.get(key)) is not None:
            sound[key] = (names,) if isinstance(names, str) else tuple(names)
    for key in ("when", "unless", "forEach", "where", "doneWhen"):
        if not isinstance(sound.get(key), str):
            sound.pop(key, None)
    sound.pop("repeat", None)
    sound.pop("schedule", None)
    return model.model_construct(**(blanks | sound))


def fault_of(model: type[BaseModel], path: Place, detail: ErrorDetails) -> Fault:
    kind, place = detail["type"], detail["loc"]
    if kind == "extra_forbidden":
        owner, key = _PARTS[place[0]] if len(place) > 1 else model, str(place[-1])
        unknown = f"unknown key {quoted(key)}.{choices(key, keys_of(owner), 'Keys')}"
        return KeyFault(unknown, path + place)
    if kind == "missing":
        return KeyFault(f'"{place[-1]}" is missing', path + place)
    if kind == "too_short":
        message = "there must be at least one"
    elif kind == "model_type" and place[:1] != ("retry",) and place[0] in _PARTS:
        message = f"must be an object, not {describe(detail['input'])}"
    elif kind == "string_type" and place == ("forEach",):
        message = f"must be one {{{{ … }}}} that gives a list, not {describe(detail['input'])}"
    elif place[:1] == ("inputs",) and len(place) == 2:
        message = 'must be a JSON Schema, such as {"type": "string"}'
    elif kind in _WANTED:
        wanted = _WANTED[kind].format_map(detail.get("ctx", {}))
        message = f"must be {wanted}, not {describe(detail['input'])}"
    else:
        message = detail["msg"].removeprefix("Value error, ")[:300]
    return Fault(message, path + place)

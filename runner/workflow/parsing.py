"""Reading a document into models, and saying where its structure is wrong."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from runner.common.errors import Fault, KeyFault
from runner.common.wording import Place, choices, describe, quoted
from runner.workflow.document import Concurrency, Notify, Workflow, WorkflowSchedule
from runner.workflow.field_types import keys_of
from runner.workflow.kinds import (
    CONDITION_KEYS,
    KIND_KEYS,
    STEP_KEYS,
    kind_of,
    without_defaults_of_other_kinds,
)
from runner.workflow.kinds.agent import Planning
from runner.workflow.kinds.event_wait import AwaitedEvent
from runner.workflow.step import OPTIONS, Step
from runner.workflow.step_options import Repeat, Retry, Undo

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
    "undo": Undo,
    "waitFor": AwaitedEvent,
    "concurrency": Concurrency,
}


def parse_document(document: dict[str, Any]) -> tuple[Workflow, list[Fault]]:
    """Return the workflow and its faults.

    If there are faults, the workflow holds the parts that could be read, and is good only for
    finding more faults. A step that has no usable id or tool gets an empty one.
    """
    faults: list[Fault] = []
    document = _with_steps_read(document, (), faults)
    return _salvage(Workflow, document, (), faults, {"name": "", "steps": ()}), faults


def _with_steps_read(holder: dict[str, Any], path: Place, faults: list[Fault]) -> dict[str, Any]:
    if not isinstance(written := holder.get("steps"), list):
        return holder
    steps = [
        _read_step(step, (*path, "steps", index), faults) for index, step in enumerate(written)
    ]
    return holder | {"steps": steps}


def _read_step(written: Any, path: Place, faults: list[Fault]) -> Step:
    if not isinstance(written, dict):
        faults.append(Fault(f"must be an object with an id, not {describe(written)}", path))
        kind = kind_of({"args": {}})
        return _salvage(kind, {}, path, [], {"id": "", kind.kind: ""})
    written = _with_steps_read(written, path, faults)
    kind, name = kind_of(written), written.get("id")
    blanks = {"id": name if isinstance(name, str) else "", kind.kind: ""}
    blanks |= {"content": "(unreadable)"} if "content" in written else {}
    step = _salvage(kind, without_defaults_of_other_kinds(written), path, faults, blanks)
    for option in sorted(OPTIONS - kind.options):
        field = kind.model_fields[option]
        if getattr(step, option) != field.default:
            faults.append(Fault(f"is not for {kind.noun}", (*path, str(field.alias))))
    return step


def _salvage(
    model: type[M],
    written: dict[str, Any],
    path: Place,
    faults: list[Fault],
    blanks: dict[str, Any],
) -> M:
    """Validate a model. If that fails, build one from its valid fields and `blanks`."""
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
    for key in ("needs", "toolNames", "onFailure"):
        if (names := sound.get(key)) is not None:
            sound[key] = (names,) if isinstance(names, str) else tuple(names)
    for key in ("forEach", *CONDITION_KEYS):
        if not isinstance(sound.get(key), str):
            sound.pop(key, None)
    for key in ("repeat", "schedule", "undo", "waitFor", "wait_for", "concurrency"):
        sound.pop(key, None)
    return model.model_construct(**(blanks | sound))


def _unknown_key(model: type[BaseModel], path: Place) -> Fault:
    key, keys = str(path[-1]), keys_of(model)
    if issubclass(model, Step):
        if key in KIND_KEYS:
            return Fault(f"is not for {model.noun}", path)
        if key in STEP_KEYS:
            hint = '. To skip a step, use "when"' if key == "unless" else ""
            return Fault(f"is for {STEP_KEYS[key].noun}, and this is {model.noun}{hint}", path)
        keys = list(STEP_KEYS)
    return KeyFault(f"unknown key {quoted(key)}.{choices(key, keys, 'Keys')}", path)


def _holder(place: Place) -> str | int:
    return next(key for key in reversed(place[:-1]) if key in _PARTS)


def fault_of(model: type[BaseModel], path: Place, detail: ErrorDetails) -> Fault:
    kind, place = detail["type"], detail["loc"]
    if kind == "extra_forbidden":
        return _unknown_key(_PARTS[_holder(place)] if len(place) > 1 else model, path + place)
    if kind == "missing":
        return KeyFault(f'"{place[-1]}" is missing', path + place)
    if issubclass(model, Step) and place == (model.key(),) and detail["input"] is None:
        message = "must not be null"
    elif kind == "too_short":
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

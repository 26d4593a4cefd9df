"""What can be settled only when all the steps are known."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from runner.compiler.shortlist import parameters_of
from runner.workflow import ToolSpec
from runner.workflow.graph import references_in
from runner.workflow.templates import as_literal, is_expression

_ALWAYS = "{{ true }}"


def finish(steps: list[dict[str, Any]], written: Collection[str]) -> list[dict[str, Any]]:
    """The steps that are `written` with their calls are left as they are."""
    finished: list[dict[str, Any]] = []
    conditions: dict[str, str] = {}
    for index, given in enumerate(steps):
        step = dict(given)
        if step["id"] not in written:
            step = _with_inherited(step, conditions, finished[-1] if finished else {})
            if step.get("approval") == "Go ahead?" and (following := steps[index + 1 :]):
                step["approval"] = as_literal(
                    f"Go ahead? {following[0].get('content', '')}".strip()
                )
        if step.get("when", _ALWAYS) != _ALWAYS:
            conditions[step["id"]] = step["when"]
        finished.append(step)
    return finished


def only_when(step: dict[str, Any], conditions: Sequence[Any]) -> dict[str, Any]:
    """A step that also needs these to hold. They come first, and so guard its own."""
    given = (one for one in [*conditions, step.get("when")] if one is not None)
    parts = list(
        dict.fromkeys(
            one if isinstance(one, str) else f"{{{{ {str(one).lower()} }}}}" for one in given
        )
    )
    if len(parts) > 1:
        parts = [f"{{{{ {' and '.join(f'({part[2:-2].strip()})' for part in parts)} }}}}"]
    return step | {"when": parts[0]} if parts else step


def _with_inherited(
    step: dict[str, Any], conditions: dict[str, str], before: dict[str, Any]
) -> dict[str, Any]:
    """A skipped step gives null, so a step that reads its result is skipped with it."""
    read = references_in([step.get(field) for field in ("args", "forEach", "when")])
    step = only_when(
        step, [conditions.get(str(key if name == "steps" else name)) for name, key in read]
    )
    # `If it is large, ask me` does not mean that a small one is left undone.
    return {"when": _ALWAYS} | step if "when" in before and "approval" in before else step


def allowing_for_skips(output: Any, steps: list[dict[str, Any]]) -> Any:
    """An output that reads a field of a skipped step's result is null."""
    if isinstance(output, dict):
        return {key: allowing_for_skips(part, steps) for key, part in output.items()}
    skippable = {step["id"] for step in steps if step.get("when", _ALWAYS) != _ALWAYS}
    read = [name for name, key in references_in(output) if name in skippable and key]
    return (
        f"{{{{ {output[3:-3]} if {read[0]} else none }}}}"
        if read and is_expression(output)
        else output
    )


def input_schemas(
    names: list[str], steps: list[dict[str, Any]], tools: Mapping[str, ToolSpec]
) -> dict[str, dict[str, Any]]:
    """An input that is only named in prose has the type that its use calls for, or is text."""
    return {name: {"type": _type_in_use(name, steps, tools) or "string"} for name in names}


def _type_in_use(
    name: str, steps: list[dict[str, Any]], tools: Mapping[str, ToolSpec]
) -> str | None:
    alone, word = f"{{{{ {name} }}}}", rf"(?<![\w.]){re.escape(name)}(?![\w.])"
    for step in steps:
        for key, value in step.get("args", {}).items():
            if (
                value == alone
                and (kind := parameters_of(tools[step["tool"]]).get(key))
                and kind.main
            ):
                return kind.main
        tests = " ".join(str(step.get(field, "")) for field in ("when", "doneWhen", "forEach"))
        if re.search(rf"([<>]=?|'[gl][te]',) *{word}|{word} *[<>]", tests):
            return "number"
        if step.get("forEach") == alone:
            return "array"
    return None

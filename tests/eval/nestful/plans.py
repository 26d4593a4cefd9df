"""NESTFUL's plans as workflows, and what the validator makes of them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from runner.common.errors import InvalidWorkflowError
from runner.common.settings import Limits
from runner.workflow import Workflow, validate
from tests.eval.nestful.data import Plan
from tests.eval.nestful.tools import tools_of

REFERENCE = re.compile(r"\$(var\d+)((?:\.[^$]+)?)\$")
_SUM = re.compile(rf"{REFERENCE.pattern}(?: \+ {REFERENCE.pattern})+")

_CAUSES = {
    "unknown tool": r": no tool ",
    "undefined label": r": no input or step |: needs itself",
    "repeated label": r"has the same id",
    "unknown argument": r": argument .*: is unknown",
    "missing argument": r": argument .*: is missing",
    "value not allowed": r": argument .*: must be one of ",
    "mistyped argument": r": argument .*: must be ",
    "malformed date": r": argument .* is not a 'date'",
}


@dataclass(frozen=True)
class Checked:
    plan: Plan
    workflow: Workflow | None
    causes: frozenset[str] = frozenset()


def to_document(plan, specs):
    steps = [
        {"id": call["label"], "tool": call["name"], "args": _arguments(call, specs)}
        for call in plan.calls
    ]
    return {"name": plan.name, "steps": steps, "output": _templated(plan.output)}


def keys_in(path):
    """The keys and indexes of a path such as `.author[0].id`."""
    return [key or int(index) for key, index in re.findall(r"\.([^.\[]+)|\[(\d+)\]", path)]


@cache
def specs_of(dataset):
    return {name: tool.spec for name, tool in tools_of(dataset).items()}


def check(dataset):
    specs, limits = specs_of(dataset), Limits()
    for plan in dataset.plans:
        try:
            yield Checked(plan, validate(to_document(plan, specs), specs, limits))
        except InvalidWorkflowError as error:
            yield Checked(plan, None, frozenset(_cause(one.message) for one in error.faults))


def report(datasets):
    """A table of plans by cause. A plan with several causes is in the row of each."""
    columns = {dataset.name: counts(check(dataset)) for dataset in datasets}
    total = columns["all"] = sum(columns.values(), Counter())
    rows = [("", *columns)]
    for row in dict.fromkeys(["plans", "valid", "refused", *dict(total.most_common())]):
        rows.append((row, *(column[row] for column in columns.values())))
    lines = [f"{name:<20}" + "".join(f"{cell:>12}" for cell in cells) for name, *cells in rows]
    return "\n".join([*lines, "A plan may be refused for several causes."])


def counts(checked):
    return Counter(
        row
        for one in checked
        for row in ("plans", "valid" if one.workflow else "refused", *sorted(one.causes))
    )


def _cause(message):
    return next((cause for cause, words in _CAUSES.items() if re.search(words, message)), message)


def _arguments(call, specs):
    """Where a number is wanted, `$a$ + $b$` means their sum; elsewhere it is text for the tool."""
    parameters = specs[call["name"]].parameters["properties"] if call["name"] in specs else {}
    args = _templated(call["arguments"])
    for name, value in call["arguments"].items():
        if parameters.get(name, {}).get("type") == "number" and _SUM.fullmatch(str(value)):
            args[name] = args[name].replace(" }} + {{ ", " + ")
    return args


def _templated(value):
    match value:
        case dict():
            return {key: _templated(part) for key, part in value.items()}
        case list():
            return [_templated(part) for part in value]
        case str():
            return REFERENCE.sub(_template, value)
    return value


def _template(reference):
    label, path = reference.groups()
    looks = (f".{key}" if str(key).isidentifier() else f"[{key!r}]" for key in keys_in(path))
    return f"{{{{ {label}{''.join(looks)} }}}}"

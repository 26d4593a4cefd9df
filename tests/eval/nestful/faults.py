"""The faults of a plan, found in the raw data with no help from the validator or the converter."""

import json
import re
from datetime import date

from tests.eval.nestful.data import parameters_of

_KINDS = {
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_REFERENCE = r"\$(var\d+)[^$]*\$"


def faults_of(plan, specs):
    found, labels = set(), set()
    for call in plan.calls:
        if not _labels_in(call["arguments"]) <= labels:
            found.add("undefined label")
        if call["label"] in labels:
            found.add("repeated label")
        labels.add(call["label"])
        if call["name"] in specs:
            found.update(_of_call(call["arguments"], parameters_of(specs[call["name"]])))
        else:
            found.add("unknown tool")
    if not _labels_in(plan.output) <= labels:
        found.add("undefined label")
    return found


def _labels_in(value):
    return set(re.findall(_REFERENCE, json.dumps(value)))


def _of_call(arguments, parameters):
    if any(one.get("required") and name not in arguments for name, one in parameters.items()):
        yield "missing argument"
    for name, value in arguments.items():
        yield from (
            _of_value(value, parameters[name]) if name in parameters else ["unknown argument"]
        )


def _of_value(value, spec):
    if isinstance(value, str) and re.fullmatch(_REFERENCE, value):
        return
    if spec.get("type") == "number" and re.fullmatch(rf"{_REFERENCE} \+ {_REFERENCE}", str(value)):
        return
    if "type" in spec and type(value) not in _KINDS.get(spec["type"].lower(), (str,)):
        yield "mistyped argument"
    allowed = spec.get("enum") or spec.get("allowed_values") or spec.get("possible_values")
    if isinstance(allowed, list) and allowed and value not in allowed:
        yield "value not allowed"
    if isinstance(value, str) and spec.get("format") == "date":
        try:
            date.fromisoformat(value)
        except ValueError:
            yield "malformed date"
    for item in value if isinstance(value, list) else ():
        yield from _of_value(item, spec.get("items", {}))
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from _of_value(item, spec.get("properties", {}).get(key, {}))

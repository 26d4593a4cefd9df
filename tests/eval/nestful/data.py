"""Reading NESTFUL v1 (IBM Research, Apache-2.0), which is kept outside the project."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.site import ROOT

RESULT = "var_result"
"""The name of the entry that is a plan's output, and no call."""

FILES = {
    "executable": "executable",
    "glaive": "non-executable-glaive",
    "sgd": "non-executable-sgd",
}
_PARAMETER_KEYS = ("path_parameters", "query_parameters", "parameters", "arguments")


@dataclass(frozen=True)
class Plan:
    name: str
    request: str
    calls: list[dict]
    output: dict


@dataclass(frozen=True)
class Dataset:
    folder: Path
    name: str
    specs: dict[str, dict] = field(compare=False)
    plans: list[Plan] = field(compare=False)


def default_folder():
    return Path(os.environ.get("NESTFUL_DIR") or ROOT / "build/nestful")


def is_present(folder):
    return (folder / "executable-spec.json").is_file()


def load(folder):
    return [read(folder, name) for name in FILES]


def read(folder, name):
    folder = Path(folder).resolve()
    specs, entries = (
        json.loads((folder / f"{FILES[name]}-{part}.json").read_bytes())
        for part in ("spec", "data")
    )
    by_name = {}
    for spec in specs:
        if by_name.setdefault(spec["name"], spec) != spec:
            raise ValueError(f"{name}: the specs of {spec['name']} differ, so a call is ambiguous")
    plans = [_plan(f"{name}-{index}", entry) for index, entry in enumerate(entries)]
    return Dataset(folder, name, by_name, plans)


def parameters_of(spec):
    return {name: one for key in _PARAMETER_KEYS for name, one in spec.get(key, {}).items()}


def _plan(name, entry):
    calls = [call for call in entry["output"] if call["name"] != RESULT]
    (result,) = (call for call in entry["output"] if call["name"] == RESULT)
    return Plan(name, entry["input"], calls, result["arguments"])

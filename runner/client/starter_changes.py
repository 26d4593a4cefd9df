"""What storing a schedule and storing a trigger have in common."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from pydantic.alias_generators import to_camel

from runner.common.errors import ConflictError, StaleError
from runner.common.guards import Guard
from runner.common.settings import Limits
from runner.records.tables import ScheduleRow, TriggerRow
from runner.workflow.starter_spec import StarterSpec

S = TypeVar("S", bound=StarterSpec)
Change = Literal["create", "replace", "edit"]


def definition_of(row: ScheduleRow | TriggerRow) -> str:
    return f"sha256:{hashlib.sha256(row.spec.encode()).hexdigest()}"


def spec_after(
    change: Change,
    kind: type[S],
    row: ScheduleRow | TriggerRow | None,
    given: Mapping[str, Any],
    limits: Limits,
    guard: Guard,
) -> S:
    """What is to be stored in place of `row`. A setting that is given as `None` is left out."""
    if row is None and guard.expect:
        raise StaleError(f"the {kind.noun} has been removed since it was shown")
    written = json.loads(row.spec) if row and change == "edit" else {}
    written |= {to_camel(key): value for key, value in given.items()}
    spec = kind.read({key: value for key, value in written.items() if value is not None}, limits)
    if row and change == "create" and spec != kind.from_json(row.spec):
        raise ConflictError(
            f"there is already a {kind.noun} named {row.name}. Choose another name, or edit it"
        )
    return spec

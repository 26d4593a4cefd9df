"""The names that a run offers to its templates."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from runner.workflow.document import Workflow
from runner.workflow.templates import Scope

RUN_KEYS = ("id", "scheduledFor", "date")


def make_scope(
    workflow: Workflow,
    *,
    input: Any,
    outputs: Mapping[str, Any],
    run_id: str,
    scheduled_for: datetime,
) -> Scope:
    """Gather what one step can see. `outputs` need hold only the steps that it reads."""
    named_inputs = input if workflow.inputs and input else {}
    run = (run_id, scheduled_for.isoformat(), scheduled_for.date().isoformat())
    return {
        **named_inputs,
        **outputs,
        "input": input,
        "steps": dict(outputs),
        "run": dict(zip(RUN_KEYS, run, strict=True)),
    }

"""The names that a run offers to its templates."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from runner.common.errors import InputError
from runner.common.masking import SECRET_PREFIX
from runner.workflow.document import Block, Workflow
from runner.workflow.templates import Scope, parse, templates_in
from runner.workflow.templates.data import MissingError

_KNOWN_AT_A_TICK = ("scheduledFor", "date", "lastSuccess")
RUN_KEYS = ("id", *_KNOWN_AT_A_TICK)


class SecretNames(dict[str, str]):
    """The `secrets` of templates. Each value is looked up when a template uses it."""

    def __init__(self, look_up: Callable[[str], str | None]) -> None:
        self._look_up = look_up

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> str:
        if (value := self._look_up(name)) is None:
            raise MissingError(
                f'this worker has no secret "{name}"; '
                f"set {SECRET_PREFIX}{name.upper()} in its environment or its .env file"
            )
        return value


def make_scope(
    workflow: Workflow,
    *,
    input: Any,
    outputs: Mapping[str, Any],
    run_id: str,
    scheduled_for: datetime,
    last_success: Any = None,
    secret: Callable[[str], str | None] = lambda name: None,
) -> Scope:
    """Gather what one step can see. `outputs` need hold only the steps that it reads."""
    if isinstance(workflow, Block):
        around = input or {}
        steps = {**around.get("steps", {}), **outputs}
        return {**around, **outputs, "steps": steps, "secrets": SecretNames(secret)}
    named_inputs = input if workflow.inputs and input else {}
    return {
        **named_inputs,
        **outputs,
        "input": input,
        "steps": dict(outputs),
        "secrets": SecretNames(secret),
        "run": {"id": run_id, **time_of_run(scheduled_for, last_success)},
    }


def time_of_run(scheduled_for: datetime, last_success: Any) -> dict[str, Any]:
    """The keys of `run` that are known before it exists, which a schedule's input may use."""
    times = {"scheduledFor": scheduled_for.isoformat(), "date": scheduled_for.date().isoformat()}
    return {**times, "lastSuccess": last_success}


def check_tick_templates(input: Any) -> None:
    """A schedule's input is worked out before there is a run."""
    for _, template in templates_in(input):
        for name, key in parse(template).references:
            if name != "run" or key not in _KNOWN_AT_A_TICK:
                known = ", ".join(f"run.{one}" for one in _KNOWN_AT_A_TICK)
                raise InputError(f"the input {template} may use only {known}")

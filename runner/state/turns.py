"""Working out which runs share a workflow's `concurrency`. `lua/shared/holds.lua` enforces it."""

import json

from runner.common.errors import InputError
from runner.workflow import TemplateError, Workflow, render
from runner.workflow.names import key_text


def turn_of(workflow: Workflow, input: str) -> dict[str, object] | None:
    """The `Turn` of a run on an input, which is JSON. Raises if that input gives no key."""
    if (concurrency := workflow.concurrency) is None:
        return None
    name = workflow.name
    if concurrency.key:
        whole = json.loads(input)
        scope = {**(whole if workflow.inputs and whole else {}), "input": whole}
        try:
            name += f" {key_text(render(concurrency.key, scope))}"
        except (TemplateError, ValueError) as error:
            raise InputError(f"the concurrency key {concurrency.key}: {error}") from None
    return {"name": name, "limit": concurrency.limit}

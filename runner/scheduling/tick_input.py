"""Rendering a schedule's input for one tick."""

import json
from datetime import datetime
from typing import Any

from jinja2 import nodes

from runner.blobs.blob_store import BlobStore
from runner.common.errors import InputError
from runner.common.masking import SECRET_PREFIX, Secrets, keep_marks, missing_secrets, sealed_names
from runner.common.references import decode
from runner.common.settings import Settings
from runner.execution.secret_data import check_unsealed
from runner.runs.starting import encode_input
from runner.workflow import TemplateError, Workflow, render
from runner.workflow.graph import reads_last_success
from runner.workflow.scope import time_of_run
from runner.workflow.templates import parse, templates_in

_COPYING_NODES = (nodes.Name, nodes.Getattr, nodes.Literal, nodes.Pair)


class MissingSecretError(InputError):
    """The input is computed from a secret in the last success, and this process lacks it."""


def tick_input(
    templates: Any, workflow: Workflow, time: datetime, last_success: str, limits: Settings
) -> str:
    """The run's input, as JSON to store. `last_success` is JSON as it was stored.

    As in a step, the templates work on unsealed data, and their result is sealed again.
    """

    def encoded(last: Any) -> str:
        return encode_input(workflow, _render(templates, time, last), limits)

    if reads_last_success(templates):
        last_success = BlobStore(limits).expand(last_success)
    if not (sealed_names(last_success) and reads_last_success(templates)):
        return encoded(decode(last_success))
    secrets = Secrets()
    last = secrets.unseal(last_success)
    try:
        check_unsealed(templates, {"run": time_of_run(time, last)})
    except InputError:
        # Any worker may start a tick, and one that only copies the data needs no secret for that.
        if _only_copies(templates):
            return keep_marks(encoded(decode(last_success)), last_success)
        raise MissingSecretError(
            "the schedule's input is computed from a part of run.lastSuccess that holds the secret "
            f"{missing_secrets(last)[0]}, whose value is not known here. Set that value under any "
            f"name that begins with {SECRET_PREFIX}, and retry"
        ) from None
    try:
        return secrets.seal(encoded(last))
    except InputError as error:
        raise InputError(secrets.mask(str(error))) from None


def _render(templates: Any, time: datetime, last_success: Any) -> Any:
    try:
        return render(templates, {"run": time_of_run(time, last_success)})
    except TemplateError as error:
        hint = ""
        if last_success is None and "lastSuccess" in json.dumps(templates):
            hint = " Until a run has succeeded, run.lastSuccess is null: add | default(…)."
        raise InputError(f"the schedule's input: {str(error).rstrip('.')}.{hint}") from None


def _only_copies(templates: Any) -> bool:
    """Whether the templates pass values on unchanged, with no filter but `default`."""
    parts = (part for _, source in templates_in(templates) for part in parse(source).body)
    return all(
        isinstance(part, nodes.Output) and all(map(_copies, part.find_all(nodes.Node)))
        for part in parts
    )


def _copies(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Filter):
        return node.name == "default"
    if isinstance(node, nodes.Getitem):  # A number could pick one character of a mark.
        return isinstance(node.arg, nodes.Const) and isinstance(node.arg.value, str)
    return isinstance(node, _COPYING_NODES)

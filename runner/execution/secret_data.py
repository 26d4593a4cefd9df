"""Putting secrets back into stored data, so that a step gets exactly what the tool returned."""

from typing import TYPE_CHECKING, Any

from runner.common.errors import InputError
from runner.common.masking import SECRET_PREFIX, missing_secrets, sealed_names
from runner.workflow import Scope
from runner.workflow.templates import TemplateError, templates_in
from runner.workflow.templates.data import look_up
from runner.workflow.templates.syntax import paths_in

if TYPE_CHECKING:
    from runner.execution.worker_resources import WorkerResources


def load(text: str, worker: "WorkerResources") -> Any:
    """Decode a stored value. It is an error if this worker lacks a secret that is sealed in it."""
    value = worker.secrets.unseal(text := worker.blobs.expand(text))
    if sealed_names(text):
        _refuse_sealed(value)
    return value


def check_unsealed(templates: Any, scope: Scope) -> None:
    """Raise if a template reads data with a secret that this worker lacks."""
    for _, source in templates_in(templates):
        for path in paths_in(source):
            value: Any = scope
            try:
                for key in path:
                    if isinstance(value, str):  # An index into a text depends on all of it.
                        break
                    value = look_up(value, key)
            except TemplateError:
                continue
            if path[0] != "secrets":
                _refuse_sealed(value)


def _refuse_sealed(value: Any) -> None:
    for name in missing_secrets(value):
        raise InputError(
            f"the data that it reads holds the value that the secret {name} had on another worker, "
            f"and is stored without it. Give this worker that value, under any name that begins "
            f"with {SECRET_PREFIX}, and retry; or retry from the step that gave the data"
        )

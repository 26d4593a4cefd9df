"""Evaluating a trigger's templates for one delivery."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from runner.blobs.blob_store import BlobStore
from runner.blobs.run_blobs import RunBlobs
from runner.common.errors import InputError
from runner.common.masking import Secrets, sealed_names
from runner.common.settings import Settings
from runner.execution.large_results import BlobFolders, input_from_run
from runner.execution.secret_data import check_unsealed
from runner.records.tables import DeliveryRow, EventRow
from runner.runs.inbox import new_event
from runner.runs.starting import encode_input
from runner.state.run_views import moment
from runner.state.turns import turn_of
from runner.triggers.trigger_spec import TriggerSpec
from runner.workflow import TemplateError, Workflow, holds, render
from runner.workflow.values import digest_of

_ALL_DATA = "{{ data }}"


class DeliveryFault(Exception):
    """A delivery cannot do what its trigger says."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


@contextmanager
def failing_as(reason: str, subject: str = "") -> Iterator[None]:
    try:
        yield
    except (InputError, TemplateError) as error:
        raise DeliveryFault(reason, f"{subject}: {error}" if subject else str(error)) from None


def key_of(delivery: DeliveryRow) -> str:
    """The key of its run, or the id of its event. A number alone could recur after a restore."""
    return f"trigger:{delivery.trigger}:{delivery.number}@{moment(delivery.at).isoformat()}"


class DeliveryMapping:
    """As in a step, the templates work on unsealed data, and their results are sealed again."""

    def __init__(self, delivery: DeliveryRow, secrets: Secrets, limits: Settings) -> None:
        self.spec = TriggerSpec.from_json(delivery.spec)
        self._delivery, self._secrets, self._limits = delivery, secrets, limits
        with failing_as("bad_mapping", "data"):
            self._stored = BlobStore(limits).expand(delivery.scope)
        self._scope = secrets.unseal(self._stored)

    def is_wanted(self) -> bool:
        if not self.spec.when:
            return True
        with failing_as("bad_condition", "when"):
            self._check_unsealed(self.spec.when)
            return holds(self.spec.when, self._scope)

    def debounce_key(self) -> str:
        """As a digest. A number and its digits are the same key, as they are for an event."""
        key = self._render("debounceKey", self.spec.debounce_key)
        return digest_of(key if isinstance(key, str) else json.dumps(key, sort_keys=True))[:32]

    def input(self, workflow: Workflow, folders: BlobFolders) -> str:
        """With no mapping, the workflow's inputs are taken from the data by their names."""
        is_mapped = self.spec.input is not None
        value = self._render("input", self.spec.input if is_mapped else _ALL_DATA)
        if not is_mapped and workflow.inputs is not None:
            given = value if isinstance(value, dict) else {}
            value = {name: given[name] for name in workflow.inputs if name in given}
        with failing_as("input_refused"):
            if not self.spec.after:
                return self._secrets.seal(encode_input(workflow, value, self._limits))
            folder = partial(folders.of_run, self._scope["run"]["id"])
            blobs = RunBlobs(BlobStore(self._limits), self._secrets, folder)
            stored, _ = input_from_run(blobs, workflow, value)
            turn_of(workflow, stored)  # Its key must not lie in a part that is in the blob store.
            return stored

    def event(self, now: int) -> EventRow:
        spec, delivery = self.spec, self._delivery
        name, key = self._render("send", spec.send), self._render("key", spec.key)
        data = self._render("data", _ALL_DATA if spec.data is None else spec.data)
        with failing_as("bad_mapping"):
            if spec.key and key is None:
                raise InputError(f"key: {spec.key} gives null, so no step would get the event")
            if self._secrets.mask_value([name, key]) != [name, key]:
                raise InputError("the event's name or key holds a secret, and those are stored")
            event = new_event(name, key, data, key_of(delivery), self._limits)
        event.data, event.at, event.hops = self._secrets.seal(event.data), now, delivery.hops
        return event

    def _render(self, key: str, templates: Any) -> Any:
        with failing_as("bad_mapping", key):
            self._check_unsealed(templates)
            return render(templates, self._scope)

    def _check_unsealed(self, templates: Any) -> None:
        if sealed_names(self._stored):
            check_unsealed(templates, self._scope)

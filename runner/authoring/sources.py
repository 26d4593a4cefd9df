"""Turning what a user names into a checked workflow: a file, a document or a stored version.

Everything is checked before anything is stored.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from runner import compiler
from runner.common.errors import InputError, InvalidWorkflowError, NotFoundError
from runner.common.settings import Settings
from runner.records.version_view import Version
from runner.runs.preflight import Preflight
from runner.runs.starting import check_runnable, encode_input
from runner.runs.stores import Stores
from runner.runs.tool_catalog import ToolCatalog
from runner.workflow import ToolSpec, Workflow, fingerprint, input_from_text

Brief = str | os.PathLike[str] | compiler.Upload
Source = Brief | Mapping[str, Any] | Workflow
"""A brief or workflow file, or a workflow document."""

_FILE_ENDINGS = (".md", ".markdown", ".txt", ".json", ".yaml", ".yml")


@dataclass(frozen=True)
class TypedInput:
    """A run's input as typed: `whole` is `--input`, and `pairs` are the `-i K=V` over it."""

    pairs: Sequence[str]
    whole: str | None
    is_local: bool = False
    """It was typed on this machine, so `@FILE` may name a file here."""
    kept: Mapping[str, Any] = field(default_factory=dict)
    """Inputs that are taken over from another run as they are."""

    def read(self, workflow: Workflow, settings: Settings) -> Any:
        whole = self.whole
        if self.is_local and whole and whole.startswith("@"):
            limit = settings.max_payload_bytes
            whole = compiler.read_text(Path(whole[1:]), limit, "BRIEFRUN_MAX_PAYLOAD_BYTES")
        typed = input_from_text(workflow, self.pairs, whole, settings)
        return {**self.kept, **(typed or {})} if self.kept else typed


class Checked(NamedTuple):
    compiled: compiler.Compiled
    tools: Mapping[str, ToolSpec]
    """The tools that it was checked against."""


class Sources:
    def __init__(self, stores: Stores, tools: ToolCatalog) -> None:
        self._stores, self._settings, self._tools = stores, stores.settings, tools
        self._preflight = Preflight(stores, tools)

    def resolve(self, source: Source) -> tuple[Version | Checked, Workflow]:
        """A stored version that still fits its tools, or a source that is valid."""
        self._tools.local()
        if (version := self._named_version(source)) is None:
            checked = self.compile(source)
            return checked, checked.compiled.workflow
        return version, self._preflight.fitting(version)

    def compile(self, source: Source) -> Checked:
        source = Path(source) if isinstance(source, os.PathLike) else source
        tools: Mapping[str, ToolSpec] = self._tools.local().specs()
        try:
            return Checked(compiler.load(source, tools, self._settings), tools)
        except InvalidWorkflowError as error:
            if not any(fault.path[-1:] in [("tool",), ("toolNames",)] for fault in error.faults):
                raise
        # The workers' tools are fetched only now, so that a workflow of local tools needs no Redis.
        # Built-in tools do not count as local, because a worker may have its own tool of that name.
        tools = self._tools.all()
        return Checked(compiler.load(source, tools, self._settings), tools)

    def _store_for_trial(self, checked: Checked) -> Version:
        compiled, tools = checked
        version = self._stores.versions.add(
            compiled.workflow,
            brief=compiled.brief,
            origin=compiled.origin,
            fingerprint=fingerprint(compiled.workflow, tools),
            promote=False,
        )
        return version.model_copy(update={"is_released": False})

    def prepare(self, source: Source, inputs: list[Any]) -> tuple[Version, list[str]]:
        """The version to run, and the inputs as JSON."""
        found, workflow = self.resolve(source)
        self._preflight.check_can_run(workflow)
        texts = self.encode(workflow, inputs)
        self._stores.bind_database()
        version = found if isinstance(found, Version) else self._store_for_trial(found)
        check_runnable(version)
        return version, texts

    def _named_version(self, source: Source) -> Version | None:
        if not isinstance(source, str) or "/" in source or source.lower().endswith(_FILE_ENDINGS):
            return None
        try:
            return self._stores.versions.find(source)
        except NotFoundError:
            if Path(source).is_file():
                return None
            raise

    def encode(self, workflow: Workflow, inputs: list[Any]) -> list[str]:
        texts = []
        for position, input in enumerate(inputs):
            try:
                if isinstance(input, TypedInput):
                    input = input.read(workflow, self._settings)
                texts.append(encode_input(workflow, input, self._settings))
            except InputError as error:
                if len(inputs) == 1:
                    raise
                raise type(error)(f"inputs[{position}]: {error}") from None
        return texts

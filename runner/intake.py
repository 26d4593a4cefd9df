"""Taking in what a user hands over: a source to compile, and inputs to run it on.

Everything is checked before anything is stored.
"""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from runner import compiler
from runner.engine import family
from runner.engine.operations import check_runnable, encode_input
from runner.engine.stores import Stores
from runner.errors import Fault, InputError, InvalidWorkflowError, NotFoundError
from runner.extras import require_extra
from runner.llm import ModelSettings
from runner.records.versions import Version
from runner.settings import Settings
from runner.state.embedded import socket_path
from runner.tools import ToolRegistry, load_registry
from runner.tools.registry import step_needs_model
from runner.workflow import Step, ToolSpec, Workflow, check_queue_name, fingerprint, input_from_text
from runner.workflow.drift import drift

Source = str | os.PathLike[str] | compiler.Upload | Mapping[str, Any] | Workflow
"""A brief or workflow file, or a workflow document."""

_FILE_ENDINGS = (".md", ".markdown", ".txt", ".json", ".yaml", ".yml")


@dataclass(frozen=True)
class TypedInput:
    """A run's input as it was typed: `K=V` pairs over the whole of it, as `-i` over `--input`."""

    pairs: Sequence[str]
    whole: str | None
    is_local: bool = False
    """It was typed on this machine, so `@FILE` may name a file here."""

    def read(self, workflow: Workflow, settings: Settings) -> Any:
        whole = self.whole
        if self.is_local and whole and whole.startswith("@"):
            limit = settings.max_payload_bytes
            whole = compiler.read_text(Path(whole[1:]), limit, "BRIEFRUN_MAX_PAYLOAD_BYTES")
        return input_from_text(workflow, self.pairs, whole, settings)


class Checked(NamedTuple):
    compiled: compiler.Compiled
    tools: Mapping[str, ToolSpec]
    """Those that it was checked against."""


class Intake:
    def __init__(self, stores: Stores, loaded: ToolRegistry | None = None) -> None:
        self._stores, self._settings = stores, stores.settings
        self._loaded, self._loading, self._resources = loaded, threading.Lock(), ExitStack()

    def local_tools(self) -> ToolRegistry:
        with self._loading:
            if self._loaded is None:
                self._loaded = self._resources.enter_context(closing(load_registry(self._settings)))
            return self._loaded

    def close(self) -> None:
        """End the MCP servers that loading the tools has started."""
        self._resources.close()

    def tools(self) -> Mapping[str, ToolSpec]:
        """Those that are loaded here, those that live workers advertise, and the built-in ones."""
        local = self.local_tools()
        return local.with_built_in(self._advertised() | local.specs())

    def tools_at_work(self) -> Mapping[str, ToolSpec]:
        """As `tools`, but where the two differ it is a worker's that would be called."""
        local = self.local_tools()
        return local.with_built_in(local.specs() | self._advertised())

    def offer(self, tools: Mapping[str, ToolSpec]) -> dict[str, ToolSpec]:
        """What the compiler may choose from: all the tools that are on."""
        off = () if self._settings.allow_commands else ("run_command",)
        return {name: one for name, one in tools.items() if not (one.is_built_in and name in off)}

    def offer_named(self, text: str) -> list[str]:
        """What a rehearsal may call: the user's tools, and the built-in ones that a text names."""
        named = set(re.findall(r"\w+", text))
        return [name for name, one in self.tools().items() if not one.is_built_in or name in named]

    def drift(self, version: Version) -> list[Fault]:
        """A tool that is unknown here is not missed while a worker that has it may yet start."""
        stores = self._stores
        workflow = stores.versions.workflow(version.name, version.version)
        own = self.local_tools().specs() | self._advertised()
        tools = self.local_tools().with_built_in(own)
        if fingerprint(workflow, tools) == version.tools_fingerprint:
            return []
        workers = stores.roster.serving() if self._may_have_workers() else []
        served = {queue for worker in workers if not worker.temporary for queue in worker.queues}
        served |= {"default"} if own and not self._settings.redis_url else set()
        unserved = (step for step in workflow.steps if step.queue not in served)
        unknown = {n: ToolSpec(name=n) for step in unserved for n in workflow.tools_of(step)}
        faults = drift(workflow, self.local_tools().with_built_in(unknown | own), self._settings)
        return [replace(fault, file=str(version)) for fault in faults]

    def resolve(self, source: Source) -> tuple[Version | Checked, Workflow]:
        """A stored version that still fits its tools, or a source that is valid."""
        self.local_tools()
        if (version := self._named_version(source)) is None:
            checked = self.compile(source)
            return checked, checked.compiled.workflow
        return version, self.fitting(version)

    def fitting(self, version: Version) -> Workflow:
        if faults := self.drift(version):
            advice = f"The tools have changed. `briefrun repair {version}` proposes a new version."
            raise InvalidWorkflowError([*faults, Fault(advice)])
        return self._stores.versions.workflow(version.name, version.version)

    def compile(self, source: Source) -> Checked:
        source = Path(source) if isinstance(source, os.PathLike) else source
        tools: Mapping[str, ToolSpec] = self.local_tools().specs()
        try:
            return Checked(compiler.load(source, tools, self._settings), tools)
        except InvalidWorkflowError as error:
            if not any(fault.path[-1:] in [("tool",), ("toolNames",)] for fault in error.faults):
                raise
        # Only now is Redis asked: with all its tools at hand, a workflow needs no server.
        # A built-in tool is not at hand in that sense, as a worker may have its own of that name.
        tools = self.tools()
        return Checked(compiler.load(source, tools, self._settings), tools)

    def _store_to_try(self, checked: Checked) -> Version:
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
        self.check_family(workflow)
        texts = self.encode(workflow, inputs)
        self._stores.pair()
        version = found if isinstance(found, Version) else self._store_to_try(found)
        check_runnable(version)
        return version, texts

    def check_family(self, workflow: Workflow) -> None:
        """That it can run, with all its sub-workflows as they stand."""
        self.check_model(workflow)
        for reference, number in family.pin(workflow, self._stores).items():
            child = self._stores.versions.find(f"{reference.partition('@')[0]}@{number}")
            self.check_model(self.fitting(child))

    def check_model(self, workflow: Workflow) -> None:
        step = next((step for step in workflow.steps if self._needs_model(step)), None)
        if step is None or (settings := ModelSettings.load()).configured:
            return
        if not (self._may_have_workers() and any(w.model for w in self._stores.roster.serving())):
            what = "a task" if step.planning else f'step "{step.id}" of {workflow.name}'
            raise InputError(
                f"{what} needs a model, and no live worker has one: "
                f"set {' and '.join(settings.missing)}"
            )

    def _needs_model(self, step: Step) -> bool:
        return step_needs_model(step, self.local_tools) and (
            step.tool is None or step.judge is not None or step.tool not in self._advertised()
        )

    def _advertised(self) -> dict[str, ToolSpec]:
        return self._stores.roster.tools() if self._may_have_workers() else {}

    def _may_have_workers(self) -> bool:
        """False where asking would only start an embedded server that has none."""
        return bool(self._settings.redis_url) or socket_path(self._settings.home).exists()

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


def check_worker_can_start(tools: str | None, queues: Sequence[str]) -> Settings:
    """Fail as a worker would, but once and plainly. Returns the settings to give it."""
    for queue in queues:
        try:
            check_queue_name(queue)
        except ValueError as error:
            raise InputError(f"--queues: a queue's name {error}") from None
    settings = Settings.load(tools=tools)
    if settings.tracing:
        require_extra("otel", "BRIEFRUN_TRACING")
    load_registry(settings).close()
    stores = Stores(settings)
    try:
        stores.pair()
    finally:
        stores.close()
    return settings

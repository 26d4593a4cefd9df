"""The checks before a run starts: that its tools still fit, and that a model is at hand."""

from dataclasses import replace

from runner.common.errors import Fault, InputError, InvalidWorkflowError
from runner.llm import ModelSettings
from runner.records.version_view import Version
from runner.runs import version_pins
from runner.runs.stores import Stores
from runner.runs.tool_catalog import ToolCatalog
from runner.tools.registry import step_needs_model
from runner.workflow import Step, ToolSpec, Workflow, fingerprint
from runner.workflow.one_off_tasks import ASK
from runner.workflow.tool_drift import drift


class Preflight:
    def __init__(self, stores: Stores, tools: ToolCatalog) -> None:
        self._stores, self._settings, self._tools = stores, stores.settings, tools

    def drift(self, version: Version) -> list[Fault]:
        """The faults that a stored version has with today's tools.

        A tool that is unknown here is no fault if its queue has no worker yet, since the worker
        that starts later may have it.
        """
        stores = self._stores
        workflow = stores.versions.workflow(version.name, version.version)
        own = self._tools.local().specs() | self._tools.advertised()
        tools = self._tools.local().with_built_in(own)
        if fingerprint(workflow, tools) == version.tools_fingerprint:
            return []
        workers = stores.worker_registry.serving() if self._tools.may_have_workers() else []
        served = {queue for worker in workers if not worker.temporary for queue in worker.queues}
        served |= {"default"} if own and not self._settings.redis_url else set()
        unserved = (step for step in workflow.all_steps() if step.queue not in served)
        unknown = {n: ToolSpec(name=n) for step in unserved for n in step.tools_in(workflow)}
        faults = drift(workflow, self._tools.local().with_built_in(unknown | own), self._settings)
        return [replace(fault, file=str(version)) for fault in faults]

    def fitting(self, version: Version) -> Workflow:
        if faults := self.drift(version):
            advice = f"The tools have changed. `briefrun repair {version}` proposes a new version."
            raise InvalidWorkflowError([*faults, Fault(advice)])
        return self._stores.versions.workflow(version.name, version.version)

    def check_can_run(self, workflow: Workflow) -> None:
        """Raise unless the workflow and all its sub-workflows can run as things stand."""
        self.check_model(workflow)
        for reference, number in version_pins.pin_versions(workflow, self._stores).items():
            child = self._stores.versions.find(f"{reference.partition('@')[0]}@{number}")
            self.check_model(self.fitting(child))

    def check_model(self, workflow: Workflow) -> None:
        step = next((step for step in workflow.all_steps() if self._needs_model(step)), None)
        if step is None or (settings := ModelSettings.load()).configured:
            return
        if not (
            self._tools.may_have_workers()
            and any(w.model for w in self._stores.worker_registry.serving())
        ):
            what = "a task" if workflow.name == ASK else f'step "{step.id}" of {workflow.name}'
            raise InputError(
                f"{what} needs a model, and no live worker has one: "
                f"set {' and '.join(settings.missing)}"
            )

    def _needs_model(self, step: Step) -> bool:
        return step_needs_model(step, self._tools.local) and (
            step.tool is None or step.judge is not None or step.tool not in self._tools.advertised()
        )

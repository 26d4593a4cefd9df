"""Starting a temporary worker for a run that someone waits for, when no other is alive."""

import logging
import os
import subprocess
import threading
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runner.common.errors import BriefrunError, InputError
from runner.common.processes import describe_exit, python_command
from runner.runs.archiving import archive_batch
from runner.runs.stores import Stores
from runner.state.worker_registry import WorkerState, new_worker_id
from runner.workflow import Workflow

if TYPE_CHECKING:
    from runner.tools import ToolRegistry

DRAIN_WAIT = 3
FALSE_STARTS = 3

logger = logging.getLogger("briefrun")


def no_worker_notice(queues: Set[str], any_alive: bool) -> str:
    names = ",".join(sorted(queues))
    command = "briefrun worker" + ("" if queues == {"default"} else f" --queues {names}")
    lack = f'no live worker serves the queue "{names}"' if any_alive else "no worker is alive"
    return f"{lack}; start one with `{command}`"


@dataclass
class _TemporaryWorker:
    id: str
    queues: Set[str]
    process: subprocess.Popen[bytes]
    seen: bool = False


class TemporaryWorkers:
    """It starts workers only on the embedded server. With any other Redis, it logs a warning."""

    def __init__(self, stores: Stores, load_tools: Callable[[], "ToolRegistry"]) -> None:
        self._stores = stores
        self._load_tools = load_tools
        self._log = stores.settings.home / "worker.log"
        self._workers: list[_TemporaryWorker] = []
        self._false_starts = 0
        self._last_notice: str | None = None
        self._lock = threading.Lock()

    def ensure_worker(self, workflows: list[Workflow]) -> None:
        """Call this repeatedly while waiting for a run, with its workflow and its sub-workflows."""
        from runner.tools.builtin import BUILT_IN_NAMES
        from runner.tools.registry import step_needs_model

        steps = [(workflow, step) for workflow in workflows for step in workflow.all_steps()]
        queues = {step.queue for _, step in steps}
        tools = {tool for workflow, step in steps for tool in step.tools_in(workflow)}
        needs_model = any(step_needs_model(step, self._load_tools) for _, step in steps)

        def is_capable(worker: WorkerState) -> bool:
            has_all = tools <= {*worker.tools, *BUILT_IN_NAMES} and bool(
                worker.model or not needs_model
            )
            return has_all or not worker.temporary

        with self._lock:
            live = self._stores.worker_registry.serving()
            self._reap({worker.id for worker in live})
            served = {queue for worker in live if is_capable(worker) for queue in worker.queues}
            starting = {q for worker in self._workers if not worker.seen for q in worker.queues}
            unserved, notice = queues - served - starting, None
            if unserved and not self._stores.settings.redis_url and all(w.temporary for w in live):
                self._check_fit(tools, needs_model)
                self._start(unserved)
            elif unserved:
                notice = no_worker_notice(unserved, bool(live))
                if notice != self._last_notice:
                    logger.warning(notice)
            self._last_notice = notice

    def close(self) -> None:
        """Ask the temporary workers to stop. One that is in a long step stops after it."""
        workers, self._workers = self._workers, []
        if workers:  # They would have to load SQL for this, and the command is waiting.
            with suppress(BriefrunError):
                self._stores.checkpointer.save_all()
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            try:
                worker.process.wait(DRAIN_WAIT)
            except subprocess.TimeoutExpired:
                if self._is_in_a_step(worker):
                    logger.warning(
                        "the temporary worker (process %d) will leave once its step has ended",
                        worker.process.pid,
                    )

    def _is_in_a_step(self, worker: _TemporaryWorker) -> bool:
        """On a busy machine, an idle worker can be slow to exit too."""
        with suppress(BriefrunError):
            live = self._stores.worker_registry.workers()
            return any(state.busy for state in live if state.id == worker.id)
        return False

    def _check_fit(self, tools: Set[str], needs_model: bool) -> None:
        from runner.llm import ModelSettings

        lack = "no worker is alive for this run, and one started here would have"
        kept = "The run is kept, and `briefrun wait` goes on with it."
        if missing := sorted(tool for tool in tools if tool not in self._load_tools()):
            raise InputError(f'{lack} no tool "{missing[0]}"; name its file with --tools. {kept}')
        if needs_model and (settings := ModelSettings.load().missing):
            raise InputError(f"{lack} no model; set {' and '.join(settings)}. {kept}")

    def _start(self, queues: Set[str]) -> None:
        worker = new_worker_id()
        options = ["--id", worker, "--parent", os.getpid(), "--queues", ",".join(sorted(queues))]
        with self._log.open("a") as log:
            process = subprocess.Popen(
                python_command("workers.process", *options, "--temporary", "--reload"),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | self._stores.settings.to_environment(),
                start_new_session=True,  # Ctrl-C is for the command, not for the tools.
            )
        self._workers.append(_TemporaryWorker(worker, queues, process))
        # The worker may stop before its first housekeeping, and ended runs would pile up in Redis.
        archive_batch(self._stores, self._stores.settings.archive_after)
        from runner.runs.inbox import Inbox  # Not above, since it loads SQL.

        Inbox(self._stores).announce_pending()

    def _reap(self, live: Set[str]) -> None:
        for worker in list(self._workers):
            worker.seen |= worker.id in live
            if (status := worker.process.poll()) is None:
                continue
            rescued = self._stores.claims.retire(worker.id)
            self._workers.remove(worker)
            self._false_starts = 0 if worker.seen or rescued else self._false_starts + 1
            if self._false_starts >= FALSE_STARTS:
                raise BriefrunError(
                    f"the temporary worker {describe_exit(status)} as it started; see {self._log}"
                )

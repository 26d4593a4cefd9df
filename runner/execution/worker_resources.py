"""What all the attempts of one worker process share."""

import threading
from dataclasses import replace
from functools import partial

from runner.blobs.blob_store import BlobStore
from runner.blobs.run_blobs import RunBlobs
from runner.common.masking import Secrets
from runner.execution.agent_step.model_job import configured_model, model_credentials
from runner.execution.calls.call import Result
from runner.execution.calls.isolation import ToolProcesses
from runner.execution.calls.permits import Permits
from runner.execution.calls.threads import ToolThreads
from runner.execution.item_cache import ItemCache
from runner.execution.large_results import BlobFolders
from runner.runs.stores import Stores
from runner.tools import ToolRegistry


class WorkerResources:
    def __init__(
        self,
        tools: ToolRegistry,
        stores: Stores,
        permits: Permits,
        secrets: Secrets,
        temporary: bool,
    ) -> None:
        self.tools, self.stores, self.settings = tools, stores, stores.settings
        self.permits, self.secrets, self.is_temporary = permits, secrets, temporary
        self.threads, self.processes = ToolThreads(), ToolProcesses(stores.settings)
        self.suspects = threading.Semaphore(stores.settings.max_suspects)
        """Bounds the child processes for steps that have hung or crashed before."""
        self.item_cache = ItemCache()
        self.blobs, self._blob_folders = BlobStore(stores.settings), BlobFolders(stores)
        self.model, self.why_no_model = configured_model()
        secrets.include(model_credentials() if self.model else {})  # A tool may read `.env`.
        self._without_key = self.model.without_secrets if self.model else str

    def blobs_of(self, run: str) -> RunBlobs:
        return RunBlobs(self.blobs, self.secrets, partial(self._blob_folders.of_run, run))

    def mask(self, text: str) -> str:
        return self.secrets.mask(self._without_key(text))

    def without_secrets(self, result: Result) -> Result:
        """The result as it may be stored: its output sealed, and its messages masked."""
        if not (self.secrets.are_known or self.model):
            return result
        return replace(
            result,
            output=self.secrets.seal(result.output),
            error=result.error and self.mask(result.error),
            traceback=result.traceback and self.mask(result.traceback),
            question=result.question and self.mask(result.question),
        )

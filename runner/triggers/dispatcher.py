"""Firing triggers. Every worker does this, and each delivery gets at most one run.

What becomes of a delivery is decided in SQL, by one worker at a time. Its run is then started with
a key, so another worker can safely start it again if the first one dies before it has recorded the
run. One worker at a time starts a trigger's runs, so they begin in the order of their deliveries.
"""

import time
from collections.abc import Callable, Sequence

from runner.common.masking import Secrets
from runner.execution.large_results import BlobFolders
from runner.records.tables import DeliveryRow
from runner.runs.history import History
from runner.runs.inbox import Inbox
from runner.runs.preflight import Preflight
from runner.runs.starting import RunStarter, check_approved
from runner.runs.stores import Stores
from runner.triggers.deciding import Decider, containing_bugs
from runner.triggers.mapping import DeliveryFault, DeliveryMapping, failing_as, key_of

BATCH = 25
START_LEASE = 5000
"""Milliseconds that a worker has to start a batch before another worker may take it over."""
POLL_INTERVAL = 0.2
PRUNE_INTERVAL = 60


class Dispatcher:
    def __init__(
        self,
        stores: Stores,
        preflight: Preflight,
        secrets: Secrets,
        clock: Callable[[], int] | None = None,
    ) -> None:
        self._stores, self._preflight, self._secrets = stores, preflight, secrets
        self._starter = RunStarter(stores, History(stores))
        self._blob_folders = BlobFolders(stores)
        self._clock = clock or (lambda: stores.monitor.now())
        self._prune_at = time.monotonic() + PRUNE_INTERVAL

    def do_round(self) -> float | None:
        """Handle some due deliveries, and return the seconds until more may be due."""
        if time.monotonic() >= self._prune_at and not self.prune():
            self._prune_at = time.monotonic() + PRUNE_INTERVAL
        soonest, has_triggers = self._stores.triggers.soonest()
        if soonest is not None and soonest <= (now := self._clock()):
            return 0 if self._dispatch(now) else POLL_INTERVAL
        return POLL_INTERVAL if has_triggers else None

    def prune(self) -> bool:
        """True if there may be more. A failed delivery stays as long as a failed run does."""
        records, now = self._stores.triggers, self._clock()
        before = now - round(self._stores.settings.keep_events * 1000)
        return records.prune(before, ("started", "sent", "skipped")) | records.prune_webhook_ids(
            now
        )

    def _dispatch(self, now: int) -> bool:
        stores = self._stores
        with stores.triggers.reading() as tables:
            if not tables.triggers_due(now, 1):  # Another worker has them.
                return False
        stores.bind_database()
        self._secrets.refresh()
        with stores.triggers.editing() as tables:
            decider = Decider(tables, self._secrets, stores.settings, now)
            starting = [row for row in tables.due(now, BATCH) if decider.advance(row)]
            for row in starting:
                row.state, row.held_until = "starting", now + START_LEASE
        Inbox(stores).try_to_announce(decider.sent)
        if starting:
            self._record(starting, [*map(self._try_to_start, starting)], now)
        return True

    def _try_to_start(self, row: DeliveryRow) -> str | DeliveryFault:
        try:
            with containing_bugs():
                return self._start(row)
        except DeliveryFault as fault:
            return fault

    def _start(self, row: DeliveryRow) -> str:
        mapping = DeliveryMapping(row, self._secrets, self._stores.settings)
        try:
            with failing_as("workflow_unfit"):
                version = self._stores.versions.find(mapping.spec.workflow or "")
                check_approved(version)
                workflow = self._preflight.fitting(version)
                self._preflight.check_can_run(workflow)
            input = mapping.input(workflow, self._blob_folders)
        except DeliveryFault:
            # A worker that has died may have started it, before the workflow changed.
            if run := self._starter.run_with_key(mapping.spec.workflow_name, key_of(row)):
                return run
            raise
        return self._starter.start_delivery(version, input, key_of(row), row.hops)

    def _record(
        self, starting: Sequence[DeliveryRow], results: Sequence[str | DeliveryFault], now: int
    ) -> None:
        with self._stores.triggers.editing() as tables:
            decider = Decider(tables, self._secrets, self._stores.settings, now)
            for number, result in zip((row.number for row in starting), results, strict=True):
                if (row := tables.delivery(number)) and isinstance(result, str):
                    row.close("started")
                    row.run = result
                elif row and row.state == "starting" and isinstance(result, DeliveryFault):
                    decider.fail(row, result)

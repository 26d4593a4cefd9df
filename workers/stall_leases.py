"""What the stall monitor does in Redis. It uses threads, so that an outage cannot hold it up."""

import logging
import threading
from contextlib import suppress
from functools import cached_property

from runner.common.errors import UnreachableError
from runner.common.logs import log_to_stderr
from runner.common.settings import Settings
from runner.state.server import Server
from runner.state.stalls import mark_as_killer, renew_all

MARKING_WAIT = 2

logger = logging.getLogger("briefrun.worker")


class StallLeases:
    def __init__(self, worker: str) -> None:
        self._worker, self._settings = worker, Settings.load()
        self._wanted = threading.Event()
        log_to_stderr(self._settings, worker)
        threading.Thread(target=self._keep_renewing, name="renewal", daemon=True).start()

    def renew_soon(self) -> None:
        self._wanted.set()

    def give_up(self, tool: str) -> None:
        """Say why the worker is about to be killed, and have other workers isolate the tool."""
        cause = f'tool "{tool}"' if tool else "a tool of an agent step"
        logger.error("%s holds the GIL past its timeout; killing worker %s", cause, self._worker)
        if tool:
            marking = threading.Thread(target=self._mark, args=[tool], daemon=True)
            marking.start()
            marking.join(MARKING_WAIT)

    @cached_property
    def _server(self) -> Server:
        return Server(self._settings)

    def _keep_renewing(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            try:
                renew_all(self._server, self._worker, self._settings.lease)
            except UnreachableError:
                pass  # A worker that is cut off is meant to lose its steps.
            except Exception:
                logger.exception("the leases of a stalled worker could not be renewed")

    def _mark(self, tool: str) -> None:
        with suppress(UnreachableError):
            mark_as_killer(self._server, tool, self._worker)

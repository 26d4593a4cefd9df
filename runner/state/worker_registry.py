"""The live workers, the tools that they have, and the steps that wait in their queues."""

import os
import secrets
import socket
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from pydantic import Field

from runner.common.settings import Settings
from runner.common.wording import listing
from runner.state.run_views import View, moment
from runner.state.server import Server
from runner.state.snapshot import Stored
from runner.workflow import ToolSpec

SILENCE = 2.0
"""Seconds without a heartbeat after which a worker with no subscription counts as dead."""


def new_worker_id() -> str:
    """A unique id. The host name and process id would not do, because they can recur."""
    host = socket.gethostname().encode("ascii", "replace").decode().partition(".")[0]
    return f"{host}-{secrets.token_hex(4)}"


def describe_changed(files: Sequence[str], worker: str = "", *, is_leaving: bool = False) -> str:
    remedy = "" if is_leaving else "; restart it, or start it with --reload"
    who = f"worker {worker}" if worker else "this worker"
    return f"{listing(files)} changed after {who} loaded its tools, so it runs the old code{remedy}"


class WorkerProfile(Stored):
    """What a worker publishes about itself."""

    host: str = Field(default_factory=socket.gethostname)
    pid: int = Field(default_factory=os.getpid)
    queues: list[str]
    slots: int
    temporary: bool
    tools: list[ToolSpec]
    model: str | None = None
    loaded_at: float = Field(default_factory=time.time)
    changed_files: list[str] = Field(default_factory=list)


_profile = lru_cache(maxsize=128)(WorkerProfile.model_validate_json)


class WorkerState(View):
    """A live worker process."""

    id: str
    host: str
    pid: int
    queues: list[str]
    slots: int
    busy: int
    draining: bool
    temporary: bool
    tools: list[str]
    model: str | None
    seen_at: datetime
    changed_files: list[str]
    """The files that have changed since it loaded them."""


class QueueState(View):
    name: str
    ready: int
    later: int
    """The steps that are in a back-off, or asleep."""
    oldest_seconds: float
    """How long the oldest ready step has waited."""
    workers: int


class WorkerRegistry:
    def __init__(self, server: Server, settings: Settings) -> None:
        self._server = server
        self._lease = settings.lease

    def advertise(self, worker: str, profile: WorkerProfile) -> None:
        key = self._server.key("worker", worker)
        self._server.call("command", ["HSET", key, "profile", profile.to_json()])

    def workers(self) -> list[WorkerState]:
        return sorted((_state(*one) for one in self._live()), key=lambda state: state.id)

    def tools(self, own: Mapping[str, ToolSpec], loaded_at: float) -> dict[str, ToolSpec]:
        """The live workers' tools and the caller's own.

        Of two with one name, the one that was loaded later counts, unless its worker is leaving.
        """
        sets = [(-1 if one["draining"] else of.loaded_at, of.tools) for one, of in self._live()]
        in_order = sorted([*sets, (loaded_at, [*own.values()])], key=lambda one: one[0])
        return {spec.name: spec for _, specs in in_order for spec in specs}

    def serving(self) -> list[WorkerState]:
        """The live workers that still take steps."""
        return [worker for worker in self.workers() if not worker.draining]

    def queues(self) -> list[QueueState]:
        workers = self.serving()
        served = sorted({"default", *(queue for worker in workers for queue in worker.queues)})
        found = self._server.call("list_queues", queues=served).answer["queues"]
        return [
            QueueState(
                name=name,
                ready=queue["ready"],
                later=queue["later"],
                oldest_seconds=queue["waited"] / 1000,
                workers=sum(name in worker.queues for worker in workers),
            )
            for name, queue in sorted(found.items())
        ]

    def backlog(self) -> dict[str, int]:
        """How many steps are ready or in a back-off, by queue."""
        return {one.name: size for one in self.queues() if (size := one.ready + one.later)}

    def _live(self) -> list[tuple[dict[str, Any], WorkerProfile]]:
        answer, texts = self._server.call(
            "list_workers", silence=int(SILENCE * 1000), lease=int(self._lease * 1000)
        )
        return [*zip(answer["workers"], map(_profile, texts), strict=True)]


def _state(found: dict[str, Any], profile: WorkerProfile) -> WorkerState:
    return WorkerState(
        id=found["id"],
        busy=found["busy"],
        draining=found["draining"],
        seen_at=moment(found["seenAt"]),
        tools=[spec.name for spec in profile.tools],
        **profile.model_dump(exclude={"tools", "loaded_at"}),
    )

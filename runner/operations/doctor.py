"""The checks of `briefrun doctor`. Each says what it found and, if that is bad, how to fix it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal

import redis

from runner.common.errors import BriefrunError, Fault, UnreachableError
from runner.common.wording import counted
from runner.llm import ModelSettings, OpenAICompatibleModel
from runner.operations.blob_checks import check_blob_store
from runner.records.database import Database
from runner.records.lookups import REVISION
from runner.records.version_view import Version
from runner.runs.stores import Stores
from runner.runs.temporary_workers import no_worker_notice
from runner.state.change_log import ChangeLog
from runner.state.run_views import View, moment
from runner.state.worker_registry import WorkerRegistry, describe_changed
from runner.tools import ToolRegistry
from runner.tools.builtin import BUILT_IN_NAMES
from runner.tools.registry import step_needs_model
from runner.workflow import Workflow

LONGEST_LAG = 2
RESTORE_SHOWN_FOR = 7 * 86400


class Check(View):
    name: str
    status: Literal["ok", "warning", "failed", "unreachable"]
    detail: str
    remedy: str | None = None


Checks = Iterator[Check]


class Doctor:
    """To report on the migrations, it opens the database without migrating it."""

    def __init__(
        self,
        stores: Stores,
        load_tools: Callable[[], ToolRegistry],
        drift: Callable[[Version], list[Fault]],
    ) -> None:
        self._drift = drift
        self._current: list[Version] = []
        self._stores = stores
        self._load_tools = load_tools
        self._workflows: list[Workflow] = []
        self._redis_answers = self._has_schedules = self._has_triggers = False

    def run_checks(self) -> list[Check]:
        parts = [
            ("redis", self._redis, "start the server, or correct BRIEFRUN_REDIS_URL"),
            ("database", self._database, "start the server, or correct BRIEFRUN_DATABASE_URL"),
            ("tools", self._tools, "fix the file, or correct BRIEFRUN_TOOLS"),
            ("workers", self._workers, "see the check of redis"),
            ("blobs", self._blobs, "start its server, or correct BRIEFRUN_BLOB_URL"),
            ("triggers", self._triggers, "see the checks above"),
            ("sign-in", self._sign_in, "correct the BRIEFRUN_OIDC_ settings"),
            ("model", self._model, "start its server, or correct the LLM_ settings"),
        ]
        checks: list[Check] = []
        for name, part, remedy in parts:
            try:
                checks.extend(part())
            except UnreachableError as error:
                checks.append(_bad(name, "unreachable", str(error), remedy))
            except BriefrunError as error:
                checks.append(_bad(name, "failed", str(error), remedy))
        return checks

    def _redis(self) -> Checks:
        server = self._stores.unchecked_server  # This raises if the server is a Redis Cluster.
        self._redis_answers = True
        yield _ok("redis", f"{server.address} answers, and is no Cluster")
        yield from self._memory()
        wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
        try:
            with server.reaching():
                found = {name: server.redis.config_get(name)[name] for name in wanted}
        except (redis.ResponseError, UnreachableError, KeyError):
            remedy = "see that it has " + ", ".join(f"{k} {v}" for k, v in wanted.items())
            yield _bad("persistence", "warning", "the server does not show its settings", remedy)
            return

        if found["appendonly"] != "yes":
            risk = "appendonly is off: a restart repeats the steps of the last two seconds"
            yield _bad("persistence", "warning", risk, "set `appendonly yes` in redis.conf")
        elif found["appendfsync"] != "always":
            risk = f"appendfsync is {found['appendfsync']}: a crash may repeat finished steps"
            yield _bad("persistence", "warning", risk, "set `appendfsync always` in redis.conf")
        else:
            yield _ok("persistence", "every write is synced to disk")
        if (policy := found["maxmemory-policy"]) == "noeviction" or policy.startswith("volatile"):
            yield _ok("eviction", "no run is evicted")
        else:
            risk = f"maxmemory-policy is {policy}: once it has a maxmemory, it is refused"
            yield _bad(
                "eviction", "failed", risk, "set `maxmemory-policy noeviction` in redis.conf"
            )

    def _memory(self) -> Checks:
        server = self._stores.unchecked_server
        with suppress(redis.ResponseError, UnreachableError), server.reaching():
            info = server.redis.info("memory")
            used, most = info["used_memory"], info.get("maxmemory", 0)
            if most and used >= 0.9 * most:
                state = f"{used / most:.0%} of maxmemory is used; at 100% no run can start"
                remedy = "raise `maxmemory`, or add workers to finish and archive the runs"
                yield _bad("memory", "failed" if used >= most else "warning", state, remedy)

    def _database(self) -> Checks:
        database = Database(self._stores.settings)
        try:
            revision = database.revision()
        finally:
            database.close()
        yield _ok("database", f"{database.address} answers")
        if revision == REVISION:
            if self._redis_answers:
                yield from self._checkpoints()
            versions = self._stores.versions
            self._current = [version for version in versions.workflows() if version.current]
            self._workflows = [versions.workflow(v.name, v.version) for v in self._current]
            self._has_schedules = self._stores.schedules.soonest() is not None
            self._has_triggers = self._stores.triggers.soonest()[1]
            yield _ok("migrations", f"up to date, at {REVISION}")
        elif revision is None or revision < REVISION:
            state = f"at {revision}" if revision else "not made yet"
            yield _bad("migrations", "warning", f"the tables are {state}", "run `briefrun migrate`")
        else:
            state = f"the tables are at {revision}, and this Briefrun knows only {REVISION}"
            yield _bad("migrations", "failed", state, "upgrade Briefrun")

    def _checkpoints(self) -> Checks:
        self._stores.recovery.check()
        unsaved, row = (
            ChangeLog(self._stores.server).unsaved(None),
            self._stores.checkpoints.redis(),
        )
        if (lag := unsaved.lag) > LONGEST_LAG:
            state = f"the database's copy of the runs is {lag:.0f}s behind Redis"
            yield _bad("checkpoints", "warning", state, "start a worker, or read the workers' logs")
        else:
            yield _ok("checkpoints", "the database has a copy of the runs")
        if row.restored_at and unsaved.now - row.restored_at < RESTORE_SHOWN_FOR * 1000:
            at, runs = moment(row.restored_at), counted(row.restored_runs or 0, "run")
            state = f"Redis had lost data, and got {runs} from the database at {at:%F %T} UTC"
            remedy = "find out why, and look for failed runs. This line goes away after a week"
            yield _bad("restore", "warning", state, remedy)

    @property
    def _registry(self) -> WorkerRegistry:
        return WorkerRegistry(self._stores.unchecked_server, self._stores.settings)

    def _tools(self) -> Checks:
        local = set(self._load_tools().specs())
        workers = self._registry.workers() if self._redis_answers else []
        advertised = {tool for worker in workers for tool in worker.tools}
        faults = []
        for workflow in self._workflows:
            uses = {
                (t, step.queue) for step in workflow.all_steps() for t in step.tools_in(workflow)
            }
            for tool, queue in sorted(use for use in uses if use[0] not in BUILT_IN_NAMES):
                serving = [worker for worker in workers if queue in worker.queues]
                if lacking := [worker.id for worker in serving if tool not in worker.tools]:
                    faults.append(f'{workflow.name} needs "{tool}", which {lacking[0]} lacks')
                elif not serving and tool not in local:
                    faults.append(f'{workflow.name} needs "{tool}", which was not found')
        if faults:
            remedy = "name its file in BRIEFRUN_TOOLS, and restart the workers of its queue"
            yield _bad("tools", "failed", "; ".join(faults), remedy)
        else:
            yield _ok("tools", f"{len(local)} here, {len(advertised)} on live workers")
        current = self._current if self._redis_answers and not faults else []
        for version, type_faults in zip(current, map(self._drift, current), strict=True):
            if type_faults:
                remedy = f"restore the tools, or run `briefrun repair {version}`"
                yield _bad("drift", "failed", "; ".join(map(str, type_faults)), remedy)

    def _workers(self) -> Checks:
        if not self._redis_answers:
            return
        worker_registry = self._registry
        live = worker_registry.serving()
        for worker in (worker for worker in live if worker.changed_files):
            state, _, remedy = describe_changed(worker.changed_files, worker.id).rpartition("; ")
            yield _bad("old code", "warning", state, remedy)
        if self._has_schedules and all(worker.temporary for worker in live):
            lack = "no worker is alive, so no schedule fires"
            yield _bad("schedules", "failed", lack, "start one with `briefrun worker`")
        needed = {step.queue for workflow in self._workflows for step in workflow.all_steps()}
        backlog = worker_registry.backlog()
        unserved = (needed | set(backlog) or {"default"}).difference(*(w.queues for w in live))
        if not unserved:
            yield _ok("workers", f"{len(live)} alive, with {sum(w.slots for w in live)} slots")
            return
        lack, _, remedy = no_worker_notice(unserved, bool(live)).partition("; ")
        if waiting := sum(backlog.get(queue, 0) for queue in unserved):
            yield _bad("workers", "failed", f"{lack}; steps waiting: {waiting}", remedy)
        else:
            yield _bad("workers", "warning", lack, remedy)

    def _blobs(self) -> Checks:
        hosts = {one.host for one in self._registry.serving()} if self._redis_answers else set()
        found, remedy = check_blob_store(self._stores.settings, hosts)
        yield _bad("blobs", "warning", found, remedy) if remedy else _ok("blobs", found)

    def _triggers(self) -> Checks:
        if not (self._has_triggers and self._redis_answers):
            return
        from runner.operations.trigger_checks import TriggerChecks  # It is slow to load.

        findings = list(TriggerChecks(self._stores, self._drift).findings())
        yield from (_bad("triggers", *finding) for finding in findings)
        if not findings:
            yield _ok("triggers", "each can fire, and no delivery has failed lately")

    def _sign_in(self) -> Checks:
        from runner.operations.provider_checks import check_provider, wants_provider

        if wants_provider(self._stores.settings):
            yield _ok("sign-in", check_provider(self._stores.settings))

    def _model(self) -> Checks:
        settings = ModelSettings.load()
        workers = self._registry.serving() if self._redis_answers else []
        needs = {
            (w.name, step.queue)
            for w in self._workflows
            for step in w.all_steps()
            if step_needs_model(step, self._load_tools)
        }
        remedy = "set LLM_BASE_URL and LLM_MODEL for the workers, and restart them"
        for name, queue in sorted(needs):
            serving = [worker for worker in workers if queue in worker.queues]
            if not (all(worker.model for worker in serving) if serving else settings.configured):
                yield _bad("model", "failed", f"{name} needs a model, and would get none", remedy)
                return
        if settings.configured:
            with OpenAICompatibleModel(settings=settings) as model:
                model.check()
            yield _ok("model", f"the server of {model.name} answers")
        elif advertised := sorted({worker.model for worker in workers if worker.model}):
            yield _ok("model", f"none is set here, and workers have {', '.join(advertised)}")
        else:
            yield _ok("model", "none is set, and no current workflow needs one")


def _ok(name: str, detail: str) -> Check:
    return Check(name=name, status="ok", detail=detail)


def _bad(
    name: str, status: Literal["warning", "failed", "unreachable"], detail: str, remedy: str
) -> Check:
    return Check(name=name, status=status, detail=detail, remedy=remedy)

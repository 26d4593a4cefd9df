"""The ordeals under the mixed load: their servers and faults, and how one is run and judged."""

from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass

from tests.chaos import timing
from tests.chaos.failovers import ManagedPair, Sentinels
from tests.chaos.loss_judge import LossJudge
from tests.chaos.losses import StockRedis
from tests.chaos.stage import MixedStage
from tests.support.servers import PostgresServer


@dataclass(frozen=True)
class MixedOrdeal:
    servers: type
    faults: tuple[str, ...]
    on_postgres: bool = False


LOSSES = (
    "come_back_empty",
    "kill_a_worker",
    "come_back_from_a_snapshot",
    "flush",
    "come_back_from_before_a_restore",
    "kill_the_restoring_worker",
    "come_back_from_a_fresh_snapshot",
    "kill_a_worker_and_flush",
)
_SENTINEL = (
    "kill_the_primary",
    "freeze_the_primary",
    "fail_over_by_hand",
    "kill_the_primary_of_a_lagging_replica",
)
_ONE_NAME = ("swap_roles", "promote_a_lagging_replica", "swap_roles_before_the_name")

ORDEALS = {
    "losses-sqlite": MixedOrdeal(StockRedis, LOSSES),
    "losses-postgres": MixedOrdeal(StockRedis, LOSSES, on_postgres=True),
    "sentinel": MixedOrdeal(Sentinels, _SENTINEL),
    "one-name": MixedOrdeal(ManagedPair, _ONE_NAME * 2),
}


def undergo(site, ordeal, *, is_timed, say=lambda line: None, **options):
    """Returns the complaints. Unless it is timed, a loss may undo as much as the lag seen."""
    with ExitStack() as stack:
        if ordeal.on_postgres:
            site.set(database_url=stack.enter_context(closing(PostgresServer())).url)
        servers = stack.enter_context(closing(ordeal.servers(site.folder)))
        stage = MixedStage(site, servers, say=say, **options)
        evidence = stage.run(ordeal.faults)

    lag, handover = stage.lag, timing.slowest_handover(evidence)
    window = timing.MOST_LAG if is_timed else max(timing.MOST_LAG, lag.at_most + handover)
    complaints = LossJudge(evidence, window, handover).complaints()
    complaints += timing.broken_limits(evidence, lag.at_least) if is_timed else []
    complaints += stage.errors()

    say(_summary(evidence))
    earlier = [fault.name for fault in evidence.faults if fault.at < lag.worst_at]
    when = f'after "{earlier[-1]}"' if earlier else "before the first fault"
    say(f"worst lag of the checkpoints: {lag.at_least:.2f} to {lag.at_most:.2f} s, {when}")
    say(f"allowed for the handover between Redis and a tool: {handover:.2f} s")
    for fault, pause in timing.pauses(evidence):
        since = "the promotion" if fault.is_promotion else "Redis answered"
        say(f"{fault.name}: calls again {pause:.1f} s after {since}")
    return complaints


def _summary(evidence):
    states, calls = evidence.states, evidence.calls
    replies = Counter(reply.kind for reply in evidence.replies)
    lost = {one.run for one in evidence.replies + calls} - states.keys()
    kept = [(call.run, call.step) for call in calls if not call.has_failed]
    unknown = sum(s.reason == "at_most_once" for state in states.values() for s in state.steps)
    return (
        f"{len(states)} runs, {len(calls)} calls, {len(evidence.ticks)} ticks, "
        f"{replies['keyed']} keyed starts, {replies['cancelled']} cancels, "
        f"{replies['decided']} decisions; {len(kept) - len(set(kept))} repeats, "
        f"{len(lost)} runs lost, {unknown} at-most-once calls with an unknown outcome"
    )

"""Prometheus metrics for the whole installation. They come from the stores, not the workers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from runner.runs.stores import Stores
from runner.state.change_log import ChangeLog
from runner.state.counters import BOUNDS, read_counters
from runner.state.snapshot import ENDED
from runner.state.worker_registry import QueueState, WorkerState

MOST_OVERDUE = 1000
Labels = tuple[str, ...]


class Metrics(Collector):
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def text(self) -> str:
        return generate_latest(self).decode()

    def collect(self) -> Iterable[Metric]:
        return [*self._gauges(), *self._counters()]

    def _gauges(self) -> Iterator[Metric]:
        queues, workers = (
            self._stores.worker_registry.queues(),
            self._stores.worker_registry.workers(),
        )
        for name, help, field in (
            ("ready_steps", "Steps that wait for a slot.", "ready"),
            ("later_steps", "Steps in a back-off or asleep.", "later"),
            ("oldest_ready_seconds", "How long the oldest has waited.", "oldest_seconds"),
            ("workers", "Live worker processes that take steps.", "workers"),
        ):
            yield _gauge(name, help, ["queue"], {(q.name,): getattr(q, field) for q in queues})
        help = "Ready steps, and those running on the workers that take the queue's steps."
        yield _gauge("needed_slots", help, ["queue"], _needed_slots(queues, workers))
        busy, slots = sum(one.busy for one in workers), sum(one.slots for one in workers)
        states: dict[Labels, float] = {("busy",): busy, ("idle",): max(slots - busy, 0)}
        yield _gauge("slots", "The slots of all workers.", ["state"], states)
        asking = len(self._stores.todos.awaiting_approval())
        yield _gauge("approvals", "Steps that wait for a person.", [], {(): asking})
        help = "How long the oldest due tick has waited for a worker to look at it."
        yield _gauge("schedule_lag_seconds", help, [], {(): self._lag() / 1000})
        help = "The age of the oldest change to a run that the database lacks."
        unsaved = ChangeLog(self._stores.server).unsaved(None, most=1)
        yield _gauge("checkpoint_lag_seconds", help, [], {(): unsaved.lag})
        yield from self._trigger_gauges()

    def _trigger_gauges(self) -> Iterator[Metric]:
        now, (soonest, _) = self._stores.monitor.now(), self._stores.triggers.soonest()
        help = "How long the oldest due delivery has waited for a worker."
        yield _gauge("trigger_lag_seconds", help, [], {(): max(now - (soonest or now), 0) / 1000})
        with self._stores.triggers.reading() as tables:
            failures = tables.failures()
            failed: dict[Labels, float] = {
                (row.name,): failures.get(row.name, 0) for row in tables.all()
            }
        help = "Deliveries that have failed, and have not been retried."
        yield _gauge("failed_deliveries", help, ["trigger"], failed)

    def _lag(self) -> int:
        now = self._stores.monitor.now()
        with self._stores.schedules.reading() as tables:
            due = [row.next_at or now for row in tables.due(now, MOST_OVERDUE) if not row.paused]
        return now - min([now, *due])

    def _counters(self) -> Iterator[Metric]:
        counted = read_counters(self._stores.server)
        # Prometheus does not count the first value of a series as an increase, so each starts at 0.
        zeros = {(version.name,): 0 for version in self._stores.versions.workflows()}
        runs = {(*name, status): 0 for name in zeros for status in sorted(ENDED)} | counted["runs"]
        yield _counter("runs", "Runs that ended.", ["workflow", "status"], runs)
        for name, field, help in (
            ("retries", "retries", "Attempts that followed a failure."),
            ("rescues", "rescues", "Steps taken back from a lost worker."),
            ("model_calls", "modelCalls", "Calls of a model by steps."),
        ):
            yield _counter(name, help, ["workflow"], zeros | counted[field])
        tokens = {
            (*name, kind): number
            for kind in ("input", "output")
            for name, number in (zeros | counted[f"{kind}Tokens"]).items()
        }
        yield _counter("tokens", "Tokens that those calls took.", ["workflow", "kind"], tokens)

        outcomes, times = Counter[Labels](), Counter[Labels]()
        for (workflow, tool, outcome, bucket), number in counted["attempts"].items():
            outcomes[workflow, tool, outcome] += 0 if bucket == "sum" else number
            times[workflow, tool, bucket] += number
        labels = ["workflow", "tool"]
        yield _counter("attempts", "Attempts that ended.", [*labels, "outcome"], outcomes)
        yield _histogram("step_duration_seconds", "How long they took.", labels, times)
        help = "From a tick until its run was created."
        yield _histogram("tick_delay_seconds", help, ["schedule"], counted["ticks"])


def _needed_slots(queues: list[QueueState], workers: list[WorkerState]) -> dict[Labels, float]:
    """A draining worker finishes its own steps, so those need no slot elsewhere."""
    serving = [worker for worker in workers if not worker.draining]
    return {
        (queue.name,): queue.ready + sum(one.busy for one in serving if queue.name in one.queues)
        for queue in queues
    }


def _gauge(name: str, help: str, labels: list[str], values: Mapping[Labels, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"briefrun_{name}", help, labels=labels), values)


def _counter(name: str, help: str, labels: list[str], values: Mapping[Labels, float]) -> Metric:
    return _filled(CounterMetricFamily(f"briefrun_{name}", help, labels=labels), values)


def _filled(
    family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[Labels, float]
) -> Metric:
    for labels, value in sorted(values.items()):
        family.add_metric(labels, value)
    return family


def _histogram(name: str, help: str, labels: list[str], counted: Counter[Labels]) -> Metric:
    family = HistogramMetricFamily(f"briefrun_{name}", help, labels=labels)
    series: dict[Labels, Counter[str]] = defaultdict(Counter)
    for (*of, bucket), number in counted.items():
        series[tuple(of)][bucket] = number
    bounds = [*(str(bound / 1000) for bound in BOUNDS), "+Inf"]
    for values, buckets in sorted(series.items()):
        totals = accumulate(buckets[str(bound)] for bound in (*BOUNDS, "inf"))
        family.add_metric(values, list(zip(bounds, totals, strict=True)), buckets["sum"] / 1000)
    return family

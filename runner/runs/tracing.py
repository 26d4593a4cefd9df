"""OpenTelemetry spans: a trace for each run, with a span for each attempt.

The ids of a trace and of its root span are computed from the run's id, so workers need not pass
them on. The root span is sent when the run is archived, since only then is its end known.
"""

import json
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache

from opentelemetry import trace
from opentelemetry.context import Context, attach
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision

from runner.state.claimed import Claim, Outcome
from runner.state.run_views import describe_failure
from runner.state.snapshot import Snapshot
from runner.workflow import Step, Workflow

_NANOSECONDS = 1_000_000
_root_of: ContextVar[str | None] = ContextVar("root_of", default=None)


class _Ids(RandomIdGenerator):
    def generate_trace_id(self) -> int:
        return _trace_id(run) if (run := _root_of.get()) else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return _root_id(run) if (run := _root_of.get()) else super().generate_span_id()


class Tracer:
    """The standard `OTEL_` variables say where spans go, and how many."""

    def __init__(self) -> None:
        resource = Resource.create()
        if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
            resource = resource.merge(Resource({SERVICE_NAME: "briefrun"}))
        self._provider = TracerProvider(resource=resource, id_generator=_Ids())
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("briefrun")
        if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            trace.set_tracer_provider(self._provider)  # For the spans that tools make.

    def flush(self) -> None:
        self._provider.force_flush(5000)

    def begin_attempt(
        self, worker: str, claim: Claim, workflow: Workflow, step: Step
    ) -> Callable[[Outcome | None], None]:
        """Make a span current in this context, which must be the attempt's own.

        Returns what ends it. Any thread may call that, since an attempt can change threads.
        """
        about = _named(run=claim.run, workflow=workflow.name, step=claim.step, tool=step.tool)
        about |= _named(attempt=claim.attempt, worker=worker)
        span = self._tracer.start_span(step.id, self._within(claim.run), attributes=about)
        attach(trace.set_span_in_context(span))

        def end(outcome: Outcome | None) -> None:
            span.set_attributes(_named(outcome=outcome.kind if outcome else "cancelled"))
            if outcome and outcome.report and outcome.report.error:
                span.set_status(trace.StatusCode.ERROR, outcome.report.error)
            span.end()

        return end

    def run(self, snapshot: Snapshot, *, is_known: bool) -> None:
        """Send a run's root span or, if it was sent before (`is_known`), a span for the retry."""
        header = snapshot.header
        about = _named(run=header.id, workflow=header.workflow, version=header.version)
        about |= _named(status=header.status, schedule=header.schedule)
        if not is_known:
            above = [trace.Link(self._root(header.parent))] if header.parent else []
            token = _root_of.set(header.id)
            began = header.created_at * _NANOSECONDS
            span = self._tracer.start_span(
                header.workflow, Context(), attributes=about, links=above, start_time=began
            )
            _root_of.reset(token)
        elif times := [
            e["at"] for e in map(json.loads, snapshot.journal) if e["kind"] == "resumed"
        ]:
            began = times[-1] * _NANOSECONDS
            span = self._tracer.start_span(
                "retry", self._within(header.id), attributes=about, start_time=began
            )
        else:
            return
        if header.status == "failed":
            span.set_status(
                trace.StatusCode.ERROR, describe_failure(header.failed_step, header.error)
            )
        span.end((header.finished_at or header.created_at) * _NANOSECONDS)

    def _within(self, run: str) -> Context:
        return trace.set_span_in_context(trace.NonRecordingSpan(self._root(run)), Context())

    def _root(self, run: str) -> trace.SpanContext:
        sampling = self._provider.sampler.should_sample(Context(), _trace_id(run), "")
        flags = trace.TraceFlags(sampling.decision is Decision.RECORD_AND_SAMPLE)
        return trace.SpanContext(_trace_id(run), _root_id(run), is_remote=True, trace_flags=flags)


@cache
def tracer() -> Tracer:
    """The tracer that this whole process shares."""
    return Tracer()


def _trace_id(run: str) -> int:
    return int(run, 16)


def _root_id(run: str) -> int:
    return int(run[:16], 16)


def _named(**facts: str | int | None) -> dict[str, str | int]:
    return {f"briefrun.{name}": value for name, value in facts.items() if value is not None}

"""Metrics, JSON logs and traces, from real workers."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing

import psutil
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from runner.runs.archiving import archive_batch
from runner.state.counters import BOUNDS
from tests.support import chain, flow, step, until
from tests.support.model_server import ScriptedModel
from tests.support.receivers import WebReceiver
from tests.support.site import ROOT

ALERTS = ROOT / "deploy/prometheus/alerts.yml"


def metric(site, name, **labels):
    families = text_string_to_metric_families(site.client.metrics())
    samples = [
        one for family in families for one in family.samples if one.name == f"briefrun_{name}"
    ]
    [value] = [one.value for one in samples if labels.items() <= one.labels.items()]
    return value


@pytest.mark.slow
def test_metrics_count_what_happened_whichever_worker_died(shared_site):
    site, name = shared_site, 'a"b\\'
    steps = [
        step("flaky", "flaky", {"failures": 2}, retry={"delay": 0}),
        step("gate", "gate", {"name": "a"}),
        step("slow", "add_one", {"n": 1, "seconds": 0.11}),
        {"id": "think", "content": "Think."},
    ]
    with ScriptedModel(["Done."]) as model:
        os.environ.update(model.env)
        run = site.start(flow(*steps, name=name, output=1))
        site.start(flow(step("a", "echo", queue="gpu"), name="stuck"))
        assert metric(site, "runs_total", workflow=name, status="done") == 0
        worker = site.worker()
        site.began("gate")
        assert metric(site, "slots", state="busy") == 1
        worker.kill()
        site.open("a")
        site.worker()
        assert run.wait(60).status == "done"
    archive_batch(site.stores, 0)
    assert [metric(site, "ready_steps", queue=queue) for queue in ("default", "gpu")] == [0, 1]
    assert metric(site, "oldest_ready_seconds", queue="gpu") > 2
    assert [metric(site, "workers", queue=queue) for queue in ("default", "gpu")] == [1, 0]
    assert metric(site, "runs_total", workflow=name, status="done") == 1
    totals = [
        metric(site, f"{one}_total", workflow=name) for one in ("retries", "rescues", "model_calls")
    ]
    assert totals == [2, 1, 1]
    assert [metric(site, "tokens_total", workflow=name, kind=k) for k in ("input", "output")] == [
        10,
        5,
    ]
    assert metric(site, "attempts_total", tool="flaky", outcome="failed") == 2
    assert metric(site, "attempts_total", tool="gate", outcome="lost") == 1
    assert metric(site, "step_duration_seconds_count", tool="flaky") == 3
    assert metric(site, "step_duration_seconds_count", tool="") == 1
    buckets = [
        metric(site, "step_duration_seconds_bucket", tool="add_one", le=le)
        for le in ("0.1", "60.0")
    ]
    assert (
        buckets == [0, 1] and 0.11 <= metric(site, "step_duration_seconds_sum", tool="add_one") < 60
    )
    assert (
        ", ".join(map(str, BOUNDS)) in (ROOT / "runner/state/lua/shared/counters.lua").read_text()
    )


@pytest.mark.slow
def test_schedule_lag_grows_until_a_worker_looks(shared_site):
    site = shared_site
    site.client.add(chain(1))
    assert metric(site, "schedule_lag_seconds") == 0
    site.client.schedules.add("s", "chain", "* * * * * *", input=0)
    until(lambda: metric(site, "schedule_lag_seconds") > 0)
    site.worker()
    until(site.ledger)
    site.client.schedules.pause("s")
    assert metric(site, "schedule_lag_seconds") == 0
    assert metric(site, "tick_delay_seconds_count", schedule="s") >= 1
    known = set(re.findall(r"briefrun_\w+", site.client.metrics()))
    assert set() < set(re.findall(r"briefrun_\w+", ALERTS.read_text())) < known


def test_prometheus_accepts_the_metrics_and_its_alerts_fire(shared_site):
    if not shutil.which("promtool"):
        (pytest.fail if os.environ.get("TEST_REQUIRE_SERVERS") else pytest.skip)("no promtool")
    shared_site.start(chain(1), 0).cancel()
    subprocess.run(
        ["promtool", "check", "metrics"], input=shared_site.client.metrics(), text=True, check=True
    )
    subprocess.run(
        ["promtool", "check", "config", "--syntax-only", ALERTS.with_name("prometheus.yml")],
        check=True,
    )
    subprocess.run(["promtool", "test", "rules", ROOT / "tests/alerts.yml"], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("command", [None, ("celery", "-q", "-A", "workers", "worker")])
def test_json_logs_carry_run_step_and_attempt_and_no_secret(shared_site, command):
    site = shared_site
    site.set(log_format="json", log_level="debug", secret_key="hunter2-hunter2")
    worker = site.worker(command=command)
    secret = {"token": "{{ secrets.KEY }}"}
    steps = [
        step("a", "flaky", {"failures": 1}, retry={"delay": 0}),
        step("b", "use_secret", secret),
    ]
    run = site.start(flow(*steps, step("c", "isolated_secret", secret)))
    run.wait(60)
    worker.said("/c: attempt 1: done")
    text = worker.log.read_text()
    text = text[text.index('{"time"') :] if command else text  # Celery first warns root of itself.
    lines = [json.loads(line) for line in text.splitlines() if line != "printed ***"]
    told = {
        (line["step"], line["attempt"], line["level"], line["message"].rpartition(": ")[2])
        for line in lines
        if line.get("run") == run.id
    }
    assert told > {
        ("a", 1, "info", "try 1"),
        ("a", 1, "warning", "failure 1"),
        ("a", 2, "debug", "done"),
        ("b", 1, "warning", "warned ***"),
        ("c", 1, "warning", "warned ***"),
    }
    assert "hunter2" not in text and "run" not in lines[0]


def spans_at(collector):
    requests = [ExportTraceServiceRequest.FromString(body) for *_, body in collector.posts]
    scopes = [
        scope for one in requests for part in one.resource_spans for scope in part.scope_spans
    ]
    return sorted((span for scope in scopes for span in scope.spans), key=lambda span: span.name)


def fact(span, name):
    return next(one.value.string_value for one in span.attributes if one.key == f"briefrun.{name}")


def tracing_to(collector):
    return {
        "BRIEFRUN_TRACING": "on",
        "BRIEFRUN_ARCHIVE_AFTER": "0",
        "OTEL_BSP_SCHEDULE_DELAY": "50",
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
    }


@pytest.mark.slow
def test_a_run_is_one_trace_across_workers_and_retries(shared_site):
    site = shared_site
    own = "@tool\ndef traced():\n    trace.get_tracer('own').start_span('inner').end()\n"
    site.write(
        "tools.py",
        f"from opentelemetry import trace\n{(site.folder / 'tools.py').read_text()}\n{own}",
    )

    with closing(WebReceiver()) as collector:
        env = tracing_to(collector)
        workers = [site.worker("--queues", queue, env=env) for queue in ("default", "far")]
        run = site.start(
            flow(step("a", "traced"), step("b", "fails_until", {"name": "b"}, queue="far", retry=0))
        )
        until(lambda: len(spans_at(collector)) == 4)
        site.open("b")
        run.retry().wait(60)
        until(lambda: len(spans_at(collector)) == 6)
    a, failed, fixed, inner, root, retry = spans_at(collector)
    assert {span.trace_id.hex() for span in spans_at(collector)} == {run.id.zfill(32)}
    assert (root.name, root.parent_span_id, inner.parent_span_id) == ("job", b"", a.span_id)
    assert {span.parent_span_id for span in (a, failed, fixed, retry)} == {root.span_id}
    assert [fact(span, "worker") for span in (a, failed)] == [one.state.id for one in workers]
    assert "not fixed" in failed.status.message and not fixed.status.message
    assert [fact(span, "status") for span in (root, retry)] == ["failed", "done"]


@pytest.mark.slow
def test_a_span_needs_no_thread_and_ends_with_its_attempt(site):
    def outcomes(name):
        return [fact(span, "outcome") for span in spans_at(collector) if span.name == name]

    with closing(WebReceiver()) as collector:
        worker = site.worker("--concurrency", 310, env=tracing_to(collector))
        each = step("each", "async_gate", {"name": "g"}, forEach="{{ input }}", concurrency=300)
        waiting = site.start(flow(each), [*range(300)])
        until(lambda: len(site.calls(run=waiting.id)) == 300)
        assert psutil.Process(worker.state.pid).num_threads() < 150

        site.start(flow(step("late", "gate", {"name": "never"}, timeout="0.2s", retry=0)))
        unwanted = site.start(flow(step("unwanted", "gate", {"name": "never"})))
        site.began("unwanted")
        unwanted.cancel()
        site.open("g")
        until(lambda: outcomes("each").count("done") == 301, "the items and their gathering")
        assert until(lambda: outcomes("late")) == ["timed_out"]
        assert until(lambda: outcomes("unwanted")) == ["cancelled"]

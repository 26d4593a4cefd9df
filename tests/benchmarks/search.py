"""Finding runs among a million in PostgreSQL. `RUNS` sets another number.

A tenth of them have failed, each with an error of its own.
"""

import json
import os
import statistics
import time
from contextlib import closing

import psycopg

from tests.support import flow, step
from tests.support.servers import PostgresServer

RUNS = int(os.environ.get("RUNS", 1_000_000))
TARGET = 0.2

_MADE_UP = """
CREATE TEMPORARY VIEW made_up AS SELECT
    n, left(md5(n::text), 20) AS id, 1600000000000 + n * 1000::bigint AS at,
    'order-' || n AS key, CASE WHEN n % 10 = 3 THEN 'failed' ELSE 'done' END AS status,
    CASE WHEN n % 10 = 3 THEN
        CASE WHEN n < {runs} / 2 THEN 'TimeoutError: the bank' ELSE 'HTTPError: 503 from' END
        || ' https://api.example.com/v1/orders/' || n || '/charge, request ' || md5('r' || n)
    END AS error,
    'c' || n % 50000 AS customer, CASE WHEN n < {runs} / 2 THEN 'old' ELSE 'new' END AS release,
    CASE WHEN n % 2 = 0 THEN 'eu' ELSE 'us' END AS region
FROM generate_series(1, {runs}) AS n
"""
_RUNS = """
INSERT INTO briefrun_runs
    (id, workflow, version, key, status, revision, created_at, finished_at, summary, details,
     journal, error)
SELECT id, 'job', 1, key, status, 1, to_timestamp(at / 1000), to_timestamp(at / 1000 + 1),
    json_build_object(
        'run', json_build_object(
            'id', id, 'workflow', 'job', 'version', 1, 'key', key, 'phase', 'ended',
            'outcome', status, 'revision', 1, 'result', 'a', 'createdAt', at,
            'finishedAt', at + 1000, 'failedStep', CASE WHEN error IS NOT NULL THEN 'a' END,
            'error', error, 'labels', json_build_object('customer', customer, 'release', release)
        )::text,
        'input', json_build_object('order', n, 'region', region)::text
    )::text,
    '{}', '[]', lower('step "a": ' || error)
FROM made_up
"""
_TERMS = """
INSERT INTO briefrun_run_terms (term, created_at, run)
SELECT ('x' || left(md5(text), 16))::bit(64)::bigint, to_timestamp(at / 1000), id
FROM made_up, unnest(ARRAY[
    'label customer=' || customer, 'label release=' || release,
    'input order=' || n, 'input region=' || region
]) AS text
"""
_INDEXES = """
SELECT indexname, indexdef FROM pg_indexes
WHERE tablename IN ('briefrun_runs', 'briefrun_run_terms') AND indexname NOT LIKE '%pkey'
"""

# What to look for, and whether any run has it.
SEARCHES = [
    ({"key": "order-13"}, True),
    ({"key": "none"}, False),
    ({"labels": {"customer": "c13"}}, True),
    ({"labels": {"release": "new"}}, True),
    ({"labels": {"release": "old"}}, True),
    ({"labels": {"release": "none"}}, False),
    ({"input": {"order": 13}}, True),
    ({"input": {"region": "eu"}}, True),
    ({"input": {"region": "none"}}, False),
    ({"error": "orders/13/"}, True),
    ({"error": "503 from"}, True),
    ({"error": "the bank"}, True),
    ({"error": "no such words"}, False),
    ({"error": "%_"}, False),
    ({"labels": {"release": "old"}, "input": {"region": "eu"}, "workflow": "job"}, True),
    ({"labels": {"release": "old"}, "status": "failed"}, True),
    ({"labels": {"customer": "c13"}, "error": "timeout"}, True),
    ({"labels": {"release": "old"}, "error": "503 from"}, False),
    ({"labels": {"release": "new"}, "error": "the bank"}, False),
    ({"input": {"region": "eu"}, "status": "failed"}, False),
]


def fill(url, runs):
    """The indexes are built afterwards, which takes a fraction of the time."""
    with psycopg.connect(url, autocommit=True) as database:
        indexes = database.execute(_INDEXES).fetchall()
        for statement in (
            "SET maintenance_work_mem = '256MB'",
            *(f"DROP INDEX {name}" for name, _ in indexes),
            "ALTER TABLE briefrun_run_terms DROP CONSTRAINT briefrun_run_terms_pkey",
            *(_MADE_UP.format(runs=runs), _RUNS, _TERMS),
            "ALTER TABLE briefrun_run_terms ADD PRIMARY KEY (term, created_at, run)",
            *(definition for _, definition in indexes),
            "VACUUM ANALYZE",
        ):
            database.execute(statement)


def measure(site):
    with closing(PostgresServer("-c fsync=off -c max_wal_size=8GB")) as server:
        site.set(database_url=server.url)
        site.client.add(flow(step("a", "add_one", {"n": 1})))
        fill(server.url, RUNS)
        for search, is_there in SEARCHES:
            times = []
            for _ in range(5):
                began = time.perf_counter()
                assert bool(site.client.runs(**search)) == is_there, search
                times.append(time.perf_counter() - began)
            median = statistics.median(times)
            yield f"{json.dumps(search)} among {RUNS:,}: {median * 1000:.0f} ms", median < TARGET
        site.client.close()

"""The web server under a long history, many event streams and a long `forEach`."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from runner import Client
from runner.runs.history import History
from tests.support import chain, flow, step, until
from tests.support.stored_runs import archive_copies
from tests.support.web import Web, events_in

PATHS = ("/runs", "/api/runs", "/runs?workflow=chain&status=failed", "/")


def milliseconds(web, path):
    began = time.perf_counter()
    assert web.get(path).status_code == 200
    return 1000 * (time.perf_counter() - began)


def median_time(web, path, count=30):
    return statistics.median(milliseconds(web, path) for _ in range(count))


def one_in_fifty_fails(n):
    error = f"TimeoutError: no answer from shop {'abcde'[n // 50 % 5]} to request {n}"
    return {} if n % 50 else {"outcome": "failed", "failedStep": "s10", "error": error}


def history(site):
    worker = site.worker()
    run = site.start(chain(10), 0)
    run.wait(60)
    snapshot = History(site.stores).snapshot(run.id)
    worker.stop()
    servers = []
    for count in (1000, 100_000):
        site.set(database_url=f"sqlite:///{count}.db", redis_prefix=f"of-{count}")
        with Client() as client:
            client.add(chain(10))
            archive_copies(client._stores, snapshot, count, one_in_fifty_fails)
        servers.append(Web(site))
    deep = [f"/api/runs?cursor={snapshot.header.created_at - 60_000 * n}-0" for n in (900, 99_900)]
    for paths in (*((path, path) for path in PATHS), deep):
        rounds = [[*map(milliseconds, servers, paths)] for _ in range(60)]
        few, many = map(statistics.median, zip(*rounds, strict=True))
        figures = (
            f"{paths[0][:34]}: {few:.1f} ms with 1,000 archived runs, {many:.1f} ms with 100,000"
        )
        yield f"{figures} (target: at most 1.5 times)", many <= 1.5 * few
    for web in servers:
        web.server.stop()
    site.set(database_url="", redis_prefix="")


def streams(site, web, count=200):
    site.client.add(flow({"id": "ok", "approval": "Well?"}))
    runs = site.client.start_many("job", range(count))
    until(lambda: len(site.client.approvals()) == count)
    path = f"/api/runs/{runs[0].id}"
    with web.stranger(headers=web.headers) as other:
        alone = median_time(other, path, 200)
    requests = (web.build_request("GET", f"/api/runs/{run.id}/events") for run in runs)
    replies = [web.send(request, stream=True) for request in requests]
    with web.stranger(headers=web.headers) as other:
        times = [milliseconds(other, path) for _ in range(200)]
    for run in runs:
        run.decide("ok", True)
    with ThreadPoolExecutor(8) as pool:
        ends = {*pool.map(lambda reply: [*events_in(reply.iter_lines())][-1][1], replies)}
    assert ends == {"run_completed"}
    beside = statistics.median(times)
    figures = f"a status takes {alone:.1f} ms; beside {count} streams {beside:.1f} ms"
    figures += f", at worst {max(times):.0f} ms"
    yield f"{figures} (target: at most twice)", beside <= 2 * alone


def fan_out(site, web, count=10_000):
    each = step("each", "add_one", {"n": "{{ item }}"}, forEach="{{ input }}")
    run = site.start(flow(each, {"id": "ok", "approval": "Well?"}, name="fan"), [*range(count)])
    until(site.client.approvals, timeout=300)
    for place in ("in Redis", "archived"):
        page, items = (
            median_time(web, f"/runs/{run.id}{part}", 9) for part in ("", "/steps/each?start=9900")
        )
        figures = (
            f"{count:,} items, {place}: the run's page {page:.0f} ms, its last items {items:.0f} ms"
        )
        yield f"{figures} (target 500 ms)", max(page, items) <= 500
        run.cancel()
        until(lambda: not site.stores.todos.header(run.id), "the archive")


def measure(site):
    yield from history(site)
    site.workers(2)
    with Web(site) as web:
        yield from streams(site, web)
        yield from fan_out(site, web)

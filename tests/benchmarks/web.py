"""The web server under a long history, many event streams and a long `forEach`."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support import chain, flow, step, until
from tests.support.past_runs import archive_copies, busy_history
from tests.support.web import Web, events_in

PATHS = ("/runs", "/api/runs", "/runs?workflow=chain&status=failed")
SUMMING_PATHS = ("/", "/failures", "/workflows/chain", "/workflows/chain?range=30d")


def milliseconds(web, path):
    began = time.perf_counter()
    assert web.get(path).status_code == 200
    return 1000 * (time.perf_counter() - began)


def median_time(web, path, count=30):
    return statistics.median(milliseconds(web, path) for _ in range(count))


def history(site):
    servers, now = [], round(1000 * time.time())
    for count in (1000, 100_000):
        site.set(database_url=f"sqlite:///{count}.db", redis_prefix=f"of-{count}")
        (run := site.start(chain(10), 0)).cancel()
        archive_copies(site, run, busy_history(now, count))
        servers.append(Web(site))
        for opened in ("client", "stores"):
            vars(site).pop(opened).close()
    deep = [f"/api/runs?cursor={now - 60_000 * n}-0" for n in (900, 99_900)]
    for path in SUMMING_PATHS:
        took = median_time(servers[1], path, 9)
        yield f"{path}: {took:.0f} ms with 100,000 archived runs (target 200 ms)", took <= 200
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

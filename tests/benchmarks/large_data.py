"""A 200 MB result and a 1 GB file, each from one worker to another.

It uses a folder, and then S3 if SeaweedFS is installed. `LARGE_DATA_SCALE=0.01` makes it small.
"""

import os
import shutil
import threading
import time
from contextlib import closing, contextmanager

import psutil

from tests.support import flow, step
from tests.support.s3_server import S3Server

MB = 10**6
SCALE = float(os.environ.get("LARGE_DATA_SCALE", 1))
TOOLS = """
import os
from runner import File, tool

@tool
def rows(megabytes: float) -> list:
    return [{"id": n, "text": f"{n:0980}"} for n in range(int(megabytes * 1000))]

@tool
def count(rows: list) -> int:
    return sum(len(row["text"]) for row in rows)

@tool
def export(megabytes: int) -> File:
    block = os.urandom(10**6)
    return File((block for _ in range(megabytes)), "export.bin")

@tool
def size(file: File) -> int:
    return sum(map(len, file.chunks()))
"""


@contextmanager
def peak(read):
    """Yields a list whose last item is, in the end, the most that `read` gave."""
    seen, done = [read()], threading.Event()

    def watch():
        while not done.wait(0.02):
            seen.append(max(seen[-1], read()))

    (thread := threading.Thread(target=watch)).start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def cross(site, first, second, megabytes):
    given = step("a", first, {"megabytes": megabytes}, queue="one")
    taken = step("b", second[0], {second[1]: "{{ a }}"}, queue="two")
    began = time.monotonic()
    state = site.start(flow(given, taken)).wait(170)
    assert state.status == "done", state.error
    return state.output, time.monotonic() - began


def measure_store(site, name):
    workers = [site.worker("--queues", queue) for queue in ("one", "two")]
    processes = [psutil.Process(worker.state.pid) for worker in workers]
    redis = site.stores.server.redis
    cross(site, "rows", ("count", "rows"), 0.001)  # So that Redis has loaded its scripts.

    megabytes = max(round(1000 * SCALE), 1)
    with peak(lambda: max(one.memory_info().rss for one in processes)) as memory:
        size, seconds = cross(site, "export", ("size", "file"), megabytes)
    assert size == megabytes * MB
    figures = f"{name}: a file of {megabytes} MB in {seconds:.1f} s, {memory[-1] / MB:.0f} MB"
    yield f"{figures} of memory in a worker (target: under 200)", memory[-1] < 200 * MB

    megabytes = max(200 * SCALE, 5)
    with peak(lambda: redis.info("memory")["used_memory"]) as used:
        size, seconds = cross(site, "rows", ("count", "rows"), megabytes)
    assert size == 980 * int(megabytes * 1000)
    growth = used[-1] - used[0]
    figures = f"{name}: a result of {megabytes:.0f} MB in {seconds:.1f} s, Redis grew by"
    yield f"{figures} {growth / MB:.2f} MB (target: under 1)", growth < MB
    for worker in workers:
        worker.stop()


def measure(site):
    site.write("tools.py", TOOLS)
    yield from measure_store(site, "folder")
    if shutil.which("weed"):
        shutil.rmtree(site.folder / ".briefrun/blobs")
        with closing(S3Server()) as server:
            site.set(blob_url=server.url("benchmark"))
            yield from measure_store(site, "S3")

"""The event loop that async tools share, and the tools that misbehave on it."""

import asyncio
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import httpx
import pytest

from runner import OpenAICompatibleModel, Tool, ToolContext, run_agent
from runner.common.logs import current_attempt
from runner.common.settings import Limits
from runner.execution.calls.call import Call
from runner.execution.calls.threads import ToolThreads
from runner.tools import awaiting
from tests.support import flow, last_told, step, until
from tests.support.model_server import ScriptedModel, call
from tests.support.servers import new_database


def new_call(function, **options):
    ctx = ToolContext(run_id="r", step_id="s", attempt=1, idempotency_key="k")
    return Call(Tool.from_function(function, **options), {}, ctx, Limits())


def run(function, timeout=60, **options):
    return ToolThreads().run(new_call(function, **options), timeout)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as pool:
        yield pool


@pytest.fixture
def gate():
    yield (gate := threading.Event())
    gate.set()


async def which_loop():
    return id(asyncio.get_running_loop())


def test_a_client_at_module_level_serves_steps_and_run_agent_alike():
    client = httpx.AsyncClient(trust_env=False, limits=httpx.Limits(max_connections=1))

    async def fetch():
        replies = await asyncio.gather(*(client.get(f"{server.url}/models") for _ in range(3)))
        return [reply.status_code for reply in replies]

    with ScriptedModel([call("fetch"), "Done"]) as server:
        assert [run(fetch).output for _ in range(3)] == ["[200,200,200]"] * 3
        run_agent(OpenAICompatibleModel(server.url, "scripted"), [fetch], prompt="Go")
    assert last_told(server.requests[-1]).count("200") == 3
    assert run(client.aclose, name="close").kind == "done"


def test_each_call_has_its_callers_context_and_changes_no_other():
    name = ContextVar("name")

    async def swap():
        seen = name.get()
        name.set("changed")
        return seen

    name.set("first")
    assert [run(swap).output for _ in range(2)] == ['"first"'] * 2


class Empty(Exception):
    def __len__(self):
        return 0


async def exits():
    sys.exit(3)


async def exits_in_a_task():
    await asyncio.create_task(exits())


async def is_interrupted():
    raise KeyboardInterrupt


async def stops_the_loop():
    asyncio.get_running_loop().stop()
    await asyncio.sleep(0.01)
    raise Empty


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (exits, "SystemExit: 3"),
        (exits_in_a_task, "SystemExit: 3"),
        (is_interrupted, "KeyboardInterrupt"),
        (stops_the_loop, "Empty"),
    ],
)
def test_no_tool_can_end_the_loop(function, error):
    before, result = run(which_loop), run(function)
    assert (result.kind, result.error) == ("failed", error)
    assert function.__name__ in result.traceback.splitlines()[1]
    assert run(which_loop) == before


@pytest.mark.parametrize(("ending", "status"), [("return", 0), ("exit", 3), ("yield", 1)])
def test_a_fork_never_goes_back_to_the_loop(ending, status):
    async def fork():
        if child := os.fork():
            return os.waitstatus_to_exitcode((await asyncio.to_thread(os.waitpid, child, 0))[1])
        if ending == "yield":
            await asyncio.sleep(0)
        return sys.exit(3) if ending == "exit" else None

    assert run(fork).output == str(status)


def test_a_call_lasts_until_its_threads_end_and_takes_none_from_the_others(gate):
    began, threads = [], ToolThreads()

    def block():
        began.append(True)
        gate.wait()

    async def hang():
        await asyncio.gather(*(asyncio.to_thread(block) for _ in range(40)))

    async def other():
        return await asyncio.to_thread(len, began)

    made = new_call(hang)
    threads.start(lambda: threads.run(made, 60))
    until(lambda: len(began) == 40)
    made.abandon()
    until(lambda: threads.abandoned)
    assert run(other).output == "40" and threads.abandoned
    gate.set()
    until(lambda: not threads.abandoned)


@pytest.mark.slow
@pytest.mark.parametrize("where", ["tool", "task", "callback"])
def test_a_blocker_is_named_and_times_out_but_its_neighbour_does_not(where, pool, gate, caplog):
    waiting, blocked = threading.Event(), threading.Event()

    async def block():
        blocked.set()
        gate.wait()

    async def blocker():
        if where == "callback":
            blocked.set()
            asyncio.get_running_loop().call_later(0, gate.wait)
            await asyncio.sleep(60)
        await (asyncio.create_task(block()) if where == "task" else block())

    async def neighbour():
        waiting.set()
        while not gate.is_set():
            await asyncio.sleep(0.01)

    def run_blocker():
        current_attempt.set(("r1", "s1", 1))
        return run(blocker, 2.5)

    near = pool.submit(run, neighbour, 2)
    assert waiting.wait(60)
    blocking = pool.submit(run_blocker)
    assert blocked.wait(60)
    assert run(which_loop, category="built-in").kind == "done"
    assert blocking.result().error == "timed out after 2.5s"
    until(lambda: 'r1/s1: tool "blocker" blocks the event loop' in caplog.text)
    gate.set()
    assert near.result().kind == "done"
    assert "neighbour" not in caplog.text
    assert where == "callback" or f"{__file__}:" in caplog.text


def test_a_loop_that_stays_blocked_is_replaced(pool, gate, monkeypatch):
    monkeypatch.setattr(awaiting, "PATIENCE", 0.3)
    events = []

    async def neighbour():
        events.append("waiting")
        try:
            while not gate.is_set():
                await asyncio.sleep(0.01)
            events.append("went on")
        finally:
            events.append("ended")

    async def blocker():
        events.append("blocked")
        gate.wait()

    before, near = run(which_loop), pool.submit(run, neighbour)
    until(lambda: events)
    pool.submit((made := new_call(blocker)).run)
    until(lambda: "blocked" in events)
    made.abandon()
    result = near.result()
    assert (result.kind, result.harmless) == ("declined", False)
    assert 'tool "blocker" blocked the event loop' in result.error
    assert run(which_loop).output not in (before.output, "null")
    gate.set()
    until(lambda: "ended" in events)
    assert "went on" not in events


def test_an_async_tool_can_run_an_agent_with_async_tools_of_its_own():
    async def inner():
        return "inside"

    async def outer():
        return run_agent(OpenAICompatibleModel(server.url, "scripted"), [inner], prompt="Go").text

    with ScriptedModel([call("inner"), last_told]) as server:
        assert run(outer).output == '"inside"'


POOLED = """
import asyncio, time
from pathlib import Path
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine
from runner import tool

engine = create_async_engine("{url}", pool_size=1, max_overflow=0)

@tool
async def query(until: str = "tools.py"):
    async with engine.connect() as connection:
        Path("connected").touch()
        while not Path(until).exists():
            await asyncio.sleep(0.01)
        return await connection.scalar(text("select pg_backend_pid() from pg_sleep(0.02)"))

@tool
async def block():
    time.sleep(3600)
"""


@pytest.mark.slow
def test_a_workers_pool_serves_all_its_steps_and_a_blocker_costs_them_no_retry(site, postgres_url):
    url = new_database(postgres_url).replace("postgresql:", "postgresql+psycopg:")
    site.write("tools.py", POOLED.format(url=url))
    with ScriptedModel([call("query"), last_told]) as model:
        worker = site.worker(env=model.env)
        each = step("each", "query", forEach="{{ input }}", retry=0)
        [connection] = set(site.start(flow(each), [*range(12)]).wait(60).output)
        agent = flow({"id": "ask", "content": "Query.", "toolNames": ["query"]}, name="ask")
        assert site.start(agent).wait(60).output == str(connection)

    (site.folder / "connected").unlink()
    near = site.start(flow(step("near", "query", {"until": "g.open"}, retry=0), name="near"))
    until((site.folder / "connected").exists)
    blocker = site.start(flow(step("block", "block", timeout=0.5, retry=0), name="blocker"))
    assert blocker.wait(60).error == 'step "block": timed out after 0.5s'
    worker.said(f'{blocker.id}/block: tool "block" blocks the event loop at {site.folder}/tools.py')
    worker.said("does not let go of the event loop")
    site.open("g")
    [state] = near.wait(60).steps
    assert [attempt.outcome for attempt in state.attempts] == ["declined", "done"]
    assert state.attempts[0].worker != state.attempts[1].worker


def test_the_stall_monitor_is_shown_which_call_has_the_loops_thread(pool):
    threads, waiting, ending = ToolThreads(), threading.Event(), threading.Event()

    async def neighbour():
        waiting.set()
        await asyncio.to_thread(ending.wait)

    async def holder():
        return [c.tool for c in threads.clock.running() if c.thread == threading.get_native_id()]

    near = pool.submit(threads.run, new_call(neighbour), 60)
    assert waiting.wait(60)
    result = threads.run(new_call(holder), 60)
    ending.set()
    assert (result.output, near.result().kind) == ('["holder"]', "done")
    assert threads.clock.running() == []

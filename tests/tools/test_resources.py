"""Pools and clients that are declared once, and given to tools by annotation."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import Annotated

import httpx
import pytest

from runner import InputError, Tool, ToolContext, resource, tool
from runner.common.settings import Limits
from runner.execution.calls.call import Call
from runner.tools import awaiting, open_resources
from runner.tools.open_resources import resources
from tests.support import flow, last_told, step, until
from tests.support.model_server import ScriptedModel, call
from tests.support.slot import Slot


@pytest.fixture(autouse=True)
def closed_afterwards():
    yield
    resources.close()


def new_call(function, **args):
    ctx = ToolContext(run_id="r", step_id="s", attempt=1, idempotency_key="k")
    return Call(Tool.from_function(function), args, ctx, Limits())


def run(function, **args):
    return new_call(function, **args).run()


def declarations(events):
    class Pool(str):
        def close(self):
            events.append("closed")

    def plain():
        events.append("opened")
        return Pool("pool")

    def generator():
        yield (pool := plain())
        pool.close()

    async def coroutine():
        return plain()

    async def async_generator():
        task = asyncio.current_task()
        yield (pool := plain())
        assert asyncio.current_task() is task
        pool.close()

    managers = [contextmanager(generator), asynccontextmanager(async_generator)]
    return [plain, generator, coroutine, async_generator, *managers]


@pytest.mark.parametrize("kind", range(6))
def test_it_is_opened_once_on_first_use_and_closed_at_the_end(kind):
    pool = resource(declarations(events := [])[kind])

    def plain(db: Annotated[str, pool], /, n: int):
        return f"{db} {n}"

    async def awaited(n: int, db: Annotated[str, pool] | None = None):
        return f"{db} {n}"

    assert list(Tool.from_function(plain).spec.parameters["properties"]) == ["n"]
    assert 'argument "db": is unknown' in run(awaited, n=1, db="mine").error
    assert events == []
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda function: run(function, n=1), [plain, awaited] * 4)
    assert {result.output for result in results} == {'"pool 1"'}
    assert events == ["opened"]
    resources.close()
    assert events == ["opened", "closed"]


def test_one_can_use_another_and_is_closed_before_it_whatever_goes_wrong(caplog, monkeypatch):
    monkeypatch.setattr(open_resources, "CLOSING_TIME", 0.5)
    clients, gate = [], threading.Event()

    @resource
    def http():
        clients.append(httpx.AsyncClient())
        return clients[0]

    @resource
    async def shop(client: Annotated[httpx.AsyncClient, http]):
        yield client
        raise OSError(f"closed first: {not client.is_closed}")

    @resource
    def hangs():
        yield
        gate.wait()

    def use(client: Annotated[httpx.AsyncClient, shop], _: Annotated[None, hangs]):
        return client is clients[0]

    made = Tool.from_schema("use", {"type": "object"}, use)
    assert made.call({}, new_call(use).ctx) is True
    resources.close()
    gate.set()
    until(lambda: clients[0].is_closed and "closed first: True" in caplog.text)
    assert 'resource "hangs" did not close' in caplog.text


@pytest.mark.parametrize("is_async", [False, True])
def test_a_failed_opening_is_harmless_and_is_tried_again(shared_site, is_async):
    faults = [ConnectionResetError("no route")]

    def database():
        if faults:
            raise faults.pop()
        return "pool"

    async def awaited():
        return database()

    pool = resource(awaited if is_async else database)

    @tool(at_most_once=True)
    def echo(db: Annotated[str, pool]):
        return db

    state = Slot(shared_site, echo).finish(
        shared_site.start(flow(step("pay", "echo", retry={"delay": 0})))
    )
    failed, _ = state.steps[0].attempts
    assert f"{pool} could not be opened: ConnectionResetError: no route" in failed.error
    assert "raise faults.pop()" in failed.traceback
    assert state.output == "pool"


def test_an_opening_that_hangs_times_out_harmlessly_and_holds_up_no_later_call(shared_site):
    gate, events = threading.Event(), []

    @resource
    def database():
        events.append("opened")
        if is_first := len(events) == 1:
            gate.wait()
        yield "pool"
        events.append(f"closed, first: {is_first}")

    @tool(at_most_once=True)
    def echo(db: Annotated[str, database]):
        events.append("called")

    slot = Slot(shared_site, echo)
    state = slot.finish(shared_site.start(flow(step("pay", "echo", timeout=0.5, retry=0))))
    assert state.error == 'step "pay": timed out after 0.5s opening its resources'
    assert slot.finish(shared_site.start(flow(step("pay", "echo")))).status == "done"
    gate.set()
    until(lambda: len(events) == 4)
    assert events == ["opened", "opened", "called", "closed, first: True"]


def test_an_async_one_is_opened_again_on_the_loop_that_replaces_a_blocked_one(monkeypatch):
    monkeypatch.setattr(awaiting, "PATIENCE", 0.2)
    gate = threading.Event()

    @resource
    async def home():
        yield asyncio.get_running_loop()

    async def is_at_home(loop: Annotated[object, home]):
        return loop is asyncio.get_running_loop()

    async def block(ctx):
        ctx.stop.set()
        gate.wait()

    assert run(is_at_home).output == "true"
    with ThreadPoolExecutor() as threads:
        threads.submit((blocking := new_call(block)).run)
        assert blocking.ctx.stop.wait(60)
        try:
            result = until(lambda: (result := run(is_at_home)).kind != "declined" and result)
        finally:
            gate.set()
    assert result.output == "true"


def test_a_fork_opens_its_own():
    process = resource(lambda: os.getpid())

    def is_own(opened_by: Annotated[int, process]):
        return opened_by == os.getpid()

    def fork():
        if child := os.fork():
            return os.waitpid(child, 0)[1]
        assert run(is_own).output == "true"
        return None

    assert (run(is_own).output, run(fork).output) == ("true", "0")


def test_the_near_misses_are_explained():
    def undeclared():
        yield {}

    database, needy = resource(undeclared), resource(lambda url: url)

    def as_type(db: database): ...
    def as_default(db: dict = database): ...
    def not_declared(db: Annotated[dict, undeclared]): ...
    def unfilled(db: Annotated[dict, needy]): ...

    for function, words in {
        as_type: r"annotate it as Annotated\[TheType, undeclared\]",
        as_default: r"annotate it as Annotated\[TheType, undeclared\]",
        not_declared: "Put @resource above it",
        unfilled: 'nothing can fill its parameter "url"',
    }.items():
        with pytest.raises(InputError, match=f'"{function.__name__}": parameter "db": .*{words}'):
            tool(function)
    with pytest.raises(InputError, match="takes no options"):
        resource("database")


TOOLS = """
from __future__ import annotations
import asyncio, os
from typing import Annotated
from runner import resource, tool

def note(what):
    with open("notes", "a") as notes:
        print(what, os.getpid(), file=notes)

@tool(at_most_once=True)
async def use(opener: Annotated[int, process]):
    return opener

apart = tool(use, name="apart", isolated=True)

@resource
async def process():
    note("opened")
    yield os.getpid()
    await asyncio.to_thread(note, "closed")
"""


@pytest.mark.slow
def test_workers_isolated_tools_and_run_agent_each_open_their_own_and_close_it(site):
    site.write("tools.py", TOOLS)
    script = (
        "import runner, tools\n"
        "print(runner.run_agent(runner.OpenAICompatibleModel(), [tools.use], prompt='Go').text)"
    )
    ask = {"id": "ask", "content": "Use it.", "toolNames": ["use"]}
    with ScriptedModel([call("use"), last_told] * 2) as model:
        worker = site.worker(env=model.env)
        state = site.start(flow(step("a", "use"), ask, step("b", "apart"))).wait(60)
        alone = site.cli("-c", script, program="python", env=model.env).stdout.strip()
    here, by_agent, apart = (str(one.output) for one in state.steps)
    assert here == by_agent == str(worker.state.pid)
    assert worker.stop() == 0
    assert (site.folder / "notes").read_text().splitlines() == [
        *(f"opened {here}", f"opened {apart}", f"closed {apart}"),
        *(f"opened {alone}", f"closed {alone}", f"closed {here}"),
    ]

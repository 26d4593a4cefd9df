"""`AsyncClient` does all that `Client` does, without blocking the loop or holding threads."""

import asyncio
import inspect
import threading

import pytest

from runner import AsyncClient, AsyncRun, Client, InputError, Run, WaitTimeoutError
from runner.client import async_client
from runner.client.conversation import Conversation
from runner.client.schedules import Schedules
from runner.client.triggers import Triggers
from runner.runs.async_waiting import MOST_THREADS
from runner.state.command_sender import CommandSender
from tests.support import chain, flow, step

HELD = flow({"id": "go", "waitFor": {"event": "go", "key": "all"}}, name="held")


def run_with_client(work):
    async def main():
        async with AsyncClient() as client:
            return await work(client)

    return asyncio.run(main())


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("blocking", [Client, Run, Conversation, Schedules, Triggers])
def test_every_method_is_there_with_the_same_parameters(blocking):
    counterpart = getattr(async_client, f"Async{blocking.__name__}")
    for name, method in inspect.getmembers(blocking, inspect.isfunction):
        if not name.startswith("_") or (name, blocking) == ("__init__", Client):
            assert _parameters(getattr(counterpart, name)) == _parameters(method), name


def _parameters(method):
    return [(p.name, p.kind, p.default) for p in inspect.signature(method).parameters.values()]


def test_nothing_reaches_a_store_on_the_loops_thread(shared_site, monkeypatch):
    threads, send = set(), CommandSender.send

    def noting(self, command):
        threads.add(threading.current_thread())
        return send(self, command)

    monkeypatch.setattr(CommandSender, "send", noting)

    async def work(client):
        await client.add(chain(1))
        first, second = await client.start_many("chain", [1, 2])
        assert isinstance(first, AsyncRun) and (await client.get(first.id)).id == first.id
        with pytest.raises(WaitTimeoutError):
            await first.wait(0.05)
        with pytest.raises(WaitTimeoutError):
            [event async for event in first.events(follow=True, timeout=0.05)]
        with pytest.raises(InputError, match="chian"):
            await client.start("chian")
        await client.schedules.add("nightly", "chain", cron="0 2 * * *", input=1)
        assert [one.name for one in await client.schedules.list()] == ["nightly"]
        assert await client.triggers.list() == []
        assert await first.cancel() and await second.cancel()
        assert [event.type async for event in first.events()][-1] == "run_cancelled"
        return await client.wait_all([first, second])

    assert [state.status for state in run_with_client(work)] == ["cancelled"] * 2
    assert threads and threading.current_thread() not in threads


@pytest.mark.slow
def test_a_thousand_waits_share_a_few_threads_and_all_end(shared_site):
    shared_site.worker()
    before = threading.active_count()

    async def work(client):
        await client.add(HELD)
        runs = await client.start_many("held", range(1000))
        waits = [asyncio.create_task(run.wait()) for run in runs]
        await until(lambda: len(client._waiting()._runs()) == 1000)
        await client.workers()  # It is queued behind the first look of each wait.
        assert threading.active_count() - before < MOST_THREADS + 5
        assert not any(wait.done() for wait in waits)
        await client.send("go", key="all", data=7)
        states = await asyncio.gather(*waits)
        assert [(state.id, state.output) for state in states] == [(run.id, 7) for run in runs]
        await until(lambda: not client._waiting()._is_watching)

    run_with_client(work)


@pytest.mark.slow
def test_a_wait_starts_a_temporary_worker_and_tells_an_async_listener(site):
    heard = []

    async def listen(event):
        heard.append((event, threading.current_thread()))

    async def work(client):
        return await (await client.start(chain(2), 0)).wait(120, on_event=listen)

    state = run_with_client(work)
    expected = []
    site.client.get(state.id).wait(on_event=expected.append)
    assert state.output == 2
    assert heard == [(event, threading.current_thread()) for event in expected]


@pytest.mark.slow
def test_a_wait_goes_on_through_a_restart_of_redis(site):
    server = site.own_redis("--appendonly", "yes", "--appendfsync", "always")
    site.worker()

    async def work(client):
        run = await client.start(flow(step("b", "gate", {"name": "g"})))
        heard = []
        waits = asyncio.gather(run.wait(120), run.wait(120, on_event=heard.append))
        await until(lambda: site.ledger(step="b") and heard)
        await asyncio.to_thread(lambda: (server.kill(), server.start()))
        site.open("g")
        assert [state.status for state in await waits] == ["done", "done"]
        assert [one.cursor for one in heard] == [one.cursor async for one in run.events()]

    run_with_client(work)


def test_a_cancelled_wait_for_ticks_frees_its_thread(shared_site):
    async def work(client):
        await client.add(chain(1))
        await client.schedules.add("nightly", "chain", cron="0 2 * * *", input=1)
        ticks = await client.schedules.backfill("nightly", "2025-01-01", "2025-01-01")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(client.schedules.follow("nightly", ticks)), 0.5)
        await asyncio.to_thread(client._threads._pool.shutdown)
        client._threads = type(client._threads)()
        return await client.runs()

    assert [run.status for run in run_with_client(work)] == ["pending"]


@pytest.mark.slow
def test_many_followers_of_a_log_leave_the_client_free_for_other_calls(shared_site):
    shared_site.write(
        "tools.py", "import runner\n@runner.tool\ndef say(ctx: runner.ToolContext): ctx.log('hi')"
    )
    shared_site.worker()

    async def work(client):
        run = await client.start(flow(step("a", "say"), *HELD["steps"]))
        heard, followers = [], 2 * MOST_THREADS

        async def follow():
            async for line in run.logs(follow=True, timeout=120):
                heard.append(line.text)

        following = asyncio.gather(*(follow() for _ in range(followers)))
        await until(lambda: len(heard) == followers)
        await asyncio.wait_for(client.send("go", key="all"), 60)
        await following
        assert heard == [line.text async for line in run.logs()] * followers == ["hi"] * followers

    run_with_client(work)

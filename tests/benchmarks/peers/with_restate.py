"""Restate: a handler of `ctx.run` steps, served over HTTP/2 and called through its ingress.

Its server looks for new releases, so the caller is given a network of its own, with nothing but
loopback. The caller starts the server and the workers there.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import aiohttp
import restate
import uvloop
from granian.constants import HTTPModes, Interfaces
from granian.server.embed import Server
from process import OPTIONS, ROLE, answer_with

HOST, HANDLERS, INGRESS, ADMIN, NODE = "127.0.0.1", 21908, 21980, 21970, 21922
service = restate.Service("bench")


async def add_one(n, seconds):
    if seconds:
        await asyncio.sleep(seconds)
    return n + 1


@service.handler()
async def chain(ctx: restate.Context, request: list) -> int:
    n, steps, seconds = request
    for _ in range(steps):
        n = await ctx.run_typed("step", add_one, n=n, seconds=seconds)
    return n


async def serve():
    options = {"interface": Interfaces.ASGINL, "http": HTTPModes.http2, "log_enabled": False}
    await Server(restate.app([service]), address=HOST, port=HANDLERS, **options).serve()


def start_server_and_workers():
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    [program] = Path(sys.prefix).glob("node_modules/@restatedev/*-linux-*/bin/restate-server")
    settings = {
        "RESTATE_DISABLE_TELEMETRY": "true",
        "RESTATE_DEFAULT_NUM_PARTITIONS": "2",
        "RESTATE_INGRESS__BIND_ADDRESS": f"{HOST}:{INGRESS}",
        "RESTATE_ADMIN__BIND_ADDRESS": f"{HOST}:{ADMIN}",
    }
    command = [program, "--no-logo", "--base-dir", tempfile.mkdtemp(dir="."), "--listen-mode=tcp"]
    command += [f"--bind-ip={HOST}", f"--bind-port={NODE}", f"--advertised-host={HOST}"]
    subprocess.Popen(command, env=os.environ | settings, stdin=subprocess.DEVNULL, stdout=2)
    for _ in range(OPTIONS.processes):
        subprocess.Popen([sys.executable, __file__, "worker", "{}"], stdin=subprocess.DEVNULL)


async def post(url, body):
    async with session.post(url, json=body, raise_for_status=True) as reply:
        return await reply.json()


async def run_all(inputs, *rest):
    url = f"http://{HOST}:{INGRESS}/bench/chain"
    return await asyncio.gather(*(post(url, [n, *rest]) for n in inputs))


async def connect():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=200))


async def register():
    deployment = {"uri": f"http://{HOST}:{HANDLERS}", "force": True}
    async with asyncio.timeout(60):
        while True:
            await asyncio.sleep(2)  # Both workers share the port, and must have opened it.
            with suppress(aiohttp.ClientError):
                await post(f"http://{HOST}:{ADMIN}/deployments", deployment)
                return await run_all([0], 1, 0)


if ROLE == "worker":
    uvloop.run(serve())
else:
    start_server_and_workers()
    wait_for = uvloop.new_event_loop().run_until_complete
    session = wait_for(connect())
    wait_for(register())
    answer_with(lambda *request: wait_for(run_all(*request)))

"""Small servers on loopback for the benchmarks, each in a process of its own."""

import asyncio
import selectors
import subprocess
import sys
from contextlib import suppress
from functools import partial

from tests.support.site import ROOT


def start(site, name, *arguments):
    """Returns its process and its port. It ends with the site."""
    command = "python", "-m", "tests.benchmarks.servers", name, *arguments
    process = site.spawn(*command, env={"PYTHONPATH": str(ROOT)}, stderr=subprocess.DEVNULL)
    return process, int(process.stdout.readline())


class SlowService:
    """Answers the number on each line with that and the next, once `seconds` have passed.

    It also holds back all answers until `at_least` questions are open at the same time.
    """

    def __init__(self, seconds, at_least):
        self._seconds, self._at_least, self._held = float(seconds), int(at_least), []

    async def __call__(self, reader, writer):
        loop = asyncio.get_running_loop()
        async for line in reader:
            answer = b"%d %d\n" % (int(line), int(line) + 1)
            self._held.append((loop.time() + self._seconds, writer.write, answer))
            if len(self._held) >= self._at_least:
                for reply in self._held:
                    loop.call_at(*reply)
                self._held = []
        writer.close()


async def relay(port, seconds, reader, writer):
    """Passes data to a port of this machine at once, and its replies back after a delay."""

    async def copy(source, write):
        with suppress(ConnectionError):
            while data := await source.read(1 << 20):
                write(data)

    loop = asyncio.get_running_loop()
    replies, requests = await asyncio.open_connection("127.0.0.1", int(port))
    late = partial(loop.call_later, float(seconds), writer.write)
    back = asyncio.create_task(copy(replies, late))
    await copy(reader, requests.write)
    back.cancel(), requests.close(), writer.close()


async def serve(name, *arguments):
    handler = SlowService(*arguments) if name == "service" else partial(relay, *arguments)
    server = await asyncio.start_server(handler, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    # Unlike epoll, select does not round a timeout up to a whole millisecond.
    selector = selectors.SelectSelector() if sys.argv[1] == "relay" else None
    with asyncio.Runner(loop_factory=partial(asyncio.SelectorEventLoop, selector)) as runner:
        runner.run(serve(*sys.argv[1:]))

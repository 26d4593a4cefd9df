"""The commands that keep running until they are stopped: worker, serve and up."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from runner.cli.options import Tools, open_client
from runner.cli.output import note, say
from runner.common.errors import BriefrunError
from runner.common.processes import PARENT_VARIABLE, describe_exit, python_command

if TYPE_CHECKING:
    from runner.web.http_server import WebServer

app = Typer()

PORT = 8700

Processes = Annotated[int, Option(min=1, metavar="N", help="Start this many worker processes.")]
Concurrency = Annotated[
    int | None,
    Option(
        min=1, metavar="N", help="Run this many steps at a time in each process.  [default: 100]"
    ),
]
Queues = Annotated[str, Option(metavar="A,B", help="Take steps from these queues.")]
Reload = Annotated[
    bool,
    Option(
        "--reload/--no-reload",
        help="Load the tools again when their files change. Steps in progress are finished first.",
    ),
]
Host = Annotated[str, Option("--host", metavar="HOST", help="Listen on this address.")]
Port = Annotated[
    int,
    Option(
        "--port",
        min=0,
        max=65535,
        metavar="PORT",
        help="Listen on this port. With 0, any free port is used.",
    ),
]


@app.command()
def up(
    host: Host = "127.0.0.1",
    port: Port = PORT,
    processes: Processes = 1,
    concurrency: Concurrency = None,
    queues: Queues = "default",
    tools: Tools = None,
    reload: Reload = True,
) -> None:
    """Start workers and the dashboard, and print a sign-in link.

    It does the work of `worker` and `serve` together, and takes the options of both.
    """
    command, environment = _supervisor(processes, concurrency, queues, tools, reload)
    with _web_server(host, port, tools, with_link=True) as server:
        workers = subprocess.Popen(command, env=environment | {PARENT_VARIABLE: str(os.getpid())})
        try:
            server.serve_while(lambda: workers.poll() is None)
        finally:
            workers.terminate()
            workers.wait()
    if workers.returncode and not server.should_exit:
        raise BriefrunError(f"the workers' supervisor {describe_exit(workers.returncode)}")


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = PORT, tools: Tools = None) -> None:
    """Serve the dashboard, the HTTP API and the metrics.

    It starts no worker.
    """
    with _web_server(host, port, tools, with_link=False) as server:
        server.serve_while()


@app.command()
def worker(
    processes: Processes = 1,
    concurrency: Concurrency = None,
    queues: Queues = "default",
    tools: Tools = None,
    reload: Reload = False,
) -> None:
    """Start a worker, for steps, schedules and triggers.

    It keeps going until you stop it. After SIGTERM or Ctrl-C, it first finishes the steps that are
    in progress.
    """
    command, environment = _supervisor(processes, concurrency, queues, tools, reload)
    os.execve(command[0], command, environment)


def _supervisor(
    processes: int, concurrency: int | None, queues: str, tools: str | None, reload: bool
) -> tuple[list[str], dict[str, str]]:
    from runner.operations.worker_checks import check_worker_can_start

    names = [name.strip() for name in queues.split(",")]
    settings = check_worker_can_start(tools, names)
    options = [f"--queues={','.join(names)}"]
    options += [f"--concurrency={concurrency}"] if concurrency else []
    options += ["--reload"] if reload else []
    return python_command("workers", processes, *options), os.environ | settings.to_environment()


@contextmanager
def _web_server(host: str, port: int, tools: str | None, with_link: bool) -> Iterator["WebServer"]:
    from runner.common.logs import log_to_stderr
    from runner.common.settings import Settings
    from runner.web.http_server import WebServer

    log_to_stderr(settings := Settings.load())
    with open_client(tools) as client:
        server, link = WebServer(client, settings, host, port), None
        if server.keys.has_short_token:
            note(
                "warning: a token is short enough to be guessed, so it is refused while someone "
                "tries wrong ones; make a long one with `openssl rand -hex 32`"
            )
        # Keep the sign-in link out of a service's log, which people without access may read.
        if with_link or sys.stdout.isatty() or not settings.api_token:
            try:
                link = client.tokens.link(url=server.url)
            except BriefrunError as error:  # The server should be there to say what is wrong.
                note(f"warning: there is no sign-in link: {error}")
        say(f"The dashboard is at {link or server.url}")
        if link:
            where = "" if server.url == settings.public_url else f" --url {server.url}"
            say(f"That link signs you in once. For another, run `briefrun token link{where}`.")
        if not settings.api_token:
            say(f"The API's token is in {settings.home / 'api-token'}")
        yield server

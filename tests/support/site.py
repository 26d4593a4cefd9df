"""A folder in which someone uses Briefrun: its files, its commands and its workers."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import ModuleType

import psutil

from runner import Client
from runner.common.settings import Settings
from runner.runs.stores import Stores
from tests.support import until
from tests.support.servers import RedisServer

ROOT = Path(__file__).parents[2]
TOOLS = Path(__file__).with_name("tools.py")
BIN = Path(sys.executable).parent
LASTING_KEYS = (
    "briefrun:format",
    "briefrun:v2:database",
    "briefrun:v2:checkpoint",
    "briefrun:v2:checked",
    "briefrun:v2:watch",
    "briefrun:v2:counters",
    "briefrun:v2:queues",
    "briefrun:runs",  # What an upgrade leaves, to stop clients of format 1.
)


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class Worker:
    """A worker command with all its processes, which are a process group."""

    def __init__(self, site, command, env):
        self._site = site
        self.log = site.folder / f"worker-{os.urandom(3).hex()}.log"
        with self.log.open("w") as log:
            self.process = site.spawn(*command, env=env, stdout=log, stderr=log)

    def states(self):
        """Its live processes, as the worker registry has them."""
        family = {self.process.pid, *(p.pid for p in psutil.Process(self.process.pid).children())}
        return [
            state for state in self._site.stores.worker_registry.serving() if state.pid in family
        ]

    def ready(self, processes=1):
        def enough():
            assert self.process.poll() is None, self.log.read_text()
            return len(self.states()) >= processes

        until(enough, "the worker to start")
        self.state = self.states()[0]
        return self

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def said(self, words):
        return until(lambda: words in self.log.read_text(), f'the worker to say "{words}"')


class Site:
    """While it is open, it is this process's current folder, and has the environment."""

    def __init__(self, folder, tools=TOOLS):
        self.folder = Path(folder).resolve()
        self._outer = Path.cwd(), dict(os.environ)
        self._children = []
        for name in [name for name in os.environ if name.startswith(("BRIEFRUN_", "LLM_"))]:
            del os.environ[name]
        os.chdir(self.folder)
        if tools:
            shutil.copy(tools, self.folder / "tools.py")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for opened in ("client", "stores"):
            if opened in vars(self):
                getattr(self, opened).close()
        while left := self.processes():
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        for child in self._children:
            child.kill()
            child.communicate()
        self._forget_modules()
        folder, environment = self._outer
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)

    def _forget_modules(self):
        """Or another test's `import shop` would get this site's."""
        own = f"{self.folder}{os.sep}"
        sys.path[:] = [entry for entry in sys.path if not f"{entry}{os.sep}".startswith(own)]
        for name, module in list(sys.modules.items()):
            if type(module) is ModuleType and str(vars(module).get("__file__")).startswith(own):
                del sys.modules[name]

    def set(self, **settings):
        os.environ.update({f"BRIEFRUN_{name.upper()}": str(v) for name, v in settings.items()})

    def own_redis(self, *options, **keywords):
        server = RedisServer(self.folder / "own-redis", *options, **keywords)
        self.set(redis_url=server.url)
        return server

    @cached_property
    def client(self):
        return Client()

    @cached_property
    def stores(self):
        return Stores(Settings.load())

    def start(self, workflow, input=None, key=None):
        return self.client.start(str(self.client.add(workflow)), input, key)

    def spawn(self, program, *arguments, env=None, **options):
        child = subprocess.Popen(
            [BIN / program, *map(str, arguments)],
            env=os.environ | (env or {}),
            text=True,
            start_new_session=True,
            **{"stdin": subprocess.DEVNULL, "stdout": -1, "stderr": -1} | options,
        )
        self._children.append(child)
        return child

    def cli(self, *arguments, status=0, env=None, program="briefrun"):
        child = self.spawn(program, *arguments, env=env)
        out, err = child.communicate(timeout=120)
        assert child.returncode == status, f"exit status {child.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def launch(self, *options, command=None, env=None):
        """Unless an option is the command's own, it skips the command's checks, which are slow."""
        if command is None and not {"--tools", "--processes"} & {*options}:
            queues = () if "--queues" in options else ("--queues=default",)
            command = ("python", "-P", "-m", "workers", 1, *queues)
        command = command or ("briefrun", "worker")
        return Worker(self, [*command, *options], env)

    def worker(self, *options, **keywords):
        return self.launch(*options, **keywords).ready()

    def workers(self, count, *options):
        return [worker.ready() for worker in [self.launch(*options) for _ in range(count)]]

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def open(self, gate):
        (self.folder / f"{gate}.open").touch()

    def ledger(self, what="begin", **wanted):
        path = self.folder / "ledger.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        wanted["what"] = what
        return [entry for entry in map(json.loads, lines) if wanted.items() <= entry.items()]

    def calls(self, **wanted):
        return [entry["step"] for entry in self.ledger(**wanted)]

    def began(self, step, count=1):
        until(lambda: len(self.ledger(step=step)) >= count, f'call {count} of step "{step}"')
        return self.ledger(step=step)[count - 1]

    def stray_keys(self):
        keys = self.stores.server.redis.scan_iter(count=5000)
        return sorted(key for key in keys if not key.startswith(LASTING_KEYS))

    def processes(self):
        """What was started from this site and still runs: all of it works in this folder."""
        return [
            process
            for process in psutil.process_iter(["cwd", "status"])
            if process.pid != os.getpid()
            and Path(process.info["cwd"] or "/").is_relative_to(self.folder)
            and process.info["status"] != psutil.STATUS_ZOMBIE
        ]

    def embedded_server(self):
        return int((self.folder / ".briefrun/redis/server.pid").read_text())

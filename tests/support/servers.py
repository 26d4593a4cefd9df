"""Real servers that a test owns, and so may kill, freeze and restart."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from runner.state.embedded_binaries import choose_binary
from tests.support import until


def free_port():
    """A port below the range from which the kernel gives out its own, so it stays free."""
    while True:
        port = 20_000 + int.from_bytes(os.urandom(2)) % 12_000
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


class RedisServer:
    def __init__(self, folder, *options, password=None, namespace=None):
        """In a network namespace it serves all of that, and the test reaches it by its socket."""
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}/0"
        self._command = [
            choose_binary(self.folder / "server.json"),
            *("--port", str(self.port), "--save", ""),
            *("--appendonly", "yes", "--appendfsync", "always"),
            *(("--requirepass", password) if password else ()),
            *options,
        ]
        if namespace:
            self.url = f"unix://{self.folder}/socket"
            listen = ["--protected-mode", "no", "--unixsocket", "socket"]
            self._command = ["ip", "netns", "exec", namespace, *self._command, *listen]
        else:
            self._command += ["--bind", "127.0.0.1"]
        self.redis = redis.Redis.from_url(self.url, decode_responses=True, socket_timeout=10)
        self.start()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log)
        until(self._answers, "Redis to start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.redis.ping()


def postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    found = debian[-1] if debian else shutil.which("pg_ctl")
    return found and Path(found).parent


class PostgresServer:
    def __init__(self, options=""):
        self._options = options
        # It refuses to run as root, and another user cannot enter pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="briefrun-pg-"))
        if self._user:
            os.chown(self._folder, pwd.getpwnam(self._user).pw_uid, -1)
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "-N")
        self.start()

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"{options} {self._options}")

    @property
    def pid(self):
        return int((self._folder / "data/postmaster.pid").read_text().split()[0])

    def kill(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def close(self):
        with suppress(subprocess.CalledProcessError):
            self.kill()
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


def new_database(server_url):
    name = f"test_{os.urandom(6).hex()}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"

"""A Redis primary with a replica, found through Sentinel or behind one name."""

import signal
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import redis

from runner.state.embedded_binaries import choose_binary
from tests.support import until
from tests.support.servers import RedisServer, free_port

EXAMPLE = Path(__file__).parents[2] / "deploy/sentinel"


def await_replication(primary, replica):
    """Wait until the replica has all that the primary has been sent so far."""
    offset = primary.redis.info("replication")["master_repl_offset"]

    def has_caught_up():
        try:
            info = replica.redis.info("replication")
        except redis.ConnectionError:  # Sentinel closes the connections of a server it demotes.
            return False
        return info.get("master_link_status") == "up" and info["slave_repl_offset"] >= offset

    until(has_caught_up, "the replica to catch up")


class Proxy:
    """A port that leads to `target`, another port. A change of it spares the open connections."""

    def __init__(self, target):
        self.target, self.port = target, free_port()
        self._listener = socket.create_server(("127.0.0.1", self.port), backlog=512)
        self._sockets = {self._listener}
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._close(*self._sockets)

    def answer(self, request):
        """A reply to give in the server's place, if any."""

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                try:
                    far = socket.create_connection(("127.0.0.1", self.target))
                except OSError:
                    near.close()
                    continue
                self._sockets |= {near, far}
                for ends in ((near, far, self.answer), (far, near, lambda _: None)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink, answer):
        with suppress(OSError):
            while data := source.recv(65536):
                if reply := answer(data):
                    source.sendall(reply)
                else:
                    sink.sendall(data)
        self._close(source, sink)

    def _close(self, *sockets):
        for one in sockets:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()
            self._sockets.discard(one)


class OneName:
    """A primary and a replica behind one address, as a managed service has them."""

    def __init__(self, folder):
        self.primary, self.replica = (
            RedisServer(Path(folder) / name, "--repl-diskless-sync-delay", "0") for name in "ab"
        )
        self.replica.redis.replicaof("127.0.0.1", self.primary.port)
        await_replication(self.primary, self.replica)
        self.proxy = Proxy(self.primary.port)
        self.url = f"redis://127.0.0.1:{self.proxy.port}/0"
        self._closed = socket.socket()  # A port that refuses, and that nothing else can take.
        self._closed.bind(("127.0.0.1", 0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.proxy.close()
        self._closed.close()
        self.primary.kill()
        self.replica.kill()

    def fail_over(self, *, move_name=True, replicate=True):
        """Swap the roles and lose no write. Connections to the old primary stay open.

        Without `replicate`, the old primary becomes a replica that gets no more data.
        """
        old, new = self.primary, self.replica
        await_replication(old, new)
        old.redis.client_pause(60_000, all=False)
        await_replication(old, new)
        new.redis.replicaof("NO", "ONE")
        old.redis.replicaof("127.0.0.1", new.port if replicate else self._closed.getsockname()[1])
        old.redis.client_unpause()
        self.primary, self.replica = new, old
        if move_name:
            self.move_name()

    def cut_replication(self):
        """The replica keeps its data, and gets no more."""
        self.replica.redis.replicaof(*self._closed.getsockname())

    def promote_stale_replica(self):
        """Swap the roles after `cut_replication`, and lose the writes made since."""
        self.primary, self.replica = self.replica, self.primary
        self.replica.redis.replicaof("127.0.0.1", self.primary.port)
        self.primary.redis.replicaof("NO", "ONE")
        self.move_name()

    def move_name(self):
        self.proxy.target = self.primary.port


class ExampleServer(RedisServer):
    """A server or a sentinel that runs from its file in `deploy/sentinel`, on loopback."""

    def __init__(self, folder, file, changes, password, certificate, *more):
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(parents=True)
        text = (EXAMPLE / file).read_text()
        port = f"port 0\ntls-port {self.port}" if certificate else f"port {self.port}"
        for old, new in {**changes, "port 6379": port, "port 26379": port}.items():
            text = text.replace(old, new)
        tls = {}
        if certificate:
            tls = {"ssl": True, "ssl_ca_certs": str(certificate.file)}
            more += (
                *(f"tls-{name}-file {certificate.file}" for name in ("cert", "ca-cert")),
                *(f"tls-key-file {certificate.key}", "tls-auth-clients no", "tls-replication yes"),
            )
        assert "10.0." not in text
        (self.folder / file).write_text("\n".join([text, *more, ""]))
        self._command = [choose_binary(self.folder / "server.json"), self.folder / file]
        self._command += ["--sentinel"] if file == "sentinel.conf" else []
        self.redis = redis.Redis(
            *("127.0.0.1", self.port),
            **{"password": password, "decode_responses": True, "retry": None, "protocol": 2, **tls},
        )
        self.start()


class SentinelGroup:
    """The example in `deploy/sentinel`: a primary, its replicas and three sentinels."""

    SERVICE, PASSWORD, SENTINEL_PASSWORD = "briefrun", "hunter2", "swordfish"

    def __init__(
        self, folder, *, replicas=1, down_after=1000, failover_timeout=10_000, certificate=None
    ):
        self.servers, self.sentinels = [], []
        try:
            self._start(Path(folder), replicas, down_after, failover_timeout, certificate)
        except BaseException:
            self.close()
            raise
        hosts = ",".join(f"127.0.0.1:{one.port}" for one in self.sentinels)
        self.url = (
            f"redis{'s' if certificate else ''}+sentinel://:{self.PASSWORD}@{hosts}/{self.SERVICE}"
            f"/0?sentinel_password={self.SENTINEL_PASSWORD}"
        ) + (f"&ssl_ca_certs={certificate.file}" if certificate else "")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for one in self.sentinels + self.servers:
            one.kill()

    @property
    def primary(self):
        """The server that the last sentinel names. Leave that sentinel running."""
        port = self.sentinels[-1].redis.sentinel_master(self.SERVICE)["port"]
        return next(one for one in self.servers if one.port == port)

    def fail_over(self, how="kill"):
        """`kill`, `freeze` or `demote` the primary. Returns it once another has been promoted."""
        old = self.primary
        self.await_ready()
        if how == "demote":
            self.sentinels[-1].redis.sentinel_failover(self.SERVICE)
        elif how == "freeze":
            old.process.send_signal(signal.SIGSTOP)
        else:
            old.kill()
        until(lambda: self.primary is not old, "a promotion", 120)
        return old

    def await_ready(self):
        """Wait until the running servers and sentinels know each other, and could fail over."""
        primary = self.primary
        replicas = [one for one in self.servers if one is not primary and _runs(one)]
        for replica in replicas:
            await_replication(primary, replica)

        def knows_all(sentinel):
            linked = {
                one["port"]
                for one in sentinel.sentinel_slaves(self.SERVICE)
                if one["flags"] == "slave" and one["master-link-status"] == "ok"
            }
            others = sentinel.sentinel_master(self.SERVICE)["num-other-sentinels"]
            return others == 2 and linked >= {one.port for one in replicas}

        for sentinel in filter(_runs, self.sentinels):
            until(lambda one=sentinel: knows_all(one.redis), "the sentinels to know the group")

    def _start(self, folder, replicas, down_after, failover_timeout, certificate):
        changes = {
            "10.0.0.1": "127.0.0.1",
            "/var/lib/redis": ".",
            "REDIS_PASSWORD": self.PASSWORD,
            "SENTINEL_PASSWORD": self.SENTINEL_PASSWORD,
            "milliseconds briefrun 5000": f"milliseconds briefrun {down_after}",
            "failover-timeout briefrun 10000": f"failover-timeout briefrun {failover_timeout}",
        }
        more = ["repl-diskless-sync-delay 0"]
        for number in range(1 + replicas):
            place = folder / f"server-{number}"
            self.servers.append(
                ExampleServer(place, "redis.conf", changes, self.PASSWORD, certificate, *more)
            )
            if number:
                await_replication(self.servers[0], self.servers[-1])
            else:
                more.append(f"replicaof 127.0.0.1 {self.servers[0].port}")
        changes["127.0.0.1 6379"] = f"127.0.0.1 {self.servers[0].port}"
        for number in range(3):
            place = folder / f"sentinel-{number}"
            self.sentinels.append(
                ExampleServer(place, "sentinel.conf", changes, self.SENTINEL_PASSWORD, certificate)
            )


class Certificate:
    """A self-signed certificate for 127.0.0.1."""

    def __init__(self, folder):
        self.file, self.key = Path(folder) / "cert.pem", Path(folder) / "key.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
        files = ["-keyout", self.key, "-out", self.file]
        address = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*request.split(), *files, *address], check=True, capture_output=True)


def _runs(server):
    return server.process.poll() is None

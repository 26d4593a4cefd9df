"""The ways in which a Redis with no append-only file loses its data."""

import re
import signal
import time

import psutil

from tests.support import until
from tests.support.servers import RedisServer

LOSS = {"loses_writes": True, "needs_restore": True}
_WRITES_RUNS = re.compile(r'"parts": .*"createdAt": .*"restorer": ')


class StockRedis:
    def __init__(self, folder):
        self.primary = RedisServer(folder / "redis", "--appendonly", "no")
        self.url, self._file = self.primary.url, self.primary.folder / "dump.rdb"
        self._before_restores = []

    def close(self):
        self.primary.kill()

    def come_back_empty(self, stage):
        self._before_restores.append(self._snapshot())
        self._come_back(stage, "came back empty", None)

    def come_back_from_a_snapshot(self, stage):
        snapshot = self._snapshot()
        self._before_restores.append(snapshot)
        stage.lag.await_saved()
        time.sleep(stage.dice.uniform(0, 2))
        self._come_back(stage, "came back from a snapshot", snapshot)

    def come_back_from_a_fresh_snapshot(self, stage):
        """There may be no checkpoint in between, and then nothing shows that writes were lost."""
        snapshot = self._snapshot()
        time.sleep(stage.dice.uniform(0, 0.2))
        self._come_back(stage, "came back from a fresh snapshot", snapshot, needs_restore=False)

    def come_back_from_before_a_restore(self, stage):
        snapshot = stage.dice.choice(self._before_restores)
        self._come_back(stage, "came back from before a restore", snapshot)

    def flush(self, stage):
        self._before_restores.append(self._snapshot())
        with stage.outage("flushed", **LOSS):
            self.primary.redis.flushall()

    def kill_a_worker(self, stage):
        stage.kill_worker()
        stage.await_workers()

    def kill_a_worker_and_flush(self, stage):
        stage.kill_worker()
        time.sleep(stage.dice.uniform(0, 1.5))
        self.flush(stage)
        stage.await_workers()

    def kill_the_restoring_worker(self, stage):
        until(lambda: self._interrupts_a_restore(stage), "a kill to land in a restore", 120)

    def _interrupts_a_restore(self, stage):
        stage.await_workers()
        stage.lag.await_saved()
        self._before_restores.append(self._snapshot())
        with (
            stage.load.held(),  # Or a client might do the restoring.
            stage.outage("flushed, and its restorer killed", **LOSS) as fault,
            self.primary.redis.monitor() as monitor,
        ):
            self.primary.redis.flushall()
            fault.serving_at = time.time()
            port = _port_that_restores_runs(monitor)
            self.primary.process.send_signal(signal.SIGSTOP)  # The restore must not end meanwhile.
            if restorer := _worker_at(stage.workers, port):
                stage.kill_worker(restorer)
            self.primary.process.send_signal(signal.SIGCONT)
            has_landed = restorer and not stage.is_checked()
        stage.await_workers()
        return has_landed

    def _snapshot(self):
        self.primary.redis.save()
        return self._file.read_bytes()

    def _come_back(self, stage, name, snapshot, needs_restore=True):
        with stage.outage(name, loses_writes=True, needs_restore=needs_restore):
            self.primary.kill()
            self._file.unlink(missing_ok=True)
            if snapshot:
                self._file.write_bytes(snapshot)
            time.sleep(stage.dice.uniform(0, 1.5))
            self.primary.start()


def _port_that_restores_runs(monitor):
    """Returns once some runs are written, and others are still to come."""
    deadline = time.monotonic() + 60
    while not _WRITES_RUNS.search((sent := monitor.next_command())["command"]):
        assert time.monotonic() < deadline, "waited 60s for a worker to restore a run"
    return int(sent["client_port"])


def _worker_at(workers, port):
    """`None` if that connection has been closed since."""
    for worker in workers:
        supervisor = psutil.Process(worker.process.pid)
        for process in (supervisor, *supervisor.children()):
            if any(one.laddr.port == port for one in process.net_connections("tcp4")):
                return worker
    return None

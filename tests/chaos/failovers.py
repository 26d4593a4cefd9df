"""The ways in which a replica takes the primary's place."""

import signal
import time
from contextlib import suppress

import redis

from runner.state.failover import ROLE_TRUSTED_FOR
from tests.support import until
from tests.support.failover import OneName, SentinelGroup, await_replication

PROMOTION = {"is_promotion": True, "loses_writes": True}


def _let_the_replica_fall_behind(stage, primary, replica):
    """By a checkpoint at least, so that its promotion needs a restore."""

    def checkpoint(server):
        return int(server.redis.hget("briefrun:v2:checkpoint", "confirmed"))

    stage.lag.await_saved()
    until(lambda: checkpoint(primary) > checkpoint(replica), "the replica to fall behind")
    time.sleep(stage.dice.uniform(0, 1.5))


class Sentinels:
    def __init__(self, folder):
        # Two failovers are twice this timeout apart.
        self._group = SentinelGroup(folder, failover_timeout=4000)
        self.url, (self.primary, self._replica) = self._group.url, self._group.servers

    def close(self):
        self._group.close()

    def kill_the_primary(self, stage):
        self._await_ready()
        with stage.outage("primary killed", **PROMOTION) as fault:
            self.primary.kill()
            self._await_promotion(fault)
        self._replica.start()

    def kill_the_primary_of_a_lagging_replica(self, stage):
        self._await_ready()
        # A frozen replica would lose nothing, as its socket goes on receiving.
        self._replica.redis.config_set("masterauth", "wrong")
        self._replica.redis.client_kill_filter(_type="master")
        _let_the_replica_fall_behind(stage, self.primary, self._replica)
        with stage.outage(
            "primary killed, replica behind", needs_restore=True, **PROMOTION
        ) as fault:
            self.primary.kill()
            self._replica.redis.config_set("masterauth", self._group.PASSWORD)
            self._await_promotion(fault)
        self._replica.start()

    def freeze_the_primary(self, stage):
        self._await_ready()
        with stage.outage("primary frozen", **PROMOTION) as fault:
            self.primary.process.send_signal(signal.SIGSTOP)
            self._await_promotion(fault)
        self._replica.process.send_signal(signal.SIGCONT)
        fault.until = time.time()  # It answers what it was sent, and still thinks it the primary.

    def fail_over_by_hand(self, stage):
        self._await_ready()
        sentinels, service = [one.redis for one in self._group.sentinels], self._group.SERVICE

        def is_named_by_all():
            return {one.sentinel_master(service)["port"] for one in sentinels} == {
                self.primary.port
            }

        with stage.outage("failed over by hand", **PROMOTION) as fault:
            sentinels[-1].sentinel_failover(service)
            self._await_promotion(fault)
            # The old primary takes writes for as long as anyone is sent to it.
            until(is_named_by_all, "the sentinels to name the new primary")
            fault.until = time.time() + ROLE_TRUSTED_FOR

    def _await_ready(self):
        until(lambda: self._group.primary is self.primary, "the sentinels to name the primary")
        self._group.await_ready()

    def _await_promotion(self, fault):
        def is_promoted():
            with suppress(redis.ConnectionError):  # Sentinel closes its connections to promote it.
                return self._replica.redis.info("replication")["role"] == "master"

        until(is_promoted, "a promotion", 120)
        fault.serving_at = time.time()
        self.primary, self._replica = self._replica, self.primary


class ManagedPair:
    def __init__(self, folder):
        self._pair = OneName(folder)
        self.url = self._pair.url

    @property
    def primary(self):
        return self._pair.primary

    def close(self):
        self._pair.close()

    def swap_roles(self, stage):
        """No write is lost, so this excuses no repeat."""
        await_replication(self.primary, self._pair.replica)
        with stage.outage("roles swapped", is_promotion=True):
            self._pair.fail_over()

    def swap_roles_before_the_name(self, stage):
        """For a while new connections reach the replica too, as when a name is cached."""
        await_replication(self.primary, self._pair.replica)
        with stage.outage("roles swapped, name moved late", is_promotion=True) as fault:
            self._pair.fail_over(move_name=False)
            fault.serving_at = time.time()
            time.sleep(stage.dice.uniform(0.5, 2))
            self._pair.move_name()

    def promote_a_lagging_replica(self, stage):
        await_replication(self.primary, self._pair.replica)
        self._pair.cut_replication()
        _let_the_replica_fall_behind(stage, self.primary, self._pair.replica)
        with stage.outage("lagging replica promoted", needs_restore=True, **PROMOTION):
            self._pair.promote_stale_replica()

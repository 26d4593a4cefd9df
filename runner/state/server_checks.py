"""Refusing, at the start, a Redis that would later fail in the middle of a script, or drop keys."""

from typing import Any

import redis
from redis.exceptions import NoPermissionError

from runner.common.errors import InputError
from runner.state.command_sender import CommandSender
from runner.state.pubsub import subscribe

_PUBLISH = "return redis.call('PUBLISH', ARGV[1], '')"


def check_server(
    sender: CommandSender, pool: redis.ConnectionPool, address: str, prefix: str, key: str
) -> str | None:
    """Returns the value of `key`, which is read in the same round trip."""
    hello, memory, value, published = sender.send_all(
        [("HELLO", "2"), ("INFO", "memory"), ("GET", key), ("EVAL", _PUBLISH, "0", key)]
    )
    fault = (
        _wrong_kind(hello, published)
        or _evicts(str(memory))
        or _missing_rules(pool, prefix, value, published)
    )
    if fault:
        raise InputError(f"BRIEFRUN_REDIS_URL: {address} {fault}")
    for reply in (value, published):
        if isinstance(reply, Exception):
            raise reply
    return value  # type: ignore[no-any-return]


def _wrong_kind(hello: Any, published: Any) -> str | None:
    if "without any input keys" in str(published):
        return (
            "refuses scripts that name no keys, as ElastiCache Serverless does, and Briefrun "
            "needs them; use a server that is not serverless and has cluster mode turned off"
        )
    facts = dict(zip(hello[::2], hello[1::2], strict=True)) if isinstance(hello, list) else {}
    if facts.get("mode") == "cluster":
        return "is a Redis Cluster, which Celery cannot use; give the address of a single server"
    if facts.get("mode") == "sentinel":
        return "is a sentinel; give its address as redis+sentinel://host:26379/service"
    return None


def _evicts(memory: str) -> str | None:
    """A key that is evicted alone leaves no trace, so no check could notice the loss."""
    if "maxmemory_policy:allkeys" in memory and "\nmaxmemory:0\r" not in memory:
        return (
            "may evict any key when it is full, which would damage runs without a trace; set its "
            "`maxmemory-policy` to `noeviction` or a `volatile-` policy, or use another server"
        )
    return None


def _missing_rules(
    pool: redis.ConnectionPool, prefix: str, value: Any, published: Any
) -> str | None:
    rules = []
    if isinstance(value, NoPermissionError):
        rules.append(_command_rule(value, "get") or f"~{prefix}:*")
    if _command_rule(published, "eval"):
        rules.append("+eval +evalsha")
    if rule := _command_rule(published, "publish"):
        rules.append(rule)
    try:
        with subscribe(pool, f"{prefix}:*", pattern=f"{prefix}:*"):
            pass
    except NoPermissionError as error:
        rules.append(_command_rule(error, "psubscribe") or f"&{prefix}:*")
    if not rules:
        return None
    return (
        f"does not allow this user all that Briefrun needs; add `{' '.join(rules)}` to its ACL "
        "rules. docs/topics/redis.md lists them all"
    )


def _command_rule(reply: Any, command: str) -> str | None:
    is_denied = f"run the '{command}' command" in str(reply)
    # Before 7.2, Redis does not name a command that it denies to a script.
    is_denied |= command == "publish" and "can't run this command" in str(reply)
    return f"+{command}" if isinstance(reply, redis.ResponseError) and is_denied else None

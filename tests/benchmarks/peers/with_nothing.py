"""The floor: one synced Lua call a step, which checks an owner, stores a result and logs it."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import redis
from process import OPTIONS, add_one, answer_with

COMMIT = """
if ARGV[1] == '0' then redis.call('HSET', KEYS[1], 'owner', 'me') end
if redis.call('HGET', KEYS[1], 'owner') ~= 'me' then return nil end
redis.call('HSET', KEYS[1], ARGV[1] .. ':result', ARGV[2], ARGV[1] .. ':state', 'done')
redis.call('XADD', KEYS[2], '*', 'step', ARGV[1], 'state', 'done')
return ARGV[2]
"""
own = threading.local()


def connect():
    own.redis = redis.Redis.from_url(OPTIONS.url, single_connection_client=True)
    own.commit = own.redis.script_load(COMMIT)


def run(n, steps, seconds):
    key = uuid.uuid4().hex
    for index in range(steps):
        n = int(own.redis.evalsha(own.commit, 2, key, f"{key}:events", index, add_one(n, seconds)))
    return n


threads = ThreadPoolExecutor(OPTIONS.concurrency, initializer=connect)
answer_with(lambda inputs, *rest: list(threads.map(lambda n: run(n, *rest), inputs)))

"""`start_many` with keys."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import Client, ConflictError, InputError
from runner.records.checkpoints import Checkpoints
from runner.runs import archiving
from runner.state.claimed import Outcome
from tests.support import flow, step

JOB = flow(step("a", "echo"))


@pytest.fixture
def site(site, redis_url):
    site.set(redis_url=redis_url, redis_prefix=f"test-{os.urandom(6).hex()}")
    return site


def start(client, numbers, **options):
    runs = client.start_many("job", numbers, keys=[f"k{n}" for n in numbers], **options)
    return [run.id for run in runs]


def lose_redis(site):
    redis = site.stores.server.redis
    redis.delete(*redis.keys(f"{site.stores.server.prefix}:*"))


def test_a_batch_sent_again_starts_only_what_is_missing(site, database_url):
    site.set(database_url=database_url)
    site.client.add(JOB)
    archived, live = start(site.client, [0, 1], labels={"batch": 1})
    site.client.get(archived).cancel()
    archiving.archive_batch(site.stores, 0)
    again = start(site.client, [2, 1, 0, 2])
    assert again[1:] == [live, archived, again[0]] and len(site.client.runs()) == 3
    assert site.client.start("job", 2, "k2").id == again[0]
    assert {run.id for run in site.client.runs(labels={"batch": 1})} == {archived, live}
    assert start(site.client, []) == []


def test_a_batch_takes_few_transactions_and_outlives_the_loss_of_redis(site, monkeypatch):
    site.client.add(JOB)
    writing, transactions = Checkpoints.writing, []
    site.client.start("job", None, "opens the stores")
    monkeypatch.setattr(Checkpoints, "writing", lambda it: transactions.append(1) or writing(it))
    ids = start(site.client, range(450))
    assert len(set(ids)) == 450 and len(transactions) <= 3
    lose_redis(site)
    assert start(site.client, range(450)) == ids


def test_batches_that_overlap_at_once_share_their_runs(site):
    site.client.add(JOB)

    def send(numbers):
        with Client() as client:
            return dict(zip(numbers, start(client, numbers), strict=True))

    with ThreadPoolExecutor(3) as pool:
        up, down, some = pool.map(send, [range(120), range(119, -1, -1), range(0, 120, 7)])
    assert up == down and some.items() <= up.items()
    assert len(site.client.runs(limit=None)) == 120


def test_runs_with_keys_take_their_turns_in_the_order_of_their_inputs(site):
    site.client.add(JOB | {"concurrency": 1})
    ids, claims, order = start(site.client, range(12)), site.stores.claims, []
    while claim := claims.claim("default", "w:1").claim:
        order.append(claim.run)
        claims.commit(claim, Outcome("done"), "default", None)
    assert order == ids


def test_a_bad_key_or_another_input_starts_nothing(site):
    site.client.add(JOB)
    site.client.start("job", "other", "k299")
    with pytest.raises(ConflictError, match='key "k299" belongs to run'):
        start(site.client, range(300))
    for keys, words in [
        ("ab", "keys is a list"),
        ({"a", "b"}, "keys is a list"),
        (["a"], "2 inputs and 1 key"),
        (["a", None], r"keys\[1\]: a key is text"),
        (["a", "a"], r"keys\[0\] and keys\[1\]"),
    ]:
        with pytest.raises(InputError, match=words):
            site.client.start_many("job", [1, 2], keys=keys)
    assert len(site.client.runs()) == 1

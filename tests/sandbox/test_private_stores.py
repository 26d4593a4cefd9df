from contextlib import closing

import pytest

from runner.common.settings import Limits
from runner.runs.inbox import Inbox
from runner.sandbox.private_stores import PrivateStores
from tests.support import until

LEAVING = """
import os
from runner.common.settings import Limits
from runner.sandbox.private_stores import PrivateStores

print(PrivateStores(Limits()).settings.home.parent, flush=True)
os.kill(os.getpid(), 9)
"""


def events(stores):
    return [event.event for event in Inbox(stores).newest_first(None, None, 10, None)]


def test_stores_are_apart_from_each_other_and_are_empty_when_used_again():
    with (
        closing(PrivateStores(Limits(max_items=3))) as one,
        closing(PrivateStores(Limits())) as two,
    ):
        Inbox(one).send("paid", "A", None, None)
        assert (events(one), events(two), one.settings.max_items) == (["paid"], [], 3)
    with closing(PrivateStores(Limits())) as again:
        assert again.settings.redis_prefix == one.settings.redis_prefix
        assert (events(again), again.settings.max_items) == ([], Limits().max_items)


def test_the_server_writes_nothing_and_is_replaced_if_it_dies():
    with closing(PrivateStores(Limits())) as stores:
        assert stores.server.redis.config_get("appendonly") == {"appendonly": "no"}
    stores._simulated.redis.shutdown(nosave=True)
    with closing(PrivateStores(Limits())) as stores:
        assert events(stores) == []


@pytest.mark.slow
def test_the_server_and_its_folder_go_when_its_process_is_killed(empty_site):
    site = empty_site
    killed = site.cli("-c", LEAVING, program="python", status=-9, env={"TMPDIR": str(site.folder)})
    assert killed.stdout.startswith(f"{site.folder}/briefrun-")
    until(lambda: not [*site.folder.iterdir()], "the folder to be deleted")
    until(lambda: not site.processes(), "the server to stop")

from dataclasses import replace

import pytest

from tests.chaos import orders
from tests.chaos.driver import TOOLS
from tests.chaos.kills import Driver, Ordeal
from tests.chaos.ordeals import ORDEALS, undergo
from tests.support.servers import postgres_programs
from tests.support.site import Site

pytestmark = pytest.mark.slow


def test_a_short_ordeal_breaks_no_guarantee(tmp_path):
    ordeal = Ordeal(runs=100, kills=3, freezes=1, redis_kills=1, lease=3)
    with Site(tmp_path, TOOLS) as site:
        verdict = Driver(site, ordeal).run()
    assert verdict.faults == []
    assert verdict.repeats >= 4, "each kill and freeze lands on a call"


SHORT = {
    "losses-postgres" if postgres_programs() else "losses-sqlite": (
        "kill_the_restoring_worker",
        "come_back_from_before_a_restore",
    ),
    "sentinel": ("kill_the_primary_of_a_lagging_replica",),
    "one-name": ("swap_roles",),
}


@pytest.mark.parametrize("name", SHORT)
def test_a_short_ordeal_under_the_mixed_load_breaks_no_guarantee(tmp_path, name):
    ordeal = replace(ORDEALS[name], faults=SHORT[name])
    with Site(tmp_path, TOOLS) as site:
        complaints = undergo(site, ordeal, is_timed=False, say=print, rate=8)
    assert not complaints, "\n".join(complaints)


def test_a_short_ordeal_of_orders_leaves_each_shipped_or_reversed(tmp_path):
    faults = "kill_a_worker", "come_back_from_a_snapshot", "kill_a_worker_and_flush"
    with Site(tmp_path, tools=None) as site:
        complaints = orders.undergo(site, orders.OrderOrdeal(60, 20, faults), say=print)
    assert not complaints, "\n".join(complaints)

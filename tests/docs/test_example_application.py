"""The example application works as its README says, with its own Celery worker and web server."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.docs.walkthrough import Walkthrough
from tests.support.servers import RedisServer, free_port
from tests.support.site import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.timeout(400)
def test_the_shop_tests_its_workflows_takes_an_order_and_loads_its_stock(empty_site):
    site, port = empty_site, free_port()
    shutil.copytree(ROOT / "examples/application", site.folder, dirs_exist_ok=True)
    broker = RedisServer(site.folder / "broker")
    addresses = {"redis://localhost:6379/1": broker.url, "8000": str(port)}
    Walkthrough(site).follow("examples/application/README.md", addresses)

    assert len(broker.redis.keys("celery-task-meta-*")) == 1, "only the invoice was sent"
    with closing(sqlite3.connect("shop.db")) as database:
        assert database.execute("SELECT count(*) FROM stock").fetchone() == (50_000,)
    stored = [path for path in (site.folder / ".briefrun/blobs").rglob("*") if path.is_file()]
    assert max(path.stat().st_size for path in stored) > 4 * 2**20
    broker.kill()

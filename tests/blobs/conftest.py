import os
import shutil
from pathlib import Path

import pytest

from runner.common.settings import Settings
from runner.execution.slots import Slots
from runner.runs.stores import Stores
from runner.tools import load_registry
from tests.support.in_process import make_executor
from tests.support.s3_server import S3Server


@pytest.fixture(scope="session")
def s3():
    if not shutil.which("weed"):
        (pytest.fail if os.environ.get("TEST_REQUIRE_SERVERS") else pytest.skip)(
            "SeaweedFS is not installed"
        )
    server = S3Server()
    yield server
    server.close()


@pytest.fixture
def data_site(shared_site):
    """Its limits are low, so that a few rows are large. `work()` does the due steps here."""
    site = shared_site
    shutil.copy(Path(__file__).with_name("data_tools.py"), "tools.py")
    site.set(max_payload_bytes=2000, max_results_bytes=5000)

    def work(**settings):
        stores = Stores(Settings.load(**settings))
        executor = make_executor(load_registry(stores.settings), stores, stores.claims)
        slots = Slots(f"w{os.urandom(3).hex()}", 1, stores.claims, executor, lambda _: None)
        slots.advance("default")
        stores.close()

    def finish(workflow, input=None):
        run = site.start(workflow, input)
        work()
        assert (state := run.summary()).status == "done", state.error
        return run

    site.work, site.finish = work, finish
    site.blobs = lambda: [one for one in Path(".briefrun/blobs").rglob("*") if one.is_file()]
    return site


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def any_store(request, data_site):
    if request.param == "s3":
        data_site.set(blob_url=request.getfixturevalue("s3").url(os.urandom(4).hex()))
    return data_site

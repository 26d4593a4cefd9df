import os

import pytest

from tests.support.site import Site


@pytest.fixture(scope="module")
def busy_site(tmp_path_factory, redis_url):
    """One worker with one slot, which all the tests of a module share."""
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.set(redis_url=redis_url, redis_prefix=f"test-{os.urandom(6).hex()}")
        site.worker("--concurrency", 1)
        yield site


@pytest.fixture(scope="module")
def _wide_site(tmp_path_factory, redis_url):
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.set(redis_url=redis_url, redis_prefix=f"test-{os.urandom(6).hex()}")
        site.worker("--concurrency", 8)
        yield site


@pytest.fixture
def worked_site(_wide_site):
    """One worker, which the tests of a module share. Each begins with no ledger or open gate."""
    for file in (*_wide_site.folder.glob("*.open"), _wide_site.folder / "ledger.jsonl"):
        file.unlink(missing_ok=True)
    return _wide_site

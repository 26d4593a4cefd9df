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

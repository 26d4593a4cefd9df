import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from runner.common.settings import Settings
from runner.runs.stores import Stores
from tests.support.servers import PostgresServer, RedisServer, new_database, postgres_programs
from tests.support.simulated_clock import Simulation
from tests.support.site import Site

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the tests' processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def site(tmp_path):
    """A folder with the tests' tools, on the embedded server unless a test sets another."""
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def empty_site(tmp_path):
    with Site(tmp_path, tools=None) as site:
        yield site


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    """A server that tests share, each under its own prefix."""
    if url := os.environ.get("TEST_REDIS_URL"):
        yield url
        return
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server.url
    server.kill()


def start_postgres():
    if not postgres_programs():
        (pytest.fail if os.environ.get("TEST_REQUIRE_SERVERS") else pytest.skip)(
            "PostgreSQL is not installed"
        )
    return PostgresServer()


@pytest.fixture
def own_postgres():
    server = start_postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def postgres_url():
    if url := os.environ.get("TEST_POSTGRES_URL"):
        yield url
        return
    server = start_postgres()
    yield server.url
    server.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/records.db"
    return new_database(request.getfixturevalue("postgres_url"))


@pytest.fixture
def shared_site(site, redis_url):
    """A site on the shared server, for tests that leave the server alone."""
    site.set(redis_url=redis_url, redis_prefix=f"test-{os.urandom(6).hex()}")
    return site


@pytest.fixture
def stores(shared_site):
    stores = Stores(Settings.load())
    yield stores
    stores.close()


@pytest.fixture
def sim(shared_site):
    return Simulation(shared_site)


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

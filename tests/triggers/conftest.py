import pytest

from tests.support.triggering import SECRET, Firing


@pytest.fixture
def firing(shared_site):
    shared_site.set(secret_hook=SECRET)
    return Firing(shared_site)


@pytest.fixture
def firing_in_each_database(shared_site, database_url):
    shared_site.set(secret_hook=SECRET, database_url=database_url)
    return Firing(shared_site)

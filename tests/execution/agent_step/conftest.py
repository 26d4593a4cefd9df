import os

import pytest

from tests.support.model_server import ScriptedModel


@pytest.fixture
def model(site):
    """A scripted model that the site's client and workers are set to use."""
    with ScriptedModel() as server:
        os.environ.update(server.env)
        yield server

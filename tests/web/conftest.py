import os

import pytest

from tests.support.model_server import ScriptedModel
from tests.support.web import Web


@pytest.fixture
def web(shared_site):
    with Web(shared_site) as web:
        yield web
    assert "Traceback" not in web.server.log.read_text()


@pytest.fixture
def model(shared_site):
    with ScriptedModel() as server:
        os.environ.update(server.env)
        yield server

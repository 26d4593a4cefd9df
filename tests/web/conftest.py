import os

import pytest

from tests.support.browser import DESK, lacking
from tests.support.model_server import ScriptedModel
from tests.support.web import Web, chromium, find_chromium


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


@pytest.fixture
def page():
    if not find_chromium():
        lacking("no Chromium")
    with chromium() as browser:
        context, faults = browser.new_context(viewport=DESK), []
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on(
            "console", lambda one: "Content Security" in one.text and faults.append(one.text)
        )
        context.on("request", lambda one: "//127.0.0.1:" in one.url or faults.append(one.url))
        yield context.new_page()
    assert faults == []

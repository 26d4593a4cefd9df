import os

import pytest

from runner.llm import OpenAICompatibleModel
from tests.support.model_server import ScriptedModel


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("LLM_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server(no_settings, monkeypatch):
    with ScriptedModel() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def model(server):
    with OpenAICompatibleModel() as model:
        yield model

"""Each store's tests run once for every form of it.

A form named "x" is three fixtures: `x_memory`, `x_scratchpad` and `x_todo_store`.
"""

import pytest

from runner.agent import InMemoryScratchpad, InMemoryTodoStore, SessionMemoryStore
from runner.llm import ModelSettings, OpenAICompatibleModel
from tests.support.model_server import ScriptedModel

FORMS = ["local"]


@pytest.fixture
def local_memory():
    return SessionMemoryStore()


@pytest.fixture
def local_scratchpad():
    return InMemoryScratchpad()


@pytest.fixture
def local_todo_store():
    return InMemoryTodoStore()


@pytest.fixture(params=FORMS)
def memory(request):
    return request.getfixturevalue(f"{request.param}_memory")


@pytest.fixture(params=FORMS)
def scratchpad(request):
    return request.getfixturevalue(f"{request.param}_scratchpad")


@pytest.fixture(params=FORMS)
def todo_store(request):
    return request.getfixturevalue(f"{request.param}_todo_store")


@pytest.fixture
def server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def model(server):
    settings = ModelSettings.model_construct(base_url=server.url, model="scripted", retries=0)
    with OpenAICompatibleModel(settings=settings) as model:
        yield model

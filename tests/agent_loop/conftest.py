"""Each store's tests run once for every form of it.

A form named "x" is three fixtures: `x_memory`, `x_scratchpad` and `x_todo_store`.
"""

import pytest

from runner.agent_loop import InMemoryScratchpad, InMemoryTodoStore, SessionMemoryStore
from runner.agent_loop.stored_state import StoredMemory, StoredScratchpad, StoredTodoList
from runner.execution.lease import retry_until_reachable
from runner.llm import ModelSettings, OpenAICompatibleModel
from runner.state.hash_storage import RunStorage
from runner.state.plan import Plan
from runner.workflow import Workflow
from tests.support import chain
from tests.support.model_server import ScriptedModel

FORMS = ["local", "session", "run"]


@pytest.fixture
def session_memory(shared_site):
    return shared_site.client.session("test").memory


@pytest.fixture
def session_scratchpad(shared_site):
    return shared_site.client.session("test").scratchpad


@pytest.fixture
def session_todo_store(shared_site):
    return shared_site.client.session("test").todos


@pytest.fixture
def run_storage(stores):
    next(stores.todos.start(Plan(Workflow.model_validate(chain(1))), 1, ["null"]))
    return RunStorage(
        stores.server, stores.claims.claim("default", "w:1").claim, retry_until_reachable
    )


@pytest.fixture
def run_memory(run_storage):
    return StoredMemory(run_storage)


@pytest.fixture
def run_scratchpad(run_storage):
    return StoredScratchpad(run_storage)


@pytest.fixture
def run_todo_store(run_storage):
    return StoredTodoList(run_storage)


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

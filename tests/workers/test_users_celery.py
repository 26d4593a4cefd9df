"""A tool's own Celery tasks go to the user's broker, which is a second Redis here."""

import base64
import json

import pytest

from tests.support import flow, step
from tests.support.model_server import ScriptedModel, call
from tests.support.servers import RedisServer

APP = """
from celery import Celery, shared_task
app = Celery("shop", broker="{url}", backend="{url}")
@shared_task
def ship(order):
    return f"shipped {{order}}"
"""
TOOLS = """
import asyncio
from runner import tool
{imports}
def send(order):
    from shop import ship
    return ship.delay(order)
@tool
def plain(order): send(order)
@tool
async def threaded(order): await asyncio.to_thread(send, order)
@tool(isolated=True)
async def isolated(order): await asyncio.to_thread(send, order)
"""
KINDS = ["isolated", "plain", "threaded"]
EACH_KIND = flow(*(step(kind, kind, {"order": kind}, retry=0) for kind in KINDS))


@pytest.fixture
def broker(site):
    server = RedisServer(site.folder / "users-broker")
    site.write("shop.py", APP.format(url=server.url))
    site.write("tools.py", TOOLS.format(imports="import shop"))
    yield server
    server.kill()


def sent(broker):
    """The task and the argument of each message. None is the child of a task of Briefrun's."""
    messages = [json.loads(text) for text in broker.redis.lrange("celery", 0, -1)]
    assert not any(one["headers"]["parent_id"] for one in messages)
    return sorted(
        (one["headers"]["task"], *json.loads(base64.b64decode(one["body"]))[0]) for one in messages
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "imports"),
    [
        pytest.param(None, "import shop", id="briefrun"),
        pytest.param(None, "", id="imported in the call", marks=pytest.mark.slow),
        pytest.param(("celery", "-A", "workers", "worker"), "import shop", marks=pytest.mark.slow),
    ],
)
def test_a_workers_tools_reach_the_users_broker(site, broker, command, imports):
    site.write("tools.py", TOOLS.format(imports=imports))
    site.worker(command=command)
    assert site.start(EACH_KIND).wait(60).status == "done"
    assert sent(broker) == [("shop.ship", kind) for kind in KINDS]


@pytest.mark.slow
def test_so_do_a_temporary_workers_whatever_celerys_variables_say(site, broker):
    names = ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND")
    env = {f"CELERY_{name}": broker.url for name in names}
    site.cli("run", site.write("job.json", EACH_KIND), env=env)
    assert sent(broker) == [("shop.ship", kind) for kind in KINDS]
    assert broker.redis.keys("briefrun*") == []


@pytest.mark.slow
def test_a_task_in_the_tools_file_has_the_name_that_the_users_worker_knows(site, broker):
    tool = "from runner import tool\n@tool\ndef order(): return ship.delay(7).get(timeout=60)\n"
    site.write("shop.py", APP.format(url=broker.url) + tool)
    site.set(tools="shop.py")
    site.spawn("celery", "-A", "shop", "worker", "--pool=solo", "--without-mingle")
    site.worker()
    state = site.start(flow(step("a", "order", retry=0))).wait(60)
    assert (state.status, state.output) == ("done", "shipped 7")


@pytest.mark.slow
def test_so_do_the_tools_of_a_loop_that_runs_on_its_own(site, broker):
    script = (
        "import runner, tools\n"
        "runner.run_agent(runner.OpenAICompatibleModel(), [tools.plain], prompt='Go')"
    )
    with ScriptedModel([call("plain", order="A1"), "Done."]) as model:
        site.cli("-c", script, program="python", env=model.env)
    assert sent(broker) == [("shop.ship", "A1")]

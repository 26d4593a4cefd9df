"""Where the built-in tools are at hand, and where they keep out of the way."""

import os
import subprocess
import sys

import pytest

from runner.authoring.sources import Sources
from runner.common.errors import InputError
from runner.runs.preflight import Preflight
from runner.runs.tool_catalog import ToolCatalog
from runner.tools.builtin import BUILT_IN_NAMES
from runner.workflow.one_off_tasks import AskOptions
from tests.support import flow, offered, step
from tests.support.model_server import ScriptedModel, call, say
from tests.support.plans import CLEAN, plan

OWN = '''
from runner import tool

@tool
def ask_model(question: str) -> str:
    """Ask my own."""
    return "mine"
'''


def test_a_workflow_runs_on_built_in_tools_alone(empty_site):
    script = ["Hello.", say({"reason": "", "met": True}), call("read_file", path="a.txt"), "Read."]
    workflow = flow(
        step("text", "ask_model", {"prompt": "Greet."}, judge="It greets."),
        step("path", "write_file", {"path": "a.txt", "content": "{{ text }}"}),
        {"id": "look", "content": "Read it.", "toolNames": ["read_file"]},
    )
    with pytest.raises(InputError, match='step "text" of job needs a model'):
        empty_site.client.start(workflow)
    with ScriptedModel(script) as model:
        os.environ.update(model.env)
        state = empty_site.client.start(workflow).wait(90)
    assert (state.status, state.model_calls) == ("done", 4)
    assert offered(model.requests[2]) & BUILT_IN_NAMES == {"read_file"}
    assert model.requests[3]["messages"][-1]["content"] == "Hello."


def test_a_users_tool_of_the_same_name_wins(empty_site):
    empty_site.write("tools.py", OWN)
    tools = ToolCatalog(empty_site.stores)
    document = flow(step("a", "ask_model", {"question": "?"}))
    _, workflow = Sources(empty_site.stores, tools).resolve(document)
    Preflight(empty_site.stores, tools).check_model(workflow)
    assert tools.local().get("ask_model").function("?") == "mine"
    assert tools.all()["ask_model"].summary == "Ask my own."


def test_the_compiler_is_offered_them_all_and_an_agent_only_by_name(empty_site):
    bare = ToolCatalog(empty_site.stores)
    assert set(bare.offer(bare.all())) == BUILT_IN_NAMES - {"run_command"}
    assert bare.offer_named("Do it.") == []
    assert AskOptions().document(bare.all())["toolNames"] == []
    chosen = AskOptions(allow_tools=["built-in"], block_tools=["run_command"])
    assert set(chosen.document(bare.all())["toolNames"]) == BUILT_IN_NAMES - {"run_command"}
    with pytest.raises(InputError, match=r'Did you mean "read_csv"\? None is registered'):
        Sources(empty_site.stores, bare).compile(flow(step("a", "read_cvs")))

    empty_site.write("tools.py", OWN)
    own = ToolCatalog(empty_site.stores)
    assert own.offer_named("Read the file.") == ["ask_model"]
    assert own.offer_named("## Tools\n- `read_csv`") == ["ask_model", "read_csv"]


def test_each_says_what_it_does_and_returns(use):
    for spec in (use.tools.get(name).spec for name in BUILT_IN_NAMES):
        assert spec.summary and spec.side_effects is not None
        assert "type" in spec.returns or spec.name == "ask_model"
        assert all("description" in one for one in spec.parameters["properties"].values())


def test_they_cost_nothing_until_they_are_used(empty_site):
    code = (
        "import sys; from runner.tools import load_registry\n"
        "from runner.common.settings import Settings\n"
        "load_registry(Settings.load())\n"
        "heavy = ('runner.tools.builtin.', 'httpx', 'sqlalchemy', 'smtplib', 'mcp')\n"
        "sys.exit(' '.join(name for name in sys.modules if name.startswith(heavy)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_prose_compiles_to_built_in_tools(empty_site):
    brief = '# Job\n\n## Inputs\n- file\n\n## Steps\n1. Read the rows.\n2. Save them to "b.csv".\n'
    steps = "[2] `rows = read_csv(path=file)`", '[3] `write_csv(path="b.csv", rows=rows)`'
    with ScriptedModel([plan(*steps), CLEAN]) as model:
        os.environ.update(model.env)
        proposal = empty_site.client.compile(empty_site.write("job.md", brief))
    assert [(one.tool, one.args) for one in proposal.workflow.steps] == [
        ("read_csv", {"path": "{{ file }}"}),
        ("write_csv", {"path": "b.csv", "rows": "{{ rows }}"}),
    ]

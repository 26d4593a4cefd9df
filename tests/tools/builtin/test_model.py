from dataclasses import replace

import pytest

from runner.common.errors import PermanentError, ToolError
from runner.common.settings import Settings
from runner.execution.calls.call import Call
from runner.execution.calls.isolation import ToolProcesses
from tests.support import told
from tests.support.model_server import ScriptedModel, fail, say

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def test_one_call_gives_text_or_a_typed_answer_and_tells_no_secret(use, monkeypatch):
    with ScriptedModel(["12", say({"n": 2}), say({"n": "two"}), fail(400)]) as model:
        for name, value in (model.env | {"BRIEFRUN_SECRET_A": "hidden-value"}).items():
            monkeypatch.setenv(name, value)
        assert use("ask_model", prompt="Is hidden-value long?", system="Be brief.") == "12"
        assert told(model.requests[0]) == "Be brief.\nIs *** long?"
        assert use("ask_model", prompt="How many?", schema=SCHEMA) == {"n": 2}
        with pytest.raises(ToolError, match="did not match the schema"):
            use("ask_model", prompt="How many?", schema=SCHEMA)
        with pytest.raises(PermanentError, match="scripted failure"):
            use("ask_model", prompt="How many?")
        with pytest.raises(PermanentError, match=r"^schema\.type"):
            use("ask_model", prompt="How many?", schema={"type": "wrong"})
        assert len(model.requests) == 4


def test_an_answer_that_copies_the_mask_of_a_secret_is_refused(use, monkeypatch):
    with ScriptedModel(["Wir nutzen ***.", "***Bold*** words.", "Rated ***."]) as model:
        for name, value in (model.env | {"BRIEFRUN_SECRET_A": "postgres"}).items():
            monkeypatch.setenv(name, value)
        with pytest.raises(PermanentError, match="mask in place of the real text"):
            use("ask_model", prompt="Translate: we use postgres.")
        assert use("ask_model", prompt="Praise postgres.") == "***Bold*** words."
        assert use("ask_model", prompt="Rate it.") == "Rated ***."


def test_a_call_in_a_child_process_is_counted_and_starts_no_mcp_server(use, monkeypatch):
    counted, settings = [], Settings.load(mcp_servers="absent.json")
    ctx = replace(use.ctx, on_model_call=lambda *tokens: counted.append(tokens))
    call = Call(use.tools.get("ask_model"), {"prompt": "Greet."}, ctx, settings)
    with ScriptedModel(["Hi."]) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        assert ToolProcesses(settings).run(call, 60).output == '"Hi."'
    assert counted == [(10, 5)]

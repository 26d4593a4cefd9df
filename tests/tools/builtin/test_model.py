import pytest

from runner.errors import PermanentError, ToolError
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

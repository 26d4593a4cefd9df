import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from runner.common.errors import InputError
from runner.llm import Message, ModelSettings, OpenAICompatibleModel

ROOT = Path(__file__).parents[2]


def test_settings_come_from_the_environment_before_the_file(monkeypatch):
    Path(".env").write_text("LLM_BASE_URL=http://127.0.0.1/v1\nLLM_MODEL=a\nLLM_API_KEY=hush\nX=1")
    monkeypatch.setenv("LLM_MODEL", "b")
    monkeypatch.setenv("LLM_TIMEOUT", "2m")
    settings = ModelSettings.load()
    assert (settings.configured, settings.model, settings.timeout) == (True, "b", 120)
    assert "hush" not in f"{settings!r} {settings.model_dump()}"


def test_a_model_cannot_be_made_without_its_settings_and_names_them():
    assert ModelSettings.load().missing == ["LLM_BASE_URL", "LLM_MODEL"]
    with pytest.raises(InputError, match="set LLM_BASE_URL, in the environment"):
        OpenAICompatibleModel(model="small")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LLM_BASE_URL", "localhost:8080"),
        ("LLM_BASE_URL", "http://me:hush/hush@127.0.0.1/v1"),
        ("LLM_BASE_URL", "http://me:12/hush@127.0.0.1/v1"),
        ("LLM_API_KEY", "hush\nhush"),
        ("LLM_REASONING", "maybe"),
        ("LLM_TIMEOUT", "0"),
        ("LLM_MAX_TOKENS", "many"),
    ],
)
def test_a_bad_setting_is_refused_by_name_without_showing_a_secret(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=f"^{name}: ") as caught:
        ModelSettings.load()
    assert "hush" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("ending", ["/", "/chat/completions", "?api-version=1"])
def test_an_address_works_as_people_paste_it(server, ending):
    server.play(["Hi"])
    model = OpenAICompatibleModel(server.url + ending, settings=ModelSettings.load(model="other"))
    assert model.complete([Message(role="user", content="Hello")]).content == "Hi"
    assert server.requests[0]["model"] == model.name == "other"


def test_importing_the_package_does_not_load_httpx():
    code = "import sys, runner.llm; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, timeout=60).returncode == 0


def test_every_setting_is_in_the_manual():
    page = (ROOT / "docs/reference/settings.md").read_text()
    assert [
        name for name in ModelSettings.model_fields if f"`LLM_{name.upper()}`" not in page
    ] == []

"""Agent steps and compiling with a real model: `make test-model`. Each prints what it did.

It uses the model of the LLM_ settings or, with none, a small local one if that is at hand.
"""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import flow
from tests.support.site import ROOT

GUARDS = ("max_turns", "repeating", "bad_output", "declared")
LETTER = "This is the third broken kettle you have sent me. I am furious."
MOOD = {
    "content": "Say what mood the writer is in.",
    "outputSchema": {
        "type": "object",
        "properties": {"mood": {"enum": ["happy", "angry"]}},
        "required": ["mood"],
    },
}

pytestmark = [pytest.mark.model, pytest.mark.timeout(3600)]


@pytest.fixture(scope="module")
def model_settings():
    assert "LLM_BASE_URL" in os.environ, "set LLM_BASE_URL and LLM_MODEL"
    return {name: value for name, value in os.environ.items() if name.startswith("LLM_")}


@pytest.fixture
def work(model_settings, site):
    os.environ.update({"LLM_TEMPERATURE": "0", "LLM_MAX_TOKENS": "200", **model_settings})
    shutil.copy(ROOT / "runner/cli/starter/tools.py", "tools.py")

    def work(step, input):
        run = site.start(flow({"id": "work", "maxTurns": 4, "retry": 0, **step}), input)
        state = run.wait(3000)
        print(
            "\n" + site.cli("transcript", run.id, "work").stdout + site.cli("status", run.id).stdout
        )
        assert state.status == "done" or state.steps[0].reason in GUARDS, "the protocol broke"
        assert state.model_calls > 0 and state.input_tokens > 0 and state.output_tokens > 0
        return run, state

    return work


def test_a_model_calls_the_tool_of_its_step(work):
    step = {"content": "Turn the title into a URL slug.", "toolNames": ["slugify"]}
    run, _ = work(step, {"title": "Jobs That Finish"})
    results = [event.data.get("result") for event in run.events() if event.type == "tool_end"]
    assert "jobs-that-finish" in results


def test_a_model_held_to_a_schema_gives_a_typed_answer(work):
    _, state = work({**MOOD, "toolNames": []}, LETTER)
    assert state.output == {"mood": "angry"}


def test_a_model_with_a_free_hand_gives_a_typed_answer_or_is_stopped(work):
    _, state = work(MOOD, LETTER)
    assert state.output == {"mood": "angry"} or state.status == "failed"


def test_the_sample_brief_compiles_and_then_replays_with_no_model(model_settings, site):
    sample = ROOT / "tests/support/posts/prose.md"
    shutil.copy(ROOT / "runner/cli/starter/tools.py", "tools.py")
    compiling = site.spawn("briefrun", "compile", sample, "--approve", env=model_settings)
    shown, said = compiling.communicate(timeout=3000)
    print("\n" + shown + said)
    workflow = site.client.workflow("file-post")
    assert [step.tool for step in workflow.steps] == ["word_count", "slugify", "save_draft"]
    assert list(workflow.inputs) == ["title", "body"]

    body = "One paragraph.\n\nAnd another."
    run = site.json("run", "file-post", "-i", "title=A New Post", "-i", f"body={body}")
    assert (run["modelCalls"], run["steps"][0]["output"]) == (0, 4)
    assert Path("drafts/a-new-post.md").read_text() == body

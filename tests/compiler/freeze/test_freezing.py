import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from runner import ConflictError, InputError, Workflow
from runner.common.settings import Limits
from runner.compiler.freeze.freeze_run import freeze
from runner.compiler.freeze.recording import Recording
from runner.compiler.model_requests import ModelRequester
from runner.llm import Message, ModelSettings, ToolCall
from runner.workflow import ToolSpec
from tests.support.model_server import ScriptedModel, call, calls
from tests.support.plans import CLEAN, found

OLD = "Title: Old Roses\n\nBody:\nThey fade."
NEW_BODY = "First thoughts.\n\nNote: this line is part of the body.\n\nLast thoughts."
TOOLS = {name: ToolSpec(name=name) for name in ("t", "u")}
TOOLS["t"] = ToolSpec(name="t", parameters={"properties": {"dry": {"default": False}}})


def frozen(content, input, *made, model=None, before=None, **document):
    """Freeze a run whose last step made these calls: a tool, its arguments and its result."""
    steps = [{"id": "found", "tool": "u"}] * (before is not None) + [
        {"id": "s", "content": content}
    ]
    inputs = {"inputs": {name: {} for name in input}} if isinstance(input, dict) else {}
    workflow = Workflow.model_validate({"name": "w", "steps": steps, **inputs, **document})
    messages = []
    for number, (tool, args, result) in enumerate(made):
        asked = ToolCall(id=str(number), name=tool, arguments=json.dumps(args))
        messages.append(Message(role="assistant", tool_calls=(asked,)))
        messages.append(Message(role="tool", tool_call_id=asked.id, content=json.dumps(result)))
    day = datetime(2030, 3, 1, tzinfo=UTC)
    recording = Recording(
        "r", workflow, None, input, day, {"found": before, "s": "Done."}, {"s": messages}
    )
    settings = ModelSettings.load(base_url=model and model.url, model=model and "scripted")
    requester = ModelRequester(settings, lambda _: None)
    try:
        return freeze(recording, TOOLS, Limits(), requester, None).workflow.steps[
            before is not None :
        ]
    finally:
        requester.close()


@pytest.mark.parametrize(
    ("content", "input", "value", "written"),
    [
        ("Do it.", {"a": "rose"}, "rose", "{{ a }}"),
        ("Do it.", {"a": {"b c": ["x", "y"]}}, ["x", "y"], '{{ a["b c"] }}'),
        ("Do it.", {"a": "1250"}, 1250, "{{ a | int }}"),
        ("Do it.", {"a": [{"k": "x"}, {"k": "y"}]}, ["x", "y"], "{{ a | map(attribute='k') }}"),
        ("Do it.", OLD, "Old Roses", "{{ input | field('Title') }}"),
        ("Do it.", OLD, "They fade.\n", "{{ input | field('Body', to_end=true) }}"),
        ("Do it.", {}, "2030-02-28", "{{ run.date | add_days(-1) }}"),
        ("Put it in beds/, as txt.", {"a": "rose"}, "beds/rose.txt", "beds/{{ a }}.txt"),
        ("Do it.", {"a": "rose", "b": 120}, {"k": "rose"}, None),
        ("Mark it wilted.", {"a": "rose"}, "wilted", "wilted"),
        ('Say "{{ hi }}".', {"a": "rose"}, "{{ hi }}", "{{ '{' }}{{ '{' }} hi }}"),
        ("Do it.", {"a": "red rose"}, "red", None),
        ("Mark the rose.", {"a": "red rose"}, "rose", None),
        ("Do it.", {"a": "rose"}, "A lovely rose", None),
        ("Do it.", {"a": ["rose", "lily"]}, "rose", None),
        ("Do it.", {"a": 1}, 1, None),
        ("Give it stars, from 1 to 5.", {"a": "rose"}, 5, None),
        ("Label it: herb, shrub, tree.", {"a": "rose"}, "herb", None),
        ("Label it: herb, shrub, tree.", {"a": "rose"}, "tree", None),
        ("Pay the fee, by day 50.", {"a": "The fee is 50"}, 50, None),
        ("Write to them, e.g. a@b.example.", {"a": "rose"}, "a@b.example", None),
        ("Never x it.", {"a": "rose"}, True, None),
        ("Do it.", {"a": "rose"}, [], None),
        ("Do it.", {"a": ""}, "", None),
        ("Translate it.", {"a": "Paris"}, "Paris", None),
        ("Keep it for 30 days.", {"a": "rose"}, 30, 30),
        ("Do it.", {"a": "rose"}, True, None),
        ("Mark it wilted or fresh.", {"a": "rose"}, "wilted", None),
        ("If it is dry, do it.", {"a": "rose"}, "rose", None),
        ("Do it.", {"a": "rose", "b": "rose"}, "rose", None),
        ('Mark it "rose".', {"a": "rose"}, "rose", None),
    ],
)
def test_an_argument_is_traced_or_the_step_stays_with_a_model(content, input, value, written):
    made = ("t", {"x": value, "dry": False}, "ok")
    if written is None:
        with pytest.raises(ConflictError, match='Step "s" stays an agent step'):
            frozen(content, input, made)
    else:
        assert frozen(content, input, made)[0].args == {"x": written}


def test_the_model_settles_between_two_sources_of_one_value():
    with ScriptedModel([{"x": "b"}]) as model:
        [step] = frozen("Do it.", {"a": "rose", "b": "rose"}, ("t", {"x": "rose"}, 0), model=model)
    assert step.args == {"x": "{{ b }}"} and "rose" not in json.dumps(model.requests)


@pytest.mark.parametrize("names", [["rose"], ["rose", "lily", "iris"]])
def test_a_call_for_each_item_becomes_a_loop(names):
    made = [("t", {"x": name, "bed": "north"}, "ok") for name in names]
    rows = {"rows": [{"name": name} for name in names]}
    [step] = frozen("Water each plant.", {"bed": "north"}, *made, before=rows)
    assert step.for_each == "{{ found.rows }}"
    assert step.args == {"x": "{{ item.name }}", "bed": "{{ bed }}"}


def test_calls_for_some_of_the_items_are_no_loop():
    with pytest.raises(ConflictError, match="no list says how often"):
        frozen(
            "Water each plant.",
            {"a": ["aaa", "bbb", "ccc"]},
            ("t", {"x": "aaa"}, 0),
            ("t", {"x": "ccc"}, 0),
        )


def test_a_rule_or_a_kind_of_item_keeps_the_step_with_a_model():
    made = [("t", {"x": name}, 0) for name in ("rose", "lily")]
    with pytest.raises(ConflictError, match="subject to"):
        frozen(
            "Do it.", {"a": "rose"}, ("u", {"x": "rose"}, 0), instructions="Only u if it is dry."
        )
    with pytest.raises(ConflictError, match=r"some items only \(dry\)"):
        frozen("Water each dry u.", {}, *made, before=["rose", "lily"])


def test_two_calls_become_two_steps_unless_the_answer_is_read():
    made = [("u", {"x": "rose"}, {"id": "p-17"}), ("t", {"x": "p-17"}, "ok")]
    first, second = frozen("Do it.", {"a": "rose"}, *made)
    assert (first.id, second.id, second.args) == ("u_1", "s", {"x": "{{ u_1.id }}"})
    with pytest.raises(ConflictError, match="its answer is used"):
        frozen("Do it.", {"a": "rose"}, *made, output="{{ s }}")


WORK = [
    call("word_count", text="They fade."),
    call("slugify", title="Old Roses"),
    call("save_draft", slug="old-roses", body="They fade."),
]


def replays_on_a_new_post(site, name, input):
    asked = len(site.model.requests)
    state = site.client.start(name, input).wait(60)
    assert (state.status, state.model_calls, len(site.model.requests)) == ("done", 0, asked)
    assert [step.tool for step in state.steps] == ["word_count", "slugify", "save_draft"]
    assert Path("new-tulips.txt").read_text() == NEW_BODY
    assert not any(old in site.client.brief(name).lower() for old in ("roses", "fade"))


@pytest.mark.slow
def test_a_workflow_of_agent_steps_is_frozen_and_replayed_on_another_post(library):
    texts = ["Count the words of the body.", "Make a slug of the title.", "Save it under the slug."]
    workflow = {
        "name": "publish",
        "goal": "Prepare a post for publishing.",
        "instructions": "Work the steps in order, each with the tool that fits it.",
        "toolNames": ["word_count", "slugify", "save_draft"],
        "steps": [{"id": f"step-{n}", "content": text} for n, text in enumerate(texts, 1)],
    }
    library.model.play([reply for made in WORK for reply in (made, "Done.")])
    run = library.client.start(workflow, OLD)
    assert run.wait(60).model_calls == 6
    library.model.play([found("condition", "It always saves.")])
    proposal = library.client.freeze(run.id)
    assert (proposal.version.status, proposal.model_calls) == ("draft", 1)
    assert [one.problem for one in proposal.findings] == ["It always saves."]
    replays_on_a_new_post(library, str(proposal.version), f"Title: New Tulips\n\nBody:\n{NEW_BODY}")


@pytest.mark.slow
def test_a_rehearsal_is_a_task_that_is_then_frozen(library):
    todos = ["Measure it", 'Make a slug of "Old Roses"', "Save it"]
    script = [{"todos": [{"content": content} for content in todos]}]
    for id, made in enumerate(WORK, 1):
        script.append(calls(made, call("todo_update", id=str(id), status="done")))
    library.model.play([*script, "Saved.", CLEAN])
    library.write("post.md", "# Post\n\nGiven a title and a body, measure, name and save a post.")
    sample = ["-i", "title=Old Roses", "-i", "body=They fade."]
    said = library.cli("compile", "post.md", "--rehearse", *sample, "--approve")
    assert said.stderr.startswith("A rehearsal really runs your tools")
    assert 'Make a slug of "<title>"' in said.stdout and Path("old-roses.txt").exists()
    replays_on_a_new_post(library, "post", {"title": "New Tulips", "body": NEW_BODY})

    for brief in ("Ask me before saving.\n- Save it.", "- Save it.\n  - retry: 1"):
        with pytest.raises(InputError, match="a rehearsal would pass over"):
            library.client.rehearse(library.write("post.md", f"# Post\n\n{brief}"))
    with pytest.raises(InputError, match="reserved"):
        library.client.ask("Save it.", values={"item": 3})


@pytest.mark.parametrize(
    "task",
    [
        "Measure the body. If it has words, save the draft.",
        "Measure the body and save the draft, assuming it is long.",
        "Measure the body. If it is short, stop. Then file it.",
        "Measure the body. If it is short, stop; otherwise carry on.",
        "Measure the body. Keep it. Only do that if the body has enough words.",
    ],
)
def test_a_condition_that_a_todo_leaves_out_keeps_its_step_with_a_model(library, task):
    todos = {"todos": [{"content": "Measure the body"}, {"content": "Keep it"}]}
    script = [todos]
    for id, made in enumerate([WORK[0], WORK[2]], 1):
        script.append(calls(made, call("todo_update", id=str(id), status="done")))
    library.model.play([*script, "Saved."])
    run = library.client.ask(task, values={"slug": "old-roses", "body": "They fade."})
    assert run.wait(60).status == "done"
    del os.environ["LLM_MODEL"]
    assert library.client.freeze(run.id).workflow.steps[-1].worked_by_model


@pytest.mark.slow
def test_what_a_task_states_becomes_an_input(library):
    library.model.play([*WORK, "Saved.", "Hello."])
    run = library.client.ask(f"Publish this.\n{OLD}", "direct")
    run.wait(60)
    idle = library.client.ask("Say hello.", "direct")
    idle.wait(60)
    with pytest.raises(ConflictError, match="no model called a tool"):
        library.client.freeze(idle.id)
    del os.environ["LLM_MODEL"]
    proposal = library.client.freeze(run.id, name="post")
    assert proposal.workflow.inputs == {"body": {"type": "string"}, "title": {"type": "string"}}
    replays_on_a_new_post(library, "post@1", {"title": "New Tulips", "body": NEW_BODY})

"""Checking a brief as it is typed, saving it as a draft, and compiling it in the background."""

import os
import threading

import pytest

from runner import Client, InputError, InvalidWorkflowError
from runner.common.actors import Actor, acting
from runner.common.errors import ConflictError, StaleError, UnconfirmedError
from runner.common.guards import Guard
from tests.support import flow, step, until
from tests.support.manual import examples
from tests.support.model_server import ScriptedModel, fail, stall
from tests.support.plans import CLEAN, plan

CALLS = "# Job\n\n## Steps\n1. Say it. `said = echo(value=1)`\n"
PROSE = "# Job\n\n## Steps\n1. Say hello.\n"
HELLO = plan('[1] Say it. `said = echo(value="hello")`')
DECLINING = Guard()


@pytest.fixture
def editor(site):
    return site.client.editor


@pytest.fixture
def model(site):
    with ScriptedModel() as server:
        os.environ.update(server.env)
        yield server


def ended(editor, compilation):
    until(lambda: editor.compilation(compilation.id).status != "running")
    return editor.compilation(compilation.id)


def notes(editor, text):
    return [(one.kind, one.line) for one in editor.check(text).notes]


def test_a_check_gives_lines_and_stores_nothing(site, editor, model):
    brief = (
        "# Job\n\n## Inputs\n- unused\n\n## Steps\n1. Each. `each = block()`\n"
        '   - forEach: `[1]`\n   1. Write. `w = write_file(path="a", content=item)`\n'
    )
    assert notes(editor, brief) == [("warning", 4), ("warning", 9)]
    assert notes(editor, f"{brief}2. Use the input somehow.\n") == [("warning", 9), ("prose", 10)]
    found = editor.check(f"{PROSE}2. Again. `ecko(value=1)`\n")
    assert [(one.kind, one.line) for one in found.notes] == [("fault", 5), ("prose", 4)]
    assert 'Did you mean "echo"?' in found.notes[0].message and found.name is None
    assert (site.client.workflows(), model.requests) == ([], [])


@pytest.mark.parametrize(
    "text", ["", " \n", "job.md", "a\x00b", "\ud800", "# A\n<!--", "x" * 10**6]
)
def test_any_text_that_is_no_brief_is_a_fault_and_never_a_path(site, editor, text):
    site.write("job.md", CALLS)
    assert editor.check(text).notes[0].kind == "fault"
    with pytest.raises(InvalidWorkflowError):
        editor.save(text)


def test_saving_never_makes_a_version_current(site, editor):
    first = editor.save(CALLS, guard=DECLINING)
    assert (first.status, first.current, site.client.drafts()) == ("draft", False, [first])
    assert editor.save(CALLS, guard=DECLINING) == first  # It was only sent twice.
    site.client.approve("job@1")
    site.client.approve(str(editor.save(CALLS.replace("=1", "=2"), opened="job@1")))
    assert str(editor.save(CALLS, opened="job@2")) == "job@1"
    assert site.client.version("job").version == 2


def test_a_prose_brief_that_was_once_approved_is_not_made_current_again(site, editor, model):
    model.play([HELLO, CLEAN])
    site.client.approve(ended(editor, editor.save(PROSE)).version)
    site.client.add(flow(step("other", "echo")))
    noted = f"{PROSE}<!-- Ask Ada. -->\n"
    assert ended(editor, editor.save(noted, opened="job@1")).version == "job@1"
    assert (site.client.version("job").version, editor.open("job@1").text) == (2, noted)


def test_only_the_answers_of_the_version_that_was_opened_are_used(editor, model):
    model.play(["## Questions\n- To whom?\n", HELLO, CLEAN, HELLO, CLEAN, HELLO, CLEAN])
    ended(editor, editor.answer(ended(editor, editor.save(PROSE)).id, {"To whom?": "Ada"}))
    copied = ended(editor, editor.save(PROSE.replace("Job", "Copy"), opened="job@1"))
    assert (copied.version, editor.open("copy@1").amendments) == (
        "copy@1",
        ["To whom? Answer: Ada"],
    )
    unrelated = ended(editor, editor.save(PROSE.replace("hello", "hi")))
    assert editor.open(unrelated.version).amendments == []


def test_a_file_with_the_steps_of_a_saved_draft_can_still_be_added(site, editor):
    editor.save(CALLS)
    assert site.client.add(site.write("job.md", CALLS)).current


@pytest.mark.parametrize("text", [CALLS, PROSE])
def test_saving_over_another_workflow_or_a_newer_version_asks_first(site, editor, text):
    for value in (8, 9):
        site.client.add(flow(step("other", "echo", {"value": value})))
    with pytest.raises(UnconfirmedError, match='already a workflow named "job", with 2 versions'):
        editor.save(text, guard=DECLINING)
    with pytest.raises(UnconfirmedError, match=r"began from job@1, and since then .*job@2"):
        editor.save(text, opened="job@1", guard=DECLINING)
    assert (len(site.client.versions("job")), editor.unfinished()) == (2, [])


def test_an_edit_that_changes_no_step_is_kept(editor):
    editor.save(CALLS)
    for text in (f"{CALLS}<!-- Ask Ada. -->\n", CALLS):
        assert editor.save(text, opened="job@1").version == 1
        assert editor.open("job@1").text == text


def test_the_text_of_a_revised_version_keeps_the_revision(site, editor, model):
    editor.save(CALLS)
    model.play([plan("[1, 2] Say it. `said = echo(value=2)`"), CLEAN])
    assert ended(editor, editor.revise("job@1", "Say 2.")).version == "job@2"
    assert editor.save(editor.open("job@2").text, opened="job@2").version == 2
    brief = editor.inspect("job@2").brief
    assert brief.sentences[-1] == "Say 2." and brief.steps_by_sentence == {1: ["said"], 2: ["said"]}


def test_a_compilation_is_seen_by_another_client_and_is_not_started_twice(
    site, model, database_url
):
    site.set(database_url=database_url)
    gate, editor = threading.Event(), site.client.editor
    model.play([stall(HELLO, gate), CLEAN])
    with acting(Actor("ada", "dashboard")):
        started = editor.save(PROSE)
    with Client() as other:
        until(lambda: other.editor.compilation(started.id).asked == ["the workflow"])
        assert other.editor.save(PROSE).id == started.id
        assert [(one.status, one.by) for one in other.editor.unfinished()] == [("running", "ada")]
        gate.set()
        done = ended(other.editor, started)
        assert other.editor.save(PROSE, guard=DECLINING).id == started.id
    assert (done.version, done.asked) == ("job@1", ["the workflow", "a second reading"])
    assert (len(model.requests), editor.unfinished()) == (2, [])


def test_answers_outlast_a_failure_and_are_given_once(editor, model):
    model.play(["## Questions\n- To whom?\n", fail(400, "no credit"), HELLO, CLEAN])
    asking = ended(editor, editor.save(PROSE))
    assert (asking.status, asking.questions) == ("asking", ["To whom?"])
    with pytest.raises(InputError, match="is empty"):
        editor.answer(asking.id, {"To whom?": " "})
    failed = ended(editor, editor.answer(asking.id, {"To whom?": "Ada"}))
    assert "no credit" in failed.error and editor.unfinished() == [failed]
    with pytest.raises(ConflictError, match="already been answered"):
        editor.answer(asking.id, {"To whom?": "Grace"})
    assert ended(editor, editor.save(PROSE, follows=failed.id)).version == "job@1"
    opened = editor.open("job@1")
    assert (opened.text, opened.amendments) == (PROSE, ["To whom? Answer: Ada"])


def test_sentences_keep_their_layout_and_warnings_are_kept_with_the_draft(site, editor, model):
    brief = "# Job\n\nA goal.\n\n## Steps\n1. Write a file. Name it a.\n   - It says hi.\n"
    model.play([plan('[2, 3, 4] Write. `w = write_file(path="a", content="hi")`'), CLEAN])
    found = editor.inspect(ended(editor, editor.save(brief)).version)
    assert [(one.kind, one.numbers) for one in found.brief.paragraphs] == [
        ("heading", []),
        ("paragraph", [1]),
        ("heading", []),
        ("item", [2, 3]),
        ("sub-item", [4]),
    ]
    warning = 'Step "w" calls write_file, which may have side effects.'
    assert found.warnings == site.client.review("job@1").warnings == [warning]


def test_a_removal_is_turned_down_if_the_workflow_has_changed(site, editor):
    editor.save(CALLS)
    site.client.approve("job@1")
    with pytest.raises(StaleError, match="current was none, and is now 1"):
        site.client.remove("job", guard=Guard({"versions": 1, "current": None}))
    assert site.client.remove("job", guard=Guard({"versions": 1, "current": 1})).retired


def test_the_example_of_the_manual_runs_as_written(empty_site, capsys):
    exec(examples("docs/topics/writing-in-the-dashboard.md", "python")[0], {})
    assert capsys.readouterr().out == "4 prose\n"

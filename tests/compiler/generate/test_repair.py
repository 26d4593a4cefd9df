import json
from pathlib import Path

import pytest

from runner import Client, CompileError, ConflictError, InvalidWorkflowError
from tests.support import last_told
from tests.support.plans import CLEAN, plan

BRIEF = '# Job\n\n## Inputs\n- card\n\n## Steps\n1. Look up the member.\n2. Text them "Hi".\n'
LOOK = "[2] Look. `member = find_member(card=card)`"
TEXT = '[3] Text. `send_text = send_text(phone=member.phone, text="Hi")`'
FLAKY = """
from runner import PermanentError, tool

@tool
def look(card: str) -> dict:
    return {"mobile": "private-number"}

@tool
def store(value: str, token: str, shelf: str) -> str:
    if shelf != "annex":
        raise PermanentError(f'{token} at https://me:hunter22@host/ has only the shelf "annex"')
    return value
"""


def edit_tools(old, new):
    Path("tools.py").write_text(Path("tools.py").read_text().replace(old, new))


def test_drift_is_reported_before_any_step_runs_and_repair_fixes_it(library):
    library.model.play([plan(LOOK, TEXT), CLEAN])
    library.client.approve(str(library.client.compile(library.write("job.md", BRIEF)).version))
    edit_tools("text: str) -> str", "text: str, urgent: bool = False) -> str")
    with Client() as client:
        assert client.validate("job").name == "job"
        with pytest.raises(ConflictError, match="fits its tools"):
            client.repair("job")

    edit_tools("    phone: str", "    mobile: str")
    edit_tools("card", "number")
    with Client() as client:
        for use in (client.validate, lambda name: client.start(name, {"card": "1"})):
            with pytest.raises(
                InvalidWorkflowError, match=r'(?s)job@1: step "member".*repair job@1'
            ):
                use("job")
        [drift] = [check for check in client.doctor() if check.name == "drift"]
        assert drift.status == "failed" and client.runs() == [] and len(client.versions("job")) == 1

        library.model.play(["junk"] * 6)
        with pytest.raises(CompileError):
            client.repair("job")
        fixed = LOOK.replace("card=", "number="), TEXT.replace(".phone", ".mobile")
        library.model.play([plan(*fixed, inputs=["card"]), CLEAN])
        proposal = client.repair("job")
        assert [one.after for one in proposal.changes] == [
            {"number": "{{ card }}"},
            {"phone": "{{ member.mobile }}", "text": "Hi"},
        ]
        assert (proposal.version.status, client.version("job").version) == ("draft", 1)
        again = client.compile("job.md")
        assert (again.version, again.model_calls) == (proposal.version, 0)


def test_drift_in_a_check_is_found_too(library):
    step = {
        "id": "a",
        "tool": "find_member",
        "args": {"card": "1"},
        "doneWhen": "{{ output.fines > 0 }}",
    }
    library.client.add({"name": "job", "steps": [step]})
    edit_tools("    fines: float", "    owed: float")
    library.model.play(
        [plan('[1, 2] `a = find_member(card="1")`\n- doneWhen: `output.owed > 0`'), CLEAN]
    )
    with Client() as client:
        assert client.repair("job").workflow.steps[0].done_when == "{{ output.owed > 0 }}"


@pytest.mark.slow
def test_a_failed_run_is_repaired_without_showing_secrets_and_then_finished(library):
    library.write("tools.py", FLAKY)
    library.set(secret_token="very-secret-token")
    args = {"value": "{{ found.phone }}", "token": "{{ secrets.TOKEN }}", "shelf": "main"}
    steps = [
        {"id": "found", "tool": "look", "args": {"card": "7"}},
        {"id": "kept", "tool": "store", "args": args},
    ]
    client, run = library.client, library.start({"name": "job", "steps": steps})
    look = '[1] `found = look(card="7")`'
    keep = '[2-%d] `kept = store(value=%s, token=secrets.TOKEN, shelf="%s")`'
    for version, shelf in ((2, "main"), (3, "annex")):
        assert run.wait(60).status == "failed"
        library.model.play([plan(look, keep % (version + 1, "found.mobile", shelf)), CLEAN])
        proposal = client.repair(run.id)
        with pytest.raises(ConflictError, match="is a draft"):
            run.retry(version=version)
        client.approve(str(proposal.version))
        run.retry(version=version)
    state = run.wait(60)
    assert (state.output, len(state.steps[0].attempts)) == ("private-number", 1)
    told = json.dumps(library.model.requests)
    assert "has only the shelf" in told and "found was: {mobile: string}" in told
    assert not any(one in told for one in ("very-secret-token", "hunter22", "private-number"))
    with pytest.raises(ConflictError, match="only one that failed"):
        client.repair(run.id)


@pytest.mark.slow
def test_a_repair_does_not_turn_a_value_of_the_run_into_a_constant(library):
    library.write("tools.py", FLAKY)
    args = {"value": "x", "token": "t", "shelf": "{{ shelf }}"}
    steps = [{"id": "kept", "tool": "store", "args": args}]
    run = library.start({"name": "job", "inputs": {"shelf": {}}, "steps": steps}, {"shelf": "top"})
    assert run.wait(60).status == "failed"
    keep = '[2, 3] `kept = store(value="x", token="t", shelf="%s")`'
    library.model.play([*(plan(keep % one, inputs=["shelf"]) for one in ("top", "annex")), CLEAN])
    assert "would give every run the shelf 'annex'" in library.client.repair(run.id).warnings[0]
    assert "one run's data" in last_told(library.model.requests[1])


@pytest.mark.slow
def test_a_dry_run_runs_nothing(library):
    library.model.play([plan(LOOK, TEXT), CLEAN])
    library.cli("compile", library.write("job.md", BRIEF), "--approve")
    assert library.cli("run", "job", "-i", "card=7", "--dry-run").stdout.splitlines() == [
        'member = find_member(card="7")',
        'send_text = send_text(phone={{ member.phone }}, text="Hi")',
    ]
    assert library.client.runs() == []


def test_a_preview_knows_conditions_and_items_and_no_secret(library):
    library.set(secret_key="very-secret-token")
    args = {"phone": "{{ item }}", "text": "{{ secrets.KEY }}"}
    steps = [
        {"id": "a", "tool": "send_text", "args": args, "forEach": "{{ input.to }}"},
        {
            "id": "b",
            "tool": "slugify",
            "args": {"title": "x"},
            "when": "{{ input.to | length > 2 }}",
        },
        {"id": "c", "tool": "slugify", "args": {"title": "{{ input.absent }}"}},
    ]
    first, second, skipped, bad = library.client.preview(
        {"name": "w", "steps": steps}, {"to": ["1", "2"]}
    )
    assert (first.for_each, first.unknown, second.args) == (2, ["text"], args | {"phone": "2"})
    assert skipped.when is False and "absent" in bad.error
    assert library.client.workflows() == []

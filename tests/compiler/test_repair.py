import json
import os
import pty
from pathlib import Path

import pytest

from runner import Client, CompileError, ConflictError, InvalidWorkflowError
from tests.compiler.library import compiler_model

BRIEF = '# Job\n\n## Inputs\n- card\n\n## Steps\n1. Look up the member.\n2. Text them "Hi".\n'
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


def test_drift_is_told_before_any_step_runs_and_repair_mends_it(library):
    library.model.play(compiler_model())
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
        library.model.play([{"number": "card"}, {"expression": "member.mobile"}])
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
    library.model.play([{"expression": "output.owed > 0"}])
    with Client() as client:
        assert client.repair("job").workflow.steps[0].done_when == "{{ output.owed > 0 }}"


def test_a_failed_run_is_repaired_without_showing_secrets_and_then_finished(library):
    library.write("tools.py", FLAKY)
    library.set(secret_token="very-secret-token")
    args = {"value": "{{ found.phone }}", "token": "{{ secrets.TOKEN }}", "shelf": "main"}
    steps = [
        {"id": "found", "tool": "look", "args": {"card": "7"}},
        {"id": "kept", "tool": "store", "args": args},
    ]
    client, fixed = (
        library.client,
        {"value": "found.mobile", "token": "secrets.TOKEN", "shelf": "annex"},
    )
    run = library.start({"name": "job", "steps": steps})
    for version, reply in ((2, {"expression": "found.mobile"}), (3, fixed)):
        assert run.wait(60).status == "failed"
        library.model.play([reply])
        proposal = client.repair(run.id)
        with pytest.raises(ConflictError, match="is a draft"):
            run.retry(version=version)
        client.approve(str(proposal.version))
        run.retry(version=version)
    state = run.wait(60)
    assert (state.output, len(state.steps[0].attempts)) == ("private-number", 1)
    told = json.dumps(library.model.requests)
    assert "has only the shelf" in told
    assert not any(one in told for one in ("very-secret-token", "hunter22", "private-number"))
    with pytest.raises(ConflictError, match="only one that failed"):
        client.repair(run.id)


def test_a_terminal_is_shown_the_plan_and_asked_and_a_dry_run_runs_nothing(library):
    library.model.play(compiler_model())
    keyboard, terminal = pty.openpty()
    command = library.spawn(
        "briefrun", "compile", library.write("job.md", BRIEF), stdin=terminal, stderr=terminal
    )
    os.write(keyboard, b"y\n")
    shown = command.communicate(timeout=60)[0]
    asked = os.read(keyboard, 10_000).decode()
    os.close(keyboard)
    os.close(terminal)
    assert "send_text(phone=member.phone" in shown and "job@1 is current" in shown
    assert asked.index("side effects") < asked.index("Approve job@1? [y/n]")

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

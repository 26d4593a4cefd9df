"""Writing, checking and reading against the brief, with a scripted model."""

import json
import os
import pty
import threading
from pathlib import Path

import pytest

from runner import (
    CompileError,
    InputError,
    InvalidWorkflowError,
    ModelError,
    NotFoundError,
    OpenQuestionsError,
)
from runner.compiler.generate.write_and_check import ROUNDS
from tests.support import last_told, told, until
from tests.support.model_server import fail, say, stall
from tests.support.plans import CLEAN, found, plan

HEAD = "# Job\n\n## Inputs\n- card\n\n## Steps\n"
BRIEF = f'{HEAD}Look up the member. Text them "Pay", but a manager has to okay it first.\n'
LOOK = "[2] Look them up. `member = find_member(card=card)`"
ASK = '[3] Ask. `ok = approval("Text them?")`'
TEXT = '[3] Text them. `sent = send_text(phone=member.phone, text="Pay")`'
DROPPED = found("approval", "Nobody is asked.", 3, "sent")
QUESTION = "## Questions\n- Which number\n  gets the text?\n"


@pytest.mark.slow
def test_prose_becomes_a_draft_that_replays_with_no_model(library, propose):
    proposal = propose(BRIEF, plan(LOOK, ASK, TEXT), CLEAN)
    assert (proposal.version.status, proposal.model_calls, proposal.findings) == ("draft", 2, [])
    assert proposal.review.sources == {"member": [2], "ok": [3], "sent": [3]}
    assert library.client.review("job@1") == proposal.review
    with pytest.raises(NotFoundError, match="drafts"):
        library.client.start("job", {"card": "5"})

    library.worker()
    run = library.client.start("job@1", {"card": "5"})
    until(library.client.approvals)
    state = run.decide("ok", True).wait(60)
    assert (state.output, state.model_calls, len(library.model.requests)) == ("555-5: Pay", 0, 2)


def test_the_model_gets_the_fixed_part_first_and_then_the_tools_and_the_whole_brief(
    library, propose
):
    library.set(secret_token="very-secret-token")
    propose(f"{BRIEF}\nWe use very-secret-token. <!-- private -->", plan(LOOK, ASK, TEXT), CLEAN)
    writing, reading = ([one["content"] for one in r["messages"]] for r in library.model.requests)
    assert writing[0].startswith("# The notation") and "card" not in writing[0]
    assert "find_member(card: string) -> {id: string, phone: string, fines: number}" in writing[1]
    assert "write_csv(path: string" in writing[1] and "run_command" not in writing[1]
    assert '[2] Look up the member. [3] Text them "Pay", but a manager' in writing[-1]
    assert not any(one in json.dumps([writing, reading]) for one in ("very-secret", "private"))
    # The reader is shown what the steps do, and nothing that the writer says of them.
    assert '`ok = approval("Text them?")`' in reading[-1]
    assert not any("Look them up" in text for text in reading)


@pytest.mark.parametrize(
    ("wrong", "fault"),
    [
        (TEXT.replace("send_text", "send_txt"), 'no tool "send_txt"'),
        (TEXT.replace(".phone", ".mobile"), 'no key "mobile"'),
        (TEXT.replace("member.phone", "member.fines"), "must be text, and would be a number"),
        (f"{TEXT}\n- when: `member.fines`", "must give true or false"),
        (TEXT.removeprefix("[3] "), "begin it with the sentences"),
        (TEXT.replace("[3]", "[3, 9]"), "from [1] to [3]"),
        (TEXT.replace('"Pay"', '"Ask pay@example.com"'), "does not give pay@example.com"),
        (TEXT.replace('"Pay"', '"***"'), "hides a secret"),
        ('[3] Text. `sent = workflow("texting")`', 'no stored workflow "texting"'),
        ("[3] Text them.", "not in the notation"),
    ],
)
def test_a_fault_goes_back_with_its_line(library, propose, wrong, fault):
    proposal = propose(BRIEF, plan(LOOK, ASK, wrong), plan(LOOK, ASK, TEXT), CLEAN)
    sent_back = last_told(library.model.requests[1])
    assert fault in sent_back and ("- line 4, 3. " in sent_back or "- line 5, - when" in sent_back)
    assert (proposal.model_calls, proposal.workflow.steps[2].args["text"]) == (3, "Pay")


def test_a_listed_input_stays_and_no_other_stands_in_for_a_missing_fact(library, propose):
    guess = plan(LOOK, ASK, TEXT.replace("member.phone", "number"), inputs=["card", "number"])
    proposal = propose(BRIEF, guess, plan(LOOK, ASK, TEXT, inputs=["card (integer)"]), CLEAN)
    assert '"number" is not among them' in last_told(library.model.requests[1])
    assert proposal.workflow.inputs == {"card": {"type": "string"}}


def test_a_reply_may_be_fenced_titled_and_chatty(propose):
    reply = f"Sure! Here:\n\n```markdown\n# Other\n\n{plan(LOOK, ASK, TEXT)}```\nEnjoy `it`."
    workflow = propose(BRIEF, reply, CLEAN).workflow
    assert (workflow.name, len(workflow.steps)) == ("job", 3)


def test_steps_with_a_call_and_fields_under_prose_stay_as_written(library, propose):
    own = "Find. `member = find_member(card=card | trim)`\n   - retry: 1"
    brief = f'{HEAD}1. {own}\n2. Text them "Pay".\n   - timeout: 2m\n   - Where: at home\n'
    copy, text = "[2] Reworded. `member = find_member(card=card | trim)`\n- retry: 1", TEXT
    script = [plan(text), plan(LOOK, text), plan(copy, f"{text}\n- timeout: 120"), CLEAN]
    first, second = propose(brief, *script).workflow.steps
    _, missing, changed, _ = map(last_told, library.model.requests)
    assert "own step is missing" in missing and "must stay as the brief has it" in changed
    assert 'must have the field timeout: "2m"' in changed
    assert (first.content, first.retry.limit, second.timeout) == ("Find.", 1, 120)


@pytest.mark.parametrize("line", ["`a = find_membr(card=card)`", "Look.\n   - retyr: 1"])
def test_a_fault_in_the_written_part_costs_no_call(library, propose, line):
    with pytest.raises(InvalidWorkflowError, match=r"job.md:[78]: .*Did you mean"):
        propose(f"{HEAD}1. {line}\n2. Text them.\n")
    assert library.model.requests == []


def test_a_runbook_may_have_any_headings_and_its_inputs_and_output_in_words(library, propose):
    brief = "# Job\n## Setup\nFind them.\n## Inputs\n- the card of a member\n## Output\n- the phone"
    reply = plan(LOOK, inputs=["card"], tail="## Output\n`member.phone`")
    assert propose(brief, reply, CLEAN).workflow.output == "{{ member.phone }}"
    assert "## [1] Setup\n\n[2] Find them." in last_told(library.model.requests[0])


def test_a_finding_goes_back_and_the_corrected_plan_is_read_anew(library, propose):
    proposal = propose(BRIEF, plan(LOOK, TEXT), DROPPED, plan(LOOK, ASK, TEXT), CLEAN)
    assert "Nobody is asked." in last_told(library.model.requests[2])
    assert "Nobody is asked." not in told(library.model.requests[3])
    assert (proposal.findings, proposal.workflow.steps[1].id) == ([], "ok")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ([DROPPED, plan(LOOK, TEXT)], 'approval (sentence 3, step "sent"): Nobody is asked.'),
        ([DROPPED, *["junk"] * (ROUNDS - 1)], "Nobody is asked."),
        ([DROPPED, fail(400)], "Nobody is asked."),
        (["junk"] * 6, "The second reading failed"),
        ([fail(400)] * 6, "The second reading failed"),
    ],
)
@pytest.mark.slow
def test_approve_passes_no_draft_with_a_finding_also_the_second_time(library, script, words):
    for _ in range(2):
        library.model.play([plan(LOOK, TEXT), *script])
        said = library.cli("compile", library.write("job.md", BRIEF), "--approve", status=2)
        assert words in said.stderr and "job@1 is a draft" in said.stdout
    assert words in library.cli("workflow", "review", "job@1").stderr
    assert library.client.approve("job@1").current


def test_a_version_that_was_approved_is_not_made_current_against_a_finding(library, propose):
    propose(BRIEF.replace(", but a manager has to okay it first", ""), plan(LOOK, TEXT), CLEAN)
    library.client.approve("job@1")
    library.client.add({"name": "job", "steps": [{"id": "a", "sleep": 1}]})
    proposal = propose(BRIEF, plan(LOOK, TEXT), DROPPED, plan(LOOK, TEXT))
    assert (proposal.version.version, library.client.version("job").version) == (1, 2)


@pytest.mark.slow
def test_a_missing_fact_is_listed_and_nothing_is_stored(library, propose):
    with pytest.raises(OpenQuestionsError) as caught:
        propose(BRIEF, QUESTION + plan(LOOK, TEXT))
    assert caught.value.questions == ("Which number gets the text?",)
    library.model.play([QUESTION] * 2)
    said = library.cli("compile", "job.md", "--approve", status=2)
    assert "\n- Which number gets the text?\n" in said.stderr
    assert library.json("compile", "job.md", status=2)["questions"] == [*caught.value.questions]
    assert library.client.workflows() == []


@pytest.mark.slow
def test_a_terminal_is_asked_and_is_shown_the_brief_beside_the_plan(library):
    to_desk = '[3, 4] Text. `sent = send_text(phone="555-0", text="Pay")`'
    library.model.play([QUESTION, plan(LOOK, ASK, to_desk), CLEAN])
    keyboard, terminal = pty.openpty()
    command = library.spawn(
        "briefrun", "compile", library.write("job.md", BRIEF), stdin=terminal, stderr=terminal
    )
    os.write(keyboard, b"555-0\ny\n")
    shown = command.communicate(timeout=60)[0]
    asked = os.read(keyboard, 10_000).decode()
    os.close(keyboard)
    os.close(terminal)
    rows = [[side.strip() for side in line.split(" | ")] for line in shown.splitlines()]
    assert ["[2] Look up the member.", "1. Look them up. `member = find_member(card=card)`"] in rows
    assert "job@1 is current" in shown and "This took 3 model calls" in asked
    assert asked.index("Which number") < asked.index("side effects") < asked.index("Approve job@1?")
    assert all("Answer: 555-0" in last_told(one) for one in library.model.requests[1:])
    assert library.client.compile("job.md").model_calls == 0


@pytest.mark.parametrize("junk", ["Sure!", "", say(plan(LOOK, ASK), finish="length"), "\0"])
def test_junk_is_sent_back_a_few_times_and_leaves_no_version(library, propose, junk):
    with pytest.raises(CompileError, match=f"no valid workflow in {ROUNDS} attempts"):
        propose(BRIEF, *[junk] * (ROUNDS + 1))
    assert (len(library.model.requests), library.client.workflows()) == (ROUNDS, [])


def test_a_model_that_times_out_or_is_not_set_leaves_no_version(library, propose):
    os.environ.update(LLM_TIMEOUT="200ms", LLM_RETRIES="0")
    with pytest.raises(ModelError, match="LLM_TIMEOUT"):
        propose(BRIEF, stall("## Steps", threading.Event()))
    del os.environ["LLM_BASE_URL"]
    with pytest.raises(InputError, match="needs a model: set LLM_BASE_URL"):
        library.client.compile("job.md")
    assert library.client.workflows() == []


@pytest.mark.slow
def test_of_300_tools_beyond_the_budget_the_model_picks_and_writes_60_steps(library, propose):
    about = "Prunes one shrub. " + "It says much more. " * 20
    tools = (f'@tool\ndef shrub_{n}(a: int) -> int:\n    """{about}"""\n' for n in range(300))
    Path("tools.py").write_text("from runner import tool\n" + "".join(tools))
    brief = "# Job\n\n" + "".join(f"{n + 1}. Prune shrub {n}.\n" for n in range(60))
    steps = [f"[{n + 1}] Prune. `s{n} = shrub_{n}(a={f's{n - 1}' if n else 1})`" for n in range(60)]
    proposal = propose(brief, {"tools": [f"shrub_{n}" for n in range(60)]}, plan(*steps), CLEAN)
    choosing, writing, _ = map(told, library.model.requests)
    assert "shrub_299: " in choosing and "shrub_59(" in writing and "shrub_60(" not in writing
    assert (len(proposal.workflow.steps), proposal.model_calls) == (60, 3)


def test_a_stored_workflow_that_the_brief_names_is_offered(library, propose):
    steps = [{"id": "a", "sleep": 1}]
    library.client.add({"name": "send-bill", "inputs": {"card": {}}, "steps": steps})
    library.client.add({"name": "other", "steps": steps})
    propose(f"{HEAD}Run Send bill.", plan('[2] Run. `r = workflow("send-bill", card=card)`'), CLEAN)
    tools = library.model.requests[0]["messages"][1]["content"]
    assert 'workflow("send-bill", card: any)' in tools and '"other"' not in tools


def test_warnings_go_by_what_tools_declare(propose):
    proposal = propose(
        f"{HEAD}Do it all.".replace("- card", "- card\n- spare").replace("Do it", "Use KEY. Do it"),
        plan(
            "[3] Read. `member = find_member(card=card)`",
            '[3] Insert. `closed = close_loan(loan_id=secrets.KEY, state="lost")`',
            '[3] Text. `sent = send_text(phone="1", text="Hi")`',
        ),
        CLEAN,
    )
    assert proposal.warnings == [
        'The result of step "member" is not used.',
        'The input "spare" is not used.',
        'Step "closed" uses the secret KEY.',
        'Step "sent" calls send_text, which may have side effects.',
    ]


def test_a_question_outside_a_fence_is_asked_and_none_is_not(propose):
    with pytest.raises(OpenQuestionsError):
        propose(BRIEF, f"```markdown\n{plan(LOOK, ASK, TEXT)}```\n{QUESTION}")
    assert propose(BRIEF, plan(LOOK, ASK, TEXT, tail="## Questions\n- None."), CLEAN).findings == []


def test_the_address_of_a_notice_is_neither_shown_nor_invented(library, propose):
    notify = "## Options\n- notify: {%s}\n"
    propose(BRIEF + notify % 'slack: "https://hooks.example.com/private"', plan(LOOK), CLEAN)
    assert "private" not in json.dumps(library.model.requests)
    invented = plan(LOOK, tail=notify % "email: boss@example.com")
    assert propose(BRIEF, invented, plan(LOOK), CLEAN, fresh=True).workflow.notify == ()


@pytest.mark.parametrize(
    "text",
    [
        "Look.\n## Tools\nWe use the member list.\n## Options\nThere are none.",
        "## Instructions\n1. Look them up.",
        "1. Look.\n   - Needs: the VPN\n   - Retry: up to three times",
    ],
)
def test_a_runbook_may_use_the_words_of_the_notation_for_its_prose(propose, text):
    assert (
        propose(f"# Job\n\n{text}", plan('[1] `a = find_member(card="7")`'), CLEAN).model_calls == 2
    )

import json
import os
import threading

import pytest

from runner import CompileError, InputError, InvalidWorkflowError, ModelError, NotFoundError
from runner.compiler.shortlist import Shortlist
from runner.workflow import ToolSpec, holds
from tests.compiler.library import compiler_model
from tests.support.model_server import stall

HEAD = "# Job\n\n## Inputs\n- card\n\n## Steps\n1. Look up the member.\n"
LOANS = f"{HEAD}2. List their loans.\n"
PHONE = "{{ member.phone }}"


@pytest.fixture
def propose(library):
    def compile_brief(text, steps=(), fresh=False, **answers):
        library.model.play(compiler_model(steps, **answers))
        return library.client.compile(library.write("job.md", text), fresh=fresh)

    return compile_brief


def steps_of(proposal):
    return proposal.workflow.to_document()["steps"]


def test_prose_becomes_a_draft_that_replays_with_no_model(library, propose):
    text = (
        f"{LOANS}3. Ask me first, then close each loan that is over 7 days late as lost.\n"
        '4. If their fines are at least 5, text them "Pay {{ now }}".\n'
        '5. Otherwise text them "Thanks".\n'
    )
    proposal = propose(text, expression=["loan.days_late > 7", "member.fines > 5"])
    assert (proposal.version.status, proposal.version.origin) == ("draft", "model")
    assert proposal.model_calls == len(library.model.requests)
    with pytest.raises(NotFoundError, match="drafts"):
        library.client.start("job", {"card": "5"})

    library.model.play([])
    run = library.client.start("job@1", {"card": "5"})
    state = run.wait(
        60, on_event=lambda e: e.type == "approval_requested" and run.decide("approval", True)
    )
    assert (state.status, state.model_calls) == ("done", 0)
    assert [step.output for step in state.steps[3:]] == [
        ["m-5-9 lost", "m-5-30 lost"],
        "555-5: Pay {{ now }}",
        None,
    ]
    assert (
        library.client.validate(library.write("again.md", library.client.brief("job@1")))
        == proposal.workflow
    )


def test_the_inputs_and_steps_of_one_paragraph_are_found(propose):
    text = "# Job\n\nGiven a card, look up the member and list their loans for last night's date.\n"
    listing = {"List": ("list_loans", {"member_id": "member.id", "day": "yesterday"})}
    proposal = propose(text, listing, inputs=["card", "password"])
    assert proposal.workflow.inputs == {"card": {"type": "string"}}
    assert steps_of(proposal)[1]["args"]["day"] == "{{ run.date | add_days(-1) }}"


def test_prose_and_calls_mix_and_fields_are_kept(propose):
    text = f"{HEAD}   - id: who\n   - retry: 7\n"
    text += "2. `loans = list_loans(member_id=who.id)`\n3. Close each loan as lost.\n"
    who, loans, closed = steps_of(propose(text))
    assert (who["id"], who["retry"], loans["args"]) == ("who", 7, {"member_id": "{{ who.id }}"})
    assert (closed["forEach"], closed["args"]["loan_id"]) == ("{{ loans }}", "{{ item.id }}")


@pytest.mark.parametrize(
    "line", ["2. `x = slugfy()`", "   - retry: often", "   - wen: `true`", "   - `x = slugify()`"]
)
def test_a_fault_in_the_written_part_costs_no_call(library, propose, line):
    with pytest.raises(InvalidWorkflowError, match=r"job\.md:8: "):
        propose(HEAD + line)
    assert not library.model.requests


@pytest.mark.parametrize(
    "words",
    [
        "3. Close each loan as lost, but ask me first.",
        "3. Close each loan as lost once I approve.",
        "3. Close each loan as lost. Check with me first.",
        "3. If I agree, close each loan as lost.",
        "3. Close each loan as lost.\n\nAsk me before closing anything.",
        "3. Ask me before closing each loan as lost.",
        "3. Close each loan as lost.\n4. Ask me first.",
        "3. Close each loan as lost (ask me first).",
        "3. Do not close each loan as lost without my approval.",
        "3. Close each loan as lost once the librarian approves.",
        "3. Close each loan as lost, but get my sign off first.",
        "3. Before closing each loan as lost, ask me first.",
        "3. Close each loan as lost.\n## Notes\nAlways ask me before closing a loan.",
    ],
)
def test_an_approval_comes_before_its_step_wherever_it_is_written(propose, words):
    *_, asked, closed = steps_of(
        propose(LOANS + words, {"clos": ("close_loan", {"loan_id": "loan.id", "state": "lost"})})
    )
    assert asked["approval"].startswith("Go ahead? ") and closed["tool"] == "close_loan"


def test_conditions_reach_the_steps_that_depend_on_them(propose):
    text = (
        f"{HEAD}2. If their fines are over 5, list their loans.\n3. Close each loan as lost.\n"
        '4. If their fines are over 50, ask me.\n5. Text them "Hello".\n'
        '6. If their fines are under 1, stop.\n7. Text them "Pay".\n'
    )
    tests = ["member.fines > 5", "member.fines > 50", "member.fines < 1"]
    assert [step.get("when") for step in steps_of(propose(text, expression=tests))] == [
        None,
        *["{{ member.fines > 5 }}"] * 2,
        "{{ member.fines > 50 }}",
        "{{ true }}",
        "{{ not (member.fines < 1) }}",
    ]


OVER_10 = "member.fines > 10"


@pytest.mark.parametrize(
    ("words", "when"),
    [
        ('Text them "A" (if their fines are over 10).', OVER_10),
        ('Text them "A" as long as their fines are over 10.', OVER_10),
        ('Text them "A", except where their fines are over 10.', f"not ({OVER_10})"),
        ('Text them "A". Only do this if their fines are over 10.', OVER_10),
        ('Text them "A". Skip this if their fines are over 10.', f"not ({OVER_10})"),
        ('If their fines are over 10:\n   - text them "A"', OVER_10),
        (
            'If their fines are over 10, text them "A".\n   - when: `card != "1"`',
            f'(card != "1") and ({OVER_10})',
        ),
        (
            'If their fines are over 10, text them "B" and stop.\n3. Text them "A".',
            f"not ({OVER_10})",
        ),
        (
            'If their fines are over 10, text them "B". Then stop.\n3. Text them "A".',
            f"not ({OVER_10})",
        ),
    ],
)
def test_a_condition_is_found_wherever_it_stands(propose, words, when):
    last = steps_of(propose(f"{HEAD}2. {words}", expression=[OVER_10]))[-1]
    assert (last["args"]["text"], last["when"]) == ("A", f"{{{{ {when} }}}}")


def test_one_branch_of_a_chain_runs_also_after_an_edit(propose):
    text = (
        f'{HEAD}2. If their fines are over 1,000, text them "A".\n'
        '3. Otherwise, if their fines are over 5, text them "B".\n4. Otherwise, text them "C".'
    )

    def sent(brief):
        steps = propose(
            brief, expression=["member.fines > 1000", "member.fines > 5"]
        ).workflow.steps
        scopes = [{"member": {"fines": fines}} for fines in (2000, 6, 0)]
        return [
            "".join(one.args["text"] for one in steps[1:] if holds(one.when, scope))
            for scope in scopes
        ]

    assert sent(text) == ["A", "B", "C"]
    assert sent(text.replace("2. If", "2. Unless")) == ["B", "A", "A"]


@pytest.mark.parametrize(
    "words", ['If the member is blocked text them "A".', "Close each overdue loan as lost."]
)
def test_a_condition_that_cannot_be_worked_out_is_never_dropped(propose, words):
    proposal = propose(f"{LOANS}3. {words}", expression=[None])
    assert proposal.workflow.steps[-1].is_agent and "is left to a model" in proposal.warnings[0]


def test_a_rule_in_the_goal_and_a_ban_are_warned_of(propose):
    goal = "# Job\n\nOnly text members whose fines are high.\n"
    proposal = propose(HEAD.replace("# Job\n", goal) + "2. Do not text them twice.")
    assert (
        len(proposal.workflow.steps) == 1
        and len([one for one in proposal.warnings if "No step comes" in one]) == 2
    )


@pytest.mark.parametrize(
    "words",
    [
        '3. Ask me.\n4. Otherwise, text them "No".',
        '3. Stop.\n4. Text them "No".',
        "3. For each loan, if it is over 7 days late, stop.",
    ],
)
def test_a_stop_or_an_otherwise_that_cannot_work_is_refused(propose, words):
    with pytest.raises(InvalidWorkflowError, match=r'job\.md:(9|10): .*"(stop|otherwise)"'):
        propose(LOANS + words, expression=["loan.days_late > 7"])


def test_a_constant_from_the_goal_and_an_input_follow_an_edit(propose):
    text = "# Job\n\nIt takes a card. The limit is 10.\n\n1. Look up the member.\n"
    text += '2. If their fines are over the limit, text them "A".'
    propose(text, inputs=["card"], expression=["member.fines > 10"])
    edited = propose(text.replace("10", "50"), expression=["member.fines > 50"])
    assert edited.workflow.steps[1].when == "{{ member.fines > 50 }}"
    finding = {"Look up": ("find_member", {"card": "badge"})}
    renamed = propose(
        text.replace("card", "badge"), finding, inputs=["badge"], expression=[OVER_10]
    )
    assert list(renamed.workflow.inputs) == ["badge"]


def test_a_check_and_an_output_are_understood(propose):
    text = f"{HEAD}   Make sure that the fines are under 100.\n2. Return the member's phone.\n"
    proposal = propose(text, expression=["member.fines < 100"], output="member.phone")
    assert steps_of(proposal)[0]["doneWhen"] == "{{ output.fines < 100 }}"
    assert proposal.workflow.output == PHONE


def test_what_takes_judgement_stays_with_a_model_and_the_review_says_so(propose):
    text = f"{HEAD}2. Compose a greeting.\n"
    text += "3. If they seem forgetful, text them the note.\n\nNever on Fridays."
    sending = {
        "Text": ("send_text", {"phone": "member.phone", "text": "note"}),
        "Never": ("no step", {}),
    }
    proposal = propose(text, sending, expression=[None])
    _, note, judged, sent = steps_of(proposal)
    assert "tool" not in note and judged["outputSchema"] == {"type": "boolean"}
    assert (sent["when"], sent["args"]["text"]) == ("{{ seem_forgetful }}", "{{ note }}")
    assert proposal.warnings == [
        'No step comes of "Never on Fridays."',
        'Step "note" calls a model on every run.',
        'Step "seem_forgetful" calls a model on every run.',
        'Step "send_text" calls send_text, which may have side effects.',
    ]


def test_a_value_that_the_model_made_up_is_never_bound(propose):
    inventing = {"Text": ("send_text", {"phone": "member.phone", "text": "Dear reader, hello"})}
    proposal = propose(f"{HEAD}2. Text them something nice.", inventing)
    assert (
        steps_of(proposal)[1]["toolNames"] == ["send_text"] and "args" not in steps_of(proposal)[1]
    )
    assert "nothing gives its text" in proposal.warnings[0]


def test_an_answer_that_the_wording_speaks_against_is_asked_for_again(library):
    wrong = {"phone": "member.id", "text": "Hi"}
    script = [{"tool": "find_member", "result": ""}, {"tool": "send_text", "result": ""}]
    library.model.play([*script, {"card": "card"}, wrong, {"phone": "member.phone"}])
    proposal = library.client.compile(library.write("job.md", f'{HEAD}2. Text them "Hi".'))
    assert steps_of(proposal)[1]["args"] == {"phone": PHONE, "text": "Hi"}


def test_unused_things_and_secrets_are_warned_of(propose):
    text = HEAD.replace("- card", "- card\n- spare") + "2. Turn the secret TITLE_KEY into a slug."
    proposal = propose(text, {"Turn": ("slugify", {"title": "secrets.TITLE_KEY"})})
    assert proposal.warnings == [
        'The result of step "member" is not used.',
        'The input "spare" is not used.',
        'Step "slug" uses the secret TITLE_KEY.',
    ]


def test_another_language_is_cut_by_the_model(propose):
    parts = [{"if": None, "do": "Suche das Mitglied zur Karte"}]
    text = "# Aufgabe\n\nSuche das Mitglied zur Karte, die beim Start übergeben wird.\n"
    proposal = propose(
        text, {"Suche": ("find_member", {"card": "karte"})}, inputs=["Karte"], actions=parts
    )
    assert steps_of(proposal)[0]["args"] == {"card": "{{ karte }}"}


def test_recompiling_asks_only_about_what_changed(library, propose):
    text = f'{LOANS}3. Text them "One".\n'
    first = propose(text)
    del os.environ["LLM_MODEL"]
    again = propose(text)
    assert (again.model_calls, again.version, again.warnings) == (0, first.version, first.warnings)

    os.environ["LLM_MODEL"] = "scripted"
    library.client.approve("job@1")
    edited = propose(text.replace("One", "Two"))
    assert (edited.model_calls, str(edited.version), edited.version.status) == (2, "job@2", "draft")
    assert {(one.step, one.field) for one in edited.changes} == {
        ("send_text", "content"),
        ("send_text", "args"),
    }

    library.client.approve("job@2")
    reworded = propose(text.replace("One", "Two").replace("Look up", "Find"))
    assert reworded.model_calls == 2 and [one.field for one in reworded.changes] == ["content"]
    assert propose(text).version.current and library.client.version("job").version == 1
    assert propose(text, fresh=True).model_calls == first.model_calls


def test_a_draft_stays_one_when_it_is_added_and_a_rejected_one_is_not_reused(library, propose):
    calls = propose(HEAD).model_calls
    assert library.client.add(library.client.workflow("job@1")).status == "draft"
    library.client.reject("job@1")
    again = propose(HEAD)
    assert (again.model_calls, again.version.status) == (calls, "rejected")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Sure! Here is your workflow.", "was not valid JSON"),
        ({"tool": "summon_member", "result": "x"}, "summon_member"),
        ({"steps": []}, "did not match the schema"),
    ],
)
def test_junk_is_sent_back_a_few_times_and_leaves_no_version(library, reply, cause):
    library.model.play(lambda _: reply)
    with pytest.raises(CompileError, match=f'tool for "Look up the member.*3 attempts.*{cause}'):
        library.client.compile(library.write("job.md", HEAD))
    assert "Answer again" in library.model.requests[-1]["messages"][-1]["content"]
    assert library.client.workflows() == []


def test_a_model_that_times_out_or_is_not_set_leaves_no_version(library):
    os.environ.update(LLM_TIMEOUT="200ms", LLM_RETRIES="0")
    library.model.play([{"tool": "find_member", "result": "x"}, stall("{}", threading.Event())])
    with pytest.raises(ModelError, match="LLM_TIMEOUT"):
        library.client.compile(library.write("job.md", HEAD))
    del os.environ["LLM_BASE_URL"]
    with pytest.raises(InputError, match="needs a model: set LLM_BASE_URL"):
        library.client.compile("job.md")
    assert library.client.workflows() == []


def test_tools_beyond_the_budget_are_shortlisted():
    specs = [ToolSpec(name=f"tool_{n}", description=f"Prune shrub number {n}.") for n in range(900)]
    shortlist = Shortlist([*specs, ToolSpec(name="water_bed", description="Soak it.")], 500)
    offered = shortlist.offer(shortlist.scores("Water the bed.", ()), ["tool_899"])
    assert {"water_bed", "tool_899"} <= offered.keys() and len(
        json.dumps(list(offered.values()))
    ) < 600

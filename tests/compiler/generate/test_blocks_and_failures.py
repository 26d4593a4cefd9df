"""The compiler's loop, on workflows with blocks, waits, undos and failure handlers."""

import pytest

from tests.support import last_told
from tests.support.plans import CLEAN, found

BRIEF = """\
# Job

## Inputs
- card

## Steps
1. Look up the member and their loans.
2. For each loan:
   1. Close it as lost, and take that back on a failure.
      - retry: 7
   2. Wait two days for the fee.
   3. Text them.
3. If that fails, tell 555-0.
"""
PLAN = """\
## Steps
1. [2] Look. `member = find_member(card=card)`
2. [2] List. `loans = list_loans(member_id=member.id)`
3. [3] Each. `each = block()`
   - forEach: `loans`
   1. [4] Close. `closed = close_loan(loan_id=item.id, state="lost")`
      - retry: 7
      - undo: `close_loan(loan_id=item.id, state="returned")`
   2. [6] Wait. `fee = wait_for("fee", key=item.id)`
      - timeout: 2d
      - onError: undo
   3. [7] Text. `sent = send_text(phone=member.phone, text="Paid")`
4. [8] Tell. `told = send_text(phone="555-0", text=error)`
   - onFailure: [each]
   - recovers: false

## Inputs
- card

## Options
- concurrency: {key: "{{ card }}"}
- priority: 5
"""
WAIT = PLAN[PLAN.index("   2. [6]") : PLAN.index("   3. [7]")]


@pytest.fixture
def client(library, propose):
    library.client.approve(str(propose(BRIEF, PLAN, CLEAN).version))
    library.model.requests.clear()
    return library.client


@pytest.mark.parametrize("reply", [PLAN, PLAN.replace("   ", "\t")], ids=["spaces", "tabs"])
def test_a_block_has_the_sentences_of_its_steps_and_is_read_as_code(library, propose, reply):
    proposal = propose(BRIEF, reply, CLEAN)
    sources, read = proposal.review.sources, last_told(library.model.requests[1])
    assert (sources["each"], sources["told"]) == ([3, 4, 6, 7], [8])
    assert proposal.workflow.steps[2].inner_steps[0].content == "Close."
    assert '   2. `fee = wait_for("fee", key=item.id)`\n      - timeout: 2d' in read
    assert "- recovers: false" in read and "- priority: 5" in read and "Wait. `" not in read
    said, shown = proposal.review.rows(proposal.workflow)[3]
    assert "Wait two days" in said and "- undo: " in shown
    assert 'Step "sent" calls send_text, which may have side effects.' in proposal.warnings


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ("      - retry: 7\n", "", "must have the field retry: 7"),
        ("[7]", "[70]", 'step "each": begin it with the sentences'),
        ("key=item.id", "key=item.number", 'line 9, 2. [6] Wait. `fee = wait_for("fee", key=item'),
        ("phone=member.phone", "phone=member.fines", 'step "each": step "sent": argument "phone"'),
        ("phone=member.phone", "phone=item.days_late", 'argument "phone" must be'),
        ('item.id, state="returned"', 'item, state="returned"', 'undo: argument "loan_id" must'),
        ('item.id, state="returned"', 'output.id, state="returned"', "output.id"),
        ('item.id, state="returned"', '"a@b.example", state="returned"', "not give a@b.example"),
        ("text=error", "text=error.message", "error.message"),
        ("text=error", "text=each[0]", 'If step "each" is skipped or fails'),
        ("member.id)`", "member.id)`\n   - onError: continue", 'If step "loans" is skipped'),
        ("card=card)`", "card=card)`\n   - when: `card != ''`", 'step "sent": If step "member"'),
        ("## Inputs", "5. [8] Add. `n = each[0].size`\n## Inputs", "each[0].size"),
        ("- priority: 5", "- steps: []", "steps go under their own heading"),
    ],
)
def test_a_fault_goes_back_to_the_model(library, propose, right, wrong, fault):
    assert PLAN.count(right) == 1
    propose(BRIEF, PLAN.replace(right, wrong), PLAN, CLEAN)
    assert fault in last_told(library.model.requests[1])


def test_a_written_block_is_kept_beside_prose(library, propose):
    block = PLAN[PLAN.index("3. [3]") : PLAN.index("4. [8]")]
    for number in "3467":
        block = block.replace(f"[{number}] ", "")
    brief = BRIEF[: BRIEF.index("2. For")] + block
    reply = PLAN[: PLAN.index("3. [3]")] + block
    assert propose(brief, reply.replace("2d", "3d"), reply, CLEAN).review.sources["each"] == [3]
    assert "it must stay as the brief has it" in last_told(library.model.requests[1])


def test_a_revision_shows_as_a_change_to_one_step_of_the_block(library, client):
    library.model.play([PLAN.replace("2d", "3d").replace("[6]", "[6, 9]"), CLEAN])
    [change] = client.revise("job", "Wait three days.").changes
    assert str(change) == '~ step "each.fee": timeout: 172800 -> 259200'


def test_a_revision_that_drops_a_step_of_a_block_or_an_option_has_findings(library, client):
    careless = PLAN.replace(WAIT, "").replace("[7]", "[9]").replace("- priority: 5\n", "")
    library.model.play([careless, CLEAN, careless])
    assert [one.problem for one in client.revise("job", "Say thanks.").findings] == [
        'Step "fee" of the earlier plan is gone.',
        "The priority of the earlier plan is gone.",
    ]


def test_a_finding_about_a_step_of_a_block_lets_that_block_change(library, client):
    asked = PLAN.replace("555-0", "555-1").replace("[8]", "[8, 9]")
    finding = found("limit", "Too short.", step="fee")
    library.model.play([asked, finding, asked.replace("2d", "3d"), CLEAN])
    assert [one.step for one in client.revise("job", "Tell 555-1.").changes] == ["each.fee", "told"]


def test_a_repair_is_told_the_shapes_within_the_item_that_failed(library):
    brief = (
        "# Job\n1. `early = word_count(text=input.nothing)`\n   - onError: continue\n"
        '2. `each = block()`\n   - forEach: `["a b"]`\n'
        "   1. `slug = slugify(title=item)`\n   2. `n = word_count(text=slug.text)`\n"
    )
    library.client.add(library.write("job.md", brief))
    run = library.client.start("job", {})
    assert run.wait(60).status == "failed"
    reply = brief.replace("# Job", "## Steps")
    frozen, mended = (reply.replace("slug.text", one) for one in ('"a-b"', "slug"))
    library.model.play([one.replace("2. `n", "2. [3] `n") for one in (frozen, mended)] + [CLEAN])
    assert [one.step for one in library.client.repair(run.id).changes] == ["each.n"]
    opening, second, _ = map(last_told, library.model.requests)
    assert 'Mend step "each"' in opening and "In the run, slug was: " in opening
    assert "would hold one run's data for all" in second


def test_warnings_reach_into_blocks(propose):
    reply = PLAN.replace(WAIT, f"   2. [6] `again = find_member(card=card)`\n{WAIT}")
    reply = "".join(line for line in reply.splitlines(True) if "- undo:" not in line)
    assert {
        'The result of step "again" is not used.',
        'Step "fee" has onError: undo, but no step has an undo.',
    } <= set(propose(BRIEF, reply, CLEAN).warnings)


def test_a_dry_run_shows_the_steps_of_a_block_and_what_follows_a_failure(library, client):
    said = library.cli("run", "job", "-i", "card=7", "--dry-run").stdout
    assert "each.closed = close_loan(" in said and "undone by close_loan" in said
    assert 'each.fee = wait_for(event="fee", key={{ item.id }}); undoes its item if' in said
    assert "only if each fails; that failure stands" in said

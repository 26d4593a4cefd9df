"""Compiling again, and revising: only what is asked for changes."""

import os

import pytest

from runner import ConflictError, InputError
from tests.support import last_told
from tests.support.plans import CLEAN, found, plan

BRIEF = "# Job\n\nRemind members. Look up card 7. Text them if they owe over 200. Slug the phone.\n"
LOOK = '[2] Look. `member = find_member(card="7")`'
TEXT = '[3] Text. `sent = send_text(phone=member.phone, text="Pay")`\n- when: `member.fines > 200`'
SLUG = "[4] Slug. `slug = slugify(title=member.phone)`"
RAISED = TEXT.replace("200", "500")


@pytest.fixture
def client(library, propose):
    library.client.approve(str(propose(BRIEF, plan(LOOK, TEXT, SLUG), CLEAN).version))
    library.model.requests.clear()
    return library.client


def changed(proposal):
    return [(one.kind, one.step, one.field) for one in proposal.changes]


def test_the_goal_does_not_repeat_what_the_steps_carry_out(client):
    assert client.workflow("job").goal == "Remind members."


def test_an_unchanged_or_rewrapped_brief_needs_no_model(client, propose):
    del os.environ["LLM_MODEL"]
    for text in (BRIEF, BRIEF.replace(". ", ".\r\n") + "<!-- A note. -->"):
        again = propose(text)
        assert (again.model_calls, again.version.current, again.review.sources["slug"]) == (
            0,
            True,
            [4],
        )


def test_editing_one_sentence_changes_only_its_steps(library, client, propose):
    stray = plan(LOOK, RAISED, SLUG.replace("slug =", "renamed ="))
    other = plan(LOOK, RAISED, SLUG.replace(".phone", ".id"))
    reworded = plan(LOOK.replace("Look.", "Find them."), RAISED, SLUG)
    proposal = propose(BRIEF.replace("200", "500"), stray, other, reworded, CLEAN)
    opening, first, second, _ = map(last_told, library.model.requests)
    assert "1. [2] Look." in opening and "The sentences that are new: 3." in opening
    assert 'step "renamed": it changes the plan' in first and "Keep it as it was" in second
    assert changed(proposal) == [("changed", "sent", "when")]


def test_a_sentence_that_is_taken_out_takes_its_step_along(client, propose):
    text = BRIEF.replace("Text them if they owe over 200. ", "")
    proposal = propose(text, plan(LOOK, SLUG.replace("[4]", "[3]")), CLEAN)
    assert changed(proposal) == [("removed", "sent", None)]


def test_a_finding_frees_a_step_that_no_edit_touches(client, propose):
    fixed = plan(LOOK, RAISED, SLUG.replace(".phone", ".id"))
    script = [plan(LOOK, RAISED, SLUG), found("action", "Wrong.", 4, "slug"), fixed, CLEAN]
    assert len(propose(BRIEF.replace("200", "500"), *script).changes) == 2


def test_fresh_and_a_rejection_start_from_nothing(library, client, propose):
    script = [plan(LOOK, TEXT, SLUG), CLEAN]
    assert propose(BRIEF, *script, fresh=True).model_calls == 2
    assert "so far" not in last_told(library.model.requests[0])
    client.reject("job@1")
    again = propose(BRIEF, *script)
    assert (again.model_calls, again.version.status) == (2, "rejected")


def test_a_draft_stays_one_when_it_is_added(library, propose):
    workflow = propose(BRIEF, plan(LOOK, TEXT, SLUG), CLEAN).workflow
    assert library.client.add(workflow).status == "draft"


@pytest.mark.slow
def test_a_revision_is_a_small_draft_that_outlasts_compiling_and_yields_to_an_edit(
    library, client, propose
):
    library.model.play([plan(LOOK, RAISED.replace("[3]", "[3, 5]"), SLUG), CLEAN])
    said = library.json("revise", "job", "raise the limit to 500")
    assert (said["version"], said["status"], said["origin"]) == (2, "draft", "revision")
    assert [(one["step"], one["field"]) for one in said["changes"]] == [("sent", "when")]
    assert all("[5] raise the limit to 500" in last_told(one) for one in library.model.requests)
    client.approve("job@2")
    assert str(propose(BRIEF).version) == "job@2"

    propose(BRIEF.replace("200", "700"), plan(LOOK, TEXT.replace("200", "700"), SLUG), CLEAN)
    later = "raise the limit to 500 (Written later still, and overriding it: 3.)"
    assert all(later in last_told(one) for one in library.model.requests)


def test_a_document_is_revised_too_and_its_notices_are_not_shown(library):
    hook = "https://hooks.example.com/private-path"
    steps = [{"id": "a", "tool": "slugify", "args": {"title": "x"}}, {"id": "b", "sleep": 5}]
    library.client.add({"name": "job", "steps": steps, "notify": {"webhook": hook}})
    library.model.play([plan('`a = slugify(title="x")`', '[2, 3] `b = sleep("9s")`'), CLEAN])
    proposal = library.client.revise("job", "Wait 9 seconds.")
    assert changed(proposal) == [("changed", "b", "sleep")]
    assert "private-path" not in str(library.model.requests)


def test_a_revision_that_changes_nothing_or_asks_for_nothing_is_refused(library, client):
    library.model.play([plan(LOOK, TEXT, SLUG), CLEAN])
    with pytest.raises(ConflictError, match="proposes no change"):
        client.revise("job", "Make it nicer.")
    with pytest.raises(InputError, match="is empty"):
        client.revise("job", " ")
    assert len(client.versions("job")) == 1


@pytest.mark.slow
def test_a_time_in_the_brief_is_shown_and_then_scheduled_by_approval(library):
    options = '## Options\n- schedule: {cron: "0 7 * * 1-5", tz: %s}'
    replies = [plan(LOOK, tail=options % zone) for zone in ("Berlin", "Europe/Berlin")]
    library.model.play([*replies, CLEAN])
    brief = library.write("job.md", "# Job\n\nRun each weekday at 7, Berlin time. Look up card 7.")
    said = library.cli("compile", brief).stdout
    assert 'Did you mean "Europe/Berlin"?' in last_told(library.model.requests[1])
    assert "Approval schedules it: At 07:00 on Monday through Friday, Europe/Berlin time." in said
    assert library.client.schedules.list() == []
    library.cli("workflow", "approve", "job@1")
    [schedule] = library.client.schedules.list()
    assert (schedule.name, schedule.workflow, schedule.next[0].hour) == ("job", "job", 7)


def test_a_step_removed_though_its_sentence_remains_is_a_finding(client, propose):
    without = plan(LOOK, RAISED)
    [finding] = propose(BRIEF.replace("200", "500"), without, CLEAN, without).findings
    assert finding.problem == 'Step "slug" of the earlier plan is gone.'


def test_a_wish_may_take_a_step_out(library, client):
    library.model.play([plan(LOOK, TEXT), CLEAN])
    assert client.revise("job", "No slug any more.").findings == []


def test_going_back_to_an_old_wording_keeps_a_revision_and_a_rollback_stays(
    library, client, propose
):
    client.approve(
        str(propose(BRIEF.replace("200", "500"), plan(LOOK, RAISED, SLUG), CLEAN).version)
    )
    ask = '[5] Ask. `ok = approval("Go?")`'
    library.model.play([plan(LOOK, ask, RAISED, SLUG), CLEAN])
    client.approve(str(client.revise("job", "Ask first.").version))
    back = propose(BRIEF, plan(LOOK, ask, TEXT, SLUG), CLEAN)
    assert (str(back.version), client.version("job").version) == ("job@4", 3)
    client.reject("job@4")
    client.approve("job@2")
    assert str(propose(BRIEF.replace("200", "500")).version) == "job@2"


@pytest.mark.parametrize("prose", ["", "2. Slug the phone.\n"])
def test_a_revision_of_a_written_call_outlasts_compiling(library, propose, prose):
    brief = f'# Job\n1. Look. `member = find_member(card="7")`\n{prose}'
    look, slug = LOOK.replace("[2]", "[1]"), [SLUG.replace("[4]", "[2]")] * bool(prose)
    library.client.approve(str(propose(brief, plan(look, *slug), CLEAN).version))
    revised = look.replace("7", "8").replace("[1]", f"[1, {2 + len(slug)}]")
    library.model.play([plan(revised, *slug), CLEAN])
    library.client.approve(str(library.client.revise("job", "Use card 8.").version))
    again = propose(brief.replace("Slug", "Now slug"), plan(revised, *slug), CLEAN)
    assert (library.client.version("job").version, again.findings) == (2, [])


def test_a_second_reading_that_failed_is_made_by_the_next_compile(propose):
    reply = plan(LOOK, TEXT, SLUG)
    assert propose(BRIEF, reply, *["junk"] * 6).findings[0].kind == "unread"
    assert propose(BRIEF, reply, CLEAN).findings == []

"""Undoing the steps of a run, on a real worker."""

import pytest

from runner import ConflictError, InputError
from runner.runs.archiving import archive_batch
from tests.support import flow, step, until

NAP = {"id": "nap", "sleep": "1h"}
UNDO = {"tool": "note", "args": {"value": "{{ output }}"}}


def act(id, value=None, **fields):
    return step(id, "note", {"value": value or id}, **{"undo": UNDO} | fields)


def bad(**fields):
    return step("bad", "fails_for", {"value": "x", "bad": ["x"]}, **fields)


def undone(site):
    undos = (one for one in site.ledger() if one["step"].endswith(".undo"))
    return [one["value"] for one in undos if "value" in one]


def cancel_in_its_sleep(run, step="nap"):
    until(lambda: run.step(step).wake_at)
    run.cancel()
    return run.wait(60)


@pytest.fixture
def site(worked_site):
    return worked_site


@pytest.mark.slow
def test_a_cancel_undoes_what_took_effect_newest_first_and_then_cleans_up(site):
    each = act("each", "{{ item }}", forEach="{{ [1, 2] }}", concurrency=1)
    each["undo"] = {"tool": "note", "args": {"value": "{{ [a, item, output] }}"}}
    tidy = step("tidy", "note", always=True)
    run = site.start(flow(act("a"), act("no", when=False), each, NAP, act("later"), tidy))
    state = cancel_in_its_sleep(run)
    assert (state.status, state.undone) == ("cancelled", True)
    assert undone(site) == [["a", 2, 2], ["a", 1, 1], "a"] and site.calls()[-1] == "tidy"
    assert [one.undo and one.undo.status for one in state.steps[:2]] == ["done", None]
    told = [
        one.data["id"]
        for one in run.events()
        if one.type == "undo_updated" and one.data["status"] == "done"
    ]
    assert told == ["each.1", "each.0", "a"]


def test_a_plain_failure_waits_for_retry_or_undo_and_a_retry_then_uses_new_keys(site):
    kept, reader = step("kept", "note"), step("reader", "note", {"value": "{{ a }}"})
    run = site.start(
        flow(act("a"), step("once", "add_once", {"n": 1}, undo=UNDO), kept, reader, bad())
    )
    assert run.wait(60).status == "failed" and undone(site) == []
    archive_batch(site.stores, 0)
    said = site.cli("undo", run.id).stdout
    assert "a: undone" in said and "Its steps were undone" in said
    assert undone(site) == [2, "a"] and run.undo().state().status == "cancelled"
    with pytest.raises(ConflictError, match="given up"):
        run.skip("bad")

    site.open("x")
    state = run.retry().wait(60)
    assert (state.status, state.undone, state.steps[0].undo) == ("done", False, None)
    keys = [
        len({one["key"] for one in site.ledger(step=id)}) for id in ("a", "once", "kept", "reader")
    ]
    assert keys == [2, 2, 1, 2]
    assert run.undo().wait(60).undone and undone(site) == [2, "a"] * 2
    assert len({one["key"] for one in site.ledger(step="a.undo")}) == 2


def test_on_error_undo_stops_the_other_branches_and_the_run_still_fails(site):
    failing = bad(onError="undo", needs=["a"], undo=UNDO)
    state = site.start(flow(act("a"), NAP, failing)).wait(60)
    assert (state.status, state.error, state.undone) == (
        "failed",
        'step "bad": PermanentError: x is bad',
        True,
    )
    assert undone(site) == ["a"] and state.steps[1].status == "cancelled"


def test_a_refusal_undoes_the_steps_before_it(site):
    run = site.start(flow(act("a"), {"id": "ok", "approval": "Go?"}, act("b")))
    until(lambda: run.step("ok").question)
    assert run.decide("ok", False).wait(60).status == "cancelled" and undone(site) == ["a"]


@pytest.mark.parametrize("remedy", ["undo", "skip"])
def test_an_undo_that_fails_is_loud_and_holds_back_the_rest(site, remedy):
    stuck = {"tool": "fails_until", "args": {"name": "g"}, "retry": {"limit": 1, "delay": 0}}
    run = site.start(flow(act("a"), act("b", undo=stuck), NAP))
    state = cancel_in_its_sleep(run)
    assert (state.status, state.undone) == ("failed", False)
    assert state.error == 'the undo of step "b": OSError: g is not fixed'
    assert site.calls() == ["a", "b", "b.undo", "b.undo"]
    with pytest.raises(ConflictError, match=f"only partly undone.*skip {run.id} b.undo"):
        run.retry()
    site.open("g")
    state = (run.undo() if remedy == "undo" else run.skip("b.undo")).wait(60)
    assert (state.status, state.undone, site.calls()[-1]) == ("cancelled", True, "a.undo")


def test_a_call_that_is_under_way_is_awaited_and_undone_even_after_a_second_cancel(site):
    run = site.start(flow(act("a"), step("slow", "gate", {"name": "g"}, undo=UNDO)))
    site.began("slow")
    run.cancel(), run.cancel()
    assert run.state().finished_at is None
    site.open("g")
    assert run.wait(60).undone and undone(site) == [1, "a"]


def test_a_call_that_was_cut_short_is_made_again_under_its_key_to_learn_its_result(site):
    slow = step("slow", "async_gate", {"name": "g"}, undo=UNDO, timeout=0.2, retry=0)
    run = site.start(flow(slow))
    assert "timed out" in run.wait(60).error
    site.open("g")
    assert run.undo().wait(60).undone and undone(site) == ["through"]
    first, second = site.ledger(step="slow")
    assert first["key"] == second["key"]
    assert (first["attempt"], second["attempt"]) == (1, 2)


def test_an_at_most_once_call_that_was_cut_short_is_left_to_a_person(site):
    run = site.start(flow(step("pay", "gate_once", {"name": "g"}, undo=UNDO, timeout=0.2)))
    run.wait(60)
    assert f"retry {run.id} --from pay.undo" in run.undo().wait(60).error
    site.open("g")
    assert run.retry(from_step="pay.undo").wait(60).undone
    assert site.calls() == ["pay", "pay.undo"]


def test_a_result_that_fails_its_check_is_undone(site):
    checked = act("a", doneWhen="{{ output == 'b' }}", retry=0, onError="undo")
    assert site.start(flow(checked)).wait(60).status == "failed" and undone(site) == ["a"]


def test_the_steps_of_items_and_sub_workflows_are_undone_and_done_again(site):
    site.client.add(flow(act("inner"), name="kid"))
    steps = [act("a", "a{{ item }}"), step("mail", "note"), act("b", "b{{ item }}")]
    each = {"id": "each", "forEach": "{{ [1, 2] }}", "concurrency": 1, "steps": steps}
    run = site.start(flow({"id": "sub", "workflow": "kid"}, each, bad(onError="undo")))
    assert run.wait(60).undone and undone(site) == ["b2", "a2", "b1", "a1", "inner"]
    assert run.step("each.1.b").undo.status == "done"
    site.open("x")
    archive_batch(site.stores, 0)
    assert run.retry().wait(60).status == "done"
    counts = [len(site.ledger(step=id)) for id in ("inner", "each.0.a", "each.0.mail", "each.1.b")]
    assert counts == [2, 2, 1, 2]
    assert run.undo().wait(60).undone and len(undone(site)) == 10


def test_a_sub_workflow_with_an_undo_of_its_own_is_undone_by_that_alone(site):
    site.client.add(flow(act("inner"), name="kid"))
    whole = {"tool": "note", "args": {"value": "all of {{ output }}"}}
    cancel_in_its_sleep(site.start(flow({"id": "sub", "workflow": "kid", "undo": whole}, NAP)))
    assert undone(site) == ["all of inner"]


def test_on_error_undo_within_a_block_undoes_only_that_item(site):
    picky = step("picky", "fails_for", {"value": "{{ item }}", "bad": ["x"]}, onError="undo")
    each = {"id": "each", "forEach": "{{ input }}", "steps": [act("a", "{{ item }}"), picky]}
    run = site.start(flow(each), ["x", "y"])
    assert run.wait(60).status == "failed" and undone(site) == ["x"]
    assert run.undo().wait(60).undone and undone(site) == ["x", "y"]


def test_an_undo_that_fails_within_an_item_fails_the_run_and_can_be_skipped(site):
    stuck = {"tool": "fails_until", "args": {"name": "g"}, "retry": 0}
    each = {"id": "each", "forEach": "{{ [1] }}", "steps": [act("a"), act("b", undo=stuck), NAP]}
    run = site.start(flow(act("top"), each))
    until(lambda: len(site.ledger()) == 3)
    assert 'the undo of step "b"' in cancel_in_its_sleep(run, "each.0.nap").error
    assert f"briefrun skip {run.id} each.0.b.undo" in site.cli("status", run.id).stdout
    run.skip("each.0.b.undo")
    assert run.wait(60).undone and undone(site) == ["a", "top"]


def test_a_run_that_is_undone_is_no_longer_the_last_success(site):
    document = flow(act("a", "{{ (run.lastSuccess or {}).id | default('none') }}"), name="last")
    first = site.start(document)
    first.wait(60)
    archive_batch(site.stores, 0)
    first.undo().wait(60)
    assert site.start(document).wait(60).output == "none"


def test_a_step_that_is_done_gets_the_undo_of_the_version_that_its_run_moves_to(site):
    each = act("each", "{{ item }}", forEach="{{ [1, 2] }}")
    before = [one | {"undo": None} for one in (act("a"), each)]
    run = site.start(flow(*before, act("b"), bad()))
    run.wait(60)
    version = site.client.add(flow(act("a"), each, act("b"), bad(onError="undo"))).version
    assert run.retry(version=version).wait(60).undone and undone(site) == ["b", 2, 1, "a"]


@pytest.mark.parametrize(
    ("error", "undos"), [("ReadTimeout", ["found"]), ("ConnectTimeout", []), ("BadRequest", [])]
)
def test_a_call_that_raised_is_undone_only_if_it_got_no_reply(site, error, undos):
    args = {"name": "g", "error": error}
    run = site.start(flow(step("a", "loses_its_reply", args, undo=UNDO, retry={"delay": "1h"})))
    until(lambda: run.step("a").next_attempt_at)
    site.open("g")
    run.cancel()
    assert run.wait(60).status == "cancelled" and undone(site) == undos


def in_block(*steps):
    return {"id": "each", "forEach": "{{ [1] }}", "steps": list(steps)}


@pytest.mark.parametrize("wrap", [lambda one: one, in_block])
def test_an_undo_that_was_mistyped_is_fixed_by_another_version(site, wrap):
    mistyped = act("a", undo={"tool": "note", "args": {"value": "{{ output.nothing }}"}})
    run = site.start(flow(wrap(mistyped), bad(onError="undo")))
    assert "the undo of step" in run.wait(60).error
    other = site.client.add(flow(wrap(act("a", "other")), bad(onError="undo")))
    with pytest.raises(ConflictError, match="in more than their undos"):
        run.undo(version=other.version)
    fixed = site.client.add(flow(wrap(act("a")), bad(onError="undo")))
    assert run.undo(version=fixed.version).wait(60).undone and undone(site) == ["a"]


def test_the_done_items_of_a_block_get_the_undos_of_a_new_version(site):
    reader = step("reader", "note", {"value": "{{ each }}"})
    run = site.start(flow(in_block(act("a", undo=None)), reader, bad()))
    run.wait(60)
    version = site.client.add(flow(in_block(act("a")), reader, bad(onError="undo"))).version
    assert run.retry(version=version).wait(60).undone
    assert site.calls() == ["each.0.a", "reader", "bad", "bad", "each.0.a.undo"]


def test_what_would_leave_an_effect_behind_or_reverse_it_twice_is_refused(site):
    site.client.add(flow(act("inner"), name="kid"))
    sub = {"id": "sub", "workflow": "kid"}
    with pytest.raises(InputError, match="cannot be run with repeat"):
        site.start(flow(sub | {"repeat": "{{ true }}"}))
    with pytest.raises(InputError, match="recovers: may be false only with no undo"):
        site.start(flow(bad(), act("a", onFailure="bad", recovers=False)))
    run = site.start(flow(act("a"), sub, bad()))
    with pytest.raises(ConflictError, match=f"run {run.id} has used the result"):
        run.child(run.wait(60).steps[1].child).undo()
    with pytest.raises(ConflictError, match='lacks the step "a"'):
        run.retry(version=site.client.add(flow(sub, bad())).version)


@pytest.mark.parametrize("is_fixed", [False, True])
@pytest.mark.parametrize("wrap", [lambda one: one, in_block])
def test_after_an_undo_a_recovered_step_is_tried_again_before_its_fallback(site, wrap, is_fixed):
    main = wrap(step("main", "fails_for", {"value": "m", "bad": ["m"]}))
    fallback = act("mirror", "{{ p }}!", onFailure=main["id"])
    tidy = step("tidy", "note", always=True)
    run = site.start(flow(act("p"), main, fallback, tidy, bad(onError="undo")))
    assert run.wait(60).undone and undone(site) == ["p!", "p"]
    site.open("x"), is_fixed and site.open("m")
    before = len(site.calls())
    assert run.retry().wait(60).status == "done"
    again = [call.removeprefix("each.0.") for call in site.calls()[before:]]
    assert again == ["p", "main", *["mirror"] * (not is_fixed), "tidy", "bad"]


def test_a_retried_child_does_not_wait_for_the_turn_that_its_parent_has(site):
    deeper = {"id": "sub", "workflow": "again", "args": {"deep": True}, "when": "{{ not deep }}"}
    steps = act("a"), deeper, bad(when="{{ deep }}")
    run = site.start(flow(*steps, name="again", inputs={"deep": {"default": False}}, concurrency=1))
    assert run.wait(60).status == "failed"
    site.open("x")
    assert run.retry().wait(60).status == "done"

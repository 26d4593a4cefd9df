"""Sleeps, rounds, `onError` and `always`. One worker with one slot serves all of them."""

import pytest

from tests.support import flow, statuses, step, until

COUNT = {"n": "{{ previous or 0 }}"}
FAILS = step("fails", "fails_until", {"name": "{{ run.id }}"}, retry=0)
TIDY = step("tidy", "echo", always=True)


@pytest.fixture
def start(busy_site):
    return lambda *steps, input=None, **keys: busy_site.start(flow(*steps, **keys), input)


@pytest.mark.slow
def test_a_sleep_holds_no_slot_and_can_be_skipped_or_cancelled(start):
    steps = [{"id": "nap", "sleep": "{{ input }}"}, step("after", "echo", {"value": 1})]
    skipped, cancelled, short = (start(*steps, input=length) for length in ("1d", "1d", "300ms"))
    state = short.wait(60)
    assert (state.steps[1].attempts[0].started_at - state.created_at).total_seconds() >= 0.3
    nap = skipped.state().steps[0]
    assert (skipped.state().status, nap.status, nap.reason) == ("waiting", "in_progress", "waiting")
    assert round((nap.wake_at - nap.attempts[0].started_at).total_seconds() / 3600) == 24
    assert skipped.skip("nap").wait(60).output == 1
    assert cancelled.cancel() and cancelled.state().status == "cancelled"
    assert "is not a duration" in start(*steps, input="soon").wait(60).error


@pytest.mark.parametrize(
    ("collect", "output"),
    [(False, 3), (True, [1, 2, 3]), ("{{ [output, 0] }}", [1, 0, 2, 0, 3, 0])],
)
def test_rounds_spend_no_retries_and_are_collected(busy_site, start, collect, output):
    repeat = {"until": "{{ output == 3 }}", "every": "10ms", "collect": collect}
    state = start(step("n", "add_one", COUNT, repeat=repeat, retry=0)).wait(60)
    assert (state.output, state.steps[0].retries, state.steps[0].rounds) == (output, 0, 3)
    calls = busy_site.ledger(run=state.id)
    assert len({call["key"] for call in calls}) == 3 and {call["attempt"] for call in calls} == {1}


def test_the_limit_fails_a_step_and_retry_goes_on_from_its_last_round(busy_site, start):
    run = start(
        step(
            "n",
            "add_once",
            COUNT,
            repeat={"until": "{{ output == 3 }}", "limit": 2, "collect": True},
        )
    )
    assert "still false after 2 rounds" in run.wait(60).error
    assert run.retry().wait(60).output == [1, 2, 3]
    assert run.retry(from_step="n").wait(60).steps[0].rounds == 2
    assert len(busy_site.ledger(run=run.id)) == 5


def test_each_item_has_its_own_rounds(start):
    polled = step(
        "n",
        "add_one",
        COUNT,
        forEach="{{ [1, 3] }}",
        repeat={"until": "{{ output == item }}", "collect": True},
    )
    assert start(polled).wait(60).output == [[1], [1, 2, 3]]


def test_on_error_goes_on_with_null_and_a_retry_leaves_that_step_alone(busy_site, start):
    items = step(
        "each", "add_one", {"n": "{{ item }}"}, forEach="{{ [1, 'x', 3] }}", onError="continue"
    )
    soft = step("soft", "raises", {"kind": "permanent"}, onError="continue")
    run = start(soft, items, FAILS, output="{{ [soft, each] }}")
    assert run.wait(60).error.startswith('step "fails"')
    busy_site.open(run.id)
    state = run.retry().wait(60)
    assert (state.status, state.output) == ("done", [None, [2, None, 4]])
    assert (state.steps[0].status, state.steps[1].items.failed) == ("failed", 1)
    assert busy_site.calls(run=run.id).count("soft") == 1


def test_a_refusal_with_on_error_skips_what_needed_consent(start):
    asking = {"id": "ok", "approval": "Go?", "onError": "continue"}
    run = start(
        asking, step("pay", "echo"), step("tell", "echo", {"value": "{{ ok.approved }}"}, when=True)
    )
    until(lambda: run.state().status == "waiting")
    state = run.decide("ok", False).wait(60)
    assert (state.status, state.output, state.steps[1].reason) == ("done", False, "skipped")


@pytest.mark.parametrize("remedy", ["retry", "skip"])
def test_a_clean_up_runs_after_a_failure_and_again_when_the_run_goes_on(busy_site, start, remedy):
    tidy = TIDY | {"args": {"value": "{{ used }}"}}
    run = start(FAILS, step("used", "echo", {"value": 1}), tidy, step("last", "echo"))
    state = run.wait(60)
    assert statuses(state) == {
        "fails": "failed",
        "used": "pending",
        "tidy": "done",
        "last": "pending",
    }
    assert (state.status, state.steps[2].output) == ("failed", None)
    busy_site.open(run.id)
    state = (run.retry() if remedy == "retry" else run.skip("fails")).wait(60)
    assert (state.status, state.steps[2].output) == ("done", 1)
    assert busy_site.calls(run=run.id)[-3:] == ["used", "tidy", "last"]


def test_a_clean_up_waits_for_all_before_it_and_for_no_other_branch(start):
    naps = [{"id": name, "sleep": "1d", "needs": []} for name in ("near", "far")]
    run = start(FAILS, *naps, step("used", "echo", needs=["fails", "near"]), TIDY)
    until(lambda: run.state().status == "waiting" and statuses(run.state())["fails"] == "failed")
    assert statuses(run.state())["tidy"] == "pending"
    run.skip("near")
    until(lambda: statuses(run.state())["tidy"] == "done")
    assert run.skip("far").wait(60).status == "failed"


@pytest.mark.parametrize("ending", ["cancel", "refuse"])
def test_a_clean_up_runs_after_a_cancel_and_a_second_cancel_stops_it(start, ending):
    run = start(
        {"id": "ok", "approval": "Go?"},
        step("used", "echo"),
        TIDY,
        {"id": "slow", "sleep": "1d", "always": True},
    )
    until(lambda: run.state().status == "waiting")
    run.cancel() if ending == "cancel" else run.decide("ok", False)
    until(lambda: run.state().steps[3].wake_at, "the clean-up")
    if ending == "cancel":
        assert run.cancel() and statuses(run.state())["slow"] == "cancelled"
    else:
        run.skip("slow")
    state = run.wait(60)
    assert (state.status, statuses(state)["used"], state.steps[2].reason) == (
        "cancelled",
        "cancelled",
        None,
    )


def test_a_skip_repeats_just_the_clean_ups_behind_it(busy_site, start):
    second = FAILS | {"id": "second"}
    apart = [FAILS | {"id": "other", "needs": []}, TIDY | {"id": "apart"}]
    run = start(FAILS, second, TIDY, *apart, {"id": "alive", "sleep": "1d", "needs": []})
    until(
        lambda: (
            {"tidy", "apart"} <= {*busy_site.calls(run=run.id)} and run.state().status == "waiting"
        )
    )
    run.skip("fails")
    until(lambda: busy_site.calls(run=run.id)[-2:] == ["second", "tidy"])
    assert run.skip("alive").wait(60).status == "failed"
    assert busy_site.calls(run=run.id).count("apart") == 1


def test_a_clean_up_that_runs_at_most_once_survives_a_cancel_and_a_retry(busy_site, start):
    run = start(FAILS, step("tidy", "add_once", {"n": 1, "seconds": 0.3}, always=True))
    until(lambda: "tidy" in busy_site.calls(run=run.id))
    run.cancel()
    assert run.wait(60).steps[1].output == 2
    busy_site.open(run.id)
    assert run.retry().wait(60).status == "done" and busy_site.calls(run=run.id).count("tidy") == 1

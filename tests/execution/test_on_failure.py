"""Steps that run only when another has failed, on a real worker."""

import pytest

from tests.support import flow, statuses, step

SEEN = {"value": "{{ failed_step }}: {{ error }}"}
AFTER, TIDY = step("after", "note"), step("tidy", "note", always=True)


def picky(id, **fields):
    """It fails if the run's input names it."""
    return step(id, "fails_for", {"value": id, "bad": "{{ input }}"}, **fields)


@pytest.fixture
def site(worked_site):
    return worked_site


@pytest.mark.parametrize(
    ("failing", "status", "calls"),
    [
        ([], "done", ["upload", "after"]),
        (["upload"], "done", ["upload", "mirror", "after"]),
        (["upload", "mirror"], "done", ["upload", "mirror", "disk", "after"]),
        (["upload", "mirror", "disk"], "failed", ["upload", "mirror", "disk"]),
    ],
)
def test_each_fallback_runs_if_the_one_before_fails_and_the_clean_up_runs_once(
    site, failing, status, calls
):
    fallbacks = picky("mirror", onFailure="upload"), picky("disk", onFailure="mirror")
    state = site.start(flow(picky("upload"), *fallbacks, AFTER, TIDY), failing).wait(60)
    assert (state.status, site.calls()) == (status, [*calls, "tidy"])


def test_a_retry_tries_the_first_step_again_and_needs_no_fallback_if_it_works(site):
    steps = picky("upload"), picky("mirror", onFailure="upload"), AFTER
    run = site.start(flow(*steps), ["upload", "mirror"])
    assert run.wait(60).error == 'step "upload": PermanentError: upload is bad'
    site.open("upload")
    assert run.retry().wait(60).status == "done"
    assert site.calls() == ["upload", "mirror", "upload", "after"]


def test_one_that_does_not_recover_sees_the_error_of_any_step_that_it_names(site):
    alert = step("alert", "note", SEEN, onFailure=["a", "b"], recovers=False)
    once = step("page", "add_once", {"n": 1}, onFailure=["a", "b"], recovers=False)
    run = site.start(flow(picky("a"), picky("b"), alert, once, AFTER), ["a", "b"])
    assert statuses(run.wait(60)) == {
        "a": "failed",
        "b": "pending",
        "alert": "done",
        "page": "done",
        "after": "pending",
    }
    assert run.arguments("alert") == {"value": "a: PermanentError: a is bad"}
    site.open("a")
    assert run.retry().wait(60).error == 'step "b": PermanentError: b is bad'
    assert [one["value"] for one in site.ledger(step="alert")] == [
        "a: PermanentError: a is bad",
        "b: PermanentError: b is bad",
    ]
    assert len(site.ledger(step="page")) == 2


def test_it_waits_until_the_retries_are_spent(site):
    flaky = step("a", "flaky", {"failures": 1}, retry={"delay": 0})
    state = site.start(flow(flaky, step("b", "note", onFailure="a"))).wait(60)
    assert (state.status, state.steps[1].reason) == ("done", "skipped")


@pytest.mark.parametrize(("word", "status"), [("bad", "done"), ("late", "failed")])
def test_a_failure_stands_and_is_undone_if_its_handlers_condition_is_false(site, word, status):
    first = step("first", "note", undo={"tool": "note"})
    handler = step("b", "note", onFailure="a", when=f"{{{{ '{word}' in error }}}}")
    state = site.start(flow(first, picky("a", onError="undo"), handler), ["a"]).wait(60)
    assert (state.status, site.calls()[-1]) == (status, "b" if status == "done" else "first.undo")


def test_items_and_blocks_see_the_error_and_so_does_a_step_after_on_error_continue(site):
    each = step("each", "note", SEEN, onFailure="a", forEach="{{ [1] }}")
    block = {
        "id": "block",
        "onFailure": "a",
        "forEach": "{{ [1] }}",
        "steps": [step("x", "note", SEEN)],
    }
    document = flow(picky("a", onError="continue"), each, block, output="{{ each + block }}")
    assert site.start(document, ["a"]).wait(60).output == ["a: PermanentError: a is bad"] * 2


@pytest.mark.parametrize(("failing", "output"), [([], "upload"), (["upload"], "mirror")])
def test_a_workflow_or_a_block_that_ends_in_fallbacks_gives_the_result_that_it_got(
    site, failing, output
):
    steps = [
        picky("upload"),
        picky("mirror", onFailure="upload"),
        picky("disk", onFailure="mirror"),
    ]
    assert site.start(flow(*steps), failing).wait(60).output == output
    block = {"id": "each", "forEach": "{{ [1] }}", "steps": steps}
    assert site.start(flow(block), failing).wait(60).output == [output]


def test_an_item_of_a_step_that_was_recovered_from_can_be_retried(site):
    each = step("each", "fails_for", {"value": "{{ item }}", "bad": ["b"]}, forEach="{{ input }}")
    run = site.start(flow(each, step("other", "note", {"value": 0}, onFailure="each")), ["a", "b"])
    assert run.wait(60).output == 0
    site.open("b")
    assert run.retry(from_step="each.1").wait(60).output == ["a", "b"]
    assert site.calls()[3:] == ["each.1"]

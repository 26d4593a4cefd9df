"""Replaying a version against a past run. The harness makes the past runs, and its stores stand
for the installation."""

import pytest

from runner import Client, ConflictError, File, NotFoundError, PermanentError, WaitTimeoutError
from runner.runs import archiving
from runner.testing import Harness
from tests.support import flow, step


def echo(value=None):
    return value


def fetch(value=None):
    return [{"id": name, "cents": 100 * n} for n, name in enumerate("abc", 1)]


def say(id, value=None, tool="echo", **fields):
    return step(id, tool, {"value": value}, **fields)


ROWS = say("rows", tool="fetch")
ASK = {"id": "ok", "approval": "Go on?"}


def each(id, value, **fields):
    return say(id, value, forEach="{{ rows }}", **fields)


@pytest.fixture
def past(empty_site):
    with Harness() as harness:
        harness.use(echo, fetch)
        yield harness


@pytest.fixture
def client(past):
    with Client() as client:
        yield client


@pytest.fixture
def replay(past, client):
    def replay(run, *steps, **keys):
        return client.replay(run.id, past.add(flow(*steps, **keys)).version)

    return replay


def changes(found):
    return [(one.kind, one.step, *map(str, one.differences)) for one in found.changes]


def unknown(found):
    return [one.step for one in found.unknown]


def test_a_changed_argument_is_shown_and_only_what_reads_it_is_unknown(past, replay):
    later = {"id": "n", "value": "{{ a }}"}, say("b", "{{ n }}"), say("c", "{{ rows[0].id }}")
    run = past.run(flow(ROWS, say("a", {"sum": [1, "{{ rows[1].cents }}"]}), *later))
    found = replay(run, ROWS, say("a", {"sum": [1, "{{ rows[2].cents }}"]}), *later)
    assert changes(found) == [("changed", "a", "value.sum[1]: 200 -> 300")]
    assert (found.same, found.changed, found.status, found.output) == (2, 1, "done", [])
    assert [*map(str, found.unknown)] == ['b: it depends on step "n", whose result is not known']


def test_items_are_recognized_when_a_filter_moves_them(past, replay):
    run = past.run(flow(ROWS, each("sent", "{{ item.id }}", where="{{ item.id != 'c' }}")))
    found = replay(run, ROWS, each("sent", "{{ item.id }}", where="{{ item.id == 'b' }}"))
    assert changes(found) == [("removed", "sent.0", 'value: "a" -> (none)')]
    assert [*map(str, found.output)] == ['[0]: "a" -> "b"', '[1]: "b" -> (none)']
    found = replay(run, ROWS, each("sent", "{{ item.id }}"))
    assert (changes(found), found.output) == ([("added", "sent.2", 'value: "c"')], [])


def test_a_renamed_step_keeps_its_result_and_a_new_one_takes_nobodys(past, replay):
    run = past.run(flow(ROWS, say("a", "{{ rows[0].id }}")))
    assert replay(run, say("got", tool="fetch"), say("a", "{{ got[0].id }}")).is_same
    found = replay(run, say("early", tool="fetch"), ROWS, say("a", "{{ rows[0].id }}"))
    assert (changes(found), found.same) == ([("added", "early", "value: null")], 2)


def test_calls_that_hang_on_an_unknown_condition_are_not_reported_as_removed(past, replay):
    later = each("sent", "{{ item.id }}"), say("b", 1, when="{{ rows | length > 0 }}")
    run = past.run(flow(ROWS, *later))
    found = replay(run, say("rows", "new", tool="fetch"), *later)
    assert (found.changed, unknown(found), found.output) == (1, ["sent", "b"], [])


def test_everything_replays_unchanged_under_its_own_version(past, client):
    past.add(flow(say("in", "{{ [run.id, run.lastSuccess] }}"), ASK, name="child"))
    past.approve("ok", "fine", after="1h")
    past.send("paid", data={"cents": 5}, after="2h")
    past.answer("think", "Hello")
    past.judge("judged", True)
    past.fail("echo", times=2, step="flaky")
    past.fail("echo", PermanentError("no"), step="broken")
    past.replace("echo", in_turn=[[1], [2], []], step="pages")
    rounds = {"until": "{{ not output | length > 0 }}", "collect": "{{ output }}"}
    job = flow(
        ROWS,
        say("flaky", "{{ [input, run.id, run.scheduledFor, run.lastSuccess] }}"),
        say("broken"),
        say("fallback", "{{ error }}", onFailure=["broken"]),
        say("pages", "{{ previous }}", repeat=rounds),
        {"id": "nap", "sleep": "1d"},
        {"id": "paid", "waitFor": "paid", "timeout": "3d"},
        {"id": "sub", "workflow": "child"},
        {"id": "all", "forEach": "{{ rows }}", "steps": [say("one", "{{ [item, run.id] }}")]},
        {"id": "think", "content": "Greet."},
        say("judged", "{{ [paid, pages, sub, think, fallback, all] }}", judge="It is fine."),
    )
    run = past.run(job, 7, at="2020-01-02T03:00", last_success={"output": 1})
    found = client.replay(run.id)
    assert (run.status, found.is_same, found.same) == ("done", True, 13), [*found.lines()]


def test_it_uses_the_past_runs_id_time_input_and_last_success(past, replay):
    first = past.run(flow(say("a", "{{ run.lastSuccess }}")), 7, at="2020-01-01T03:00")
    run = past.run("job", 7, at="2020-01-02T03:00")
    past.run("job", 7, at="2020-01-03T03:00")
    found = replay(run, say("b", "{{ [run.id, run.date, input, run.lastSuccess.id] }}"))
    assert found.changes[0].differences[0].after == [run.id, "2020-01-02", 7, first.id]


def test_a_block_and_a_sub_workflow_are_followed_step_by_step(past, replay):
    def steps(value):
        inner = [say("pay", value), say("tell", "{{ item.id }}"), say("file", "{{ pay }}")]
        block = {"id": "all", "forEach": "{{ rows }}", "steps": inner}
        sub = {"id": "sub", "workflow": "child", "args": {"n": value.replace("item", "rows[2]")}}
        return ROWS, block, sub, say("x", "{{ all }}"), say("y", "{{ sub }}")

    past.add(flow(say("in", "{{ input.n }}"), name="child"))
    found = replay(
        past.run(flow(*steps("{{ item.cents }}"))), *steps("{{ [item.cents, 250] | min }}")
    )
    assert changes(found) == [
        ("changed", "all.2.pay", "value: 300 -> 250"),
        ("changed", "sub.in", "value: 300 -> 250"),
    ]
    assert (unknown(found), found.same) == (["all.file", "x", "y"], 8)


def test_a_decision_is_reused_and_a_new_question_has_no_answer(past, replay):
    past.approve("ok", after="2h")
    run = past.run(flow(ASK, say("a")))
    reworded = replay(run, ASK | {"approval": "Sure?"}, say("a"))
    assert changes(reworded) == [("changed", "ok", 'question: "Go on?" -> "Sure?"')]
    assert (reworded.same, reworded.unknown) == (1, [])
    hurried = replay(run, ASK | {"timeout": "1h"}, say("a"))
    assert (hurried.status, changes(hurried)[0][:2]) == ("cancelled", ("removed", "a"))
    second = replay(run, ASK, {"id": "boss", "approval": "Really?"}, say("a"))
    assert (changes(second)[0][:2], unknown(second)) == (("added", "boss"), ["a"])


def test_refusals_timeouts_failures_and_undos_are_replayed(past, client, replay):
    def paying(value):
        return say("pay", 5, undo={"tool": "echo", "args": {"value": value}})

    past.refuse("ok")
    run = past.run(flow(paying("{{ output }}"), ASK, say("never")))
    assert (run.status, client.replay(run.id).is_same) == ("cancelled", True)
    found = replay(run, paying("{{ output + 1 }}"), ASK, say("never"))
    assert changes(found) == [("changed", "pay.undo", "value: 5 -> 6")]
    wait = {"id": "paid", "waitFor": "paid", "timeout": "1d"}
    run = past.run(flow(wait, say("a")))
    assert (run.status, client.replay(run.id).is_same) == ("failed", True)
    assert changes(replay(run, wait | {"onError": "continue"}, say("a")))[0][:2] == ("added", "a")
    assert unknown(replay(run, wait | {"timeout": "2d"}, say("a"))) == ["paid"]


@pytest.mark.parametrize(
    ("new", "keys", "words"),
    [
        (say("a", "{{ rows[0].missing }}"), {}, "missing"),
        (say("a", 1, doneWhen="{{ output > 1 }}"), {}, "doneWhen"),
        (say("a", 1, retry=1), {}, "it needed 2 retries"),
        (say("a", 1), {"inputs": {"who": {"type": "string"}}}, "could not start"),
    ],
)
def test_it_says_when_the_version_would_have_failed(past, replay, new, keys, words):
    past.fail("echo", times=2)
    found = replay(past.run(flow(ROWS, say("a", 1))), ROWS, new, **keys)
    assert found.status == "failed"
    assert words in [*found.lines()][-1]


def test_a_changed_repeat_prompt_or_judge_has_no_known_result(past, replay):
    def steps(until="true", task="Greet.", **more):
        poll = say("poll", 1, repeat={"until": f"{{{{ {until} }}}}"})
        return {"id": "think", "content": task}, poll, say("a", "{{ poll }}", **more)

    past.answer("think", "Hello")
    run = past.run(flow(*steps()))
    assert changes(replay(run, *steps(task="Wave."))) == [
        ("changed", "think", 'task: "Greet." -> "Wave."')
    ]
    found = replay(run, *steps(until="output == 1"))
    assert (found.changes[0].step, unknown(found)) == ("poll", ["a"])
    assert "no model has judged" in replay(run, *steps(judge="Fine.")).unknown[0].reason


def test_a_run_that_a_person_cancelled_is_not_taken_for_a_change(past, client):
    run = past.start(flow(say("a"), ASK, say("b"))).cancel()
    found = client.replay(run.id)
    assert (found.changed, unknown(found)) == (0, [None, "b", "ok"])


@pytest.mark.parametrize("broken", [say("a", "{{ input.no }}"), each("a", "{{ item.no }}")])
def test_a_step_that_a_person_skipped_gives_what_they_gave(past, client, replay, broken):
    run = past.run(flow(ROWS, broken, say("b", "{{ a }}")), {})
    client.get(run.id).skip("a", [1])
    assert run.finish().status == "done"
    found = replay(run, ROWS, broken, say("b", "{{ a[0] }}"))
    assert (changes(found), unknown(found)) == ([("changed", "b", "value: [1] -> 1")], ["a"])


def test_nothing_is_called_new_if_the_past_run_itself_cannot_be_followed(past, replay):
    past.secret("port", "80")
    run = past.run(flow(say("a", "{{ secrets.PORT | int }}"), say("b")))
    found = replay(run, say("a", 80), say("b"))
    assert (found.changed, unknown(found)) == (0, [None])


def test_a_condition_on_a_secret_is_unknown(past, replay):
    past.secret("mode", "live")
    guarded = say("a", when="{{ secrets.MODE == 'live' }}")
    found = replay(past.run(flow(guarded)), guarded)
    assert (found.changed, unknown(found), found.is_same) == (0, ["a"], False)


def test_long_values_are_shown_where_they_differ_and_long_lists_are_counted(past, replay):
    def steps(end):
        return [say("a", "x" * 2000 + end + "y" * 2000, forEach="{{ input }}")]

    found = replay(past.run(flow(*steps("1")), [*range(205)]), *steps("2"))
    shown = found.changes[0].differences[0]
    assert (found.changed, len(found.changes), len(shown.after)) == (205, 200, 1001)
    assert "x1y" in shown.before and "x2y" in str(shown)


def test_an_archived_run_is_replayed_and_nothing_is_stored(past, client):
    past.approve("ok")
    run = past.run(flow(ASK, say("a")))
    stores = client._stores
    stores.checkpointer.save(run.id)
    archiving.archive_batch(stores, -86400)
    keys = {*stores.server.redis.keys(f"{stores.server.prefix}:*")}
    assert stores.todos.header(run.id) is None
    assert client.replay(run.id[:8]).is_same
    assert {*stores.server.redis.keys(f"{stores.server.prefix}:*")} == keys
    assert len(client.runs()) == 1


def test_what_cannot_be_replayed_is_refused(past, client):
    waiting = past.start(flow(ASK))
    with pytest.raises(ConflictError, match="still waiting"):
        client.replay(waiting.id)
    run = past.run(flow({"id": "all", "forEach": "{{ input }}", "steps": [say("a")]}), [1])
    with pytest.raises(ConflictError, match=f"of run {run.id}; replay that"):
        client.replay(run.step("all.0").child)
    with pytest.raises(NotFoundError, match="has no version 9"):
        client.replay(run.id, 9)
    with pytest.raises(WaitTimeoutError):
        client.replay(run.id, timeout=0)


def test_large_results_and_files_are_replayed_and_compared_whole(empty_site):
    def rows(value=None):
        return ["x" * 100] * 100

    def report(value=None):
        return {"file": File(b"content", "report.txt"), "bytes": b"raw"}

    def version(last):
        output = {"rows": f"{{{{ rows + ['{last}'] }}}}", "report": "{{ report }}"}
        steps = say("rows", tool="rows"), say("report", "{{ rows[-1] }}", tool="report")
        return flow(*steps, say("sent", "{{ report.file }}"), output=output)

    empty_site.set(max_payload_bytes=5000)
    with Harness() as past, Client() as client:
        past.use(echo, rows, report)
        run = past.run(version("a"))
        assert client.get(run.id).step("rows").model_dump()["output"]["largeValue"]
        found = client.replay(run.id, past.add(version("b")).version)
    assert (found.same, found.changed, found.unknown) == (3, 0, [])
    assert [(one.place, one.before, one.after) for one in found.output] == [("rows[100]", "a", "b")]

"""What a user's test can do with the harness."""

import asyncio
import os
from datetime import date, timedelta

import pytest

from runner import Client, File, InputError, NotFoundError, PermanentError, RetryAfter, Tool, tool
from runner.testing import Harness, NotSuppliedError
from tests.support import chain, flow, step


def add_one(n: int) -> int:
    return n + 1


def echo(value=None):
    return value


@tool(at_most_once=True)
def charge(order: str, cents: int = 100) -> dict:
    raise AssertionError("the real tool was called")


def refund(id: str):
    return "refunded"


@pytest.fixture
def briefrun(empty_site):
    with Harness() as harness:
        harness.use(add_one, echo, charge, refund)
        yield harness


def say(id, value=None, **fields):
    return step(id, "echo", {"value": value}, **fields)


def pay(order="A", **fields):
    return step("pay", "charge", {"order": order}, **fields)


def made(run):
    return [call.step for call in run.calls]


def seconds(run):
    return round(run.elapsed.total_seconds())


REFUND = {"tool": "refund", "args": {"id": "{{ output.id }}"}}
ASK = {"id": "ok", "approval": "Go on?"}
WAIT = {"id": "paid", "waitFor": {"event": "paid", "key": "A"}}


def test_real_tools_run_and_each_call_is_recorded(briefrun):
    run = briefrun.run(chain(10), 0)
    assert (run.status, run.output, run.error) == ("done", 10, None)
    assert run.calls_to("add_one") == [{"n": n} for n in range(10)]
    assert run.calls_to("add_one", step="s3") == [{"n": 2}]
    assert (run.calls[4].step, run.calls[4].result, run.step("s2").output) == ("s5", 5, 2)


def test_a_tool_is_replaced_by_a_value_by_values_in_turn_or_by_a_function(briefrun):
    async def slowly(n):
        await asyncio.sleep(0)
        return n * 100

    briefrun.replace("add_one", in_turn=[1, 2])
    briefrun.replace("add_one", lambda n, ctx: n + ctx.attempt * 10, step="s4")
    briefrun.replace("add_one", slowly, step="s5")
    briefrun.replace("add_one", returns=None, step="s6")
    run = briefrun.run(chain(6), 0)
    assert [call.result for call in run.calls] == [1, 2, 2, 12, 1200, None]


def test_a_replacement_gets_the_arguments_as_the_real_tool_would(briefrun):
    def book(day: date, seats: int = 2): ...

    seen = []
    briefrun.use(book)
    briefrun.replace("book", lambda **args: seen.append(args))
    briefrun.run(flow(step("a", "book", {"day": "2031-01-02"})))
    assert seen == [{"day": date(2031, 1, 2), "seats": 2}]


@pytest.mark.parametrize("by_schema", [False, True])
def test_a_replaced_tool_still_refuses_wrong_arguments(briefrun, by_schema):
    if by_schema:
        schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
        briefrun.use(Tool.from_schema("add_one", schema, add_one))
    briefrun.replace("add_one", returns=1)
    run = briefrun.run(chain(1), "many")
    assert (run.status, run.calls) == ("failed", [])
    assert 'argument "n"' in run.error


def test_a_mistake_in_a_replacement_fails_the_test_and_is_not_retried(briefrun):
    def strict(n):
        assert n == 5, "not five"

    briefrun.replace("add_one", strict)
    with pytest.raises(AssertionError, match="not five"):
        briefrun.run(chain(1), 0)
    briefrun.replace("add_one", lambda: pytest.fail("never"))
    with pytest.raises(pytest.fail.Exception, match="never"):
        briefrun.run(chain(1), 0)
    briefrun.replace("add_one", lambda number: 1)
    with pytest.raises(TypeError, match=r"'number'.*It can take: n, ctx"):
        briefrun.run(chain(1), 0)


def test_back_offs_and_sleeps_are_skipped_and_counted(briefrun):
    briefrun.fail("echo", ConnectionError("down"), times=2)
    nap = {"id": "nap", "sleep": "30d", "queue": "z"}
    run = briefrun.run(flow(nap, say("a", 1, retry={"delay": "1h", "factor": 1})))
    assert [(call.attempt, call.error) for call in run.calls] == [
        (1, "ConnectionError: down"),
        (2, "ConnectionError: down"),
        (3, None),
    ]
    assert len({call.idempotency_key for call in run.calls}) == 1
    assert timedelta(days=30, hours=2) <= run.elapsed < timedelta(days=30, hours=2.3)


@pytest.mark.parametrize(("error", "calls"), [("down", 4), (PermanentError, 1)])
def test_a_failure_goes_by_the_real_retry_rules(briefrun, error, calls):
    briefrun.fail("echo", error)
    run = briefrun.run(flow(say("a")))
    assert (run.status, len(run.calls)) == ("failed", calls)
    assert repr(run).startswith('<run of job: failed: step "a": ')
    briefrun.fail("echo", times=0)
    assert run.retry().status == "done"


def test_an_at_most_once_tool_is_retried_only_if_it_did_nothing(briefrun):
    briefrun.fail("charge", RetryAfter(60), times=1)
    briefrun.fail("charge", TimeoutError())
    run = briefrun.run(flow(pay()))
    assert (len(run.calls), seconds(run)) == (2, 60)
    assert "not repeated" in run.error


def test_one_item_can_fail(briefrun):
    briefrun.fail("echo", PermanentError("no"), step="each.1")
    run = briefrun.run(
        flow(say("each", "{{ item }}", forEach="{{ input }}", onError="continue")), [*"abc"]
    )
    assert (run.output, run.step("each.1").status) == (["a", None, "c"], "failed")


def test_items_are_called_in_the_order_of_their_list(briefrun):
    run = briefrun.run(flow(say("each", "{{ item }}", forEach="{{ input }}")), [*range(40)])
    assert run.calls_to("echo") == [{"value": n} for n in range(40)]


def test_each_item_of_a_block_has_its_own_decision(briefrun):
    briefrun.approve("ok", "fine")
    briefrun.refuse("each.1.ok")
    inner = [ASK, say("said", "{{ item }} {{ ok.note }}")]
    block = {"id": "each", "forEach": "{{ input }}", "steps": inner, "onError": "continue"}
    run = briefrun.run(flow(block), [*"abc"])
    assert run.output == ["a fine", None, "c fine"]
    assert sorted(made(run)) == ["each.0.said", "each.2.said"]


def test_a_repeat_polls_without_waiting(briefrun):
    briefrun.replace("echo", in_turn=["no", "no", "yes"])
    run = briefrun.run(flow(say("poll", repeat={"until": "{{ output == 'yes' }}", "every": "10m"})))
    assert (run.output, len(run.calls), seconds(run)) == ("yes", 3, 1200)


def test_a_failure_undoes_a_sub_workflow_and_runs_its_handler(briefrun):
    briefrun.add(flow(pay(undo=REFUND), name="billing"))
    briefrun.replace("charge", returns={"id": "c1"}, step="bill.pay")
    briefrun.fail("echo", PermanentError("no stock"), step="ship")
    run = briefrun.run(
        flow(
            {"id": "bill", "workflow": "billing"},
            say("ship", onError="undo"),
            say("tell", "{{ error }}", onFailure=["ship"], recovers=False),
        )
    )
    assert made(run) == ["bill.pay", "ship", "tell", "bill.pay.undo"]
    assert run.calls_to("refund", step="pay.undo") == [{"id": "c1"}]
    assert (run.status, run.state().undone) == ("failed", True)


@pytest.mark.parametrize(("key", "last"), [(None, 180), ("value", 60)])
def test_a_rate_limit_spaces_the_calls_in_simulated_time(briefrun, key, last):
    briefrun.use(Tool.from_function(echo, rate="1/m", concurrency=1, limit_key=key))
    run = briefrun.run(flow(say("each", "{{ item }}", forEach="{{ input }}")), [*"abab"])
    assert (run.output, round(run.calls[-1].at.total_seconds())) == ([*"abab"], last)


def test_an_isolated_tool_runs_in_this_process(briefrun):
    briefrun.use(Tool.from_function(lambda: os.getpid(), name="where", isolated=True))
    assert briefrun.run(flow(step("a", "where"))).output == os.getpid()


def test_a_call_that_hangs_times_out_and_is_retried(briefrun):
    briefrun.replace("echo", lambda ctx: ctx.attempt > 1 or ctx.stop.wait())
    run = briefrun.run(flow(say("a", timeout="200ms", retry=20)))
    assert (run.status, run.calls[0].error) == ("done", "timed out after 0.2s")


def test_a_missing_decision_or_event_is_reported_at_once(briefrun):
    with pytest.raises(NotSuppliedError, match=r'"ok" asks "Go on\?".*approve\("ok"\)'):
        briefrun.run(flow(ASK))
    briefrun.send("paid", key="B")
    with pytest.raises(NotSuppliedError, match=r'"paid" with the key "A".*were sent: "B"'):
        briefrun.run(flow(WAIT))


@pytest.mark.parametrize(("after", "status", "hours"), [("2h", "done", 2), ("2d", "cancelled", 24)])
def test_a_decision_may_come_too_late(briefrun, after, status, hours):
    briefrun.approve("ok", after=after)
    run = briefrun.run(flow(ASK | {"timeout": "1d"}, say("a")))
    assert (run.status, seconds(run)) == (status, hours * 3600)


@pytest.mark.parametrize("key", ["A", None])
@pytest.mark.parametrize(("after", "output"), [(0, 5), ("2h", 5), ("2d", None)])
def test_an_event_may_come_too_late(briefrun, key, after, output):
    briefrun.send("paid", key=key, data=5, after=after)
    run = briefrun.run(flow(WAIT | {"timeout": "1d"}))
    assert run.output == output
    assert output or "came within" in run.error


def test_events_without_keys_go_to_the_steps_in_the_order_that_they_wait(briefrun):
    for n in (1, 2):
        briefrun.send("paid", data=n)
    wait = {
        "id": "paid",
        "forEach": "{{ input }}",
        "waitFor": {"event": "paid", "key": "{{ item }}"},
    }
    assert briefrun.run(flow(wait), ["x", "y"]).output == [1, 2]


def test_a_started_run_pauses_at_a_wait_and_can_be_finished_or_cancelled(briefrun):
    briefrun.replace("charge", returns={"id": "c1"})
    order = flow(pay(undo=REFUND), ASK | {"timeout": "1h"}, say("ship"))
    first = briefrun.start(order)
    assert (first.status, first.step("ok").question) == ("waiting", "Go on?")
    assert (first.cancel().status, made(first)) == ("cancelled", ["pay", "pay.undo"])
    second = briefrun.start(order)
    briefrun.approve("ok")
    assert (second.finish().status, made(second)) == ("done", ["pay", "ship"])
    assert made(second.undo())[-1] == "pay.undo"


def test_an_agent_step_takes_its_answers_and_verdicts(briefrun):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    agent = {"id": "think", "content": "Pick.", "outputSchema": schema, "toolNames": ["echo"]}
    job = flow(
        agent | {"doneWhen": "{{ output.n > 1 }}"}, say("a", "{{ think.n }}", judge="It is big.")
    )
    with pytest.raises(NotSuppliedError, match=r'answer\("think"'):
        briefrun.run(job)
    briefrun.answer("think", {"n": "x"})
    with pytest.raises(AssertionError, match='the answer for step "think" at n'):
        briefrun.run(job)
    briefrun.answer("think", {"n": 1}, {"n": 2})
    with pytest.raises(NotSuppliedError, match=r'judge\("a"'):
        briefrun.run(job)
    briefrun.judge("a", False)
    assert 'the judge found "It is big." unmet' in briefrun.run(job).error
    briefrun.judge("a", True)
    assert briefrun.run(job).output == 2


def test_the_time_and_the_last_success_can_be_set(briefrun):
    job = flow(say("a", "{{ [run.date, run.lastSuccess.output | default(0)] }}"))
    given = briefrun.run(job, at="2020-02-03T04:00", last_success={"output": 7})
    assert given.output == ["2020-02-03", 7]
    assert briefrun.run("job").output[1] == given.output


@pytest.mark.parametrize(
    ("supply", "words"),
    [
        (lambda it: it.replace("ecco", returns=1), 'Did you mean "echo"'),
        (lambda it: it.fail("ecco"), 'Did you mean "echo"'),
        (lambda it: it.replace("echo"), "takes one of"),
        (lambda it: it.replace("echo", {"a": 1}), "write returns="),
        (lambda it: it.fail("echo", 5), "an exception or text"),
        (lambda it: it.fail("echo", times=-1), "from 0 up"),
        (lambda it: it.fail("echo", step="sayd"), 'Did you mean "said"'),
        (lambda it: it.fail("echo", step="said.0"), "has no forEach"),
        (lambda it: it.fail("add_one", step="said"), "for a call of add_one"),
        (lambda it: it.approve("okk"), 'Did you mean "ok"'),
        (lambda it: it.approve("said"), "for an approval"),
        (lambda it: it.approve("ok", after="soon"), "not a duration"),
        (lambda it: it.answer("said", "x"), "for an agent step"),
        (lambda it: it.send("payd"), 'Did you mean "paid"'),
        (lambda it: it.run(flow(say("a")), at="noon"), "is not a time"),
        (lambda it: it.use(5), "use takes functions"),
        (lambda it: it.allow("send_email"), "must replace it"),
        (lambda it: it.run("jb"), "has added no workflow"),
        (lambda it: it.run(flow(say("a"))).calls_to("ecco"), 'Did you mean "echo"'),
    ],
)
def test_a_wrong_name_or_value_is_an_error(briefrun, supply, words):
    with pytest.raises(InputError, match=words):
        supply(briefrun)
        briefrun.run(flow(say("said"), ASK, WAIT))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("http_request", {"url": "http://shop.invalid/"}),
        ("send_email", {"to": "a@shop.invalid", "subject": "Hi", "body": "Hi"}),
        ("sql_query", {"url": "sqlite:///shop.db", "sql": "select 1"}),
        ("run_command", {"args": ["true"]}),
        ("ask_model", {"prompt": "Hi"}),
    ],
)
def test_a_built_in_tool_does_not_reach_outside(briefrun, name, args):
    with pytest.raises(NotSuppliedError, match=f'replace\\("{name}"'):
        briefrun.run(flow(step("a", name, args)))
    briefrun.replace(name, returns="replaced")
    assert briefrun.run(flow(step("a", name, args))).output == "replaced"


def test_an_allowed_tool_and_the_file_tools_work_in_a_temporary_workspace(briefrun, tmp_path):
    (briefrun.workspace / "in.txt").write_text("hello")
    briefrun.allow("run_command")
    read = step("text", "read_file", {"path": "in.txt"})
    run = briefrun.run(flow(step("a", "run_command", {"args": ["true"]}), read))
    assert (run.output, list(tmp_path.iterdir())) == ("hello", [])


def test_tools_come_from_a_file_and_an_edit_of_it_is_seen(empty_site):
    empty_site.set(tools="mine.py")
    for value in (1, 2):
        empty_site.write("mine.py", f"from runner import tool\n@tool\ndef mine(): return {value}")
        with Harness() as harness:
            assert harness.run(flow(step("a", "mine"))).output == value


def test_nothing_reaches_the_installation_that_the_environment_names(empty_site, tmp_path):
    def notify():
        with Client() as client:
            return client.send("done", key="A").number

    empty_site.write(".env", f"BRIEFRUN_DATABASE_URL=sqlite:///{tmp_path}/real.db\n")
    empty_site.set(redis_url=f"unix://{tmp_path}/real.sock", secret_token="the-real-token")
    before = dict(os.environ)
    for _ in range(2):
        with Harness() as harness:
            harness.use(notify, echo)
            harness.secret("user", "ann")
            with pytest.raises(NotFoundError):
                harness.run("job")
            secrets = say("a", "{{ [told, secrets.USER, secrets.TOKEN] }}")
            run = harness.run(flow(step("told", "notify"), secrets))
        assert run.output == [1, "ann", "SECRET_TOKEN"]
    assert (dict(os.environ), [one.name for one in tmp_path.iterdir()]) == (before, [".env"])


def test_files_and_bytes_go_in_and_come_out_as_they_are(briefrun):
    def join(first: File, second: File) -> dict:
        return {"file": File(first.read() + second.read(), "both.txt"), "bytes": b"raw"}

    briefrun.use(join)
    args = {"first": "{{ run.lastSuccess.output }}", "second": "{{ input }}"}
    last = {"output": File(b"old ")}
    run = briefrun.run(flow(step("j", "join", args)), File(b"new"), last_success=last)
    for found in (run.output, run.step("j").output, run.calls[0].result):
        assert (found["file"].read(), found["bytes"]) == (b"old new", b"raw")

"""A tool's limits that hold for each value of a key, on a real worker."""

from itertools import pairwise

import pytest

from runner import InputError, tool
from tests.support import flow, step, until


@pytest.mark.slow
def test_calls_with_one_key_go_one_at_a_time_and_hold_up_no_other(worked_site):
    site, args = worked_site, {"account": "{{ item }}", "name": "g"}
    each = step("each", "one_for_each", args, forEach="{{ input }}", concurrency=50)
    run = site.start(flow(each), ["ann"] * 20 + ["bob"])
    until(lambda: sum(one.reason == "tool_limit" for one in run.step("each").subtasks) == 19)
    until(lambda: sorted(one["account"] for one in site.ledger()) == ["ann", "bob"])
    site.open("g")
    assert run.wait(60).status == "done"
    begins, ends = (site.ledger(what, account="ann") for what in ("begin", "end"))
    assert all(end["at"] <= begin["at"] for end, begin in zip(ends, begins[1:], strict=False))
    assert {one["attempt"] for one in begins} == {1} and len(begins) == 20


def test_a_rate_holds_for_each_key(worked_site):
    each = step("each", "paced_for_each", {"to": {"host": "{{ item }}"}}, forEach="{{ input }}")
    run = worked_site.start(flow(each), ["a", "b"] * 4)
    assert run.wait(60).status == "done"
    began = [item.attempts[0].started_at.timestamp() for item in run.step("each").subtasks]
    for times in (sorted(began[::2]), sorted(began[1::2])):
        assert min(later - earlier for earlier, later in pairwise(times)) > 0.19
    assert len(worked_site.stores.server.redis.keys("*pace:paced_for_each *")) == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"limit_key": "account"}, "is for a tool with concurrency or rate"),
        ({"limit_key": "acount", "rate": 1}, 'no argument "acount". Did you mean "account"'),
        ({"limit_key": "account +", "rate": 1}, "limit_key: "),
    ],
)
def test_a_bad_key_is_refused_where_the_tool_is_defined(options, words):
    def pay(account: str): ...

    with pytest.raises(InputError, match=words):
        tool(pay, **options)

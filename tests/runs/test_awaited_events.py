"""Sending a step the event that it waits for, and saying who else is affected."""

import pytest

from runner.common.errors import StaleError
from runner.common.guards import Guard
from tests.support import flow, until

pytestmark = pytest.mark.slow


class Listening(Guard):
    def ask(self, question, effects, about=()):
        vars(self)["heard"] = list(effects)


def test_the_items_of_a_block_are_one_run_and_a_trigger_is_named(shared_site):
    site, client = shared_site, shared_site.client
    wait = {"id": "paid", "waitFor": {"event": "pay", "key": "A"}}
    site.worker()
    run = site.start(flow({"id": "each", "forEach": "{{ [1, 2] }}", "steps": [wait]}))
    other = site.start(flow(wait, name="other"))
    client.triggers.add("copy", event="pay", send="copied")
    until(lambda: run.state().status == other.state().status == "waiting")
    until(lambda: all(run.step(f"each.{n}.paid").waits_for for n in (0, 1)))

    sent = client.send_to(run.id, "each.1.paid", data=5, guard=(guard := Listening()))
    assert guard.heard == [
        "1 other run waits for the same name and key, and will get it too.",
        "1 other step of this run waits for it, and may take it instead.",
        "It also reaches the trigger copy.",
    ]
    assert (sent.event, sent.key, other.wait(60).output) == ("pay", "A", 5)
    assert [one.trigger for one in client.inbox("pay")[0].delivered_to] == ["copy"]
    with pytest.raises(StaleError, match="is not waiting for an event"):
        client.send_to(other.id, "paid")

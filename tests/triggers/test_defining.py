"""Adding triggers, by hand and from a file."""

import re
import shutil
from pathlib import Path

import pytest

from runner import ConflictError, InputError, InvalidWorkflowError
from tests.support import flow, step
from tests.support.manual import examples
from tests.support.site import ROOT
from tests.support.triggering import ORDER, SECRET, Firing, signed

SHIP = {"workflow": "ship", "event": "paid"}
HOOK = {"workflow": "job", "webhook": "github", "secret": "HOOK"}
REFUSED = [
    ({"workflow": "ship"}, "exactly one source"),
    (SHIP | {"after": "job"}, "exactly one source"),
    ({"event": "paid"}, "either a workflow to start, or an event to send"),
    (SHIP | {"send": "x"}, "either a workflow"),
    (SHIP | {"workflow": "shop"}, 'no workflow "shop". Did you mean "ship"?'),
    ({"workflow": "ship", "after": "jab"}, 'after: no workflow "jab"'),
    ({"workflow": "ship", "after": "job", "outcomes": "done,fail"}, 'Did you mean "failed"?'),
    (SHIP | {"event": "a b"}, "event: "),
    (SHIP | {"key": "k"}, '"key" goes only with "send"'),
    (SHIP | {"when": "dta.x > 1"}, 'when: this trigger has no "dta". Did you mean "data"?'),
    (SHIP | {"when": "data.x >"}, "when: cannot read"),
    (SHIP | {"when": "{{ data.x }} > 1"}, "when: must be one"),
    (SHIP | {"input": {"order": "{{ event.kee }}"}}, 'input: event has no "kee"'),
    (SHIP | {"input": {"order": "{{ secrets.HOOK }}"}}, 'this trigger has no "secrets"'),
    (SHIP | {"input": {"note": "{{ data }}"}}, 'input "order" is missing'),
    (SHIP | {"input": {"order": 1, "nose": "{{ data }}"}}, 'no input "nose". Did you mean "note"?'),
    (SHIP | {"input": {"order": "seven"}}, 'input "order": '),
    (SHIP | {"input": {"order": "No. {{ data }}"}}, 'input "order": '),
    (SHIP | {"debounce": "soon"}, "debounce: 'soon' is not a duration"),
    (SHIP | {"debounce": 0}, "debounce: must be more than 0"),
    (SHIP | {"debounce": 9, "debounce_limit": 5}, "must not be shorter"),
    (SHIP | {"debounce": 9, "debounce_key": "data.id"}, "write it as {{ data.id }}"),
    ({"workflow": "job", "after": "job", "input": "{{ run.output }}"}, 'is called "data"'),
    (HOOK | {"webhook": "gitlab"}, "Choices: standard, github, stripe"),
    (HOOK | {"secret": None}, 'a webhook needs a "secret"'),
    (HOOK | {"input": "{{ headers }}"}, "name one header"),
    (HOOK | {"input": "{{ headers.Authorization }}"}, "holds credentials"),
]


def test_a_trigger_that_could_never_work_is_refused_with_the_cause(firing):
    for options, message in REFUSED:
        with pytest.raises(InputError, match=re.escape(message)):
            firing.triggers.add("t", **options)
    with pytest.raises(InputError, match="cannot name a trigger"):
        firing.triggers.add("a/b", **SHIP)
    draft = firing.client.propose(flow(step("a", "echo"), name="ship")).version
    with pytest.raises(ConflictError, match="is a draft"):
        firing.triggers.add("t", str(draft), event="paid")
    assert firing.triggers.list() == []


def test_a_secret_is_named_and_its_value_is_never_repeated(firing):
    with pytest.raises(InputError, match="not its value") as refusal:
        firing.triggers.add("t", **HOOK | {"secret": SECRET})
    assert SECRET not in str(refusal.value)
    spellings = ["BRIEFRUN_SECRET_HOOK", "{{ secrets.old }}"]
    trigger = firing.triggers.add("t", **HOOK | {"secret": spellings})
    assert (trigger.secret, trigger.path) == (["HOOK", "OLD"], "/hooks/t")
    assert "BRIEFRUN_SECRET_OLD is not set" in trigger.warnings[-1]
    assert SECRET not in trigger.model_dump_json()


def test_the_report_lists_the_deliveries_that_failed(firing):
    firing.triggers.add("t", **SHIP, input={"order": "{{ data.order }}"})
    for data in ({"order": 1}, {}, {}):
        firing.client.send("paid", data=data)
    firing.settle()
    [failed] = firing.client.report().not_started
    assert (failed.trigger, failed.count) == ("t", 2) and "order" in failed.error
    assert firing.client.report("2099-01-01").not_started == []


def test_the_doctor_says_why_a_trigger_can_no_longer_work(firing):
    def findings():
        return [(c.status, c.detail) for c in firing.client.doctor() if c.name == "triggers"]

    assert findings() == []
    firing.triggers.add("t", **SHIP, input={"order": "{{ data }}"})
    firing.triggers.add("u", **HOOK | {"secret": "GONE"})
    firing.client.add(ORDER | {"inputs": ORDER["inputs"] | {"to": {}}})
    firing.client.send("paid", data=1)
    firing.settle()
    assert findings() == [
        ("failed", "no worker is alive, so no trigger starts a run"),
        ("failed", 't can start nothing: input "to" is missing'),
        ("warning", 't has 1 failed delivery: input "to" is missing'),
        (
            "warning",
            "u: the web server needs this webhook's secret, "
            "and here BRIEFRUN_SECRET_GONE is not set",
        ),
    ]
    assert 'briefrun_failed_deliveries{trigger="t"} 1.0' in firing.client.metrics()


BRIEF = "# Greet\n\n## Inputs\n- name\n\n## Steps\n1. `say = echo(value=name)`\n"
WELCOME = "welcome:\n  event: joined\n  workflow: greet\n  input: {name: '{{ data.name }}'}\n"


@pytest.fixture
def apply(shared_site):
    Path("jobs").mkdir()

    def write_and_apply(triggers, brief=BRIEF, **options):
        Path("jobs/greet.md").write_text(brief)
        Path("jobs/triggers.yaml").write_text(triggers)
        return {one.name: one.outcome for one in shared_site.client.apply("jobs", **options)}

    return write_and_apply


def test_applying_adds_changes_and_prunes_only_its_own(shared_site, database_url, apply):
    shared_site.set(database_url=database_url)
    client = shared_site.client
    assert apply(WELCOME, dry_run=True) == {"greet": "added", "welcome": "added"}
    assert client.workflows() == client.triggers.list() == []
    Path("jobs/schedules.yaml").write_text(
        "daily: {workflow: greet, cron: '@daily', input: {name: a}}"
    )
    apply(WELCOME)
    Path("jobs/schedules.yaml").unlink()
    client.triggers.add("by-hand", "greet", event="other")
    client.triggers.pause("welcome")
    assert apply(WELCOME)["welcome"] == "unchanged"
    assert apply(WELCOME + "  debounce: 5s\n")["welcome"] == "changed"
    assert client.triggers.get("welcome").paused
    assert apply("{}")["welcome"] == "kept"
    assert apply("{}", prune=True, dry_run=True)["welcome"] == "removed"
    assert len(client.triggers.list()) == 2
    assert apply("{}", prune=True)["daily"] == "kept"  # Its own file is not there.
    assert [one.name for one in client.triggers.list()] == ["by-hand"]


def test_one_fault_and_nothing_is_applied(shared_site, apply):
    for triggers, message in [
        (WELCOME.replace("{name", "{nam"), 'triggers.yaml:1: trigger "welcome": input "name" is'),
        (WELCOME + "  debounse: 1\n", 'unknown key "debounse". Did you mean "debounce"?'),
        (WELCOME + "next: {after: nobody, workflow: greet}", 'yaml:5: trigger "next": after: no'),
        ("", "triggers.yaml: is empty. For no triggers"),
        ("- event: joined", "trigger 1 needs a name"),
    ]:
        with pytest.raises(InvalidWorkflowError, match=re.escape(message)):
            apply(triggers)
    assert shared_site.client.workflows() == shared_site.client.triggers.list() == []


def test_applying_breaks_no_other_trigger(shared_site, apply):
    apply("{}")
    shared_site.client.triggers.add("by-hand", "greet", event="e", input={"name": "x"})
    with pytest.raises(InvalidWorkflowError, match='trigger "by-hand": input "who" is missing'):
        apply("{}", BRIEF.replace("name", "who"))


def test_a_workflow_may_still_be_in_a_file_of_that_name(apply):
    assert apply("name: triggers\nsteps: [{id: a, sleep: 1}]")["triggers"] == "added"


def test_the_examples_of_the_manual_work(empty_site, capsys):
    site, page = empty_site, "docs/topics/triggers.md"
    site.set(secret_github=SECRET)
    Path("jobs").mkdir()
    shutil.copy(ROOT / "runner/cli/starter/tools.py", ".")
    shutil.copy(ROOT / "runner/cli/starter/brief.md", "jobs")
    site.write("jobs/triggers.yaml", examples(page, "yaml")[0])
    site.client.apply("jobs")
    site.client.send("submitted", data={"headline": "Hi", "draft": False})
    release = {"action": "published", "release": {"name": "v1", "body": "New."}}
    for kind, data in (("ping", {"zen": ""}), ("release", release)):
        headers, body = signed("github", data)
        site.client.triggers.receive("release-notes", headers | {"X-GitHub-Event": kind}, body)
    exec(examples(page, "python")[0], {})
    assert capsys.readouterr().out == "queued None None\n"
    inputs = Firing(site, workflows=()).inputs()
    assert [one["title"] for one in inputs] == ["Hi", "v1", "Hello"]

"""A schedule's input works on what the last success really gave, and stores no secret."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from runner.common.errors import InputError
from runner.common.masking import Secrets, escape_marks
from runner.common.settings import Limits
from runner.scheduling.tick_input import MissingSecretError, tick_input
from runner.workflow import Workflow
from tests.support import flow, step

TEXT = "We use postgres ***{a#0123456789ab}"
LAST = "run.lastSuccess.output"


@pytest.fixture
def last(empty_site):
    empty_site.set(secret_db="postgres")
    return Secrets().seal(escape_marks(json.dumps({"output": {"t": TEXT, "n": 7}})))


def rendered(templates, last, **fields):
    workflow = Workflow.model_validate(flow(step("a", "echo"), **fields))
    return tick_input(templates, workflow, datetime.now(UTC), last, Limits())


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("t", TEXT),
        ("t | upper", TEXT.upper()),
        ("t | length", len(TEXT)),
        ("t | urlencode", "We%20use%20postgres%20%2A%2A%2A%7Ba%230123456789ab%7D"),
    ],
)
def test_templates_see_the_real_data(last, expression, expected):
    stored = rendered(f"{{{{ {LAST}.{expression} }}}}", last)
    assert Secrets().unseal(stored) == expected and "postgres" not in stored


def test_an_error_does_not_show_the_secret(last):
    with pytest.raises(InputError, match="must be an integer") as caught:
        rendered({"n": f"{{{{ {LAST}.t }}}}"}, last, inputs={"n": {"type": "integer"}})
    assert "postgres" not in str(caught.value)


def test_without_the_secret_the_data_can_be_copied_but_not_changed(empty_site, last):
    with_secret = Secrets()
    empty_site.set(secret_db="changed-since")
    copied = rendered([f"{{{{ {LAST}.t | default('') }}}}", f"<{{{{ {LAST}.t }}}}>"], last)
    assert with_secret.unseal(copied) == [TEXT, f"<{TEXT}>"]
    assert rendered(f"{{{{ {LAST}.n + 1 }}}}", last) == "8"
    for change in (" | upper", " | length", "[:9]", "[7]"):
        with pytest.raises(MissingSecretError, match="the secret DB"):
            rendered(f"{{{{ {LAST}.t{change} }}}}", last)


@pytest.mark.slow
def test_a_scheduled_run_gets_the_data_also_when_retried_on_a_new_version(sim):
    site = sim.site
    site.set(secret_db="postgres")
    sim.schedules.add("s", "job", "* * * * *", input="We use postgres")
    sim.go_to("00:01")
    worker = site.worker()
    site.client.get(site.client.runs()[0].id).wait(60)
    worker.stop()

    def writing(path):
        return flow(step("w", "write_file", {"path": path, "content": "{{ input | join('|') }}"}))

    site.client.add(writing("first.txt"))
    sim.schedules.remove("s")
    inputs = [f"{{{{ {LAST} | {name} }}}}" for name in ("upper", "urlencode")]
    sim.schedules.add("s", "job", "* * * * *", input=inputs)
    sim.go_to("00:02")
    site.worker()
    run = site.client.get(site.client.runs()[0].id)
    assert run.wait(60).input == ["WE USE POSTGRES", "We%20use%20***"]
    run.retry(version=site.client.add(writing("second.txt")).version).wait(60)
    for name in ("first.txt", "second.txt"):
        assert Path("workspace", name).read_text() == "WE USE POSTGRES|We%20use%20postgres"

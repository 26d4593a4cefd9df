"""Later steps get exactly what a tool returned, and no store holds a secret."""

import json
import os
from pathlib import Path

import pytest

from runner.common.masking import Secrets, escape_marks, mask_marks
from tests.support import flow, step

TEXT = "We use postgres, as cG9zdGdyZXM= says."
LOOKALIKE = "***{a#0123456789ab}"


def stored(site, run):
    redis, key = site.stores.server.redis, site.stores.server.key
    journal = redis.lrange(key("journal", run), 0, -1)
    return json.dumps([site.client._services.history.snapshot(run).fields, journal])


@pytest.mark.slow
def test_the_data_reaches_later_steps_whole_by_every_path(shared_site):
    site = shared_site
    site.set(secret_db="postgres")
    site.worker()
    Path("workspace").mkdir()
    Path("workspace/in.txt").write_text(TEXT)
    writing = step("w", "write_file", {"path": "out.txt", "content": "{{ input.text }}"})
    site.client.add(flow(writing, name="inner", output="{{ input.text }}"))
    rounds = {"until": "{{ previous == output }}", "collect": "{{ [output] }}"}
    run = site.start(
        flow(
            step("a", "read_file", {"path": "in.txt"}, doneWhen="{{ 'gres,' in output }}"),
            {"id": "b", "value": {"text": "{{ a }}"}},
            step("c", "echo", {"value": "{{ item.text }}"}, forEach="{{ [b] }}"),
            step("d", "echo", {"value": "{{ c[0] }}"}, repeat=rounds),
            {"id": "e", "workflow": "inner", "args": {"text": "{{ d[1] }}"}},
            output={"text": "{{ e }}", "length": "{{ e | length }}"},
        )
    )
    state = run.wait(60)
    assert Path("workspace/out.txt").read_text() == TEXT
    assert state.output == {"text": "We use ***, as ***M= says.", "length": len(TEXT)}
    for id in (run.id, state.steps[-1].child):
        assert "postgres" not in stored(site, id) and "cG9zdGdy" not in stored(site, id)
    assert "#" not in state.model_dump_json() + json.dumps(run.arguments("c.0"))


@pytest.mark.slow
def test_a_worker_without_that_secret_refuses_only_the_part_that_holds_it(shared_site):
    site = shared_site
    site.worker(env={"BRIEFRUN_SECRET_DB": "postgres"})
    site.worker("--queues", "other", env={"BRIEFRUN_SECRET_DB": "changed-since"})
    steps = [
        step("a", "echo", {"value": {"id": 7, "text": "{{ secrets.DB }}"}}),
        step("b", "echo", {"value": "{{ a.id }}"}, queue="other"),
        step("c", "echo", {"value": "{{ a.text | length }}"}, queue="other"),
    ]
    state = site.start(flow(*steps)).wait(60)
    assert state.steps[1].output == 7 and "the secret DB had on another worker" in state.error


@pytest.mark.parametrize(
    "value",
    [
        {'pa"ss\\wörd': ['a pa"ss\\wörd!', "pa%22ss%5Cw%C3%B6rd"], "***": "DB, DBA"},
        [12345678, "12345678", -12345678, 1.5, None],
    ],
)
def test_sealing_is_undone_exactly_and_doing_it_twice_changes_nothing(empty_site, value):
    values = {"A": 'pa"ss\\wörd', "PIN": "12345678", "DB": "DB"}
    os.environ.update({f"BRIEFRUN_SECRET_{name}": one for name, one in values.items()})
    secrets = Secrets()
    sealed = secrets.seal(json.dumps(value))
    assert (secrets.unseal(sealed), secrets.seal(sealed)) == (value, sealed)
    assert "ss" not in sealed and json.loads(mask_marks(sealed)) == secrets.mask_value(value)


@pytest.mark.parametrize("secret", ["", "DB", "postgres", "***{DB", "u007b"])
def test_text_that_looks_like_a_mark_survives_sealing(empty_site, secret):
    empty_site.set(secret_db=secret, secret_other="other-value")
    secrets = Secrets()
    real_mark = json.loads(secrets.seal('"other-value"'))
    value = {LOOKALIKE: ["***{DB#000000000000}", f"postgres{LOOKALIKE}other-value", real_mark]}
    sealed = secrets.seal(escape_marks(json.dumps(value)))
    assert (secrets.unseal(sealed), secrets.seal(sealed)) == (value, sealed)
    assert "other-value" not in sealed and LOOKALIKE in json.loads(secrets.mask_json(sealed))


@pytest.mark.parametrize("secret", ["", "postgres"])
@pytest.mark.slow
def test_text_that_looks_like_a_mark_passes_through_a_run_exactly(shared_site, secret):
    site, text = shared_site, f"postgres {LOOKALIKE}"
    site.set(secret_db=secret)
    site.worker()
    Path("workspace").mkdir()
    Path("workspace/in.txt").write_text(text)
    writing = step("w", "write_file", {"path": "out.txt", "content": "{{ input.text }}"})
    site.client.add(flow(writing, name="inner", output="{{ input.text }}"))
    rounds = {"until": "{{ previous == output }}", "collect": "{{ [output] }}"}
    workflow = flow(
        step("a", "read_file", {"path": "in.txt"}),
        {"id": "b", "value": "{{ a }} {{ input }}"},
        step("c", "echo", {"value": "{{ item }}"}, forEach="{{ [b] }}"),
        step("d", "echo", {"value": "{{ c[0] }}"}, repeat=rounds),
        {"id": "e", "workflow": "inner", "args": {"text": "{{ d[1] }}"}},
        output=["{{ e }}", "{{ run.lastSuccess.output[0] | default('') }}"],
    )
    first, second = (site.start(workflow, LOOKALIKE).wait(60) for _ in range(2))
    assert Path("workspace/out.txt").read_text() == f"{text} {LOOKALIKE}"
    visible = f"{'***' if secret else 'postgres'} {LOOKALIKE} {LOOKALIKE}"
    assert (first.input, first.output, second.output) == (LOOKALIKE, [visible, ""], [visible] * 2)

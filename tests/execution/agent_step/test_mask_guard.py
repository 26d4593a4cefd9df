"""A model never sees a secret, and cannot pass its mask on in place of the data."""

import json
from pathlib import Path

import pytest

from tests.support import flow, last_told, step
from tests.support.model_server import call

COPY = {"id": "copy", "content": "Copy it.", "toolNames": ["read_file", "write_file"]}
READ = call("read_file", path="in.txt")


def write(content):
    return call("write_file", path="out.txt", content=content)


def run(site, text, *steps):
    site.set(secret_db="postgres")
    site.worker()
    Path("workspace").mkdir()
    Path("workspace/in.txt").write_text(text)
    return site.start(flow(*steps)).wait(60)


@pytest.mark.slow
def test_a_masked_passage_is_turned_back_from_tools_and_answers(site, model):
    copies = [write("we use ***"), write("***"), write("***ql and my***"), "It says: we use ***"]
    copies += [call("write_scratchpad", content="we use ***")]
    giving_up = call("fail_step", reason="*** is hidden")
    model.play([READ, *copies, giving_up])
    state = run(site, "we use postgres, postgresql and mypostgres", COPY)
    assert (state.status, state.steps[0].reason) == ("failed", "declared")
    assert all("stands for a secret" in last_told(request) for request in model.requests[2:])
    assert len(model.requests) == 7 and not Path("workspace/out.txt").exists()
    assert "postgres" not in json.dumps(model.requests)


@pytest.mark.slow
def test_a_later_attempt_knows_what_was_masked(site, model):
    model.play([READ, "no", write("we use ***"), "yes"])
    checked = COPY | {"doneWhen": "{{ output == 'yes' }}", "retry": {"limit": 1, "delay": 0}}
    assert len(run(site, "we use postgres", checked).steps[0].attempts) == 2
    assert not Path("workspace/out.txt").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields",
    [
        {"needs": ["text"]},
        {"needs": ["text"], "forEach": "{{ [1, 2] }}"},
        {"needs": [], "forEach": "{{ ['we use postgres'] }}"},
        {"needs": [], "content": "Say that we use postgres."},
    ],
)
def test_a_mask_in_the_prompt_counts_too(site, model, fields):
    model.play(lambda request: "Hidden." if "stands for" in last_told(request) else "we use ***")
    reading = step("text", "read_file", {"path": "in.txt"})
    state = run(site, "we use postgres", reading, COPY | fields)
    assert state.output in ("Hidden.", ["Hidden."], ["Hidden."] * 2)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("***bold***\n\n***\n\nPIN: ***", "***bold***\n\n***\n\nPIN: ***"),
        ("***Note:*** we use postgres", "***Note:*** we use a ***good*** database"),
    ],
)
@pytest.mark.slow
def test_asterisks_that_hide_nothing_pass(site, model, text, written):
    model.play([READ, write(written), written])
    assert run(site, text, COPY).output == written == Path("workspace/out.txt").read_text()

"""The harness, with a stand-in for the compiler."""

import json
from datetime import date
from types import SimpleNamespace

import pytest

from runner import Client, InputError, ModelError
from tests.eval.__main__ import main
from tests.eval.bench import Replay, open_bench
from tests.eval.cases import AGENT_ANSWER, given
from tests.eval.expected import BRIEF_SETS
from tests.eval.outcomes import BriefTask, compare
from tests.eval.results import Verdict
from tests.eval.scoring import FAILURES_IN_A_ROW, judge
from tests.support import flow, step

CASES = {case.name: case for case in BRIEF_SETS["easy"]}
TICKET = {"ticket_id": "{{ ticket_id }}"}
STAGING = ["deploy", {"service": "search", "version": "1.19.3", "environment": "staging"}]
LIVE = ["deploy", STAGING[1] | {"environment": "production"}]
POST = ["post_message", {"channel": "#releases", "text": "New: Mends accents in queries."}]


@pytest.fixture
def compiler(monkeypatch, tmp_path, capsys):
    """Gives or raises its `answers` in turn, and notes the briefs that it was `asked` about."""

    def compile(client, brief, fresh):
        stand_in.asked.append(brief.stem)
        if isinstance(answer := stand_in.answers.pop(0), Exception):
            raise answer
        version, workflow = client.add(answer), client.validate(answer)
        return SimpleNamespace(version=version, workflow=workflow, warnings=[], model_calls=7)

    def evaluate(*arguments, status=0):
        assert main([*arguments, "--results", str(tmp_path)]) == status
        return "".join(capsys.readouterr())

    stand_in = SimpleNamespace(asked=[], answers=[], evaluate=evaluate)
    monkeypatch.setattr(Client, "compile", compile, raising=False)
    monkeypatch.setenv("LLM_BASE_URL", "http://model.invalid/v1")
    monkeypatch.setenv("LLM_MODEL", "maker/small")
    return stand_in


def first_response(ticket=TICKET, text="{{ answer }}", name="ticket_id"):
    return flow(
        step("ticket", "get_ticket", ticket),
        {"id": "answer", "content": "Write an answer."},
        step("reply", "reply_to_ticket", ticket | {"text": text}),
        step("tag", "add_tag", ticket | {"tag": "first-response"}),
        inputs={name: {"type": "string"}},
    )


def test_a_workflow_is_right_only_if_it_has_the_right_effects_on_every_input():
    task = BriefTask(CASES["first-response"])
    with open_bench(task.tools, {}) as bench:
        assert judge(task, bench, first_response()) == Verdict()

        wrong = judge(task, bench, first_response(text="{{ ticket.message }}"))
        assert wrong.cause == "wrong effects"
        assert f"missing reply_to_ticket(ticket_id='T-11', text={AGENT_ANSWER!r})" in wrong.detail
        assert "T-21" in judge(task, bench, first_response({"ticket_id": "T-11"})).detail
        assert judge(task, bench, first_response({"ticket_id": "T-0"})).cause == "run failed"


@pytest.mark.parametrize(
    ("approve", "status", "effects", "approvals", "model_calls", "cause"),
    [
        (True, "done", [STAGING, LIVE, POST], 1, 0, None),
        (True, "done", [STAGING, LIVE, POST], 1, 1, "calls a model"),
        (True, "done", [STAGING, LIVE, POST], 0, 0, "wrong approvals"),
        (True, "done", [LIVE, STAGING, POST], 1, 0, "wrong order"),
        (True, "done", [STAGING, LIVE, POST, POST], 1, 0, "wrong effects"),
        (True, "cancelled", [STAGING], 1, 0, "run cancelled"),
        (False, "cancelled", [STAGING], 1, 0, None),
        (False, "cancelled", [STAGING, LIVE], 1, 0, "wrong effects"),
    ],
)
def test_a_replay_is_compared(approve, status, effects, approvals, model_calls, cause):
    trial = given(service="search", approve=approve)
    state = SimpleNamespace(status=status, model_calls=model_calls, error=None, output=None)
    expected = CASES["go-live"].expected(trial, date(2030, 3, 1))
    fault = compare(Replay(state, effects, approvals, []), expected, ordered=True)
    assert (fault and fault[0]) == cause


def test_what_the_server_failed_on_is_left_for_the_next_run(compiler):
    compiler.answers = [ModelError("timed out"), *[InputError("junk")] * 4]
    assert "1 still to compile" in compiler.evaluate("escalate", "tidy-queue", status=1)
    assert "easy: 0 of 2 right (0%), 2 not compiled" in compiler.evaluate("escalate", "tidy-queue")
    assert compiler.asked == ["escalate", "tidy-queue", "escalate"]
    compiler.evaluate("tidy-queue", "--again")
    assert compiler.asked[3:] == ["tidy-queue"]


def test_a_server_that_is_down_stops_the_run(compiler):
    compiler.answers = [ModelError("down")] * 12
    assert "24 still to compile" in compiler.evaluate("easy", status=1)
    assert len(compiler.asked) == FAILURES_IN_A_ROW


def test_a_workflow_can_be_compiled_now_and_scored_later(compiler, monkeypatch, tmp_path):
    compiler.answers = [first_response({"ticket_id": "{{ id }}"}, name="id")]
    assert "1 still to score" in compiler.evaluate("first-response", "--compile-only")
    saved = json.loads((tmp_path / "maker_small/easy/first-response.json").read_text())
    assert "`ticket = get_ticket(ticket_id=id)`" in saved["brief"]

    monkeypatch.setattr(BriefTask, "judge", lambda *_: Verdict("run failed"))
    assert "0 of 1 right (0%), 1 run failed" in compiler.evaluate("first-response")
    monkeypatch.setattr(BriefTask, "judge", lambda *_: Verdict())
    assert "0 of 1 right" in compiler.evaluate("first-response")
    monkeypatch.delenv("LLM_BASE_URL")
    assert "1 of 1 right (100%); 23 still to compile" in compiler.evaluate("easy", "--rescore")
    assert compiler.asked == ["first-response"]


def test_the_unseen_set_shows_only_its_counts_unless_asked(compiler):
    compiler.answers = [InputError("a telling fault")] * 21
    _, counts = compiler.evaluate("unseen").strip().splitlines()
    assert counts.startswith("unseen: 0 of 21 right (0%); ")
    assert compiler.evaluate("unseen", "--detail").count("a telling fault") == 21


def test_a_set_that_cannot_be_had_is_an_error(compiler, tmp_path):
    assert 'Did you mean "tuning"?' in compiler.evaluate("tunning", "--nestful", "none", status=2)
    assert "NESTFUL_DIR" in compiler.evaluate("plans", "--nestful", str(tmp_path), status=2)

"""The harness, with a stand-in for the compiler."""

import json
from datetime import date
from types import SimpleNamespace

import pytest

from runner import Client, InputError, ModelError
from tests.eval.__main__ import main
from tests.eval.bench import Replay, open_bench
from tests.eval.cases import AGENT_ANSWER
from tests.eval.expected import tuning
from tests.eval.outcomes import BriefTask, compare
from tests.eval.scoring import score
from tests.support import flow, step

CASES = {case.name: case for case in tuning.cases}
TICKET = {"ticket_id": "{{ ticket_id }}"}
STAGING = ["deploy", {"service": "search", "version": "1.19.3", "environment": "staging"}]
LIVE = ["deploy", STAGING[1] | {"environment": "production"}]
POST = ["post_message", {"channel": "#releases", "text": "New: Mends accents in queries."}]


def compile_to(monkeypatch, document):
    def compile(client, brief, fresh):
        return SimpleNamespace(version=client.add(document), warnings=[], model_calls=7)

    monkeypatch.setattr(Client, "compile", compile, raising=False)


def first_response(ticket=TICKET, text="{{ answer }}", name="ticket_id"):
    return flow(
        step("ticket", "get_ticket", ticket),
        {"id": "answer", "content": "Write an answer."},
        step("reply", "reply_to_ticket", ticket | {"text": text}),
        step("tag", "add_tag", ticket | {"tag": "first-response"}),
        inputs={name: {"type": "string"}},
    )


def test_a_workflow_is_right_only_if_it_has_the_right_effects_on_every_input(monkeypatch):
    task = BriefTask(CASES["first-response"])
    with open_bench(task.tools, {}) as bench:

        def scored(document):
            compile_to(monkeypatch, document)
            return score(task, bench)

        right = scored(first_response())
        assert (right.cause, right.detail, right.model_calls) == ("", "", 7)
        assert "`ticket = get_ticket(ticket_id=ticket_id)`" in right.workflow

        wrong = scored(first_response(text="{{ ticket.message }}"))
        assert wrong.cause == "wrong effects"
        assert f"missing reply_to_ticket(ticket_id='T-11', text={AGENT_ANSWER!r})" in wrong.detail
        assert "T-21" in scored(first_response({"ticket_id": "T-11"})).detail
        assert scored(first_response({"ticket_id": "T-0"})).cause == "run failed"
        assert scored(first_response({"ticket_id": "{{ id }}"}, name="id")).cause == "wrong inputs"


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
    trial = SimpleNamespace(input={"service": "search"}, approve=approve)
    state = SimpleNamespace(status=status, model_calls=model_calls, error=None, output=None)
    expected = CASES["go-live"].expected(trial, date(2030, 3, 1))
    fault = compare(Replay(state, effects, approvals, []), expected, ordered=True)
    assert (fault and fault[0]) == cause


def test_a_run_stops_with_the_server_and_resumes_where_it_was(monkeypatch, tmp_path, capsys):
    def evaluate(*options):
        return main(["escalate", "tidy-queue", "--results", str(tmp_path), *options])

    def compile(client, brief, fresh):
        asked.append(brief.stem)
        raise errors.pop(0)

    asked, errors = [], [InputError("junk"), ModelError("down"), *[InputError("junk")] * 3]
    monkeypatch.setattr(Client, "compile", compile, raising=False)
    monkeypatch.setenv("LLM_BASE_URL", "http://model.invalid/v1")
    monkeypatch.setenv("LLM_MODEL", "maker/small")

    assert evaluate() != 0
    (finished,) = tmp_path.glob("maker_small/tuning/*")
    assert json.loads(finished.read_text())["detail"] == "junk"
    assert evaluate() == 0
    assert asked == ["escalate", "tidy-queue", "tidy-queue"]
    assert "tuning: 0 of 2 right (0%), 2 not compiled" in capsys.readouterr().out
    assert evaluate("--again") == 0
    assert asked[3:] == ["escalate", "tidy-queue"]

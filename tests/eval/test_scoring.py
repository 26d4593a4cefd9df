"""The harness, with a stand-in for the compiler or for its model."""

import json
import threading
from datetime import date
from types import SimpleNamespace

import pytest

from runner import Client, InputError, ModelError
from runner.common.errors import OpenQuestionsError
from tests.eval.__main__ import main
from tests.eval.bench import Replay, open_bench
from tests.eval.cases import AGENT_ANSWER, given
from tests.eval.compiling import FAILURES_IN_A_ROW
from tests.eval.expected import BRIEF_SETS
from tests.eval.outcomes import BriefTask, compare
from tests.eval.results import Verdict
from tests.eval.scoring import judge, schedule_fault
from tests.support import flow, last_told, step, until
from tests.support.model_server import ScriptedModel
from tests.support.plans import CLEAN, found

CASES = {case.name: case for case in BRIEF_SETS["easy"] + BRIEF_SETS["tuning"]}
TICKET = {"ticket_id": "{{ ticket_id }}"}
STAGING = ["deploy", {"service": "search", "version": "1.19.3", "environment": "staging"}]
LIVE = ["deploy", STAGING[1] | {"environment": "production"}]
POST = ["post_message", {"channel": "#releases", "text": "New: Mends accents in queries."}]


@pytest.fixture
def evaluate(tmp_path, capsys):
    def evaluate(*arguments, status=0):
        assert main([*arguments, "--results", str(tmp_path)]) == status
        return "".join(capsys.readouterr())

    return evaluate


@pytest.fixture
def compiler(monkeypatch, evaluate):
    """Gives or raises its `answers` in turn, and notes the briefs that it was `asked` about.

    An answer that is a tuple is a document with its findings.
    """

    def compile(client, brief, fresh):
        stand_in.asked.append(brief.stem)
        if isinstance(answer := stand_in.answers.pop(0), Exception):
            raise answer
        document, *findings = answer if isinstance(answer, tuple) else [answer]
        proposal = vars(client.propose(document))
        return SimpleNamespace(**proposal | {"findings": findings, "model_calls": 7})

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


@pytest.mark.slow
def test_a_workflow_is_right_only_if_it_has_the_right_effects_on_every_input():
    task = BriefTask(CASES["first-response"])
    with open_bench(task.tools) as bench:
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


@pytest.mark.slow
def test_a_question_is_right_only_about_a_fact_that_is_missing(compiler, tmp_path):
    compiler.answers = [
        OpenQuestionsError(["Which ticket?"], 1),
        OpenQuestionsError(["How many copies?", "Which WHOLESALER?"], 1),
        OpenQuestionsError(["Which language is the text in?"], 2),
        flow(step("archived", "archive_table", {"table": "sales.orders"})),
    ]
    names = "escalate", "buy-more-copies", "suspend-big-debtor", "announce-archive"
    for stage in ([], ["--rescore"]):
        said = compiler.evaluate(*names, *stage)
        assert "easy: 0 of 1 right (0%), 1 asked a question" in said
        assert "tuning: 1 of 3 right (33%), 1 asked about something else, 1 guessed" in said
        assert "a median of 2 requests, 10 in all" in said
    saved = json.loads((tmp_path / "maker_small/tuning/buy-more-copies.json").read_text())
    assert saved["questions"] == ["How many copies?", "Which WHOLESALER?"]


def test_findings_are_counted_beside_the_verdicts(compiler, monkeypatch, tmp_path):
    def judge(task, *_):
        return Verdict("" if task.name == "escalate" else "wrong effects")

    monkeypatch.setattr(BriefTask, "judge", judge)
    doubted = first_response(), "Step 2 does more than it says."
    compiler.answers = [doubted, doubted, first_response(), first_response(), InputError("junk")]
    said = compiler.evaluate("escalate", "tidy-queue", "first-response", "helpdesk-1", "helpdesk-2")
    assert "easy: 1 of 5 right (20%)" in said
    assert "; 1 right, with a finding; 2 wrong, with no finding; " in said
    saved = json.loads((tmp_path / "maker_small/easy/escalate.json").read_text())
    assert saved["findings"] == ["Step 2 does more than it says."]


@pytest.mark.parametrize(
    ("schedule", "is_right"),
    [
        ({"cron": "0 7 * * MON-FRI", "tz": "Europe/Berlin"}, True),
        ({"cron": "0 7 * * *", "tz": "Europe/Berlin"}, False),
        ({"cron": "0 6 * * 1-5"}, False),
        ({"cron": "0 7 * * 1-5", "tz": "Africa/Lagos"}, False),
        ({"cron": "at seven", "tz": "Europe/Berlin"}, False),
        (None, False),
    ],
)
def test_a_schedule_is_judged_by_when_it_fires(schedule, is_right):
    assert (schedule_fault(schedule, ("0 7 * * 1-5", "Europe/Berlin")) is None) is is_right
    assert (schedule_fault(schedule, None) is None) is (schedule is None)


@pytest.mark.slow
def test_a_scheduled_workflow_is_replayed_on_its_schedules_input_and_sets_no_schedule():
    owed = "{{ members | selectattr('fines', 'gt', 0) | map(attribute='fines') }}"
    body = "{{ owed | length }} owe {{ owed | sum }}"
    email = {"to": "treasurer@example.com", "subject": "Outstanding fines", "body": body}
    paging = {"until": "{{ output.page >= output.total_pages }}", "collect": "{{ output.members }}"}
    page = {"branch": "{{ branch }}", "page": "{{ (previous.page | default(0)) + 1 }}"}
    document = flow(
        step("members", "list_members", page, repeat=paging | {"every": "1h"}),
        {"id": "owed", "value": owed},
        step("sent", "send_email", email),
        inputs={"branch": {"type": "string"}},
    )
    schedule = {"cron": "30 8 * * mon", "tz": "Europe/Dublin", "input": {"branch": "harbour"}}
    task = BriefTask(CASES["harbour-debt"])
    with open_bench(task.tools) as bench:
        assert judge(task, bench, document | {"schedule": schedule}) == Verdict()
        assert bench.client.workflow("job").schedule is None
        assert judge(task, bench, document).cause == "wrong schedule"


@pytest.mark.slow
def test_a_job_must_be_polled_to_its_end_and_a_lock_released_after_a_failure():
    def export(**polling):
        to = {"to": "{{ recipient }}", "subject": "Your data is ready"}
        failure = {"channel": "#data-oncall", "text": "{{ table }}: {{ job.error }}"}
        return flow(
            step("begun", "start_export", table | {"format": "csv"}),
            step("job", "get_job", {"job_id": "{{ begun.id }}"}, **polling),
            step("sent", "send_email", to | {"body": "See {{ job.download_url }}"}, when=good),
            step("told", "post_message", failure, when="{{ job.state != 'succeeded' }}"),
            inputs={"table": {"type": "string"}, "recipient": {"type": "string"}},
        )

    def load(always):
        post = {"channel": "#data-quality", "text": "{{ path }}: {{ load.rows_rejected }}"}
        return flow(
            step("locked", "lock_table", table),
            step("load", "load_file", table | {"path": "{{ path }}"}),
            step("told", "post_message", post, when="{{ load.rows_rejected > 0 }}"),
            step("unlocked", "unlock_table", table, always=always),
            inputs={"table": {"type": "string"}, "path": {"type": "string"}},
        )

    table, good = {"table": "{{ table }}"}, "{{ job.state == 'succeeded' }}"
    ended = {"until": "{{ output.state in ['succeeded', 'failed'] }}", "every": 20}
    exporting, loading = BriefTask(CASES["partner-export"]), BriefTask(CASES["guarded-load"])
    with open_bench(exporting.tools) as bench:
        assert judge(exporting, bench, export(repeat=ended)) == Verdict()
        assert judge(exporting, bench, export()).cause == "wrong effects"
        assert judge(loading, bench, load(always=True)) == Verdict()
        assert "missing unlock_table" in judge(loading, bench, load(always=False)).detail


@pytest.mark.slow
def test_a_judgement_is_answered_in_the_shape_that_the_workflow_asks_for():
    def triage(judging, priority):
        urgent = f"{{{{ {priority} == 'urgent' }}}}"
        return flow(
            step("ticket", "get_ticket", TICKET),
            {"id": "judged", **judging},
            step("set", "set_priority", TICKET | {"priority": f"{{{{ {priority} }}}}"}),
            step("engineer", "who_is_on_call", {"team": "platform"}),
            step("given", "assign_ticket", TICKET | {"assignee": "{{ engineer }}"}, when=urgent),
            inputs={"ticket_id": {"type": "string"}},
        )

    word = {"enum": ["low", "normal", "high", "urgent"]}
    record = {"type": "object", "properties": {"level": word}, "required": ["level"]}
    agent = {"content": "Judge how pressing it is.", "outputSchema": word}
    asking = {"tool": "ask_model", "args": {"prompt": "{{ ticket.message }}", "schema": record}}
    task = BriefTask(CASES["triage"])
    with open_bench(task.tools) as bench:
        assert judge(task, bench, triage(agent, "judged")) == Verdict()
        assert judge(task, bench, triage(asking, "judged.level")) == Verdict()


def test_the_items_of_a_list_may_come_in_any_order_but_not_the_stages():
    case = CASES["snow-day"]
    expected = case.expected(case.trials[0], date(2030, 3, 1))
    state = SimpleNamespace(status="done", model_calls=0, output=None)
    cancels, texts = expected.effects[:2], expected.effects[2:]
    assert compare(Replay(state, cancels[::-1] + texts[::-1], 0, []), expected, False) is None
    assert compare(Replay(state, texts + cancels, 0, []), expected, False)[0] == "wrong order"


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [3, 42])
def test_so_many_cases_are_compiled_at_once_each_with_its_own_tools(jobs, compiler, monkeypatch):
    together, under_way, most, tools = threading.Barrier(jobs, timeout=60), set(), [], {}

    def compile(client, brief, fresh):
        under_way.add(brief)
        together.wait()
        most.append(len(under_way))
        tools[brief.stem] = {spec.name for spec in client.tools()}
        under_way.remove(brief)
        raise InputError("junk")

    monkeypatch.setattr(Client, "compile", compile)
    assert "42 not compiled" in compiler.evaluate("tuning", "--jobs", str(jobs))
    assert max(most) == jobs
    assert "send_text" in tools["snow-day"] - tools["triage"]
    assert "add_tag" in tools["triage"] - tools["snow-day"]


def test_a_case_under_way_is_kept_when_the_server_goes_down(compiler, monkeypatch):
    failed = []

    def compile(client, brief, fresh):
        if brief.stem != "ship-order":
            failed.append(threading.current_thread())
            raise ModelError("down")
        until(lambda: sum(not one.is_alive() for one in failed) >= FAILURES_IN_A_ROW)
        raise InputError("junk")

    monkeypatch.setattr(Client, "compile", compile)
    said = compiler.evaluate("easy", "--jobs", "2", status=1)
    assert "1 not compiled; 23 still to compile" in said
    assert len(failed) == FAILURES_IN_A_ROW


REMINDER = """\
## Inputs
- member_id

## Steps
1. [1, 2] Look the member up. `member = get_member(member_id=member_id)`
2. [3, 4] Text. `sent = send_text(phone=member.phone, text="Please settle your library fines.")`
   - when: `member.fines >= 5`
"""


@pytest.mark.slow
def test_the_real_compiler_is_scored_on_what_a_scripted_model_says(evaluate, monkeypatch):
    question = "## Questions\n- Which wholesaler is meant?\n"
    script = [REMINDER, CLEAN, question, found("condition", "Everyone is texted.")]
    with ScriptedModel(script) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        said = evaluate("fines-reminder", "buy-more-copies", "--omissions")
    assert "tuning: 2 of 2 right (100%); 0 right, with a finding" in said
    assert "a median of 1.5 requests" in said
    assert "lacking a condition, 1 of 1 with a finding" in said
    assert "when:" not in last_told(model.requests[-1])

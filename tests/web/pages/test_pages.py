"""What the dashboard's pages say and do, without a browser."""

import html
import re
from datetime import UTC, datetime, timedelta

import pytest

from runner.web.pages.graph_layout import HEIGHT, WIDTH, draw_graph
from runner.web.pages.timeline import draw_timeline
from tests.support import chain, flow, step, until
from tests.support.html_forms import ShownForm, flash_of, words_of
from tests.support.model_server import call, say

pytestmark = pytest.mark.slow
MARKUP = """<img src=x onerror='alert(1)'>"</textarea></script>"""


def crawl(web):
    """Every page that links lead to."""
    pages, todo = {}, ["/"]
    while todo:
        path = todo.pop()
        if path not in pages and not path.startswith(("/api/", "/static/")):
            pages[path] = reply = web.get(path)
            assert reply.status_code == 200, path
            todo += map(html.unescape, re.findall(r'href="(/[^"#]*)', reply.text))
    return pages


def test_empty_pages_say_what_to_do_next(web):
    pages = {path: words_of(reply) for path, reply in crawl(web).items()}
    assert "briefrun worker" in pages["/"] and "briefrun run" in pages["/runs"]
    assert "briefrun init" in pages["/workflows"] and "schedule add" in pages["/schedules"]


def test_markup_is_shown_as_text_on_every_page(model, web, shared_site):
    site, name = shared_site, """<img>"'?#%"""
    model.play(
        [
            call("todo_append", id="think.a", content=MARKUP),
            call("write_scratchpad", content=MARKUP),
            call("echo", value=MARKUP),
            say(MARKUP, reasoning=MARKUP),
        ]
    )
    steps = [
        step("each", "echo", {"value": "{{ item }}"}, forEach="{{ [text] }}", content=MARKUP),
        {"id": "think", "content": MARKUP, "toolNames": ["echo"]},
        step("odd", "odd", {"kind": "surrogate"}),
        step("bad", "raises", {"kind": "permanent", "text": "{{ text }}"}),
        {"id": "ok", "approval": "{{ text }}", "needs": ["odd"]},
    ]
    inputs = {
        "text": {"description": MARKUP, "default": MARKUP},
        MARKUP[:4]: {"enum": [MARKUP], "default": MARKUP},
    }
    site.worker()
    waiting = site.start(flow(*steps, name=name, goal=MARKUP, inputs=inputs))
    failed = site.start(flow(steps[3], name=name, inputs=inputs))
    site.client.propose(
        site.write("brief.md", f"# Brief\n\nSee {MARKUP}\n\n## Steps\n1. Do {MARKUP} `echo()`")
    )
    site.client.schedules.add("nightly", name, "@yearly", input={"text": MARKUP})
    site.client.schedules.trigger("nightly").wait(60)
    until(lambda: waiting.state().status == "waiting" and failed.state().finished_at)

    pages = crawl(web)
    pages["error"] = web.get("/runs", params={"status": MARKUP})
    for path, reply in pages.items():
        own_scripts = reply.text.count('<script type="module" src="/static/js/')
        assert (reply.text.count("<img"), reply.text.count("<script")) == (1, own_scripts), path
        assert "script-src 'self';" in reply.headers["content-security-policy"]
    run = f"/runs/{waiting.id}"
    for path in (
        "/",
        "/runs",
        "/workflows/brief@1",
        "error",
        run,
        *(f"{run}/steps/{id}" for id in ("each.0", "think", "bad", "ok")),
    ):
        assert MARKUP in html.unescape(pages[path].text), path
    assert "a\\ud800b" in words_of(pages[f"{run}/steps/odd"])
    agent = words_of(pages[f"{run}/steps/think"])
    assert "4 model calls, 40 tokens in, 20 out" in agent and "Reasoning" in agent
    assert f"Scratchpad {MARKUP}" in words_of(pages[run])


def test_a_runs_page_names_its_cause_whatever_that_is(model, web, shared_site):
    site, bad = shared_site, step("a", "raises", {"kind": "permanent"})
    model.play(lambda _: "No JSON.")
    site.client.add(flow(bad, name="kid"))
    tolerated = bad | {"id": "t", "onError": "continue"}
    causes = {
        "timed out after": flow(step("a", "gate", {"name": "a"}, timeout=0.05, retry=0)),
        'no key "x"': flow(tolerated, step("a", "echo", {"value": "{{ t.x }}"})),
        "output: ": flow(tolerated, output="{{ t.x }}"),
        "doneWhen": flow(step("a", "echo", doneWhen="{{ output == 2 }}", retry=0)),
        "its limit": flow(step("a", "echo", repeat={"until": False, "limit": 1})),
        "JSON": flow(
            {"id": "a", "content": "Say.", "outputSchema": {"type": "object"}, "retry": 0}
        ),
        "no use": flow({"id": "a", "workflow": "kid"}),
        "got no answer in time": flow({"id": "a", "approval": "Well?", "timeout": 0.01}),
    }
    site.worker()
    runs = {words: site.start(workflow) for words, workflow in causes.items()}
    site.client.wait_all(runs.values(), 60)
    pages = crawl(web)
    for words, run in runs.items():
        above_the_steps = words_of(pages[f"/runs/{run.id}"]).partition(" Steps ")[0]
        assert words in above_the_steps and "Step t failed" not in above_the_steps
    [child] = site.client.runs(workflow="kid")
    assert "part of run" in words_of(pages[f"/runs/{child.id}"])


def test_a_childs_question_is_asked_on_its_parents_page_and_a_refusal_is_explained(
    web, shared_site
):
    site = shared_site
    site.client.add(flow({"id": "ok", "approval": "Pay {{ 2 + 3 }}?"}, name="kid"))
    site.worker()
    parent = site.start(flow({"id": "a", "workflow": "kid"}))
    until(lambda: "of kid waits for you Pay 5?" in words_of(web.get(f"/runs/{parent.id}")))
    child = f"/runs/{parent.state().steps[0].child}"
    web.post(f"{child}/steps/ok/decide", data={"answer": "refuse", "note": "Too much."})
    assert "was refused Too much." in words_of(web.get(child))
    assert "Pay 5?" in words_of(web.get(f"{child}/steps/ok"))


def test_cancelling_twice_stops_no_clean_up_unless_that_is_asked_for(web, shared_site):
    site = shared_site
    site.worker()
    run = site.start(
        flow({"id": "nap", "sleep": "1h"}, step("tidy", "gate", {"name": "a"}, always=True))
    )
    until(lambda: run.state().status == "waiting")
    here = f"/runs/{run.id}"
    cancel = ShownForm(web, here, f"{here}/cancel")
    assert "Cancel this run?" in cancel.confirm()
    site.began("tidy")
    assert "cleaning up was false, and is now true" in words_of(cancel.send(question=""), 409)
    (ticked := ShownForm(web, "/runs")).confirm(action="cancel", run=run.id)
    assert "Cancelled 0 runs. Left 1 alone" in flash_of(ticked.reply)
    assert run.state().cleaning_up and "Stop the clean-up" in web.get(here).text
    assert "Stop its clean-up too?" in ShownForm(web, here, f"{here}/cancel").confirm()
    assert (run.state().status, run.state().cleaning_up) == ("cancelled", False)


def test_the_run_form_gives_each_input_its_type_and_keeps_what_was_typed(web, shared_site):
    site = shared_site
    inputs = {
        "text": {"type": "string"},
        "count": {"type": "integer", "minimum": 1, "default": 3},
        "flag": {"type": "boolean", "default": True},
        "rows": {"type": "array"},
        "loose": {"default": 10},
        "label": {"type": "string", "default": "x"},
        "maybe": {"type": "string", "default": None},
        "choice": {"enum": ["", "a"], "default": "a"},
        "either": {"type": ["string", "null"], "default": "x"},
    }
    site.client.add(flow(step("a", "echo"), inputs=inputs))
    cleared = dict.fromkeys(["label", "maybe", "choice", "either"], "")
    typed = {"text": "007\r\nb", "count": "0", "flag": "false", "rows": "[1]", "loose": "10"}
    form = {f"input.{name}": text for name, text in (typed | cleared).items()}
    refused = web.post("/workflows/job@1/run", data=form)
    assert 'input "count"' in words_of(refused, 400) and "\n007\nb</textarea>" in refused.text
    emptied = ShownForm(web, "/workflows/job", "/workflows/job@1/run")
    assert "is empty, so it gets its default, 3." in emptied.confirm(form | {"input.count": ""})

    def input_of(reply):
        return site.client.get(reply.headers["location"].removeprefix("/runs/")).state().input

    wanted = {"text": "007\nb", "count": 3, "flag": False, "rows": [1], "loose": 10}
    assert input_of(emptied.reply) == wanted | cleared | {"maybe": None}
    emptied.confirm(form | {"input.count": ""})
    assert len(site.client.runs()) == 1, "a form that is sent twice starts one run"
    site.client.add(chain(1))
    texts = ["@tools.py", '{"a": 1}', ""]
    replies = (web.post("/workflows/chain/run", data={"input": text}) for text in texts)
    assert [*map(input_of, replies)] == ["@tools.py", {"a": 1}, None]


def test_bulk_changes_take_the_selected_runs_or_all_that_match(web, shared_site):
    client = shared_site.client
    client.add(chain(1))
    runs, other = (
        client.start_many("chain", range(60)),
        shared_site.start(chain(1, name="other"), 0),
    )
    older = re.search(r'href="([^"]*)" rel="next"', web.get("/runs?workflow=chain").text)[1]
    assert web.get(html.unescape(older)).text.count('name="run"') == 10

    pending = ShownForm(web, "/runs?workflow=chain&status=pending", "/runs")
    assert "no run is selected" in words_of(pending.send(action="cancel"), 400)
    assert "retry takes" in words_of(
        pending.send(action=f"retry all {other.summary().cursor}"), 400
    )
    cancel_all, later = (
        re.search('value="(cancel all .*?)"', pending.page)[1],
        client.start("chain", 0),
    )
    assert "60 runs of chain." in pending.confirm(action=cancel_all)
    assert flash_of(pending.reply) == "Cancelled 60 runs."
    assert later.state().status == "pending"

    shown = ShownForm(web, "/runs", "/runs")
    runs[-3].retry().cancel()
    ticked = [other.id, *(run.id for run in runs[-3:])]
    assert "Retrying 2 runs. Left 2 alone" in flash_of(shown.send(action="retry", run=ticked))
    assert "resumes was 0, and is now 1" in words_of(shown.send(action="retry", run=ticked[1]), 409)
    assert len(client.runs(status="cancelled", limit=None)) == 58
    assert other.state().status == "pending"


def test_a_long_fan_out_shows_its_failed_items_first_and_the_rest_by_pages(web, shared_site):
    site = shared_site
    site.worker()
    numbers = ["bad" if n in (150, 249) else n for n in range(250)]
    each = step("each", "add_one", {"n": "{{ item }}"}, forEach="{{ input }}", retry=0)
    run = site.start(flow(each), numbers)
    whole = run.wait(60).steps[0]
    short = run.state(most_items=3).steps[0]
    assert [one.id for one in short.subtasks] == ["each.0", "each.150", "each.249"]
    assert short.items == whole.items and short.subtasks[1] == whole.subtasks[150] == run.step(
        "each.150"
    )
    page = words_of(web.get(f"/runs/{run.id}"))
    assert "248 of 250 items done, 2 failed" in page and "each.249 bad" in page

    here = f"runs/{run.id}/steps/each"
    assert [one["id"] for one in web.all_of(f"{here}/items", status="failed", limit=1)] == [
        "each.150",
        "each.249",
    ]
    assert [one["output"] for one in web.all_of(f"{here}/items", limit=100)] == [
        one.output for one in whole.subtasks
    ]
    assert web.get(f"/{here}?start=200").text.count('id="item-') == 50
    assert '"n": 7' in words_of(web.get(f"/{here}.7"))
    assert "its items are" in words_of(web.get(f"/{here}.250"), 404)
    assert "not JSON" in words_of(web.post(f"/{here}.150/skip", data={"output": "text"}), 400)
    for index in (150, 249):
        web.post(f"/{here}.{index}/skip", data={"output": "-1"})
    assert run.wait(60).output[149:151] == [150, -1]


def test_arguments_are_those_of_the_call_less_its_secrets(shared_site):
    site = shared_site
    site.set(secret_key="hunter2-hunter2")
    site.worker()
    steps = [
        step("count", "add_one", {"n": "{{ previous or 0 }}"}, repeat="{{ output == 3 }}"),
        step(
            "limit",
            "add_one",
            {"n": "{{ previous or 0 }}"},
            repeat={"until": False, "limit": 3},
            onError="continue",
        ),
        step("size", "echo", {"value": "{{ secrets.KEY | length }}"}),
        step(
            "use",
            "use_secret",
            {"token": "{{ count }}:{{ secrets.KEY }}", "by_raising": True},
            retry=0,
        ),
        step("later", "add_one", {"n": "{{ use | default(1) }}", "seconds": "{{ input }}"}),
    ]
    run = site.start(flow(*steps), 0)
    run.wait(60)
    assert [run.arguments(one["id"]) for one in steps] == [
        {"n": 2},
        {"n": "{{ previous or 0 }}"},
        {"value": "{{ secrets.KEY | length }}"},
        {"token": "3:***", "by_raising": True},
        {"n": "{{ use | default(1) }}", "seconds": 0},
    ]


def test_the_grid_has_each_nights_outcome(web, shared_site):
    site, today = shared_site, datetime.now(UTC).date()
    bad = str(today - timedelta(days=2))
    site.client.add(
        flow(step("a", "raises", {"kind": "permanent"}, when=f"{{{{ run.date == '{bad}' }}}}"))
    )
    schedules = site.client.schedules
    schedules.add("s", "job", "0 1,2 * * *")
    site.worker()
    [*schedules.follow("s", schedules.backfill("s", today - timedelta(days=3), bad, concurrency=4))]
    cells = re.findall(r'<a class="(\w+)" title="[^:]*: ([^"]*)"', web.get("/schedules").text)
    assert cells[:2] == [("done", "2 done"), ("failed", "2 failed")]
    assert "Paused s." in words_of(web.post("/schedules/s/pause", follow_redirects=True))
    assert schedules.get("s").paused
    assert (
        web.post("/schedules/s/trigger").headers["location"]
        == f"/runs/{schedules.get('s').last.run}"
    )


def test_drawings_put_steps_below_their_needs_and_attempts_apart(shared_site):
    site = shared_site
    needs = {"a": [], "b": ["a"], "c": ["b"], "d": [], "e": ["a", "c", "d"]}
    run = site.start(flow(*(step(id, "echo", needs=before) for id, before in needs.items())))
    site.worker()
    state = run.wait(60)
    drawing = draw_graph(site.client.workflow("job"), state)
    at = {one.id: (x, y) for one, x, y in drawing.boxes}
    assert all(at[need][1] + HEIGHT < at[id][1] for id in needs for need in needs[id])
    assert abs(at["a"][0] - at["d"][0]) > WIDTH
    assert len(drawing.lines) == 3 + 3  # The chain, and d's way down. That e needs a is implied.

    def attempt(start, seconds):
        began = state.created_at + timedelta(seconds=start)
        times = {"started_at": began, "finished_at": began + timedelta(seconds=seconds)}
        return state.steps[0].attempts[0].model_copy(update=times)

    night = [attempt(0, 10), attempt(5, 5), attempt(36_000, 10)]
    timeline = draw_timeline([state.steps[0].model_copy(update={"attempts": night})])
    [[[first, morning], [beside]]] = timeline.bands.values()
    assert (
        first.width > 40 < morning.width and first.left < beside.left < first.width < morning.left
    )
    assert [seconds for _, seconds in timeline.cuts] == [35_990]


@pytest.mark.slow
def test_the_timeline_shows_the_item_of_a_block_by_its_steps(site):
    inner = [step("a", "echo"), step("b", "echo")]
    site.worker()
    state = site.start(flow({"id": "each", "forEach": "{{ [1, 2] }}", "steps": inner})).wait(60)
    timeline = draw_timeline(state.steps)
    bars = [bar.step for rows in timeline.bands.values() for row in rows for bar in row]
    assert sorted(bars) == ["each.0.a", "each.0.b", "each.1.a", "each.1.b"] and timeline.is_whole
    some = state.steps[0].model_copy(update={"subtasks": state.steps[0].subtasks[:1]})
    assert not draw_timeline([some]).is_whole

    listing = [step("list", "echo", forEach="{{ [1] }}")]
    state = site.start(flow({"id": "each", "forEach": "{{ [1] }}", "steps": listing})).wait(60)
    [rows] = draw_timeline(state.steps).bands.values()
    assert {bar.step for row in rows for bar in row} == {"each.0.list"}


def test_starting_again_keeps_exact_values_and_tells_of_one_that_is_dropped(web, shared_site):
    site, count = shared_site, {"type": ["integer", "null"], "default": 5}
    inputs = {"n": count, "text": {"type": "string"}, "dry": {"type": "boolean"}}
    kept = {"n": None, "text": "a\0b\r\nc"}
    run = site.start(flow(step("a", "echo"), inputs=inputs), kept | {"dry": True})
    site.client.add(flow(step("a", "echo"), inputs={name: inputs[name] for name in kept}))
    question = ShownForm(web, f"/runs/{run.id}/again", "/workflows/job@2/run").confirm()
    assert 'has no input "dry"' in question and "default" not in question
    assert site.client.runs(workflow="job@2")[0].input == kept


def test_a_skip_is_turned_down_once_the_step_has_failed_anew(web, shared_site):
    shared_site.worker()
    run = shared_site.start(flow(step("a", "raises", {"kind": "permanent"})))
    run.wait(60)
    form = ShownForm(web, here := f"/runs/{run.id}/steps/a", f"{here}/skip")
    run.retry().wait(60)
    assert "retries was 0, and is now 1" in words_of(form.send(), 409)

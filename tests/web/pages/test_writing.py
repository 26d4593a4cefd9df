"""Writing, compiling and reviewing a job in the dashboard."""

import html
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support import flow, step, until
from tests.support.browser import check_looks, press
from tests.support.model_server import stall
from tests.support.plans import CLEAN, found, plan
from tests.support.web import READ_TOKEN, TOKEN, Web, bearer

pytestmark = pytest.mark.slow
LONG = "Tell everyone in the northern and the southern offices about the quarterly figures"
PROSE = f"# {LONG}\n\n## Steps\n1. Greet each person. Then save the greetings.\n"
GREET = (
    '[1] Greet. `each = block()`\n- forEach: `["Ada"]`\n   1. [1] Say. `said = echo(value=item)`'
)
SAVE = '[2, 3] Save. `saved = write_file(path="out.txt", content=each)`'


def words_of(reply, status=200):
    assert reply.status_code == status, reply.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


def after_the_model(web, reply):
    """The page that a form for the model leads to in the end."""
    place = reply.headers["location"]
    until(lambda: 'id="progress"' not in web.get(place).text)
    return web.get(place, follow_redirects=True)


def write(page, text):
    page.locator(".cm-content").focus()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def test_an_empty_installation_gets_an_approved_job_with_no_model(empty_site, page):
    with Web(empty_site, "up", "--port", 0) as web:
        page.goto(web.link)
        page.goto(f"{web.url}/workflows")
        check_looks(page)
        press(page, "New workflow")
        verdict, text = page.locator("#verdict"), page.locator("#text")
        expect(verdict).to_have_text("No faults, 1 warning")
        starter = text.input_value()

        write(page, "# Job\n\n## Steps\n1. Read. `text = read_fil(path='a')`\n2. Sum it up.\n")
        expect(verdict).to_have_text("1 fault, 1 passage in prose")
        expect(page.locator(".cm-lintRange-error").first).to_contain_text("1.")
        expect(page.locator("#notes")).to_contain_text(re.compile('line 4.*mean "read_file"'))
        expect(page.locator("#needs-model")).to_contain_text("LLM_MODEL")
        press(page, "Compile and review")  # Tab leaves the editor.
        expect(page.locator(".refusal")).to_contain_text("Line 4: ")
        check_looks(page)

        write(page, "# Job\n\n## Steps\n1. Sum it up.\n")
        page.reload()
        expect(page.locator(".cm-content")).to_contain_text("Sum it up.")
        press(page, "Compile and review")
        expect(page.get_by_role("alert")).to_contain_text("This needs a model")
        expect(page.locator(".cm-content")).to_contain_text("Sum it up.")

        write(page, starter)
        page.get_by_label("Search the tools").fill("list paths")
        expect(page.locator("#tools li:visible")).to_have_count(1)
        page.get_by_role("button", name="Insert list_files").click()
        page.keyboard.press("End")
        page.keyboard.insert_text("\n4. Read. `back = ")
        page.keyboard.type("read_f")
        page.get_by_role("option", name="read_file").click()
        page.keyboard.type("greetings.txt")
        page.keyboard.press("End")
        page.keyboard.type("`")
        added = (
            '`list_files = list_files()`\n4. Read. `back = read_file(path="greetings.txt")`\n\n##'
        )
        assert added in text.input_value()
        expect(verdict).to_contain_text("No faults")
        page.keyboard.press("Control+Enter")

        expect(page.locator("h1")).to_have_text("greet-the-team@1 draft")
        assert empty_site.client.editor.unfinished() == []
        page.locator("#step-saved").hover()
        expect(page.locator(".sentence.lit")).to_contain_text("Save them.")
        press(page, "Try this version")
        page.wait_for_url("**/runs/*")
        state = empty_site.client.get(page.url.rpartition("/")[2]).wait(120)
        assert state.steps[-1].output == "Good morning, Ada!\nGood morning, Grace!"
        page.goto(f"{web.url}/workflows/greet-the-team")
        press(page, "Approve")
        expect(page.locator("#flash")).to_contain_text("is current")
        check_looks(page)
        press(page, "Schedule it")
        page.locator("[name=name]").fill("mornings")
        page.locator("[name=cron]").fill("0 8 * * *")
        press(page, "Add schedule")
        expect(page.get_by_role("heading", name="mornings")).to_be_visible()
        assert empty_site.client.schedules.get("mornings").workflow == "greet-the-team"
        empty_site.client.schedules.remove("mornings")
        page.goto(f"{web.url}/workflows/greet-the-team")
        press(page, "Remove the workflow")
        press(page, "Yes, go ahead")
        expect(page.locator("#flash")).to_contain_text("greet-the-team is removed")
        assert empty_site.client.workflows() == []


def test_prose_is_compiled_answered_reviewed_and_revised(model, web, page):
    gate, reading = threading.Event(), found("limit", "It greets only Ada.", 1, "each")
    written = plan(GREET, SAVE)
    model.play([stall("## Questions\n- Which file?\n", gate), written, reading, written])
    page.context.set_extra_http_headers(bearer(TOKEN))
    page.route("**/vendor/*", lambda route: route.abort())  # The textarea does the same job.
    page.goto(f"{web.url}/workflows/@new")
    page.get_by_role("textbox", name="Brief").fill(PROSE)
    page.get_by_role("button", name="Compile and review").dblclick()
    expect(page.locator("#progress")).to_contain_text("Asking the model for the workflow")
    page.reload()
    expect(page.get_by_role("timer")).to_contain_text("so far")
    check_looks(page)
    gate.set()

    page.get_by_label("Which file?").fill("out.txt")
    check_looks(page)
    press(page, "Answer and go on")
    expect(page.locator("#warnings")).to_contain_text(re.compile("only Ada.*side effects", re.S))
    assert len(model.requests) == 4
    expect(page.locator("#step-each #step-said")).to_contain_text("echo(value=item)")
    page.locator("#sentence-2").get_by_role("link", name="Step saved").press("Enter")
    expect(page.locator("#step-saved")).to_be_focused()
    expect(page.locator(".sentence.lit")).to_contain_text(["Then save", "Answer: out.txt"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#sentence-2")).to_be_focused()

    model.play([plan(GREET, SAVE.replace("out.txt", "all.txt").replace("3]", "4]")), CLEAN])
    page.get_by_label("What should change?").fill("Call it all.txt.")
    press(page, "Revise")
    expect(page.locator("#changes mark")).to_have_text(["out", "all"])
    check_looks(page)
    page.goto(f"{web.url}/workflows")
    check_looks(page)


def test_another_server_shows_a_compilation_and_tells_when_its_own_has_died(model, shared_site):
    shared_site.set(lease="2s")
    model.play([stall("never", threading.Event())])
    with Web(shared_site) as first, Web(shared_site) as second:
        started = first.post("/workflows/@save", data={"brief": PROSE})
        until(lambda: "for the workflow" in second.get(started.headers["location"]).text)
        first.server.kill()
        shown = words_of(after_the_model(second, started))
        assert "stopped before it had finished" in shown and "Greet each person." in shown
        assert "Unfinished Compiling tell-everyone" in words_of(second.get("/workflows"))


def test_a_failed_run_is_repaired_and_the_draft_keeps_its_warnings(model, web, shared_site):
    client = shared_site.client
    client.add(flow(step("said", "echo", {"value": "{{ input.missing }}"})))
    shared_site.worker()
    run = client.start("job", {"other": 1})
    assert run.wait(60).status == "failed"
    model.play([plan("[1, 2] `said = echo(value=0)`"), CLEAN])
    shown = words_of(
        after_the_model(web, web.post("/workflows/job@1/repair", data={"run": run.id}))
    )
    assert "repaired by a model" in shown and f"retry run {run.id[:8]}" in shown
    assert "would give every run the value 0" in shown and client.version("job").version == 1


def test_pages_cut_no_change_short_and_hide_no_workflow(web, shared_site):
    client, text = shared_site.client, "word " * 1000
    for name in ("new", "edit"):
        for end in ("before", "after"):
            steps = [step(f"s{n}", "echo", {"value": end}) for n in range(205)]
            client.add(flow(step("long", "echo", {"value": text + end}), *steps, name=name))
        page = web.get(f"/workflows/{name}").text
        assert f"{name}@2" in page and page.count("<mark>after</mark>") == 206
        assert web.get(f"/workflows/{name}/edit").headers["location"] == f"/workflows/{name}@2/edit"
    refused = web.post("/workflows/@save", data={"brief": "# New\n\n1. Say. `echo()`"})
    assert 'already a workflow named "new"' in words_of(refused, 409)
    assert web.api("POST", "check", {"brief": PROSE})["notes"][0]["line"] == 4

    viewer = bearer(READ_TOKEN)
    assert "Revise" not in web.get("/workflows/new", headers=viewer).text
    for path in ("@new", "new@1/edit", "@compilations/0/progress"):
        assert web.get(f"/workflows/{path}", headers=viewer).status_code == 403
    assert web.get("/workflows/@compilations/%00/progress").status_code == 404

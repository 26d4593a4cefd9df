"""Only authors can read webhook addresses."""

import html
import json
import re
from itertools import product
from urllib.parse import quote

import pytest
from fastapi.routing import iter_route_contexts

from runner.common.settings import Settings
from runner.runs.archiving import archive_batch
from runner.web.address_masks import AddressMasks
from runner.web.app import make_app
from tests.support import flow, step
from tests.support.web import READ_TOKEN, TOKEN, Web, bearer

HOOKS = "http://127.0.0.1:9"
OLD, NEW, NIGHTLY, DRAFTED = (f"{HOOKS}/T0_1/s3cret-{name}?a=1&b='2'" for name in "ABCD")
BRIEF = f"""# Job

## Steps
1. Repeat it. `a = echo(value=input)`

## Options
- notify: [{{"slack": "{OLD.replace("/", chr(92) + "/")}"}}]
"""


def crawl(client, first):
    """The text of each address that these lead to."""
    found, left = {}, list(first)
    while left:
        if (path := left.pop()) not in found:
            reply = client.get(path)
            assert reply.status_code < 500, path
            found[path] = reply.text
            links = map(html.unescape, re.findall(r'href="(/[^"#]*)', reply.text))
            left += (link for link in links if not link.startswith("/static/"))
    return found


@pytest.mark.slow
def test_no_page_and_no_route_shows_an_address_to_anyone_but_an_author(web, shared_site):
    client = shared_site.client
    viewer = web.stranger(headers=bearer(READ_TOKEN))
    client.add(shared_site.write("job.md", BRIEF))
    assert f"{HOOKS}/…" in viewer.get("/api/workflows/job").json()["writtenBrief"]

    # Some of these lie where a page clips a value.
    padded = {f"s{size}": "x" * size + " " + NEW for size in range(1960, 1975, 5)}
    steps = [step(name, "echo", {"value": text}) for name, text in padded.items()]
    client.add(flow(*steps, step("a", "echo", {"value": "{{ input }}"}), notify=[{"webhook": NEW}]))
    client.propose(flow(step("a", "echo"), notify=[{"webhook": DRAFTED}]))
    client.schedules.add("job", "job", "@yearly", notify=[{"on": "success", "webhook": NIGHTLY}])
    client.triggers.add("job", "job", event="job", input=NEW)
    client.send("job", data=NEW)
    run = client.start("job", {"to": NEW, "other": f"{HOOKS}/news"})
    run.cancel()

    values = {"run": [run.id], "step": ["a", "s1965"], "reference": ["job@1", "job@2", "job@3"]}
    paths = {"/api/workflows/job@2/diff?against=job@1", "/api/workflows/job@3/diff?against=job@2"}
    for route in iter_route_contexts(make_app(None, Settings()).routes):
        if "GET" in (route.methods or ()):
            names = re.findall(r"\{(\w+)", route.path)
            for chosen in product(*(values.get(name, ["job"]) for name in names)):
                paths.add(route.path_format.format(**dict(zip(names, chosen, strict=True))))

    shown = crawl(web.signed_in(TOKEN)[0], paths)
    assert {*re.findall(r"s3cret-(\w)", "".join(shown.values()))} == {*"ABCD"}
    operator = client.tokens.add("ops", "operator").token
    for reader in (viewer, web.signed_in(operator)[0]):
        pages = crawl(reader, paths)
        assert [path for path, text in pages.items() if re.search("T0_1|s3c", text)] == []
        assert json.loads(pages[f"/api/runs/{run.id}"])["input"] == {
            "to": f"{HOOKS}/…",
            "other": f"{HOOKS}/news",
        }
        changes = json.loads(pages["/api/workflows/job@3/diff?against=job@2"])
        assert "notify" in [change["field"] for change in changes]

    body = {"workflow": "job", "input": {"to": f"{HOOKS}/…"}}
    assert "is shortened" in str(web.api("POST", "runs", body, 403, headers=bearer(operator)))
    assert client.workflow("job").notify[0].webhook == NEW


@pytest.mark.slow
def test_an_address_is_cut_wherever_it_lies_in_a_long_output(web, shared_site):
    document = flow(step("a", "echo"), notify=[{"on": "approval", "webhook": NEW}])
    run = shared_site.start(document)
    run.skip("a", [f"é {NEW}"] * 40_000)
    output = web.api("GET", f"runs/{run.id}/steps/a/output", headers=bearer(READ_TOKEN))
    assert output == [f"é {HOOKS}/…"] * 40_000


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://hooks.example.com/a_b/c?d=1&e='é😀'", "https://hooks.example.com/…"),
        ("HTTPS://user:word@example.com:8443/?key=1", "HTTPS://example.com:8443/…"),
        ("https://s3cret.example.com", "https://…"),
        ('https://<b>"/path', "https://…"),
    ],
)
def test_each_spelling_of_an_address_is_cut(address, shown):
    masks = AddressMasks(lambda: frozenset([address]))
    in_json = json.dumps(address)[1:-1]
    for spelling in (
        address,
        in_json,
        json.dumps(in_json.replace("/", r"\/"))[1:-1],
        html.escape(in_json),
        address.replace("_", r"\_"),
        quote(address, safe=""),
    ):
        assert masks.in_text(f"({spelling}).") == f"({shown})."


def test_a_part_of_an_address_is_left_so_that_an_echo_confirms_no_guess():
    masks = AddressMasks(lambda: frozenset(["https://example.com/hook"]))
    for text in ("https://example.com/hoo", "https://example.com/hooks"):
        assert masks.in_text(text) == text


@pytest.mark.slow
def test_a_search_of_errors_confirms_no_guess_at_an_address(site):
    gives_up = step("a", "raises", {"kind": "permanent", "text": f"no answer from {NEW}"})
    site.worker()
    run = site.start(flow(gives_up, notify=[{"on": "approval", "webhook": NEW}]))
    assert NEW in run.wait(60).error
    operator = bearer(site.client.tokens.add("ops", "operator").token)

    def found(words, headers):
        listed = web.api("GET", f"runs?error={quote(words)}", headers=headers)["items"]
        chosen = web.api("POST", "retries", {"error": words, "dryRun": True}, headers=headers)
        return len(listed), len(chosen)

    with Web(site) as web:
        for _ in ("in Redis", "archived"):
            assert found("T0_1/s3c", bearer(TOKEN)) == found("no answer", operator) == (1, 1)
            assert found("T0_1/s3c", operator) == (0, 0)
            assert found(f"from {HOOKS}/…", operator) == found(f"{HOOKS}/…", operator) == (1, 1)
            archive_batch(site.stores, 0)


@pytest.mark.slow
def test_an_operator_expects_what_they_saw_and_a_former_address_stays_hidden(shared_site):
    site, schedules = shared_site, shared_site.client.schedules
    site.client.add(flow(step("a", "echo")))
    operator = bearer(site.client.tokens.add("ops", "operator").token)
    for name, address in (("edited", NEW), ("removed", f"{HOOKS}/another-s3cret")):
        schedules.add(name, "job", "@daily", input=address, notify=[{"slack": address}])
        schedules.trigger(name)
    with Web(site) as web:
        seen = web.api("GET", "schedules/edited", headers=operator)["input"]
        web.api("POST", "schedules/edited/pause", {"expect": {"input": seen}}, headers=operator)
    schedules.edit("edited", notify=None), schedules.remove("removed")
    with Web(site) as web:
        runs = web.api("GET", "runs", headers=operator)["items"]
    assert [run["input"] for run in runs] == [seen, seen] == [f"{HOOKS}/…"] * 2

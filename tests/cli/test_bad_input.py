"""Bad input gets exit status 2, a message with the place and the cause, and stores nothing."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout

import pytest

from runner.cli import main
from tests.support import chain, flow, step
from tests.support.servers import free_port

TYPED = flow(
    step("a", "echo", {"value": "{{ [n, word] }}"}),
    inputs={"n": {"type": "integer"}, "word": {"type": "string", "default": ""}},
)
FAULTY = """# Faulty

## Steps
1. One. `a = ecoh()`
2. Two. `b = add_one(m=nothing)`
3. `c = echo(1)`
"""


@pytest.fixture
def refused(shared_site, monkeypatch):
    """Runs a command in this process, which is quicker, and returns its complaint."""
    site = shared_site
    site.write("typed.json", TYPED)
    site.write("any.json", chain(3))

    def refused(*arguments, status=2):
        monkeypatch.setattr(sys, "argv", ["briefrun", *arguments])
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            main()
        assert (ended.value.code, out.getvalue()) == (status, ""), err.getvalue()
        return err.getvalue()

    client = site.client
    yield refused
    assert (client.workflows(), client.runs()) == ([], [])


def test_all_the_faults_of_a_brief_come_at_once_with_their_lines(site, refused):
    lines = refused("compile", site.write("faulty.md", FAULTY)).splitlines()
    assert lines[0].startswith('faulty.md:4: step "a": no tool "ecoh". Did you mean "echo"?')
    assert [line.split(":")[1] for line in lines] == ["4", "5", "5", "5", "6"]
    assert "needs its name" in lines[-1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run typed.json", ['"n"', "missing"]),
        ("run typed.json -i n=many", ['"n"', "integer"]),
        ("run typed.json -i n=1 -i wrod=x", ['Did you mean "word"']),
        ("run typed.json -i n", ["="]),
        ("run typed.json --input @nowhere.json", ["nowhere.json"]),
        ("run any.json --key=", ["key"]),
        ("run missing.md", ["missing.md"]),
        ("run nameless", ['no workflow "nameless"']),
        ("status abc", ["no run"]),
        ("cancel *", ["no run"]),
        ("cancel", ["a run, or a filter"]),
        ("retry abc --status failed", ["a run, or a filter"]),
        ("runs --status faild", ['Did you mean "failed"']),
        ("runs --since yesterday", ["24h"]),
        ("runs --limit 0", ["at least 1"]),
        ("skip abc a --output text", ["not JSON"]),
        ("worker --queues a,,b", ["--queues"]),
        ("tools --tools nowhere.py", ["nowhere.py"]),
        ("workflow approve job", ["job@1"]),
        ("prune --older-than soon", ["not a duration"]),
        ("prune --older-than 30", ["as in 30d"]),
        ("cancel --workflow nameless", ['no workflow "nameless"']),
        ("runs --limit 99999999999999999999", ["at most"]),
        ("runs --since 0001-01-01T00:00+05:00", ["out of range"]),
        ("ask Hello", ["LLM_BASE_URL"]),
        ("chat", ["LLM_BASE_URL"]),
        ("ask --save-mode plan", ["cannot name a mode"]),
        ("decide abc answer", ["--approve or --refuse"]),
    ],
)
def test_a_bad_argument_is_named(refused, arguments, words):
    message = refused(*arguments.split())
    assert all(word in message for word in words), message


@pytest.mark.parametrize("command", ["run any.json", "compile any.json", "worker", "tools"])
def test_a_tools_file_that_fails_to_import_is_reported_with_its_line(site, refused, command):
    site.write("tools.py", "import json\nimport no_such_package\n")
    assert "tools.py:2: cannot load the tools: ModuleNotFoundError" in refused(*command.split())


@pytest.mark.parametrize(
    ("setting", "value", "arguments"),
    [
        ("max_brief_bytes", 20, "compile faulty.md"),
        ("max_workflow_bytes", 20, "workflow add any.json"),
        ("max_steps", 2, "run any.json"),
        ("max_payload_bytes", 5, "run any.json --input 123456"),
        ("max_payload_bytes", 5, "run any.json --input @faulty.md"),
        ("max_nesting", 6, "run any.json --input [[[[[[[1]]]]]]]"),
        ("lease", "soon", "runs"),
        ("retention", "30", "runs"),
        ("redis_url", "localhost:6379", "workers"),
        ("redis_url", "redis://:hunter2@localhost:port", "workers"),
        ("redis_url", "redis://localhost/zero", "workers"),
        ("database_url", "mysql://me:hunter2@localhost/db", "workflow list"),
    ],
)
def test_a_limit_or_a_bad_setting_is_refused_by_name(site, refused, setting, value, arguments):
    site.write("faulty.md", FAULTY)
    site.set(**{setting: value})
    message = refused(*arguments.split())
    assert f"BRIEFRUN_{setting.upper()}" in message and "hunter2" not in message


@pytest.mark.parametrize("command", ["run any.json", "runs", "worker"])
@pytest.mark.parametrize(
    ("setting", "url"),
    [
        ("redis_url", "redis://:hunter2@127.0.0.1:{}/0"),
        ("database_url", "postgresql://me:hunter2@127.0.0.1:{}/db"),
        ("database_url", "sqlite:///no/such/folder/{}.db"),
    ],
)
def test_an_unreachable_store_is_shown_without_its_password(site, refused, command, setting, url):
    url = url.format(free_port())
    site.set(**{setting: url})
    message = refused(*command.split(), status=3)
    assert url.replace("hunter2", "***") in message and "hunter2" not in message

"""A command that discards work asks on a terminal, and elsewhere needs --yes."""

import os
import pty

import pytest

from tests.support import flow, step

pytestmark = pytest.mark.slow
EACH = step("each", "fails_for", {"value": "{{ item }}", "bad": [1]}, forEach="{{ input }}")


def answering(site, answer, *arguments):
    ours, theirs = pty.openpty()
    child = site.spawn("briefrun", *arguments, stdin=theirs, stderr=theirs)
    screen = b""
    while b"[y/n]" not in screen:
        screen += os.read(ours, 4096)
    os.write(ours, f"{answer}\n".encode())
    status = child.wait(60)
    os.close(ours), os.close(theirs)
    return status, screen.decode()


def test_skip_retry_and_reject_say_first_what_they_would_do(worked_site):
    site = worked_site
    run = site.start(flow(step("pay", "note"), EACH), [0, 1, 2])
    run.wait(60)
    [group] = site.json("failures")
    site.client.add(flow(step("pay", "note", {"value": 2}), EACH))
    for words, *command in (
        ("2 of the 3 items", "skip", run.id, "each"),
        ('Step "pay" runs again', "retry", run.id, "--version", 2),
        ('Step "pay" runs again', "retry", "--cause", group["cause"], "--version", 2),
        ("job@1 becomes the current version", "workflow", "reject", "job@2"),
    ):
        said = site.cli(*command, status=2).stderr
        assert words in said and "Nothing was changed. To go ahead, add --yes." in said
    status, screen = answering(site, "n", "retry", run.id, "--from", "pay")
    assert status == 2 and "This repeats 2 finished steps" in screen
    assert site.calls().count("pay") == 1 and site.client.version("job").version == 2

    site.cli("retry", run.id, "--from", "pay", status=1)
    assert site.calls().count("pay") == 2
    assert answering(site, "y", "skip", run.id, "each")[0] == 0
    assert run.wait(60).status == "done"
    assert "job@1 is current" in site.cli("workflow", "reject", "job@2", "--yes").stderr

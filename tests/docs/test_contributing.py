"""The kind of step that the guide adds really works, in a copy of the source."""

import os
import re
import shlex
import shutil

import pytest

from tests.support.manual import examples
from tests.support.site import ROOT

GUIDE = (ROOT / "CONTRIBUTING.md").read_text()


def apply_diff(file, diff):
    text = file.read_text()
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        before, after = ("".join(one[1:] for one in lines if one[0] != mark) for mark in "+-")
        assert text.count(before) == 1
        text = text.replace(before, after)
    file.write_text(text)


@pytest.fixture
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for package in ("runner", "workers"):
        shutil.copytree(ROOT / package, copy / package)
    edits = re.findall(r"^\*\*\d\..*? in `(\S+)`.*?```(\w+)\n(.*?)```", GUIDE, re.M | re.S)
    assert len(edits) == 4
    for path, language, code in edits:
        apply_diff(copy / path, code) if language == "diff" else (copy / path).write_text(code)
    return copy


@pytest.mark.slow
def test_a_new_kind_is_validated_printed_previewed_and_executed(empty_site, source):
    site = empty_site
    os.environ["PYTHONPATH"] = str(source)
    [brief] = examples("CONTRIBUTING.md", "markdown")
    site.write("pay.md", brief)
    commands = [
        shlex.split(line)[1:] for line in examples("CONTRIBUTING.md", "sh")[-1].splitlines()
    ]
    _, shown, preview, passed = (site.cli(*command).stdout for command in commands[:-1])
    assert brief.splitlines()[-1] in shown
    assert "small = check(check=true)" in preview
    assert "true" in passed
    failed = site.cli(*commands[-1], status=1)
    assert "{{ cents < 1000 }} is false" in failed.stdout + failed.stderr

    site.write("bad.md", brief.replace("cents <", "cent <") + "   - retry: 2\n")
    faults = site.cli("workflow", "add", "bad.md", status=2).stderr
    assert 'bad.md:7: step "small": check: no input or step "cent"' in faults
    assert 'bad.md:8: step "small": retry: is not for a check' in faults

    site.write("tools.py", "from runner import tool\n@tool\ndef check(): ...\n")
    assert "reserved for a kind of step" in site.cli("tools", status=2).stderr

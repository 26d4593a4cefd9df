"""Follows a page of the manual as a reader would, and checks that it shows what really happens.

A code block is saved as a file if the text before it ends with the file's name and a colon. The
commands of every `console` block are typed into one shell, and their output is compared with the
page's. Ids, times and process ids may differ, and `...` stands for any text.
"""

import doctest
import os
import re
import subprocess
import time
from pathlib import Path

from tests.support.site import BIN, ROOT

_BLOCK = re.compile(r"(?:`([\w./-]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
_RUN_ID = re.compile(r"\b[0-9a-f]{20}\b")
_VARYING = {
    r"\b[0-9a-f]{20}\b": "<run>",
    r"\S+-[0-9a-f]{8}\b( +\d+)?": "<worker>",
    # The pages' own made-up days are in 2025, and must match exactly.
    r"(\w{3} )?\b(?!2025)\d{4}-\d\d-\d\d([ T][\d:.+]+( CES?T| UTC)?)?": "<time>",
    r"\b\d+([.m]\d+)?m?s\b": "<duration>",
}
_JOB_ENDED = re.compile(r"^.*\b(Killed|Terminated|Done) .*briefrun.*\n", re.M)
# These change nothing, so they are repeated until the workers have got as far as the page says.
_READ_ONLY = ("briefrun status", "briefrun workers", "briefrun report", "briefrun schedule list")
_END = "end of output"


class Walkthrough:
    def __init__(self, site):
        self._run_ids = {}
        self._shell = site.spawn(
            "/bin/bash",
            env={"PATH": f"{BIN}:{os.environ['PATH']}", "no_proxy": "*"},
            stdin=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.type("set -m")  # Gives each command its own process group, as on a terminal.

    def follow(self, page, substitutions=None):
        text = (ROOT / page).read_text()
        for written, meant in (substitutions or {}).items():
            assert written in text
            text = text.replace(written, meant)
        for name, language, content in _BLOCK.findall(text):
            if language == "console":
                for command, shown in _COMMAND.findall(content):
                    self._check(command, shown)
            elif name:
                self.save(name, content)

    def save_files_of(self, page):
        for name, language, content in _BLOCK.findall((ROOT / page).read_text()):
            if name and language != "console":
                self.save(name, content)

    def save(self, name, content):
        path = Path(self.type("pwd").strip()) / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content)

    def type(self, command):
        command = _RUN_ID.sub(lambda id: self._run_ids[id[0]], command)
        self._shell.stdin.write(f"{{ {command}\n}} </dev/null\necho {_END}\n")
        self._shell.stdin.flush()
        output = ""
        while not output.endswith(f"{_END}\n"):
            line = self._shell.stdout.readline()
            assert line, f"the shell ended at `{command}`:\n{output}"
            output += line
        return _JOB_ENDED.sub("", output.removesuffix(f"{_END}\n"))

    def _check(self, command, shown):
        deadline = time.monotonic() + 120 * command.startswith(_READ_ONLY)
        while not _matches(shown, output := self.type(command)):
            assert time.monotonic() < deadline, f"$ {command}\n{output}\nThe page shows:\n{shown}"
            time.sleep(1)  # Each try takes a core from the workers that it waits for.
        for written, real in zip(_RUN_ID.findall(shown), _RUN_ID.findall(output), strict=False):
            assert self._run_ids.setdefault(written, real) == real, f"$ {command}\n{output}"


def _matches(shown, output):
    for pattern, placeholder in _VARYING.items():
        shown, output = (re.sub(pattern, placeholder, text) for text in (shown, output))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(shown, output, flags)

"""This checkout against an earlier commit, in interleaved rounds. BENCH_RELEASE names another."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

from tests.support.site import ROOT

RELEASE = os.environ.get("BENCH_RELEASE", "b76b159")
ROUNDS = int(os.environ.get("BENCH_ROUNDS", 3))


def figures_of(checkout):
    command = [sys.executable, "-P", Path(__file__).with_name("one_release.py")]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": checkout}))


def measure(site):
    (earlier := site.folder / "release").mkdir()
    files = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=files, cwd=earlier, check=True)
    rounds = [(figures_of(str(earlier)), figures_of(str(ROOT))) for _ in range(ROUNDS)]

    def compared(name, what):
        then, now = (median(one[side][name] for one in rounds) for side in (0, 1))
        ratios = [ours[name] / theirs[name] for theirs, ours in rounds]
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        words = f"{what}: {now:,.1f} against {then:,.1f}, {median(ratios):.2f} times ({each})"
        return words, median(ratios)

    words, ratio = compared("redis", "Redis's µs for a step")
    yield f"{words} (target: at most 0.5)", ratio <= 0.5
    words, ratio = compared("items", "items a second, of 100,000")
    yield f"{words} (target: at least 2)", ratio >= 2
    words, ratio = compared("status", "ms of `briefrun status`")
    yield f"{words} (target: at most 0.5)", ratio <= 0.5
    yield compared("lone", "ms of one ten-step run alone")[0], None

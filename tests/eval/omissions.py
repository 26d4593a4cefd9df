"""Whether the second reading notices an approval or a condition that is taken out of a workflow.

Each workflow that was scored right loses one, if a replay then shows it to be wrong. Those with
none to lose are read as they are, so that a reader who always objects does not score well.
"""

import copy
import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from runner import Workflow
from runner.compiler.generate import tool_listing
from runner.compiler.generate.numbering import number_sentences
from runner.compiler.generate.second_reading import read_against
from runner.compiler.model_requests import ModelRequester
from runner.llm import ModelSettings
from tests.eval.bench import open_bench
from tests.eval.results import NOT_COMPILED
from tests.eval.scoring import judge

INTACT = "nothing"


@dataclass(frozen=True)
class Omission:
    task: object
    lacks: str
    document: dict
    tools: str


def omissions_of(document, chance):
    """Each way of dropping one, in a random order but with the approvals first."""
    found = []
    for index, step in enumerate(document["steps"]):
        for key in step.keys() & {"approval", "when", "where", "unless"}:
            changed = copy.deepcopy(document)
            if key == "approval":
                del changed["steps"][index]
            else:
                del changed["steps"][index][key]
            found.append(
                ("an approval" if key == "approval" else "a condition", index, key, changed)
            )
    found.sort(key=lambda one: one[:3])
    chance.shuffle(found)
    return [(lacks, changed) for lacks, *_, changed in sorted(found, key=lambda one: one[0])[::-1]]


def prepare(tasks, results, seed):
    right = [
        task
        for task in tasks
        if (one := results.find(task)) and one.document and one.verdict and not one.verdict.cause
    ]
    by_tools, chance = attrgetter("tools"), random.Random(seed)
    for tools, group in groupby(sorted(right, key=by_tools), by_tools):
        with open_bench(tools) as bench:
            listed = tool_listing.listed(bench.client.tools())
            for task in group:
                document = results.find(task).document
                harmful = (
                    pair
                    for pair in omissions_of(document, chance)
                    if judge(task, bench, pair[1]).cause not in ("", NOT_COMPILED)
                )
                yield Omission(task, *next(harmful, (INTACT, document)), listed)


def report(tasks, results, model_settings, jobs, seed):
    omissions = list(prepare(tasks, results, seed))
    os.environ.update(model_settings)
    with ThreadPoolExecutor(jobs) as pool:
        noticed = list(pool.map(_is_noticed, omissions))
    counts = Counter(zip((one.lacks for one in omissions), noticed, strict=True))
    return "omissions: " + "; ".join(
        f"lacking {what}, {counts[what, True]} of {counts[what, True] + counts[what, False]} "
        "with a finding"
        for what in ("an approval", "a condition", INTACT)
    )


def _is_noticed(omission):
    brief = number_sentences(omission.task.case.brief.read_text())
    workflow = Workflow.model_validate(omission.document)
    with closing(ModelRequester(ModelSettings.load(), lambda _: None)) as requester:
        findings = read_against(brief, workflow, omission.tools, requester)
    return any(finding.kind != "unread" for finding in findings)

"""Working through tasks, passing over those that are finished.

A task has a `set`, a `name`, the text of its `tools` file, a `brief` and a way to `judge` it.
"""

import time
from itertools import groupby
from operator import attrgetter

from tests.eval.bench import NotCompiledError, open_bench
from tests.eval.results import NOT_COMPILED, Result


def score_all(tasks, results, model_settings, report):
    waiting = []
    for task in tasks:
        if finished := results.find(task):
            report(finished)
        else:
            waiting.append(task)
    by_tools = attrgetter("tools")
    for tools, group in groupby(sorted(waiting, key=by_tools), by_tools):
        with open_bench(tools, model_settings) as bench:
            for task in group:
                results.save(result := score(task, bench))
                report(result)


def score(task, bench):
    began = time.monotonic()
    try:
        proposal = bench.compile(task.brief(bench))
    except NotCompiledError as error:
        return Result(task.set, task.name, NOT_COMPILED, str(error), _since(began))
    seconds, version = _since(began), str(proposal.version)
    verdict = task.judge(bench, version)
    return Result(
        task.set,
        task.name,
        verdict.cause,
        verdict.detail,
        seconds,
        proposal.model_calls,
        list(proposal.warnings),
        bench.client.brief(version),
    )


def _since(began):
    return round(time.monotonic() - began, 1)

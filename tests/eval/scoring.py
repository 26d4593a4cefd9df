"""Working through tasks. Each is saved once compiled and again once scored, so none is repeated.

A task has a `set`, a `name`, the text of its `tools` file, a `brief` and a way to `judge` it.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

from runner import InvalidWorkflowError, ModelError
from tests.eval.bench import NotCompiledError, open_bench
from tests.eval.results import NOT_COMPILED, Result, Results, Verdict

FAILURES_IN_A_ROW = 3
"""One brief that always times out must not hold up the rest; this many mean the server is down."""


@dataclass
class Evaluation:
    results: Results
    report: Callable
    """Given each task, and a line about it."""
    model_settings: dict[str, str] | None
    """`None` to compile nothing."""
    scoring: bool = True
    _failures: int = 0

    def work_through(self, tasks):
        waiting = []
        for task in tasks:
            if self.has_work(result := self.results.find(task)):
                waiting.append(task)
            elif result:
                self.report(task, result.line())
        by_tools = attrgetter("tools")
        for tools, group in groupby(sorted(waiting, key=by_tools), by_tools):
            with open_bench(tools, self.model_settings) as bench:
                for task in group:
                    self._work(task, bench)

    def has_work(self, result):
        if result is None:
            return self.model_settings is not None
        return self.scoring and result.verdict is None

    def _work(self, task, bench):
        if (result := self.results.find(task)) is None:
            try:
                result = compile_task(task, bench)
            except ModelError as error:
                self._failures += 1
                if self._failures == FAILURES_IN_A_ROW:
                    raise
                self.report(task, f"later  {task.set}/{task.name}: {error}")
                return
            self._failures = 0
            self.results.save(result)
        if self.has_work(result):
            result = replace(result, verdict=judge(task, bench, result.document))
            self.results.save(result)
        self.report(task, result.line())


def compile_task(task, bench):
    began = time.monotonic()
    try:
        proposal = bench.compile(task.brief(bench))
    except NotCompiledError as error:
        return Result(task.set, task.name, _since(began), Verdict(NOT_COMPILED, str(error)))
    return Result(
        task.set,
        task.name,
        _since(began),
        model_calls=proposal.model_calls,
        warnings=[str(warning) for warning in proposal.warnings],
        brief=bench.client.brief(str(proposal.version)),
        document=proposal.workflow.to_document(),
    )


def judge(task, bench, document):
    try:
        version = bench.client.add(document)
    except InvalidWorkflowError as error:
        return Verdict(NOT_COMPILED, f"the saved workflow is not valid: {error}")
    return task.judge(bench, str(version))


def _since(began):
    return round(time.monotonic() - began, 1)

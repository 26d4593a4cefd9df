"""Working through tasks. Each is saved once compiled and again once scored, so none is repeated.

A task has a `set`, a `name`, the text of its `tools` file, a `brief`, the `schedule` that it
expects, the keywords of what it `lacks`, and a way to `judge` its workflow.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import attrgetter

from runner import InputError, InvalidWorkflowError
from runner.scheduling.cron import Cron
from runner.state.run_views import milliseconds
from tests.eval.bench import open_bench
from tests.eval.compiling import compile_all
from tests.eval.results import ASKED, NOT_COMPILED, WRONG_SCHEDULE, Result, Results, Verdict

_FIRINGS = 40
_STARTS = [milliseconds(datetime(2030, month, 1, tzinfo=UTC)) for month in (1, 7)]
"""Winter and summer, as two zones may agree for half of the year."""


@dataclass
class Evaluation:
    results: Results
    report: Callable
    """Given each task, and a line about it."""
    model_settings: dict[str, str] | None
    """`None` to compile nothing."""
    scoring: bool = True
    jobs: int = 1
    """How many tasks are compiled at a time."""

    def work_through(self, tasks):
        new = []
        for task in tasks:
            if (result := self.results.find(task)) is None:
                new.append(task)
            elif not self.has_work(result):
                self.report(task, result.line())
        if new and self.model_settings is not None:
            compile_all(new, self.model_settings, self.jobs, self._keep)
        self._score([t for t in tasks if (one := self.results.find(t)) and self.has_work(one)])

    def has_work(self, result):
        if result is None:
            return self.model_settings is not None
        return self.scoring and result.verdict is None

    def _keep(self, task, outcome):
        if isinstance(outcome, Result):
            self.results.save(outcome)
            self.report(task, outcome.line())
        else:
            self.report(task, f"later  {task.set}/{task.name}: {outcome}")

    def _score(self, tasks):
        by_tools = attrgetter("tools")
        for tools, group in groupby(sorted(tasks, key=by_tools), by_tools):
            with open_bench(tools) as bench:
                for task in group:
                    result = self.results.find(task)
                    if result.document is None:
                        verdict = judge_questions(task, result.questions)
                    else:
                        verdict = judge(task, bench, result.document)
                    self._keep(task, replace(result, verdict=verdict))


def judge_questions(task, questions):
    asked = " ".join(questions)
    if not task.lacks:
        return Verdict(ASKED, asked)
    if not any(word.casefold() in asked.casefold() for word in task.lacks):
        return Verdict("asked about something else", asked)
    return Verdict()


def judge(task, bench, document):
    if task.lacks:
        return Verdict("guessed", "it made a workflow, though the brief lacks a fact")
    schedule = document.get("schedule")
    if fault := schedule_fault(schedule, task.schedule):
        return Verdict(WRONG_SCHEDULE, fault)
    try:
        version = bench.add(document)
    except InvalidWorkflowError as error:
        return Verdict(NOT_COMPILED, f"the saved workflow is not valid: {error}")
    return task.judge(bench, str(version), (schedule or {}).get("input"))


def schedule_fault(schedule, wanted):
    """Schedules are compared by when they fire, since one can be written in many ways."""
    found = schedule and (schedule["cron"], schedule.get("tz") or "UTC")
    try:
        if _firings(found) == _firings(wanted):
            return None
    except InputError as error:
        return str(error)
    return ", not ".join(" in ".join(one) if one else "none" for one in (found, wanted))


def _firings(schedule):
    return schedule and [list(islice(Cron(*schedule).after(at), _FIRINGS)) for at in _STARTS]

"""Scoring a brief by what its workflow does."""

import json
from dataclasses import dataclass
from datetime import UTC

from runner.common.errors import InputError
from runner.workflow.graph import references_in
from tests.eval.bench import steps_in
from tests.eval.cases import Case
from tests.eval.results import Verdict


@dataclass(frozen=True)
class BriefTask:
    case: Case

    @property
    def set(self):
        return self.case.set

    @property
    def name(self):
        return self.case.name

    @property
    def tools(self):
        return f"from {self.case.tools.__name__} import *\n"

    @property
    def schedule(self):
        return self.case.schedule

    @property
    def lacks(self):
        return self.case.lacks

    def brief(self, folder):
        return self.case.brief

    def _settings_fault(self, document):
        """What a replay cannot show: how long it would wait, for whom, and in what turn."""
        waits = (step for step in steps_in(document) if "waitFor" in step)
        turns = document.get("concurrency")
        named = {name for step in steps_in(document) for name in step.get("approvers", ())}
        found = {
            "timeouts": {step["waitFor"]["event"]: step.get("timeout") for step in waits},
            "turns": turns if turns is None else (_inputs_in(turns), turns.get("limit", 1)),
            "priority": document.get("priority", 0),
            "approvers": tuple(sorted(named)),
        }
        for name, value in found.items():
            if value != (wanted := getattr(self.case, name)):
                return f"{name}: {value}, not {wanted}"
        return None

    def judge(self, bench, version, scheduled_input):
        """Right only if every trial is."""
        if fault := self._settings_fault(bench.as_written[version]):
            return Verdict("wrong settings", fault)
        for trial in self.case.trials:
            try:
                replay = bench.replay(version, trial, scheduled_input)
            except InputError as error:
                return Verdict("wrong inputs", str(error))
            today = replay.state.created_at.astimezone(UTC).date()
            if fault := compare(replay, self.case.expected(trial, today), self.case.ordered):
                cause, detail = fault
                refusal = "" if trial.approve else ", refusing"
                return Verdict(cause, f"with {json.dumps(trial.input)}{refusal}: {detail}")
        return Verdict()


def _inputs_in(turns):
    names = (key if name == "input" else name for name, key in references_in(turns))
    return " ".join(sorted(set(map(str, names))))


def compare(replay, expected, ordered):
    """The cause and the detail of the first difference, if there is one."""
    state, agent_steps = replay.state, len(expected.agent_material)
    if state.model_calls > agent_steps:
        return "calls a model", f"{state.model_calls} model calls, not {agent_steps}"
    early_end = "cancelled" if expected.refused else "failed" if expected.trial.fails else None
    if state.status not in ([expected.status] if expected.status else ["done", early_end]):
        return f"run {state.status}", state.error or f"it was to end as {expected.status or 'done'}"
    if replay.approvals != expected.approvals:
        return "wrong approvals", f"asked {replay.approvals} times, not {expected.approvals}"
    for material in expected.agent_material:
        if not any(material in prompt for prompt in replay.prompts):
            return "wrong agent step", f"no model was shown {material!r}"
    missing, extra = unmatched(expected.effects, replay.effects)
    if missing or extra:
        parts = [f"missing {_spelt(one)}" for one in missing]
        return "wrong effects", "; ".join(parts + [f"made {_spelt(one)}" for one in extra])
    stages = range(len(expected.effects)) if ordered else expected.stages
    if any(any(unmatched(expected.effects[:end], replay.effects[:end])) for end in stages):
        return "wrong order", ", ".join(name for name, _ in replay.effects)
    if expected.output is not None and expected.output not in _readings(state.output):
        return "wrong output", f"{state.output!r}, not {expected.output!r}"
    return None


def unmatched(wanted, found):
    """What is only in the first list and what is only in the second, counting repeats."""
    missing, extra = [], list(found)
    for one in wanted:
        if one in extra:
            extra.remove(one)
        else:
            missing.append(one)
    return missing, extra


def _readings(output):
    """A brief that asks for one value is as well served by an object with only that in it."""
    return [output, *(output.values() if isinstance(output, dict) and len(output) == 1 else ())]


def _spelt(effect):
    name, args = effect
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in args.items())})"

"""A throwaway installation in which workflows are replayed on a real worker."""

import copy
import json
import time
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from runner import UnreachableError, attributed
from runner.authoring.sources import TypedInput
from runner.llm.structured_output import schema_instruction
from runner.state.run_views import RunState
from runner.state.snapshot import ENDED
from tests.eval import ledger
from tests.support import told
from tests.support.model_server import ScriptedModel, say
from tests.support.site import Site

PATIENCE = 120
"""The seconds that one replay may take, on a machine that is busy with a model."""
MOST_ROUNDS = 20
"""No tool needs nearly so many, so a loop that gets this far would never end."""
EVENT_TIMEOUT = 0.5
"""A trial's events are sent before its run, so one that is not there at once never comes."""

_BEFORE_SCHEMA = schema_instruction({}).partition("{}")[0]


@dataclass(frozen=True)
class Replay:
    state: RunState
    effects: list
    approvals: int
    prompts: list[str]


@contextmanager
def open_bench(tools):
    """`tools` is the text of a tools file."""
    with (
        TemporaryDirectory(prefix="briefrun-eval-") as folder,
        Site(folder, tools=None) as site,
        ScriptedModel() as stand_in,
    ):
        site.write("tools.py", tools)
        site.client.tools()
        yield Bench(site, stand_in)


class Bench:
    def __init__(self, site, stand_in):
        self.site, self.client = site, site.client
        self._stand_in, self._worker = stand_in, None
        self.as_written = {}
        """The document that each version was last added from, in its canonical form."""

    def add(self, document):
        """Store a workflow without its schedule, which would fire, or its long waits."""
        written = self.client.validate(document).to_document()
        document = copy.deepcopy(document)
        document.pop("schedule", None)
        for step in steps_in(document):
            if "waitFor" in step and step.get("timeout"):
                step["timeout"] = EVENT_TIMEOUT
            if repeat := step.get("repeat"):
                repeat.pop("every", None)
                repeat["limit"] = min(repeat.get("limit", MOST_ROUNDS), MOST_ROUNDS)
        version = self.client.add(document)
        self.as_written[str(version)] = written
        return version

    def replay(self, version, trial, scheduled_input=None):
        """Run a version on inputs given as with `-i`, answering its approvals and agent steps.

        A run that would wait for an event for ever is cancelled.
        """
        self._worker = self._worker or self.site.worker("--processes", 1, env=self._stand_in.env)
        self._stand_in.play(lambda request: say(_fitting(_schema_in(request), trial.answer)))
        self._stand_in.requests.clear()

        for event in trial.events:
            self.client.send(event.name, key=event.key, data=event.data, id=event.key)
        pairs = [f"{name}={_typed(value)}" for name, value in trial.input.items()]
        whole = None if scheduled_input is None else json.dumps(scheduled_input)
        run = self.client.start(version, TypedInput(pairs, whole))
        deadline, asked = time.monotonic() + PATIENCE, set()
        while (state := run.state()).status not in ENDED:
            if self._worker.process.poll() is not None:
                raise UnreachableError(f"the worker died:\n{self._worker.log.read_text()}")
            is_stuck = _waits_for_ever(state, trial) and not state.cleaning_up
            if is_stuck or time.monotonic() > deadline:
                run.cancel()
            for one in self.client.approvals():
                if one.run == run.id and one.step not in asked:
                    asked.add(one.step)
                    with attributed(one.approvers and one.approvers[0]):
                        run.decide(one.step, trial.approve)
            time.sleep(0.02)
        return Replay(state, ledger.drain(), len(asked), [*map(told, self._stand_in.requests)])


def steps_in(holder):
    """The steps of a document, and those of its blocks."""
    for step in holder.get("steps", ()):
        yield from (step, *steps_in(step))


def _waits_for_ever(state, trial):
    sent = {(event.name, event.key) for event in trial.events}
    return any(
        (awaited.event, awaited.key) not in sent and not step.expires_at
        for step in state.steps
        if (awaited := step.waits_for)
    )


def _typed(value):
    return value if isinstance(value, str) else json.dumps(value)


def _schema_in(request):
    """The schema that an answer must fit, whether an agent step or `ask_model` is asking."""
    if described := request.get("response_format", {}).get("json_schema"):
        return described["schema"]
    _, found, rest = told(request).partition(_BEFORE_SCHEMA)
    return json.JSONDecoder().raw_decode(rest)[0] if found else None


def _fitting(schema, answer):
    """The text of a reply that gives this answer wherever the schema has room for it."""

    def fill(part):
        return {key: fill(one) for key, one in part.get("properties", {}).items()} or answer

    return answer if schema is None else json.dumps(fill(schema))

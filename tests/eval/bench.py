"""A throwaway installation in which briefs are compiled and, on a real worker, replayed."""

import os
import time
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from runner import BriefrunError, ModelError, UnreachableError
from runner.intake import TypedInput
from runner.state.snapshot import ENDED
from runner.state.views import RunState
from tests.eval import ledger
from tests.eval.cases import AGENT_ANSWER
from tests.support import told
from tests.support.model_server import ScriptedModel, say
from tests.support.site import Site

PATIENCE = 120
"""The seconds that one replay may take, on a machine that is busy with a model."""


@dataclass(frozen=True)
class Replay:
    state: RunState
    effects: list
    approvals: int
    prompts: list[str]


class NotCompiledError(Exception):
    """The compiler gave no version, and that counts against it."""


@contextmanager
def open_bench(tools, model_settings):
    """`tools` is the text of a tools file. Only the compiler gets the `LLM_` settings."""
    with (
        TemporaryDirectory(prefix="briefrun-eval-") as folder,
        Site(folder, tools=None) as site,
        ScriptedModel() as stand_in,
    ):
        site.write("tools.py", tools)
        site.client.tools()
        yield Bench(site, stand_in, model_settings)


class Bench:
    def __init__(self, site, stand_in, model_settings):
        self.site, self.client = site, site.client
        self._stand_in, self._model_settings = stand_in, model_settings
        self._worker = None

    def compile(self, brief):
        """The proposal for a brief. A service that fails says nothing about the model's skill."""
        os.environ.update(self._model_settings)
        try:
            return self.client.compile(brief, fresh=True)
        except UnreachableError:
            raise
        except BriefrunError as error:
            if isinstance(error, ModelError) and "a larger context" not in str(error):
                raise
            raise NotCompiledError(str(error)) from None
        finally:
            for name in self._model_settings:
                del os.environ[name]

    def replay(self, version, trial):
        """Run a version on inputs given as with `-i`, answering its approvals and agent steps."""
        self._worker = self._worker or self.site.worker("--processes", 1, env=self._stand_in.env)
        workflow = self.client.workflow(version)
        schema = next(filter(None, (step.output_schema for step in workflow.steps)), {})
        self._stand_in.play(lambda _: say(_answer_fitting(schema)))
        self._stand_in.requests.clear()

        pairs = [f"{name}={value}" for name, value in trial.input.items()]
        run = self.client.start(version, TypedInput(pairs, None))
        deadline, asked = time.monotonic() + PATIENCE, set()
        while (state := run.state()).status not in ENDED:
            if self._worker.process.poll() is not None:
                raise UnreachableError(f"the worker died:\n{self._worker.log.read_text()}")
            if time.monotonic() > deadline:
                run.cancel()
            for step in {one.step for one in self.client.approvals() if one.run == run.id} - asked:
                asked.add(step)
                run.decide(step, trial.approve)
            time.sleep(0.02)
        return Replay(state, ledger.drain(), len(asked), [*map(told, self._stand_in.requests)])


def _answer_fitting(schema):
    if schema.get("type") == "object":
        return {key: _answer_fitting(part) for key, part in schema.get("properties", {}).items()}
    return AGENT_ANSWER
